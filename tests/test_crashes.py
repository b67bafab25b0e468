"""Kills, a full disk, and other writers cost nothing."""

import errno
import os
import shutil
import subprocess
import sys
import time

import pytest

from hippo import Memory
from hippo.cli import run
from tests.vaults import HIPPO, Vault

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

KILLED = 9
WRITING_GIT = {"commit", "update-index", "read-tree", "push", "fetch"}


def is_write(event, args):
    if event == "open":
        return isinstance(args[0], str) and bool(args[2] & (os.O_WRONLY | os.O_RDWR)) and "vault" in args[0]
    if event == "subprocess.Popen":
        return not WRITING_GIT.isdisjoint(args[1])
    return event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod")


def interrupted(vault, args, at, how):
    """Run a command in a child that is killed at its write number `at`, or finds the disk full from then on."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    writes = 0

    def hook(event, args):
        nonlocal writes
        if is_write(event, args) and (writes := writes + 1) >= at:
            if how == "kill":
                os._exit(KILLED)
            if event not in ("os.remove", "os.rmdir"):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    try:
        sys.addaudithook(hook)
        code = run(["-v", str(vault.path), *args])
        os._exit(code if writes >= at else 100)
    finally:
        os._exit(70)  # a traceback


def each_write(vault, args, how):
    for at in range(1, 500):
        copy = Vault(shutil.copytree(vault.path, vault.path.parent / str(at) / "vault"))
        code = interrupted(copy, args, at, how)
        if code == 100:
            assert at > 15
            return
        assert code in ((KILLED,) if how == "kill" else (0, 1))
        yield copy


@pytest.mark.parametrize("how", ["kill", "full disk"])
def test_f16_a_sleep_interrupted_at_every_write_in_turn(keyed, how):
    keyed.note("quests/move.md", "quest", body="Mine.\n")
    keyed.tell("scout", "Flat", "rent", "900", at="2026-01-01")
    keyed("sleep")
    keyed.edit("lore/flat.md", "## Notes", "## Notes\nNot yet committed.")
    keyed.tell("scout", "Flat", "rent", "950", at="2026-01-01T12:00")
    keyed.tell("rival", "Flat", "rent", "990", at="2026-01-02")
    keyed.tell("ada", "move", "objective", "Pack")
    keyed.tell("ada", "Bank", "password", "plum-4471")

    for vault in each_write(keyed, ["sleep"], how):
        assert "Not yet committed." in vault.read("lore/flat.md")
        vault("sleep")

        (rent,) = vault.json("why", "Flat")["facts"]
        assert [claim["outcome"] for claim in rent["claims"]] == ["created", "updated", "disputed"]
        assert (vault.chronicle.count("[!episode]"), vault.inbox, len(vault.names("disputes"))) == (5, [], 1)
        assert vault.read("quests/move.md").count("Pack") == 1
        assert vault("secrets", "show", "Bank", "password").out == "plum-4471\n"
        assert (vault.git("status", "--porcelain"), vault.json("audit")["violations"]) == ("", [])
        assert vault.git("log", "-1", "--format=%an", "--", "chronicle") == "Hippocampus"


def test_an_undo_killed_at_every_write_happens_whole_or_not_at_all(vault):
    vault.tell("scout", "Flat", "rent", "900")
    vault("sleep")

    for copy in each_write(vault, ["undo"], "kill"):
        status = copy.json("status")
        assert (status["chronicled"], status["waiting"], len(copy.names("lore"))) in ((1, 0, 1), (0, 1, 0))
        copy("sleep")
        assert (copy.fact("Flat", "rent")[0], copy.chronicle.count("[!episode]")) == ("900", 1)
        copy("audit")


def test_an_edit_made_after_a_crash_survives_the_recovery(vault):
    vault.tell("scout", "Flat", "rent", "900")
    vault("sleep")
    vault.tell("scout", "Flat", "rent", "950")

    for copy in each_write(vault, ["sleep"], "kill"):
        copy.edit("lore/flat.md", "## Notes", "## Notes\nTyped after the crash.")
        copy("sleep")
        assert "Typed after the crash." in copy.read("lore/flat.md")
        assert (copy.meta("lore/flat.md")["facts"]["rent"]["value"], copy.fact("Flat", "rent")[2]) == ("950", "scout")
        assert (copy.chronicle.count("[!episode]"), copy.json("audit")["violations"]) == (2, [])


def test_a_sleep_that_died_inside_git_blocks_nothing(vault):
    vault("remember", "x")
    vault.write(".git/hooks/reference-transaction", "#!/bin/sh\nrm $0\nkill -9 0\n")
    (vault.path / ".git/hooks/reference-transaction").chmod(0o755)
    assert subprocess.run([*HIPPO, "-v", vault.path, "sleep"], start_new_session=True).returncode == -9
    assert list((vault.path / ".git").rglob("main.lock"))

    assert len(vault.json("sleep")["commits"]) == 1
    assert vault.git("status", "--porcelain") == ""


def test_one_sleep_runs_at_a_time_and_remember_never_waits_for_it(vault):
    vault("remember", "x")
    vault.write(
        ".git/hooks/pre-commit", "#!/bin/sh\ntouch .git/inside\nwhile [ -e .git/inside ]; do sleep 0.02; done\n"
    )
    (vault.path / ".git/hooks/pre-commit").chmod(0o755)
    sleeper = subprocess.Popen([*HIPPO, "-v", vault.path, "sleep"], stdout=subprocess.DEVNULL)
    try:
        while not (vault.path / ".git/inside").exists():
            assert sleeper.poll() is None
            time.sleep(0.02)
        with Memory(vault.path) as other:
            other.recall("x")
            other.session.vault.index.db.execute("begin immediate")  # as a sleep does while it writes the index
            vault.write("inbox/scout/new.md", "Not in the index yet.")

            assert "another sleep is running" in vault("sleep", code=1).err
            assert vault.json("remember", "y", "--ref", "r", "--pool", "den")["new"]
    finally:
        (vault.path / ".git/inside").unlink(missing_ok=True)
    assert sleeper.wait() == 0


WRITER = """
import sys
from hippo import Memory
from hippo.cli import run
path, name = sys.argv[1:]
for n in range(50):
    text, fact = f"{name} says {n}", ["Counter " + name, "count", str(n)]
    if n % 2:
        assert not run(["-v", path, "remember", text, "-a", name, "--fact", *fact])
    else:
        Memory(path, agent=name).remember(text, ref=str(n), facts=[dict(zip(["entity", "field", "value"], fact))])
"""


def test_f14_twenty_writers_beside_repeated_sleeps(vault):
    command = [sys.executable, "-c", WRITER, vault.path]
    writers = [subprocess.Popen([*command, f"w{n}"], stdout=subprocess.DEVNULL) for n in range(20)]
    busy = 0
    while any(writer.poll() is None for writer in writers):
        busy += bool(vault.json("sleep")["consolidated"])
    vault("sleep")

    assert ([writer.returncode for writer in writers], busy > 0) == ([0] * 20, True)
    hits = vault.recall("says", "--type", "episode", "--limit", "2000")
    assert sorted(hit["text"] for hit in hits) == sorted(f"w{w} says {n}" for w in range(20) for n in range(50))
    assert (len({hit["id"] for hit in hits}), vault.chronicle.count("[!episode]"), vault.inbox) == (1000, 1000, [])
    assert {vault.fact(f"Counter w{n}", "count")[0] for n in range(20)} == {"49"}
    vault("audit")
