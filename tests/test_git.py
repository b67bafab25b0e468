"""Sleep in the owner's git repository."""

import os
import shutil

import pytest

from hippo.files import locked
from tests.vaults import git, program


def log(vault, count):
    """Author, actor and files of the last commits, oldest first."""
    commits = vault.git("rev-list", f"-{count}", "--reverse", "HEAD").split()
    shown = "--format=%an%n%(trailers:key=Hippo-Actor,valueonly)"
    return [vault.git("show", "--name-only", shown, commit).split() for commit in commits]


@pytest.fixture
def waiting(vault):
    vault.note("lore/kiln.md", "lore", body="Line one.\n")
    vault.commit()
    vault.tell("scout", "Kiln", "heat", "1200", at="2026-01-01")
    return vault


OWN = ["_hippo/review.md", "chronicle/2026/01/2026-01-01.md", "lore/kiln.md"]


def test_sleep_commits_its_own_paths_with_trailers(waiting):
    report = waiting.json("sleep")

    trailers = f"Hippo-Actor: curator\nHippo-Model: rules\nHippo-Run: {report['run']}"
    message, _, anchor = waiting.git("log", "-1", "--format=%B").rpartition("\n")
    assert (message, anchor[:11]) == (f"chore(sleep): consolidate 1 episodes\n\n{trailers}", "Hippo-Log: ")
    assert log(waiting, 1) == [["Hippocampus", "curator", *OWN]]
    assert waiting.git("status", "--porcelain") == ""
    assert waiting.json("sleep")["commits"] == []


def test_remember_runs_no_git(vault, monkeypatch):
    monkeypatch.setenv("PATH", "")
    vault("remember", "x", "--ref", "1")
    vault("sleep", "--no-git")

    assert "> x" in vault.chronicle


def test_uncommitted_edits_are_committed_first_as_the_humans(waiting):
    waiting.edit("lore/kiln.md", "one", "two")
    waiting.agent("scout", "lore")
    waiting.write("diary.md", "Private.")
    waiting("sleep")

    assert log(waiting, 2) == [
        ["Ada", "human", "lore/kiln.md", "party/scout.md"],
        ["Hippocampus", "curator", "HANDBOOK.md", *OWN],
    ]
    assert waiting.git("status", "--porcelain") == "?? diary.md"


def test_work_saved_without_git_is_later_committed_as_the_curators(waiting):
    head = waiting.git("rev-parse", "HEAD")
    waiting("sleep", "--no-git")
    assert waiting.git("rev-parse", "HEAD") == head
    waiting("sleep")

    assert log(waiting, 1) == [["Hippocampus", "curator", *OWN]]


def test_an_ignored_folder_is_never_committed(waiting):
    waiting.write(".gitignore", "chronicle/\n")
    waiting("sleep")

    assert waiting.git("ls-files", "chronicle") == ""


def test_a_dry_run_shows_the_diff_and_writes_nothing(waiting):
    waiting.tell("scout", "Kiln", "heat", "1300", at="2026-01-02")
    before, head = waiting.files(), waiting.git("rev-parse", "HEAD")

    out = waiting("sleep", "--dry-run").out

    assert "+++ b/lore/kiln.md" in out
    assert "+| heat | 1300 |" in out
    assert (waiting.files(), waiting.git("rev-parse", "HEAD")) == (before, head)
    assert waiting.json("status")["chronicled"] == 0
    assert waiting.json("sleep")["consolidated"] == 2


def test_the_first_push_sets_the_upstream_and_a_pull_brings_episodes(waiting):
    remote = waiting.remote()
    assert waiting.json("sleep")["pushed"]
    assert waiting.git("rev-parse", "--abbrev-ref", "@{u}") == "origin/main"
    cloud = waiting.clone()
    cloud.write("inbox/cloud/a.md", "Kiln's size is 80 l.")
    cloud.commit()
    cloud.git("push", "-q")

    waiting("sleep", "--no-push")
    assert git(remote, "rev-parse", "main") == cloud.git("rev-parse", "HEAD")
    waiting("sleep")

    assert waiting.fact("Kiln", "size") == ("80 l", "rumor", "cloud")
    assert git(remote, "rev-parse", "main") == waiting.git("rev-parse", "HEAD")
    assert "inbox/cloud" not in git(remote, "ls-tree", "-r", "main")


def test_a_push_that_loses_a_race_is_tried_again(waiting, model):
    remote = waiting.remote()
    waiting("sleep")
    cloud = waiting.clone()
    waiting("remember", "chatter")
    waiting.write("README.md", "An edit that is not committed.")

    def race(episode, prompt):
        cloud.write("inbox/cloud/a.md", "late")
        cloud.commit()
        cloud.git("push", "-q")
        return {}

    model.claims = race
    waiting("sleep")

    assert git(remote, "rev-parse", "main") == waiting.git("rev-parse", "HEAD")
    assert (waiting.inbox, waiting.read("README.md")) == (["cloud/a.md"], "An edit that is not committed.")


def test_offline_it_curates_and_says_that_the_push_failed(waiting):
    shutil.rmtree(waiting.remote())

    assert "could not push" in waiting("sleep", code=1).err
    assert log(waiting, 1) == [["Hippocampus", "curator", *OWN]]


def test_a_vault_with_no_commit(waiting):
    shutil.rmtree(waiting.path / ".git")
    waiting.git("init", "-q")
    waiting("sleep")

    assert log(waiting, 2) == [["Ada", "human", "_hippo/config.yaml", "lore/kiln.md"], ["Hippocampus", "curator", *OWN]]


def test_a_vault_inside_another_repository_is_not_committed_there(waiting):
    shutil.rmtree(waiting.path / ".git")
    git(waiting.path.parent, "init", "-q")

    assert "git init" in waiting("sleep").err
    assert (waiting.inbox, git(waiting.path.parent, "rev-list", "--all")) == ([], "")


def diverge(vault):
    vault.git("switch", "-qc", "side")
    vault.edit("lore/kiln.md", "one", "side")
    vault.git("commit", "-qam", "side")
    vault.git("switch", "-q", "main")
    vault.edit("lore/kiln.md", "one", "main")
    vault.git("commit", "-qam", "main")


@pytest.mark.parametrize(
    ("command", "state"), [("rebase side", "rebase"), ("merge side", "merge"), ("switch --detach", "detached HEAD")]
)
def test_f32_unfinished_git_business_stops_the_sleep(waiting, command, state):
    diverge(waiting)
    waiting.git(*command.split(), check=False)
    before, status = waiting.files(), waiting.git("status")

    assert state in waiting("sleep", code=1).err
    assert state in waiting("fmt", code=1).err
    assert (waiting.files(), waiting.git("status")) == (before, status)


def test_f32_a_leftover_rebase_head_is_no_rebase(waiting):
    waiting.write(".git/REBASE_HEAD", waiting.git("rev-parse", "HEAD"))

    assert waiting.json("sleep")["consolidated"] == 1


@pytest.mark.parametrize("committed", [True, False])
def test_f32_a_conflicting_pull_is_taken_back(waiting, committed):
    waiting.remote()
    waiting.git("push", "-qu", "origin", "main")
    phone = waiting.clone()
    phone.edit("lore/kiln.md", "one", "phone")
    phone.commit()
    phone.git("push", "-q")
    waiting.edit("lore/kiln.md", "one", "laptop")
    if committed:
        waiting.git("commit", "-qam", "laptop")
    before = waiting.files()

    assert "a conflict in lore/kiln.md" in waiting("sleep", code=1).err
    assert waiting.files() == before
    assert (waiting.git("branch", "--show-current"), waiting.git("stash", "list")) == ("main", "")


def test_f33_with_no_identity_it_commits_under_a_fallback(waiting, home):
    (home / "gitconfig").write_text("")
    waiting.edit("lore/kiln.md", "one", "two")
    waiting("sleep")

    assert [commit[:2] for commit in log(waiting, 2)] == [["ada", "human"], ["Hippocampus", "curator"]]
    waiting("audit")


@pytest.mark.skipif(os.name == "nt", reason="needs a shell script")
@pytest.mark.parametrize("refusal", ["hook", "signing"])
def test_f33_a_refused_commit_loses_nothing(waiting, refusal):
    if refusal == "hook":
        waiting.write(".git/hooks/pre-commit", "#!/bin/sh\necho not on my watch >&2\nexit 1\n")
        (waiting.path / ".git/hooks/pre-commit").chmod(0o755)
    else:
        waiting.git("config", "commit.gpgsign", "true")
        waiting.git("config", "gpg.program", "false")

    assert {"hook": "not on my watch", "signing": "failed to sign"}[refusal] in waiting("sleep", code=1).err
    (waiting.path / ".git/hooks/pre-commit").unlink(missing_ok=True)
    waiting.git("config", "commit.gpgsign", "false")
    waiting("sleep")

    assert log(waiting, 1) == [["Hippocampus", "curator", *OWN]]
    assert waiting.chronicle.count("[!episode]") == 1


def test_f33_a_staged_draft_stays_staged(waiting):
    waiting.write("draft.md", "Half a thought.")
    waiting.git("add", "draft.md")
    waiting("sleep")

    assert log(waiting, 1) == [["Hippocampus", "curator", *OWN]]
    assert waiting.git("status", "--porcelain") == "A  draft.md"


def test_a_large_sleep_leaves_a_sound_repository(vault):
    vault.load(*({"text": f"Box{n}'s weight is {n} kg."} for n in range(250)))
    vault("sleep")

    assert len(vault.git("ls-files", "lore").split()) == 250
    assert (vault.git("status", "--porcelain"), vault.git("fsck", "--no-dangling")) == ("", "")


def test_a_remote_that_never_answers_is_given_up_with_all_that_git_started(vault, programs, home, monkeypatch):
    monkeypatch.setattr("hippo.store.git.NETWORK_TIMEOUT", 1)
    program(programs, "ssh", 'exec 9>"$HOME/held"; flock 9; exec sleep 100')
    vault.git("remote", "add", "origin", "example.invalid:vault.git")

    assert "no answer in 1 s" in vault("sync", code=1).err
    assert (home / "held").exists()
    with locked(home / "held", 10):  # which fails for as long as that ssh lives
        pass
