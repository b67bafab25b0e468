"""Every commit is checked against what its actor was allowed before it."""

import shutil
import subprocess

import pytest

from hippo import Memory
from tests.vaults import Vault, git

CONFIG, FLAT, QUEST, DAY = "_hippo/config.yaml", "lore/flat.md", "quests/move.md", "chronicle/2026/01/2026-01-01.md"
STRANGER = "--author=Eve <eve@example.org>"


@pytest.fixture
def lived(vault):
    vault.agent("mover")
    vault.agent("expert", "housing")
    vault.agent("scout")
    vault.note(
        QUEST, "quest", 'id: q1\nowner: "[[mover]]"\ntags: [housing]\nstatus: active\nfacts: {budget: 500}\n', "Mine.\n"
    )
    vault.note("items/visa.md", "item", "title: Visa\n")
    vault.tell("ada", "Flat", "rent", "900", at="2026-01-01")
    vault("sleep")
    vault.write("inbox/scout/waiting.md", "Waiting.")
    vault.write("inbox/scout/_introduction-1.md", "---\nagent: scout\n---\n")
    vault.commit()
    return vault


def change(vault, path, old, new):
    if new is None:
        (vault.path / path).unlink()
    elif old is None:
        vault.write(path, new)
    else:
        vault.edit(path, old, new)


def commit(vault, actor, *options):
    vault.commit(f"work\n\nHippo-Actor: {actor}" if actor else "work", *options)


def found(vault, *options):

    result = Memory(vault.path).audit(**dict(options))
    return [(violation.path, violation.rule) for violation in result.violations]


@pytest.mark.parametrize(
    ("actor", "path", "old", "new", "rule"),
    [
        ("agent:scout", "inbox/scout/a.md", None, "Hello.", None),
        ("agent:newcomer", "inbox/newcomer/a.md", None, "Hello.", None),
        ("agent:scout", "inbox/scout/_introduction-1.md", None, None, None),
        ("agent:scout", "HANDBOOK.md", "Party", "Crew", None),
        ("agent:mover", QUEST, "active", "done", None),
        ("agent:expert", QUEST, "active", "done", None),
        ("agent:scout", QUEST, "[[mover]]", "[[scout]]", "no authority over this quest"),
        ("agent:mover", QUEST, "Mine.", "Ours.", "human prose changed"),
        ("agent:mover", QUEST, "500", "5000", "human fact changed: budget"),
        ("agent:mover", QUEST, "500", "500, forged: 1", "human fact changed: forged"),
        ("agent:mover", QUEST, "500", "500, x: {value: 1, by: mover}", "agents report facts through the inbox: x"),
        ("agent:mover", QUEST, "type: quest", "type: lore", "entity type changed"),
        ("agent:mover", QUEST, "q1", "q2", "entity id changed"),
        ("agent:mover", QUEST, "q1", "[", "unreadable note"),
        ("agent:scout", FLAT, "900", "1", "agents may only edit quest notes"),
        ("agent:scout", "party/scout.md", "[]", "[housing]", "agents may only edit quest notes"),
        ("agent:scout", "inbox/mover/a.md", None, "Hello.", "agents only add episodes to their own inbox folder"),
        ("agent:scout", "inbox/scout/a.md", None, "---\nagent: ada\n---\nHi.", "episode filed under another agent"),
        ("agent:scout", "inbox/scout/a.md", None, "---\n[\n---\nHi.", "unreadable episode"),
        ("agent:scout", "inbox/scout/waiting.md", "W", "w", "agents may not modify this file"),
        ("agent:scout", DAY, "rent", "pay", "agents may not modify this file"),
        ("agent:scout", FLAT, None, None, "agents may not remove this file"),
        ("agent:ada", "inbox/ada/a.md", None, "Hello.", "not an agent id"),
        ("curator", "lore/new.md", None, "---\ntype: lore\n---\n", None),
        ("curator", CONFIG, "UTC", "CET", "protected file"),
        ("curator", ".github/workflows/x.yml", None, "on: push", "protected file"),
        ("curator", "party/scout.md", "[]", "[housing]", "party note"),
        ("curator", FLAT, None, None, "entity note removed"),
        ("curator", DAY, None, None, "curator may only remove inbox files"),
        ("curator", "README.md", "memory", "mind", "outside the curator's folders"),
        ("curator", "inbox/scout/_introduction-1.md", None, None, "introductions are the human's to settle"),
        ("curator", "inbox/scout/waiting.md", None, None, "removed episode not in the chronicle"),
        ("curator", FLAT, '"900"', "1", "human fact changed: rent"),
        ("curator", "items/visa.md", "title", "facts: {number: X1}\ntitle", "plaintext secret: number"),
        (
            "curator",
            "items/visa.md",
            "title",
            "facts: {number: 'secret://visa/number'}\ntitle",
            "missing secret file: number",
        ),
        ("curator", "secrets/visa/number.age", None, "X1", "secret file is not age ciphertext"),
        ("curator", DAY, "came to 900", "came to 1", "chronicle rewritten"),
        ("curator", DAY, "came to 900", "came to [redacted]", "chronicle rewritten"),
        ("curator", DAY, '"rank":2', '"rank":0', "chronicle rewritten"),
        ("human", DAY, "came to 900", "came to 1", None),
        (None, FLAT, None, None, None),
    ],
)
def test_the_rules(lived, actor, path, old, new, rule):
    change(lived, path, old, new)
    commit(lived, actor)

    assert found(lived) == ([(path, rule)] if rule else [])


@pytest.mark.parametrize(
    ("actor", "rule"),
    [("robot", "unknown Hippo-Actor trailer"), ("curator\nHippo-Actor: human", "conflicting Hippo-Actor trailers")],
)
def test_bad_trailers(lived, actor, rule):
    commit(lived, actor, "--allow-empty")

    assert found(lived) == [("(commit)", rule)]


def test_a_config_that_cannot_be_read_fails_the_commit_after_it(lived):
    lived.edit(CONFIG, "types:", "types: [")
    commit(lived, None)
    commit(lived, "curator", "--allow-empty")
    lived.edit(CONFIG, "types: [", "types:")
    commit(lived, None)

    assert found(lived) == [("(commit)", "could not be audited (unreadable vault config?)")]


def test_f34_paths_are_printed_as_they_are_and_content_never(lived):
    names = ["lore/Añejo.md", 'lore/The "Annex".md']
    for actor, body in ((None, ""), ("agent:scout", "walrus")):
        for name in names:
            lived.note(name, "lore", body=body)
        commit(lived, actor)

    out = lived("audit", code=1).out

    short = lived.git("rev-parse", "HEAD")[:7]
    assert out.split("\n")[:2] == [f"✗ {short} {name}: agents may only edit quest notes" for name in names]
    assert "walrus" not in out


def test_permissions_are_those_before_the_commit(lived):
    lived.edit("party/scout.md", "authority: []", "quests: ['[[move]]']")
    lived.edit(QUEST, "active", "done")
    commit(lived, "agent:scout")
    assert (QUEST, "no authority over this quest") in found(lived)

    lived.edit(QUEST, "done", "active")
    commit(lived, "agent:scout")
    lived.agent("scout")
    commit(lived, None)
    assert found(lived, ("range", "HEAD~2..HEAD")) == []


@pytest.mark.parametrize("actor", [None, "human", "bootstrap"])
def test_only_the_humans_identities_commit_as_the_human(lived, actor):
    lived.edit(CONFIG, "ada@example.org", "eve@example.org")
    commit(lived, actor, STRANGER)

    assert found(lived) == [(CONFIG, "not from one of the human's git identities")]


def test_with_no_identities_it_says_what_it_took_on_trust(lived):
    lived.edit(CONFIG, "  - ada@example.org\n", "")
    commit(lived, None)
    lived.edit(FLAT, "Flat", "Home")
    commit(lived, None, STRANGER)

    assert "took 1 commit(s) on trust" in lived("audit").err


def test_hippo_makes_no_commit_that_it_would_reject(lived):
    lived.git("config", "user.email", "work@example.org")
    before = lived.files()
    assert "add it to `identities`" in lived("correct", "Flat", "rent", "1", code=1).err
    assert lived.files() == before

    lived.edit(CONFIG, "  - ada@example.org", "  - ada@example.org\n  - Ada <Work@example.org>")
    lived.edit(FLAT, '"900"', "950")
    lived("sleep")
    lived("correct", "Flat", "rent", "1")

    assert (found(lived), lived.git("log", "-1", "--format=%ae")) == ([], "work@example.org")


def dated(vault, monkeypatch, when, actor):
    with monkeypatch.context() as patch:
        patch.setenv("GIT_AUTHOR_DATE", f"{when}T12:00:00Z")
        patch.setenv("GIT_COMMITTER_DATE", f"{when}T12:00:00Z")
        commit(vault, actor, "--allow-empty")


def test_an_old_date_hides_nothing(lived, monkeypatch):
    for actor in ("agent:scout", "agent:mover"):
        lived.write(f"{actor[6:]}.md", "x")
        commit(lived, actor) if actor == "agent:scout" else dated(lived, monkeypatch, "2001-01-01", actor)
    dated(lived, monkeypatch, "2001-01-02", None)

    assert [path for path, _ in found(lived)] == ["scout.md", "mover.md"]


def test_since_leaves_out_what_is_really_old(lived, monkeypatch):
    shutil.rmtree(lived.path / ".git")
    lived.git("init", "-q")
    dated(lived, monkeypatch, "2020-01-01", None)
    lived.write("old.md", "x")
    dated(lived, monkeypatch, "2020-06-01", "agent:scout")
    lived.write("backdated.md", "x")
    dated(lived, monkeypatch, "2020-03-01", "agent:scout")
    commit(lived, None, "--allow-empty")

    assert [path for path, _ in found(lived)] == ["backdated.md"]
    assert len(found(lived, ("since", "2020-02-01"))) == 2


@pytest.mark.parametrize(("options", "cause"), [(["--since", "whenever"], "as a time"), (["--range", "--all"], "A..B")])
def test_a_period_that_git_cannot_read_is_an_error(lived, options, cause):
    assert cause in lived("audit", *options, code=1).err


def test_a_shallow_clone_is_not_passed_as_clean(lived):
    git(lived.path.parent, "clone", "-q", "--depth", "1", lived.path.as_uri(), "shallow")

    assert "--unshallow" in Vault(lived.path.parent / "shallow")("audit", code=1).err


@pytest.mark.parametrize(
    ("actor", "how", "rule"),
    [
        ("agent:scout", "clean", None),
        (None, "clean", None),
        ("agent:scout", "smuggle", "agents may only edit quest notes"),
        ("agent:scout", "drop", "agents may only edit quest notes"),
        (None, "smuggle", "not from one of the human's git identities"),
    ],
)
def test_what_a_merge_itself_brings_is_checked(lived, actor, how, rule):
    lived.git("switch", "-qc", "side")
    lived.edit(FLAT, "## Notes", "## Notes\nBy the human.")
    commit(lived, None)
    lived.git("switch", "-q", "main")
    lived.write("inbox/scout/a.md", "Hello.")
    commit(lived, "agent:scout")
    lived.git("merge", "--no-commit", "side", *(["-s", "ours"] if how == "drop" else []))
    if how == "smuggle":
        lived.edit(FLAT, "900", "1")
    commit(lived, actor, STRANGER)

    assert found(lived) == ([(FLAT, rule)] if rule else [])


def test_a_link_is_not_an_episode(lived):
    (lived.path / "inbox/scout/link.md").symlink_to("../../README.md")
    commit(lived, "agent:scout")

    assert found(lived) == [("inbox/scout/link.md", "not a regular file")]


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is not installed")
def test_signatures_stop_a_forged_trailer(lived, tmp_path):
    signers = tmp_path / "signers"
    for key in ("ada", "scout", "eve"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / key], check=True)
    keys = {"ada@example.org": "ada", "agent:scout": "scout"}
    signers.write_text("".join(f"{name} {(tmp_path / f'{key}.pub').read_text()}" for name, key in keys.items()))
    start = lived.git("rev-parse", "HEAD")
    lived.git("config", "gpg.format", "ssh")
    for key, actor in [("ada", None), ("scout", "agent:scout"), ("scout", "human"), ("eve", "human")]:
        commit(lived, actor, "--allow-empty", f"-S{tmp_path / key}")
    commit(lived, "human", "--allow-empty")
    lived.git("config", "commit.gpgsign", "true")
    lived.git("config", "user.signingkey", tmp_path / "ada")
    lived("sleep")

    rules = [rule for _, rule in found(lived, ("range", f"{start}..HEAD"), ("signers", signers))]
    assert rules == ["signed by another actor's key", "not signed by a listed signer", "not signed by a listed signer"]
