"""deploy.sh and teardown.sh. Every line that they give to gcloud goes through its real parser."""

import shlex
import subprocess

import pytest

from rowrelay.stores.firestore import ENTRIES, JOBS
from tests.checkout import ROOT
from tests.deploy.cloud import OPERATOR, PROJECT, URL
from tests.deploy.sdk import Rejected
from tests.needs import program

KEY = "s3cret, 'with' $(odd) \"parts\""
GEOCODE = """
[jobs.geocode]
sheet = "https://docs.google.com/spreadsheets/d/abc/edit#gid=0"
handler = "http"
options.url = "https://api.example.com/?q={address}&key=${GEOCODER_KEY}"
options.outputs.lat = "lat"
"""
WEEKLY = """
[jobs.domains]
sheet = "abc"
handler = "rdap"
every = "0 6 * * 1"
timezone = "europe/paris"
"""
ON_A_FILE = """
[jobs.local]
sheet = "list.csv"
handler = "email"
notify = "${UNUSED_HOOK}"
"""


def account(purpose):
    return f"rowrelay-{purpose}@{PROJECT}.iam.gserviceaccount.com"


def states(gcloud):
    return {name: job["state"] for name, job in gcloud.cloud.schedules.items()}


def variables(gcloud):
    return gcloud.cloud.functions["rowrelay"]["serviceConfig"]["environmentVariables"]


@pytest.fixture(autouse=True)
def _three_jobs(jobs, monkeypatch):
    jobs.write_text(GEOCODE + WEEKLY + ON_A_FILE)
    monkeypatch.setenv("GEOCODER_KEY", KEY)


def test_shellcheck_finds_nothing():
    scripts = [*ROOT.glob("deploy/*.sh"), ROOT / ".ci/run"]
    subprocess.run([program("shellcheck"), "--external-sources", *scripts], cwd=ROOT, check=True)


def test_a_first_run_sets_everything_up(deploy, gcloud):
    ended = deploy("europe-west1", ROWRELAY_TIMEOUT="300")

    cloud, function = gcloud.cloud, gcloud.flags("functions deploy")
    assert states(gcloud) == {
        "rowrelay-geocode": "PAUSED",
        "rowrelay-domains": "PAUSED",
        "rowrelay-domains-every": "ENABLED",
    }
    tick = gcloud.flags("scheduler jobs create http rowrelay-geocode")
    assert (tick["uri"], tick["oidc-token-audience"]) == (f"{URL}/jobs/geocode/tick", URL)
    every = gcloud.flags("scheduler jobs create http rowrelay-domains-every")
    assert every["uri"] == f"{URL}/jobs/domains/every"
    assert (every["schedule"], every["time-zone"]) == ("0 6 * * 1", "Europe/Paris")
    assert (function["timeout"], variables(gcloud)["ROWRELAY_TIMEOUT"]) == ("300s", "300")
    assert tick["attempt-deadline"] == "330s"
    assert function["region"] == tick["location"] == variables(gcloud)["ROWRELAY_REGION"]
    assert function["region"] == "europe-west1"
    assert cloud.expiring == {f"collectionGroups/{ENTRIES}/fields/expires"}
    assert len(cloud.unindexed) == 3

    assert "no-allow-unauthenticated" in function
    assert cloud.policies["rowrelay"] == {
        (f"serviceAccount:{account('call')}", "roles/run.invoker"),
        (f"user:{OPERATOR}", "roles/run.invoker"),
    }
    (role,) = cloud.roles.values()
    assert role["permissions"] == [
        f"cloudscheduler.jobs.{verb}" for verb in ("enable", "get", "pause", "run")
    ]
    runner = f"serviceAccount:{function['service-account']}"
    held = {role for member, role in cloud.policies[PROJECT] if member == runner}
    assert held == {role["name"], "roles/datastore.user"}

    assert {name: found["values"] for name, found in cloud.secrets.items()} == {
        "rowrelay-GEOCODER_KEY": [KEY]
    }
    assert function["set-secrets"] == "GEOCODER_KEY=rowrelay-GEOCODER_KEY:1"
    assert "s3cret" not in ended.stdout + ended.stderr + str([c.flags for c in gcloud.commands])

    assert "Skipping local: its sheet is a file" in ended.stderr
    assert f"as an editor, with {account('run')}" in ended.stderr
    assert f"ROWRELAY_URL={URL}" in ended.stderr
    assert "rowrelay start geocode" in ended.stderr


def test_a_rerun_changes_only_what_differs_and_keeps_a_run_going(deploy, gcloud, jobs):
    deploy("europe-west1")
    gcloud.cloud.schedules["rowrelay-geocode"]["state"] = "ENABLED"

    deploy(GEOCODER_KEY="")  # neither the region nor a stored secret has to be given again
    assert gcloud.changes == []

    deploy(GEOCODER_KEY="rotated")
    assert gcloud.changes == [
        "secrets versions add rowrelay-GEOCODER_KEY",
        "functions deploy rowrelay",
    ]
    assert gcloud.flags("functions deploy")["set-secrets"].endswith(":2")

    jobs.write_text(GEOCODE)
    deploy(GEOCODER_KEY="rotated", ROWRELAY_TIMEOUT="60")
    assert gcloud.changes == [
        "functions deploy rowrelay",
        "scheduler jobs update http rowrelay-geocode",
        "scheduler jobs pause rowrelay-domains-every",
    ]
    assert states(gcloud)["rowrelay-geocode"] == "ENABLED"

    jobs.write_text(WEEKLY)
    deploy()
    assert "clear-secrets" in gcloud.flags("functions deploy")
    assert states(gcloud) == {
        "rowrelay-geocode": "PAUSED",
        "rowrelay-domains": "PAUSED",
        "rowrelay-domains-every": "ENABLED",
    }

    assert "deployed in europe-west1" in deploy("us-east1", code=1).stderr
    assert gcloud.changes == []


def test_a_passing_failure_is_retried_and_a_rerun_finishes_after_a_lasting_one(deploy, gcloud):
    gcloud.failures = {"projects add-iam-policy-binding": 2, "functions deploy": 1}
    assert "Share each sheet" not in deploy(code=1).stderr
    assert states(gcloud) == {}

    deploy()
    assert gcloud.changes[0] == "functions deploy rowrelay"
    assert len(states(gcloud)) == 3


def test_teardown_removes_what_was_made_and_nothing_else(deploy, gcloud):
    cloud = gcloud.cloud
    cloud.accounts["other@example.com"] = {"email": "other@example.com"}
    cloud.secrets["rowrelay-other"] = {"name": "projects/1/secrets/rowrelay-other"}
    cloud.schedules["rowrelay-other"] = {"name": "jobs/rowrelay-other", "state": "ENABLED"}
    cloud.policies[PROJECT].add((f"user:{OPERATOR}", "roles/owner"))
    deploy("europe-west1")

    assert gcloud.run("teardown.sh", PROJECT).returncode == 0
    assert states(gcloud) == {"rowrelay-other": "ENABLED"}
    assert [*cloud.accounts, *cloud.secrets] == ["other@example.com", "rowrelay-other"]
    assert cloud.policies[PROJECT] == {(f"user:{OPERATOR}", "roles/owner")}
    assert cloud.functions == cloud.roles == {}
    assert "firestore bulk-delete" not in gcloud.changes

    assert gcloud.run("teardown.sh", "--delete-state", PROJECT).returncode == 0
    assert gcloud.changes == ["firestore bulk-delete"]
    collections = gcloud.flags("firestore bulk-delete")["collection-ids"]
    assert collections == f"{JOBS},{ENTRIES}"


@pytest.mark.parametrize("script", [["deploy.sh"], ["teardown.sh", "--delete-state"]])
def test_a_dry_run_prints_lines_that_can_be_pasted_and_runs_none(script, gcloud, sdk, jobs):
    ended = gcloud.run(*script, PROJECT, "--dry-run", ROWRELAY_JOBS=jobs)

    assert (ended.returncode, gcloud.commands) == (0, [])
    names = {sdk.ask("command", shlex.split(line)[1:]) for line in ended.stdout.splitlines()}
    assert names & {"functions deploy", "functions delete"}
    assert "s3cret" not in ended.stdout


@pytest.mark.parametrize(
    ("text", "env", "message"),
    [
        (GEOCODE + "rat = '1/s'", {}, 'Did you mean "rate"?'),
        (GEOCODE.replace("GEOCODER_KEY", "PORT"), {}, "Rename it, say to ${MY_PORT}"),
        (GEOCODE, {"ROWRELAY_TIMEOUT": "3600"}, "Set it to 1770 or less"),
        (GEOCODE, {"ROWRELAY_MEMORY": "lots"}, "Set it to 512Mi"),
        (GEOCODE, {"project": "My Project"}, "is not a project's id"),
    ],
    ids=["key", "secret", "timeout", "memory", "project"],
)
def test_bad_input_is_refused_before_gcloud_is_asked(text, env, message, deploy, gcloud, jobs):
    jobs.write_text(text)
    assert message in deploy(code=1, **env).stderr
    assert gcloud.commands == []


@pytest.mark.parametrize(
    ("signed_in", "env", "message"),
    [
        ("", {}, "gcloud auth login"),
        (OPERATOR, {"project": "another-project"}, "cannot use the project another-project"),
        (OPERATOR, {"GEOCODER_KEY": ""}, "export GEOCODER_KEY="),
    ],
    ids=["account", "project", "secret"],
)
def test_what_is_missing_is_named_before_any_change(signed_in, env, message, deploy, gcloud):
    gcloud.cloud.account = signed_in
    assert message in deploy(code=1, **env).stderr
    assert gcloud.changes == []


def test_the_parser_in_these_tests_does_reject_a_wrong_line(sdk):
    with pytest.raises(Rejected, match="--timeot"):
        sdk.ask("command", ["functions", "deploy", "rowrelay", "--timeot=60s"])


def test_the_manuals_commands_pass_the_parser(sdk):
    text = (ROOT / "docs/deploying.md").read_text().replace("\\\n", "").replace("PROJECT", PROJECT)
    lines = [line for line in text.splitlines() if line.startswith("gcloud ")]
    assert "functions deploy" in [sdk.ask("command", shlex.split(line)[1:]) for line in lines]
