import pytest

from tests.deploy.cloud import PROJECT
from tests.deploy.gcloud import Gcloud
from tests.deploy.sdk import Sdk
from tests.needs import program


@pytest.fixture(scope="session")
def sdk():
    with Sdk(program("gcloud")) as sdk:
        yield sdk


@pytest.fixture
def gcloud(sdk, tmp_path_factory):
    program("curl")
    with Gcloud(sdk, tmp_path_factory.mktemp("bin")) as gcloud:
        yield gcloud


@pytest.fixture
def jobs(tmp_path):
    return tmp_path / "my jobs.toml"


@pytest.fixture
def deploy(gcloud, jobs):
    """Run deploy.sh, which has to succeed unless `code` says otherwise."""

    def deploy(*arguments, project=PROJECT, code=0, **env):
        ended = gcloud.run("deploy.sh", project, *arguments, **{"ROWRELAY_JOBS": jobs} | env)
        assert ended.returncode == code, ended.stderr
        assert "Traceback" not in ended.stderr
        return ended

    return deploy
