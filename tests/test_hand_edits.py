"""Edits in an editor are first-class."""

import pytest

FLAT = "locations/flat.md"


@pytest.fixture
def flat(vault):
    vault.agent("scout", "housing")
    vault.note(FLAT, "location", "title: Flat\ntags: [housing]\n", "## Notes\nMine.\n")
    vault.tell("scout", "Flat", "rent", "900 EUR", at="2026-01-01")
    vault.tell("gossip", "Flat", "floor", "3", at="2026-01-01")
    vault("sleep")
    return vault


def test_an_edited_value_becomes_the_humans(flat):
    flat.edit(FLAT, "value: 900 EUR", "value: 875 EUR # agreed by phone")
    assert flat.fact("Flat", "rent") == ("875 EUR", "canon", "ada")

    result = flat("sleep")

    rent = flat.meta(FLAT)["facts"]["rent"]
    assert (rent["by"], [old["value"] for old in rent["was"]]) == ("ada", ["900 EUR"])
    assert "| rent | 875 EUR | ✓ canon | [[ada]] |" in flat.read(FLAT)
    assert "# agreed by phone" in flat.read(FLAT)
    assert (flat.read(FLAT).count("| rent |"), result.err) == (1, "")
    assert flat.json("sleep")["commits"] == []


def test_the_agent_that_held_it_can_then_only_dispute_it(flat):
    flat.edit(FLAT, "value: 900 EUR", "value: 875 EUR")
    flat.tell("scout", "Flat", "rent", "950 EUR", at="2026-02-01")
    flat("sleep")

    assert flat.fact("Flat", "rent") == ("875 EUR", "disputed", "ada")


def test_the_humans_own_later_episode_replaces_their_edit(flat):
    flat.edit(FLAT, "value: 900 EUR", "value: 875 EUR")
    flat.tell("ada", "Flat", "rent", "880 EUR")
    flat("sleep")

    assert flat.fact("Flat", "rent") == ("880 EUR", "canon", "ada")


def test_the_humans_earlier_episode_does_not(flat):
    flat.tell("ada", "Flat", "rent", "880 EUR", at="2026-02-01")
    flat.edit(FLAT, "value: 900 EUR", "value: 875 EUR")
    flat("sleep")

    assert flat.fact("Flat", "rent") == ("875 EUR", "canon", "ada")


def test_changing_back_to_an_earlier_value_is_an_edit_too(flat):
    flat.tell("scout", "Flat", "rent", "950 EUR", at="2026-02-01")
    flat("sleep")
    flat.edit(FLAT, "value: 950 EUR", "value: 900 EUR")
    flat("sleep")

    assert flat.fact("Flat", "rent") == ("900 EUR", "canon", "ada")


@pytest.mark.parametrize("status", ["canon", "retconned"])
def test_an_edited_status_stands(flat, status):
    flat.edit(FLAT, "status: rumor", f"status: {status}")
    flat("sleep")

    assert flat.fact("Flat", "floor") == ("3", status, "ada")
    assert flat.ask("Which floor is the flat on?") == ("3" if status == "canon" else None)


def test_a_deleted_fact_stays_deleted(flat):
    text = flat.read(FLAT)
    flat.write(FLAT, text[: text.index("  floor:")] + text[text.index("updated:") :])
    flat.tell("scout", "Flat", "size", "54 m²")
    flat("sleep")

    assert list(flat.facts("Flat")) == ["rent", "size"]
    assert "floor" not in flat.read(FLAT)


def test_a_deleted_note_does_not_haunt_a_new_one(flat):
    flat.tell("ada", "Kiln", "heat", "1200 C")
    flat("sleep")
    (flat.path / "lore/kiln.md").unlink()
    flat.tell("ada", "Kiln", "size", "80 l")
    flat("sleep")

    assert list(flat.facts("Kiln")) == ["size"]


def test_a_renamed_note_keeps_its_facts_and_their_authors(flat):
    (flat.path / FLAT).rename(flat.path / "locations/Our Home.md")
    flat.tell("scout", "Flat", "rent", "950 EUR")
    flat("sleep")

    assert flat.fact("Our Home", "rent") == ("950 EUR", "canon", "scout")
    assert flat.fact("Our Home", "floor") == ("3", "rumor", "gossip")


def test_a_stale_copy_saved_over_the_note_catches_up(flat):
    stale = flat.read(FLAT)
    flat.tell("scout", "Flat", "rent", "950 EUR")
    flat.tell("scout", "Flat", "size", "54 m²")
    flat("sleep")
    flat.write(FLAT, stale + "Typed in an old window.\n")
    flat("sleep")

    assert flat.meta(FLAT)["facts"]["rent"]["value"] == "950 EUR"
    assert flat.fact("Flat", "size") == ("54 m²", "canon", "scout")
    assert "Typed in an old window." in flat.read(FLAT)


def test_a_change_of_threshold_is_not_taken_for_an_edit(flat):
    flat.edit("_hippo/config.yaml", "canon_threshold: 2", "canon_threshold: 1")
    flat.tell("gossip", "Flat", "view", "river")
    flat("sleep")

    assert flat.fact("Flat", "floor") == ("3", "rumor", "gossip")
    assert flat.fact("Flat", "view") == ("river", "canon", "gossip")


def test_a_deleted_chronicle_does_not_turn_rumors_into_the_humans_word(flat):
    flat.tell("gossip", "Flat", "floor", "4", at="2026-02-01")
    flat("sleep")
    (flat.path / "chronicle/2026/02/2026-02-01.md").unlink()
    flat("fmt")

    assert flat.fact("Flat", "floor") == ("4", "rumor", "gossip")


@pytest.mark.parametrize("command", ["sleep", "fmt"])
@pytest.mark.parametrize(
    ("old", "typed"),
    [
        ("%% hippo:end facts", "Ask about the cellar.\n%% hippo:end facts"),
        ("| rent | 900 EUR |", "| rent | 900 EUR, Ask about the cellar. |"),
        ("| --- |\n", "| --- |\n| Ask about the cellar. | | | | |\n"),
    ],
)
def test_text_typed_in_a_region_is_kept_and_reported(flat, command, old, typed):
    flat.edit(FLAT, old, typed)

    assert "was moved" in flat(command).err
    assert flat(command).err == ""
    assert flat.read(FLAT).count("Ask about the cellar.") == 1
    assert "Ask about the cellar." in flat.json("get", "Flat")["notes"]
    assert flat.fact("Flat", "rent") == ("900 EUR", "canon", "scout")


def test_a_table_that_obsidian_padded_is_not_typed_text(flat):
    flat.edit(FLAT, "| rent | 900 EUR |", "| rent    | 900 EUR   |")
    flat.edit(FLAT, "| --- | --- |", "| ------- | :-------- |")

    assert flat("fmt").err == ""
    assert flat.json("get", "Flat")["notes"] == "Mine."


def test_words_added_to_a_summary_outlive_the_next_one(flat, model):
    model.claims = lambda e, _: {
        "facts": [{"entity": "Flat", "field": "size", "value": e["text"][-2:], "quote": e["text"]}]
    }
    flat("remember", "The flat measures 54")
    flat("sleep")
    flat.edit(FLAT, "%% hippo:end summary", "And it smells of bread.\n%% hippo:end summary")
    flat("remember", "The flat measures 56")
    flat("sleep")

    note = flat.json("get", "Flat")
    assert ("56" in note["summary"], "54" in note["summary"]) == (True, False)
    assert note["notes"] == "Mine.\n\nAnd it smells of bread."


def test_a_relation_removed_by_hand_leaves_its_region_quietly(vault):
    vault.note(
        "lore/a.md", "lore", "relations:\n  - {rel: knows, target: '[[b]]'}\n  - {rel: knows, target: '[[c]]'}\n"
    )
    vault("fmt")
    vault.edit("lore/a.md", "  - {rel: knows, target: '[[b]]'}\n", "")

    assert vault("sleep").err == ""
    assert "[[b]]" not in vault.read("lore/a.md")


def test_an_edit_to_the_chronicle_is_what_recall_finds(vault):
    vault("remember", "The walrus is 100%% sure <b>of it</b>.")
    vault("sleep")
    vault.edit(f"chronicle/{vault.names('chronicle')[0]}", "> The walrus", "> The narwhal")

    assert (len(vault.recall("narwhal")), vault.recall("walrus")) == (1, [])


def test_an_edit_that_cites_its_own_source_is_still_the_humans(flat):
    flat.edit(FLAT, "value: 900 EUR", "value: 500 EUR")
    flat.edit(FLAT, "    src:\n", "    src:\n      - lease.pdf\n")

    assert flat.fact("Flat", "rent") == ("500 EUR", "canon", "ada")


def test_a_note_renamed_by_hand_keeps_its_quotes_and_its_log(flat):
    (flat.path / FLAT).rename(flat.path / "locations/home.md")
    flat.write("locations/home.md", flat.read("locations/home.md").replace("900 EUR", "500 EUR"))
    flat("fmt")

    assert flat.fact("home", "rent") == ("500 EUR", "canon", "ada")
    assert flat.facts("home")["floor"]["quote"] == "For Flat, floor came to 3."


def test_a_remark_in_the_chronicle_hides_no_episode_and_is_found(flat):
    flat.edit("chronicle/2026/01/2026-01-01.md", "\n^ep-", "\nA walrus told me otherwise.\n\n^ep-")

    assert flat.json("status")["chronicled"] == 2
    assert [hit["text"] for hit in flat.recall("walrus")] == ["A walrus told me otherwise."]
    flat("undo")
    assert "A walrus told me otherwise." in flat.chronicle
