"""Why, correct, rule, approve, rename, merge and as-of."""

import pytest


@pytest.fixture
def flat(vault):
    vault.tell("scout", "Flat", "rent", "900", at="2026-05-01T10:00")
    vault("sleep")
    vault.tell("scout", "Flat", "rent", "950", at="2026-06-01T10:00")
    vault("sleep")
    yield vault
    assert vault.git("status", "--porcelain", "--", ":!inbox", ":!Diary.md") == ""
    vault("audit")
    vault("validate")


def test_why_gives_the_whole_story(flat):
    commit = flat.git("rev-parse", "HEAD")
    flat.tell("rival", "Flat", "rent", "950", at="2026-06-01T11:00")
    flat("sleep")

    (rent,) = flat.json("why", "Flat", "Rent")["facts"]

    assert (rent["value"], rent["by"], rent["quote"]) == ("950", "scout", "For Flat, rent came to 950.")
    assert (rent["commit"], [old["value"] for old in rent["was"]]) == (commit, ["900"])
    assert [(claim["by"], claim["outcome"]) for claim in rent["claims"]] == [
        ("scout", "created"),
        ("scout", "updated"),
        ("rival", "promoted"),
    ]
    assert rent["rule"].startswith("confirmed by")
    assert all(part in flat("why", "Flat").out for part in (commit[:7], "came to 950", "was      900", "2026-06-01"))
    assert "it has rent" in flat("why", "Flat", "size", code=1).err


@pytest.mark.parametrize(
    ("when", "rent"),
    [
        ("2026-02-01", None),
        ("2026-03-15", "850"),
        ("2026-05-01", "900"),
        ("2026-06-01T09:00", "900"),
        ("yesterday", "950"),
        ("today", "975"),
    ],
)
def test_as_of_goes_by_when_things_were_said(flat, when, rent):
    flat.tell("scout", "Flat", "rent", "850", at="2026-03-01")
    flat("sleep")
    flat("correct", "Flat", "rent", "975")

    assert flat.ask("What is the rent?", "--as-of", when) == rent


def test_as_of_reads_the_history_in_an_older_note(vault):
    was = "was: [{value: 1, at: 2026-01-01}, {value: 2, at: 2026-02-01}]"
    vault.note("lore/hive.md", "lore", f"facts:\n  frames: {{value: 3, by: keeper, at: 2026-03-01, {was}}}\n")

    answers = [
        vault.ask("How many frames has the hive?", "--as-of", f"2026-{month}-15") for month in ("01", "02", "03")
    ]
    assert answers == ["1", "2", "3"]


def test_a_correction_is_the_humans_commit(flat):
    flat("correct", "Flat", "rent", "925")

    assert flat.fact("Flat", "rent") == ("925", "canon", "ada")
    assert flat.json("why", "Flat")["facts"][0]["commit"] == flat.git("rev-parse", "HEAD")
    assert "Hippo-Actor: human" in flat.git("log", "-1")
    assert "925" not in flat.read("_hippo/review.md").partition("## Rumors")[2].partition("##")[0]


@pytest.mark.parametrize(("args", "value"), [(["990"], "990"), (["--pick", "rival"], "1000")])
def test_a_ruling_takes_effect_at_once(flat, args, value):
    assert "no open dispute" in flat("rule", "Flat", "rent", *args, code=1).err
    flat.tell("rival", "Flat", "rent", "1000")
    flat("sleep")
    flat("rule", "Flat", "rent", *args)

    assert flat.fact("Flat", "rent") == (value, "canon", "ada")
    assert flat.git("log", "-1", "--format=%s") == f"rule(ada): flat.rent = {value}"
    assert (flat.json("status")["disputes"], flat.json("sleep")["rulings"]) == (0, 0)
    assert "dispute-flat" not in flat.read("HANDBOOK.md") + flat.read("_hippo/review.md")


def test_approving_an_agent(flat):
    asking = "---\ntype: introduction\nagent: {0}\ntitle: Scout\nlane: Looks around.\nauthority: [finance]\n---\nHello."
    for agent in ("scout", "rival"):
        flat.write(f"inbox/{agent}/_introduction-1.md", asking.format(agent))

    assert "neither a domain" in flat("approve", "scout", "--authority", "housng", code=1).err
    flat("approve", "scout", "--authority", "housing")
    flat("approve", "scout", "--authority", "lore,admin")
    flat("approve", "rival", "--dismiss")

    assert (flat.names("party"), flat.inbox) == (["scout.md"], [])
    assert "| `scout` | Scout | Looks around. | housing, lore, admin |" in flat.read("HANDBOOK.md")
    flat.tell("scout", "Flat", "floor", "3")
    flat("sleep")
    assert flat.fact("Flat", "floor")[1] == "canon"


def test_after_a_rename_links_disputes_and_secrets_follow(flat):
    flat("secrets", "keygen")
    flat("secrets", "set", "Flat", "door_code", stdin="plum-4471")
    flat.note("characters/bo.md", "character", body="Lives in [[Flat|the flat]], not [[flat-iron]].\n")
    flat.write("Diary.md", "[[flat]]")
    flat.load({"text": "x", "facts": [{"entity": "bo", "rel": "owns", "target": "Flat"}]})
    flat.tell("rival", "Flat", "rent", "1000")
    flat("sleep")

    assert "Diary.md" in flat("rename", "Flat", "Oak House").err

    assert (flat.names("lore"), flat.names("disputes")) == (["oak-house.md"], ["dispute-oak-house-rent.md"])
    assert [path for path, data in flat.files().items() if b"[[flat]]" in data or "/flat/" in path] == ["Diary.md"]
    assert "Lives in [[oak-house|the flat]], not [[flat-iron]]." in flat.read("characters/bo.md")
    assert flat.json("get", "Flat")["relations"][0]["ref"] == "[[bo]]"
    assert flat.meta("lore/oak-house.md")["facts"]["door_code"]["value"] == "secret://oak-house/door_code"
    assert flat("secrets", "show", "Oak House", "door_code").out == "plum-4471\n"
    assert [fact["by"] for fact in flat.json("why", "Oak House", "rent")["facts"][0]["claims"]] == [
        "scout",
        "scout",
        "rival",
    ]
    assert flat.json("sleep")["learned"] == []
    assert "hippo merge" in flat("rename", "bo", "Flat", code=1).err


def test_a_merge_weighs_the_facts_and_loses_no_text(flat):
    flat("secrets", "keygen")
    header = "aliases: [Digs]\ntags: [housing]\nsource: web # a tip\nfacts: {floor: 3, view: river}\n"
    flat.note("lore/apartment.md", "lore", header, "Sunny.\n")
    flat.note("characters/bo.md", "character", "relations: [{rel: owns, target: '[[apartment]]'}]\n")
    flat("secrets", "set", "apartment", "door_code", stdin="plum-4471")
    flat.tell("rival", "apartment", "rent", "1000", at="2026-07-01")
    flat.tell("scout", "Flat", "floor", "2")
    flat.tell("scout", "Flat", "view", "River")
    flat("sleep")

    flat("merge", "apartment", "Flat")

    note = flat.json("get", "Digs")
    assert (note["path"], flat.names("lore"), note["tags"], note["notes"]) == (
        "lore/flat.md",
        ["flat.md"],
        ["housing"],
        "Sunny.\n`source: web # a tip`",
    )
    assert [flat.fact("Flat", field) for field in ("rent", "floor", "view")] == [
        ("950", "disputed", "scout"),
        ("3", "disputed", "ada"),
        ("river", "canon", "ada"),
    ]
    assert flat.names("disputes") == ["dispute-flat-floor.md", "dispute-flat-rent.md"]
    assert (flat.meta("lore/flat.md")["source"], note["relations"][0]["ref"]) == ("web", "[[bo]]")
    assert flat("secrets", "show", "Flat", "door_code").out == "plum-4471\n"
    assert [path for path in flat.files() if "apartment" in path] == []
    assert flat.json("sleep")["learned"] == []


def test_a_merge_says_which_value_gave_way_and_ends_no_quest(vault):
    vault.tell("ada", "Gate", "colour", "red")
    vault.tell("ada", "Door", "colour", "blue")
    vault.note("quests/move.md", "quest")
    vault("sleep")

    assert "both had a colour, and that of Door stands" in vault("merge", "Door", "Gate").err
    assert "is a quest" in vault("merge", "move", "Gate", code=1).err
