import subprocess
import sys

import pytest

from rowrelay.errors import SetupError
from rowrelay.jobs import Jobs

SHOUT = """
from rowrelay import handler

@handler(inputs=["word"], outputs=["loud"])
def shout(row, context):
    return {"loud": row["word"].upper()}
"""


@pytest.fixture
def load(tmp_path_factory, monkeypatch):
    """Builds a job in a new folder that holds these modules."""
    monkeypatch.setattr(sys, "path", [*sys.path])

    def build(name, more="", **modules):
        folder = tmp_path_factory.mktemp("jobs")
        for module, source in modules.items():
            path = folder / f"{module.replace('__', '/')}.py"
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(source.encode())
        (folder / "jobs.toml").write_text(f'[jobs.a]\nsheet = "a.csv"\nhandler = "{name}"\n{more}')
        return Jobs(folder / "jobs.toml")["a"]

    return build


def loud(job):
    return job.handler.work([{"word": "Hi"}], None)[0]["loud"]


@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("mine:shout", "mine"),
        ("mine.py:shout", "mine"),
        ("email:shout", "email"),
        ("tools.mine:shout", "tools__mine"),
        ("tools/mine.py:shout", "tools__mine"),
    ],
)
def test_a_module_is_found_beside_the_jobs_file(load, name, module):
    assert loud(load(name, **{module: SHOUT})) == "HI"


def test_modules_of_one_name_in_two_folders_stay_apart(load):
    upper, lower = (load("m:shout", m=SHOUT.replace("upper", case)) for case in ("upper", "lower"))
    assert (loud(upper), loud(lower)) == ("HI", "hi")


def test_an_installed_module_is_found_too(load, tmp_path, monkeypatch):
    (tmp_path / "installed_shout.py").write_text(SHOUT)
    monkeypatch.syspath_prepend(tmp_path)
    assert loud(load("installed_shout:shout")) == "HI"


def test_a_function_of_the_options_can_make_the_handler(load, monkeypatch):
    monkeypatch.setenv("WORD", "filled")
    source = """
from rowrelay import handler
def make(options):
    return handler(inputs=["word"], outputs=["loud"], rate="2/s")(lambda *_: dict(options))
"""
    job = load("m:make", 'options = { loud = "${WORD}" }', m=source)
    assert (loud(job), job.rate) == ("filled", 2)


def test_a_secret_is_masked_in_a_crash(load, monkeypatch):
    monkeypatch.setenv("KEY", "made-up-key")
    with pytest.raises(SetupError, match=r"invalid literal.*\$\{KEY\}"):
        load("m:make", 'options = { k = "${KEY}" }', m="def make(options): int(options['k'])")


def test_the_definition_follows_the_code_but_not_the_machine(load):
    def definition(source=SHOUT, near="", far=""):
        source += "\nfrom . import near\n"
        near = f"def later():\n    from tools.far import x\n{near}"
        return load("m:shout", m=source, near=near, tools__far=far).definition

    assert definition() == definition(SHOUT.replace("\n", "\r\n"))
    changed = [definition(SHOUT.replace("upper", "lower")), definition(near="y = 1")]
    assert len({definition(), *changed, definition(far="x = 1")}) == 4


@pytest.mark.parametrize(
    ("name", "source", "hint"),
    [
        ("rdpa", "", 'Did you mean "rdap"?'),
        ("m.shout", SHOUT, '"module:function"'),
        ("m:", SHOUT, '"module:function"'),
        ("absent:shout", "", "absent.py. Put it beside the jobs file"),
        ("m:shuot", SHOUT, 'Did you mean "shout"?'),
        ("m:f", "\n1 / 0", "ZeroDivisionError: division by zero (m.py, line 2)"),
        ("m:f", "def f(:", "(m.py, line 1)"),
        ("m:f", "import sys; sys.exit(3)", "SystemExit"),
        ("m:f", "import not_installed_here", "requirements.txt"),
        ("m:f", "def f(row, context): pass", "@rowrelay.handler"),
        ("m:f", "f = 3", "@rowrelay.handler"),
        ("m:shout", SHOUT.replace('=["word"]', "=[]"), "has no inputs"),
        ("m:shout", SHOUT.replace('["word"]', "[1]"), "lists of column names"),
        ("m:shout", SHOUT.replace('"loud"])', '"Word"])'), 'columns = { "Word" = '),
        ("m:shout", SHOUT.replace('"loud"])', '"loud"], count_by="x")'), "count_by"),
        ("m:shout", SHOUT.replace('"loud"])', '"loud"], sends=True, free=True)'), "never free"),
        ("m:shout", SHOUT.replace('"loud"])', '"loud"], rate="fast")'), 'rate = "fast"'),
    ],
)
def test_a_handler_that_cannot_be_used_is_explained(load, name, source, hint):
    with pytest.raises(SetupError) as raised:
        load(name, m=source)
    assert hint in str(raised.value)


def test_a_job_imports_no_other_job_s_handler(tmp_path):
    (tmp_path / "jobs.toml").write_text(
        '[jobs.a]\nsheet = "a.csv"\nhandler = "rdap"\n[jobs.b]\nsheet = "a.csv"\nhandler = "email"'
    )
    code = "import sys, rowrelay.jobs as j; j.Jobs('jobs.toml')['a']; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert "rowrelay.handlers.rdap" in modules
    assert "email_validator" not in modules
