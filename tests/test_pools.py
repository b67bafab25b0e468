import pytest

from hippo import HippoError, Memory


@pytest.fixture
def pooled(vault):
    vault.tell("ada", "Flat", "rent", "900")
    vault("remember", "A walrus.", "-a", "scout", "--pool", "den", "--fact", "Flat", "pet", "walrus")
    vault("sleep")
    return vault


def test_a_pool_has_its_own_notes_and_chronicle(pooled):
    assert list(pooled.facts("Flat")) == ["rent"]
    assert [fact["field"] for fact in pooled.json("get", "Flat", "--pool", "den")["facts"]] == ["pet"]
    assert [
        path for path, data in pooled.files().items() if b"walrus" in data and not path.startswith("pools/den/")
    ] == []
    assert pooled.git("status", "--porcelain") == ""


def test_a_search_covers_the_shared_pool_and_the_one_named(pooled):
    assert (pooled.recall("walrus"), pooled.recall("walrus", "--pool", "other")) == ([], [])
    assert len(pooled.recall("flat", "--pool", "den", "--type", "lore")) == 2
    assert [pooled.ask(f"What is the flat's {field}?", "--pool", "den") for field in ("pet", "rent")] == [
        "walrus",
        "900",
    ]


def test_a_pool_is_its_first_writers_until_others_are_granted(pooled):
    rival = Memory(pooled.path, agent="rival")
    with pytest.raises(HippoError, match="may not read"):
        rival.recall("walrus", pool="den")
    pooled.edit("pools/den/_pool.md", "readers: []", "readers: [rival]")

    assert rival.recall("walrus", pool="den")
    with pytest.raises(HippoError, match="may not write"):
        rival.remember("x", pool="den")
