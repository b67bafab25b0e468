"""Recall and ask."""

import pytest

from hippo import Memory


def ids(hits):
    return [hit["id"] for hit in hits]


def test_recall_covers_notes_the_chronicle_the_inbox_and_other_pages(vault):
    vault.note("items/oar.md", "item", "facts: {wood: walnut}\n")
    vault.write("Journal/May.md", "Bought walnuts.")
    vault("remember", "Walnut is dear.", "-a", "scout", "--ref", "r1", "--at", "2026-01-01")
    vault("sleep")
    vault("remember", "More walnut.", "--at", "2026-03-01T10:00")

    hits = vault.recall("walnut")

    assert sorted(hit["type"] for hit in hits) == ["episode", "episode", "item", "page"]
    (filed,) = vault.recall("walnut", "--until", "2026-01-01")
    assert (filed["ref"], filed["agent"], filed["path"]) == ("r1", "scout", "chronicle/2026/01/2026-01-01.md")
    assert [hit["text"] for hit in vault.recall("walnut", "--since", "1 Feb 2026")] == ["More walnut."]
    assert ids(vault.recall("walnut", "--type", "item", "--type", "page", "--limit", "5")) in (
        ["oar", "May"],
        ["May", "oar"],
    )
    assert Memory(vault.path, index=False).recall("walnut") == Memory(vault.path).recall("walnut")


@pytest.mark.parametrize("query", ["仓库", "VPN", "baker's", "QX-204", "km/h", "due:friday", '"half', "NOT", "ferries"])
def test_any_query_is_words(vault, query):
    vault.note(
        "lore/all.md", "lore", body="周五去仓库取VPN路由器 The baker's QX-204 ferry does 9 km/h, due:friday, not half."
    )

    assert ids(vault.recall(query)) == ["all"]


@pytest.mark.parametrize("query", ["(", "*", ""])
def test_a_query_without_words_finds_nothing(vault, query):
    assert vault.recall(query) == []


def test_an_open_memory_follows_the_files(vault):
    memory = Memory(vault.path)
    vault.note("lore/a.md", "lore", body="amber")
    assert len(memory.recall("amber")) == 1
    vault.edit("lore/a.md", "amber", "olive")
    assert (memory.recall("amber"), len(memory.recall("olive"))) == ([], 1)
    (vault.path / "lore/a.md").rename(vault.path / "lore/b.md")

    assert [hit.path for hit in memory.recall("olive")] == ["lore/b.md"]


def test_the_index_is_only_a_cache(vault, home):
    vault("remember", "walrus")
    vault("--no-index", "recall", "walrus")
    assert not (home / ".cache").exists()
    vault.recall("walrus")
    (file,) = (home / ".cache/hippocampus").glob("*.sqlite")
    file.write_bytes(b"not a database" * 100)

    assert len(vault.recall("walrus")) == 1


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What is the rent for the Oak flat?", "900"),
        ("how much is the elm flat's rent", "950"),
        ("What is the deposit?", "1800"),
        ("Who is the landlord of Oak flat?", "Bo Berg"),
        ("What is the rent?", None),
        ("What is the rent of the Ash flat?", None),
        ("What is the deposit for the Elm flat?", None),
        ("What is the floor of the Oak flat?", None),
        ("Who is the landlord's dentist?", None),
        ("Oak flat", None),
        ("", None),
    ],
)
def test_ask_answers_from_facts_or_not_at_all(vault, question, answer):
    for entity, field, value in [
        ("Oak flat", "rent", "850"),
        ("Oak flat", "rent", "900"),
        ("Oak flat", "deposit", "1800"),
        ("Oak flat", "landlord", "Bo Berg"),
        ("Elm flat", "rent", "950"),
    ]:
        vault.tell("ada", entity, field, value)

    assert vault.ask(question) == answer
    vault("sleep")
    assert vault.ask(question) == answer


def test_an_answer_shows_its_source(vault):
    stored = vault.json(
        "remember", "Hello. Rent is 900.", "-a", "scout", "--at", "2026-01-01", "--fact", "Flat", "rent", "900"
    )
    vault("sleep")

    (source,) = vault.json("ask", "What is the rent?")["sources"]

    assert (source["by"], source["status"], source["src"]) == ("scout", "rumor", [stored["id"]])
    assert (source["quote"], source["at"]) == ("Rent is 900.", "2026-01-01T00:00:00.000Z")


def test_get_suggests_a_near_name(vault):
    vault.note("lore/oak-flat.md", "lore", "title: Oak flat\n")

    assert "did you mean oak-flat?" in vault("get", "oak", code=1).err


def test_recalled_text_cannot_drive_the_terminal(vault):
    vault("remember", "walrus \x1b]0;title\x07")

    assert "\x1b" not in vault("recall", "walrus").out
