"""Sleep with no one there: the workflows, this machine's scheduler, and a server that sleeps by itself."""

import json
import os
import plistlib
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.mcp_client import Direct
from tests.model_server import Reply
from tests.vaults import ROOT, git, program

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
WORKFLOWS = ROOT / "vault_template/.github/workflows"


def run_workflow(name, clone, source="git+https://example.org/hippo@1234abc", **env):
    (job,) = YAML(typ="safe").load(WORKFLOWS / f"{name}.yml")["jobs"].values()
    script = "\n".join(step["run"] for step in job["steps"] if "run" in step)
    env = os.environ | {"HIPPO_SOURCE": source, "BEFORE": "", "GIT_CONFIG_GLOBAL": os.devnull} | env
    done = subprocess.run(["bash", "-ec", script], cwd=clone.path, env=env, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_workflows_pass_actionlint():
    subprocess.run(["actionlint", *WORKFLOWS.iterdir(), *(ROOT / ".github/workflows").iterdir()], check=True)


def test_the_workflows_run_in_a_fresh_clone_and_print_no_memory(vault, programs):
    remote = vault.remote()
    vault.tell("scout", "Walrus", "tusk", "ivory")
    vault("sync")
    start = vault.git("rev-parse", "HEAD")

    results = [run_workflow(name, vault.clone(name)) for name in ("sleep", "validate", "audit")]
    assert [code for code, _ in results] == [0, 0, 0]
    assert "ivory" in git(remote, "show", "main:lore/walrus.md")

    vault("sync")
    vault.write("lore/walrus.md", "---\ntype: [ivory\n---\n")
    vault.commit("x\n\nHippo-Actor: agent:scout")
    vault.git("push", "-q")
    clone = vault.clone()
    failures = [run_workflow("validate", clone), *(run_workflow("audit", clone, BEFORE=id) for id in (start, "0" * 40))]
    assert [code for code, _ in failures] == [1, 1, 1]
    assert run_workflow("audit", clone, BEFORE=clone.git("rev-parse", "HEAD"))[0] == 0
    assert [log for _, log in results + failures if "walrus" in log.lower() or "ivory" in log] == []


@pytest.mark.parametrize("source", ["hippo", "hippo==0.1.0", "git+https://example.org/hippo"])
def test_a_workflow_installs_neither_by_name_nor_unpinned(vault, programs, home, source):
    assert run_workflow("validate", vault, source)[0] == 1
    assert not (home / "calls").exists()


def test_a_quiet_sleep_does_not_pass_on_what_a_failing_model_says(vault, model):
    vault("remember", "A walrus.")
    model.reply = lambda *_: Reply("cannot read: A walrus.", status=404)
    error = vault("--quiet", "sleep", code=1).err

    assert "did not answer" in error
    assert "walrus" not in error


def test_the_cron_job_runs_in_a_bare_environment_with_this_shells_model(vault, programs, home, model, monkeypatch):
    monkeypatch.setenv("HIPPO_CONFIG_DIR", str(home / "it's 100% mine"))
    monkeypatch.setenv("HIPPO_LLM_API_KEY", "key-4471")
    (home / "table").write_text(others := "# mine\n0 1 * * * backup\n")
    for at in ("2:15", "04:05"):
        vault("schedule", "install", "--with", "cron", "--at", at)
    (line,) = (home / "table").read_text().removeprefix(others).splitlines()
    vault("remember", "A walrus.")
    subprocess.run(["/bin/sh", "-c", line.split(" ", 5)[5].replace(r"\%", "%")], env={}, cwd="/", check=True)

    assert line.startswith("5 4 * * * ")
    assert (vault.inbox, model.requests[0]["headers"]["authorization"]) == ([], "Bearer key-4471")
    job = vault.json("schedule")["job"]
    assert (job["at"], Path(job["log"]).read_text()[:7]) == ("04:05", "1 filed")
    assert (vault.holding("key-4471"), Path(job["log"]).with_name(".env").stat().st_mode & 0o077) == ([".env"], 0)
    vault("schedule", "remove")
    assert ((home / "table").read_text(), vault.json("schedule", "show"), vault.holding("key-4471")) == (
        others,
        {"job": None},
        [],
    )


def test_the_job_of_a_vault_that_moved_can_be_removed(vault, programs, home):
    vault("schedule", "install", "--with", "cron")
    vault.path = vault.path.rename(vault.path.with_name("moved"))
    vault("schedule", "remove")

    assert (home / "table").read_text() == ""


def test_a_crontab_that_cannot_be_read_is_not_overwritten(vault, programs, home):
    program(programs, "crontab", '[ "$1" = -l ] && { echo denied >&2; exit 1; }; cat > "$HOME/table"')

    assert "denied" in vault("schedule", "install", "--with", "cron", code=1).err
    assert not (home / "table").exists()


def test_systemd_and_launchd_take_each_others_place(vault, programs, home):
    vault("schedule", "install", "--with", "systemd")
    service, timer = sorted((home / ".config/systemd/user").iterdir())
    assert "OnCalendar=*-*-* 03:30:00\nPersistent=true" in timer.read_text()
    assert f"systemctl --user enable --now {timer.name}" in (home / "calls").read_text()
    script = service.read_text().split('"')[1]

    vault("schedule", "install", "--with", "launchd", "--at", "23:00")
    (plist,) = (home / "Library/LaunchAgents").iterdir()
    assert plistlib.loads(plist.read_bytes())["ProgramArguments"] == ["/bin/sh", script]
    assert (timer.exists(), service.exists(), vault.json("schedule")["job"]["at"]) == (False, False, "23:00")
    assert "like 03:30" in vault("schedule", "install", "--at", "25:00", code=1).err


def test_a_failed_sleep_is_told_until_one_succeeds(vault, model):
    vault("remember", "A walrus.")
    model.reply = lambda *_: Reply(status=401)
    vault("sleep", code=1)

    assert "refused the key" in vault("status").err
    assert "✗ sleep: the last sleep failed" in vault("doctor", code=1).out
    warning = Direct(vault, "scout")("briefing")["warning"]
    assert ("failed" in warning, "key" in warning) == (True, False)
    model.reply = None
    vault("sleep")
    assert vault("status").err == ""


def test_a_sleep_is_overdue_when_an_episode_has_long_waited(vault):
    vault("remember", "Told just now.", "--at", "2020-01-01")
    assert vault.json("status")["sleep_trouble"] is None

    vault.write("inbox/scout/2020-01-01T100000-old.md", "Waiting since then.")
    assert "overdue" in vault.json("status")["sleep_trouble"]
    assert "overdue" in Direct(vault, "scout")("briefing")["warning"]
    vault("sleep")
    assert vault.json("status")["sleep_trouble"] is None


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("options", [("--sleep-after", "2"), ("--sleep-every", "0.2s")])
def test_a_server_sleeps_by_itself(vault, serve, options):
    client = serve("--agent", "scout", *options)
    for n in range(2):
        client("remember", text=f"Kiln's heat is 120{n}.")
    eventually(lambda: not vault.inbox)

    assert json.dumps(client("ask_canon", question="What is the kiln's heat?")["answer"]) == '"1201"'


def test_a_server_syncs_by_itself(vault, serve):
    remote = vault.remote()
    serve("--agent", "scout", "--sync-every", "0.2s")("remember", text="A walrus.")

    eventually(lambda: "inbox/scout" in git(remote, "ls-tree", "-r", "main", check=False))
