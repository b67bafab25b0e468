"""Making vaults, and opening those that exist."""

import json
import shutil

import pytest

from tests.vaults import ROOT, Vault, hippo


def test_init_applies_its_options_and_commits(tmp_path):
    options = ["--campaign", "no: 1 # one", "--human", "Åsa Berg", "--timezone", "europe/oslo", "--domains", "a, b"]
    hippo("init", tmp_path / "new", *options)
    vault = Vault(tmp_path / "new")

    status = vault.json("validate")
    assert (status["campaign"], status["human"]) == ("no: 1 # one", "asa-berg")
    assert "timezone: Europe/Oslo" in vault.read("_hippo/config.yaml")
    assert "# your id" in vault.read("_hippo/config.yaml")
    assert "## Domains\n\na, b" in vault.read("HANDBOOK.md")
    assert vault.json("get", "Åsa Berg")["path"] == "characters/asa-berg.md"
    assert vault.git("log", "--format=%(trailers:key=Hippo-Actor,valueonly)") == "bootstrap"
    assert (vault.git("status", "--porcelain"), vault.git("check-ignore", ".env")) == ("", ".env")
    assert all(json.loads(data) for path, data in vault.files().items() if path.startswith(".obsidian/"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--seed", "nope"], "example-relocation"),
        (["--timezone", "Mars"], "time zone"),
        (["--adopt"], "does not exist"),
    ],
)
def test_a_failed_init_leaves_nothing(tmp_path, options, cause):
    assert cause in hippo("init", tmp_path / "new", *options, code=1).err
    assert not (tmp_path / "new").exists()


def test_init_keeps_out_of_a_folder_in_use(vault, tmp_path):
    assert "hippo vault already" in hippo("init", vault.path, code=1).err
    assert "--adopt" in hippo("init", tmp_path, code=1).err


def test_outside_a_vault_nothing_is_written(home):
    assert "not a hippo vault" in hippo("remember", "x", code=1).err
    assert not (home / "inbox").exists()


@pytest.mark.parametrize("options", [[], ["--human", "ada"]])
def test_the_example_is_a_story_in_progress(tmp_path, options):
    hippo("init", tmp_path / "new", "--seed", "example-relocation", *options)
    vault = Vault(tmp_path / "new")

    before = vault.json("validate")
    assert (before["disputes"], before["waiting"]) == (1, 5)
    assert {"home-finder.md", "game-master.md"} <= set(vault.names("party"))
    assert vault("sleep").err == ""
    assert vault.ask("What is the rent?") == "940 EUR a month"
    assert vault.ask("When do the movers come?") == "2027-02-19 (disputed)"


def test_adopt_changes_none_of_the_notes(tmp_path):
    vault = Vault(tmp_path / "notes")
    for path in ("Inbox/idea.md", "LORE/Flat.md", "Handbook.md", "README.md", "AGENTS.md", ".obsidian/app.json"):
        vault.write(path, "---\ntype: lore\n---\nA walrus of mine.")
    vault.write(".gitignore", "drafts")
    theirs = vault.files()

    hippo("init", "--adopt", vault.path)
    vault.tell("scout", "Flat", "rent", "900")
    for command in ("sleep", "fmt", "handbook", "validate"):
        vault(command)

    files = vault.files()
    assert [path for path in theirs if files[path] != theirs[path]] == [".gitignore"]
    assert vault.read(".gitignore") == "drafts\n.env\n"
    tops = {path.name for path in vault.path.iterdir()}
    assert len({name.lower() for name in tops}) == len(tops)
    assert vault.json("get", "Flat")["path"] == "hippo-lore/flat-2.md"
    assert "`hippo-inbox/YOUR-ID/" in vault.read("hippo-handbook.md")
    assert "Inbox/idea.md" in [hit["path"] for hit in vault.recall("walrus")]
    assert set(vault.git("ls-files").split("\n")) & theirs.keys() == {".gitignore"}


def test_the_handbooks_own_example_works(vault):
    example = vault.read("HANDBOOK.md").split("```markdown\n")[1].split("```")[0]
    vault.write("inbox/cloud/2026-04-11T070512-rent.md", example)
    vault("sleep")

    assert vault.fact("Flat", "rent") == ("1,100 EUR", "rumor", "cloud")


def test_another_version_is_refused_and_explained(vault):
    vault.edit("_hippo/config.yaml", "version: 1", "version: 2")
    before = vault.files()

    for command in (["remember", "x"], ["sleep"], ["fmt"], ["recall", "x"], ["migrate"]):
        assert "format 2" in vault(*command, code=1).err
    assert "upgrade hippo" in vault("validate", code=1).out
    assert vault.files() == before


@pytest.mark.parametrize("folder", ["../out", "/tmp", ".git", "C:/x"])
def test_a_config_cannot_point_outside_the_vault(vault, folder):
    vault.edit("_hippo/config.yaml", "folder: lore", f"folder: {folder}")

    assert "types.lore.folder" in vault("sleep", code=1).err


def test_migrate_replaces_calls_to_the_npm_package(vault):
    current = vault.read(".github/workflows/validate.yml")
    vault.write(".github/workflows/validate.yml", "- run: npx -y @mehrad77/hippocampus@0 validate\n")
    vault.write(".github/workflows/night.yml", "# mine\n- run: npx -y @mehrad77/hippocampus@0 sleep\n")
    before = vault.files()

    assert len(vault.json("migrate", "--dry-run")["changed"]) == 2
    assert vault.files() == before
    vault("migrate")

    assert vault.read(".github/workflows/validate.yml") == current
    assert (
        vault.read(".github/workflows/night.yml")
        == "# mine\n- run: pipx run --spec '${{ vars.HIPPO_SOURCE }}' hippo sleep\n"
    )
    assert "Nothing to migrate" in vault("migrate").out


@pytest.fixture
def old(tmp_path):
    """A vault as the original tool writes them: no hidden records, and no git repository."""
    return Vault(shutil.copytree(ROOT / "tests/format-1-vault", tmp_path / "old"))


def test_a_vault_of_the_original_tools_sleeps_and_keeps_all(old):
    before = old.files()
    old("validate")
    assert old.recall("swarm")[0]["at"] == "2025-06-02T07:15:00.000Z"

    old("sleep")

    frames = old.facts("North hive")["frames"]
    assert (frames["value"], [was["value"] for was in frames["was"]]) == ("11", ["8", "10"])
    assert old.fact("North hive", "queen_year") == ("2024", "disputed", "keeper")
    assert old.files()["chronicle/2025/06/2025-06-02.md"].startswith(before["chronicle/2025/06/2025-06-02.md"])
    changed = [path for path, data in before.items() if old.files().get(path) != data]
    assert sorted(path.split("/")[0] for path in changed) == ["chronicle", "inbox", "items"]
    assert "Stands behind the pear tree." in old.read("items/north-hive.md")
    old("validate")


def test_a_fact_edited_before_hippo_first_sees_it_is_the_humans(old):
    old.edit("items/north-hive.md", "value: 10", "value: 9")

    assert "moved" not in old("sleep").err
    assert old.fact("North hive", "frames") == ("9", "disputed", "mira")


def test_a_table_edited_before_hippo_first_sees_it_is_only_text(old):
    old.edit("items/north-hive.md", "| frames | 10 |", "| frames | 9 |")

    assert "moved" in old("sleep").err
    assert old.fact("North hive", "frames") == ("11", "canon", "keeper")


def test_a_ruling_on_one_of_its_disputes(old):
    old.edit("disputes/dispute-north-hive-queen-year.md", "status: open", "status: open\nruling: 2023")
    old("sleep")

    assert old.fact("North hive", "queen_year") == ("2023", "canon", "mira")
