"""Everything can be taken back, and only the human deletes."""

import re
import shutil

import pytest

from hippo import Memory
from tests.vaults import ROOT, Vault, program


def meaning(vault):
    """The files, but for when notes were last written and the review of the last sleep."""
    files = {path: re.sub(rb"(?m)^(updated|resolved).*\n", b"", data) for path, data in vault.files().items()}
    return {path: data for path, data in files.items() if not path.endswith("_hippo/review.md")}


@pytest.fixture
def flat(vault):
    steps = "%% hippo:begin objectives %%\n- [ ] Pack\n%% hippo:end objectives %%\n"
    vault.note("quests/move.md", "quest", "status: active\n", steps)
    vault.tell("scout", "Flat", "rent", "900", at="2026-05-01")
    vault("sleep")
    yield vault
    vault("audit")
    vault("validate")


def busy_day(vault):
    facts = [
        {"entity": "Flat", "field": "rent", "value": "950"},
        {"entity": "Walrus Ltd", "rel": "owns", "target": "Flat"},
        {"entity": "Flat", "rel": "located_in", "target": "Narwhal Bay"},
        {"entity": "Flat", "field": "pets", "value": "otter", "add": True},
    ]
    vault.load(
        {
            "text": "Walrus news,\n\n100%% odd.",
            "agent": "rival",
            "at": "2026-05-01T12:00",
            "tags": ["t"],
            "ref": "r",
            "facts": facts,
        }
    )
    steps = {"completed": "Pack", "objective": "Go", "status": "done", "clock": "Boxes 1/2"}
    vault.load(
        {"text": "Walrus moved.", "facts": [{"entity": "move", "field": f, "value": v} for f, v in steps.items()]}
    )


def test_undo_takes_back_a_whole_sleep_as_a_new_commit(flat):
    busy_day(flat)
    flat("remember", "Apart.", "--pool", "den", "--fact", "Den", "size", "1")
    before, count = meaning(flat), int(flat.git("rev-list", "--count", "HEAD"))
    learned = flat.json("sleep")["learned"]

    assert flat.json("undo")["episodes"] == 3

    assert meaning(flat) == before
    assert int(flat.git("rev-list", "--count", "HEAD")) > count + 1
    assert flat.git("status", "--porcelain") == ""
    assert flat.json("sleep")["learned"] == learned


def test_undo_again_goes_further_back(flat):
    flat.tell("scout", "Flat", "rent", "950")
    flat("sleep")
    flat("undo")
    flat("undo")

    assert (flat.names("lore"), flat.names("chronicle"), len(flat.inbox)) == ([], [], 2)
    assert "no sleep" in flat("undo", code=1).err


def test_undo_keeps_what_the_person_did_before_and_since(flat):
    flat.edit("lore/flat.md", 'value: "900"', "value: 875")
    busy_day(flat)
    flat("sleep")
    flat.write("lore/walrus-ltd.md", flat.read("lore/walrus-ltd.md") + "My own words.\n")
    flat("correct", "Flat", "floor", "3")
    flat("undo")

    assert [flat.fact("Flat", field) for field in flat.facts("Flat")] == [
        ("875", "canon", "ada"),
        ("3", "canon", "ada"),
    ]
    assert (flat.json("get", "Walrus Ltd")["notes"], flat.names("disputes")) == ("My own words.", [])


def test_undo_covers_every_batch_summary_and_rereading_of_a_run(flat, model, monkeypatch):
    flat("remember", "Kiln's heat is 1200")
    with monkeypatch.context() as patch:
        patch.delenv("HIPPO_LLM_PROVIDER")
        patch.delenv("HIPPO_LLM_MODEL")
        flat("sleep")
    flat.load(*({"text": f"Kiln got {n}"} for n in range(30)))
    before = meaning(flat)
    model.claims = lambda e, _: {
        "facts": [{"entity": "Kiln", "field": "n", "value": e["text"].split()[-1], "quote": e["text"]}]
    }
    assert len(flat.json("sleep", "--redo")["commits"]) > 2
    flat("undo")

    assert meaning(flat) == before


def test_undoing_a_ruling_opens_its_dispute_again(flat):
    flat.tell("rival", "Flat", "rent", "950")
    flat("sleep")
    flat.edit("disputes/dispute-flat-rent.md", "status: open", "status: open\nruling: 925")
    flat("sleep")
    flat("undo")

    assert (flat.fact("Flat", "rent"), flat.json("status")["disputes"]) == (("900", "disputed", "scout"), 1)


def test_an_undone_secret_is_still_sealed(flat):
    flat("secrets", "keygen")
    flat("remember", "plum-4471", "--secret", "--fact", "Flat", "code", "plum-4471")
    before = meaning(flat)
    flat("sleep")
    flat("undo")

    assert meaning(flat) == before


def test_forgetting_an_episode_takes_all_that_came_of_it(flat):
    before = meaning(flat)
    busy_day(flat)
    copies = {name: flat.read(f"inbox/{name}") for name in flat.inbox}
    flat("sleep")

    results = [flat.json("forget", hit["id"], "--yes") for hit in flat.recall("walrus", "--type", "episode")]

    after = meaning(flat)
    assert {path for path in after if after[path] != before.get(path)} == {
        f"chronicle/{day}" for day in flat.names("chronicle")
    }
    assert [flat.holding(word) for word in ("Walrus", "walrus", "otter")] == [["history"]] * 3
    assert results[0]["commits"]
    for name, copy in copies.items():
        flat.write(f"inbox/{name}", copy)
    flat("sleep")
    assert (flat.recall("walrus"), flat.load({"text": "Walrus", "agent": "rival", "ref": "r"})["skipped"]) == ([], 1)


def test_the_printed_steps_purge_history(flat):
    flat.write("inbox/cloud/a.md", "Flat's landlord is Walrus Smith.")
    flat.commit("remember\n\nHippo-Actor: agent:cloud")
    flat("sleep")
    flat.tell("scout", "Flat", "floor", "3")
    flat("sleep")
    (hit,) = flat.recall("walrus", "--type", "episode")
    steps = flat("forget", hit["id"], "--yes").out
    files = flat.files()

    flat.purge(steps)

    assert (flat.holding("Walrus"), flat.files()) == ([], files)
    flat.git("checkout", "-q", "--orphan", "fresh")
    flat.commit()


def test_forgetting_a_fact_brings_back_the_one_before(flat):
    flat(
        "remember",
        "Viewed it. Rent is €1,950 now. The floor is 3.",
        "-a",
        "scout",
        "--fact",
        "Flat",
        "rent",
        "1950 EUR",
        "--fact",
        "Flat",
        "floor",
        "3",
    )
    flat("sleep")

    assert flat.json("forget", "Flat.rent", "--yes")["returned"] == "900"
    assert [flat.fact("Flat", field)[0] for field in ("rent", "floor")] == ["900", "3"]
    assert "> Viewed it. [forgotten] The floor is 3." in flat.chronicle
    assert flat.holding("1950 EUR") + flat.holding("1,950") == ["history"] * 2
    assert flat.json("forget", "Flat", "rent", "--yes")["returned"] is None
    assert (list(flat.facts("Flat")), flat.recall("900"), flat.json("sleep")["learned"]) == (["floor"], [], [])


def test_forgetting_an_entity(flat):
    flat("secrets", "keygen")
    flat(
        "remember", "Met Bo Walrus. His phone is 555 0101. Lovely weather.", "--fact", "Bo Walrus", "phone", "555 0101"
    )
    flat.load({"text": "Bo Walrus owns it.", "facts": [{"entity": "Flat", "rel": "related_to", "target": "Bo Walrus"}]})
    flat(
        "remember",
        "Bo Walrus lets it, on floor 3.",
        "--fact",
        "Flat",
        "landlord",
        "Bo Walrus",
        "--fact",
        "Flat",
        "floor",
        "3",
    )
    flat.tell("scout", "Bo Walrus", "phone", "555 0199")
    flat("sleep")
    flat("secrets", "set", "Bo Walrus", "pin", stdin="4471")
    flat("remember", "Bo Walrus rang.")

    result = flat.json("forget", "Bo Walrus", "--yes")

    assert [flat.holding(word) for word in ("Walrus", "walrus", "555 01")] == [["history"]] * 3
    assert [path for path in flat.files() if path.startswith(("secrets", "disputes"))] == []
    assert (list(flat.facts("Flat")), flat.json("get", "Flat")["relations"]) == (["rent", "floor"], [])
    assert sorted(hit["text"] for hit in flat.recall("forgotten", "--type", "episode")) == [
        "[forgotten] [forgotten] Lovely weather.",
        "[forgotten] lets it, on floor 3.",
    ]
    flat("audit")
    flat.purge(result["purge"])
    assert flat.holding("Walrus") + flat.holding("555 01") == []
    flat.git("checkout", "-q", "--orphan", "fresh")
    flat.commit()


def test_the_persons_own_prose_is_named_and_left(flat):
    flat.write("Diary.md", "The flat is nice.")

    assert flat.json("forget", "Flat", "--yes")["still_in"] == ["Diary.md"]


def test_a_waiting_episode_can_be_forgotten(flat):
    stored = flat.json("remember", "A walrus.")
    flat.recall("walrus")
    flat("--no-index", "forget", stored["id"], "--yes")

    assert flat.holding("walrus") == []


def test_forget_asks_first(flat):
    before = flat.files()

    assert "lore/flat.md" in flat("forget", "Flat", code=1).err
    assert "nothing was forgotten" in flat("forget", "Flat", stdin="n\n", code=1).err
    assert "no episode has the id" in flat("forget", "ep-0", "--yes", code=1).err
    assert flat.files() == before
    flat("forget", "Flat", stdin="y\n")
    assert flat.names("lore") == []


@pytest.mark.parametrize(
    ("last", "frames", "queen"), [("1", "8", ("2023", "rumor", "inspector")), ("2", "10", ("2024", "canon", "keeper"))]
)
def test_forgetting_in_a_vault_of_the_original_tools(tmp_path, last, frames, queen):
    old = Vault(shutil.copytree(ROOT / "tests/format-1-vault", tmp_path / "old"))
    old("forget", f"ep-01JWR7Q8S0AAAAAAAAAAAAAAA{last}", "--yes")

    assert (old.fact("North hive", "frames")[0], old.fact("North hive", "queen_year")) == (frames, queen)
    assert (old.names("disputes"), old.json("status")["chronicled"]) == ([], 1)
    assert old.json("get", "North hive")["notes"] == "Stands behind the pear tree."


@pytest.mark.parametrize(
    ("old", "new"), [("tags: []", "tags: [housing]"), ("tags: []", "tags: [] # call first"), ("  - Flat", "  - Nest")]
)
def test_undo_keeps_a_note_whose_frontmatter_the_person_touched(flat, old, new):
    flat.edit("lore/flat.md", old, new)
    flat("undo")

    assert (new in flat.read("lore/flat.md"), flat.facts("flat")) == (True, {})


def test_undo_reaches_the_first_sleep_of_the_example(tmp_path):
    memory = Memory.init(tmp_path / "story", seed="example-relocation")
    assert [memory.undo().episodes for _ in range(5)] == [0, 2, 4, 4, 3]


def test_forgetting_an_entity_spares_words_and_namesakes(flat):
    for name in ("Will", "Will Berg"):
        flat.note(f"characters/{name}.md", "character", f"title: {name}\n")
    flat(
        "remember",
        "It will rain. Will rang. Will Berg chairs.",
        "--fact",
        "Club",
        "chair",
        "Will Berg",
        "--fact",
        "Club",
        "plan",
        "we will wait",
    )
    flat("remember", "Will owes me.", "--pool", "den")
    flat("sleep")

    assert [path.split("/")[1] for path in flat.json("forget", "Will", "--yes")["still_in"]] == ["den"]
    assert "> It will rain. [forgotten] rang. Will Berg chairs." in flat.chronicle
    assert list(flat.facts("Club")) == ["chair", "plan"]


def test_forgetting_a_fact_spares_other_uses_of_its_value(flat):
    flat.tell("scout", "Flat", "rent", "2", at="2026-06-01")
    flat("remember", "Rent is 900 again. The bus costs 900.", "-a", "scout", "--fact", "Flat", "rent", "900")
    flat("sleep")
    flat("forget", "Flat", "rent", "--yes")

    assert "> [forgotten] The bus costs 900." in flat.chronicle
    assert (flat.fact("Flat", "rent")[0], flat.ask("What is the rent?", "--as-of", "2026-05-15")) == ("2", "900")


@pytest.mark.parametrize("decision", [("rule", "Flat", "rent", "--pick", "scout"), ("correct", "Flat", "rent", "900")])
def test_a_decision_holds_when_an_undone_sleep_is_made_again(vault, decision):
    vault.tell("scout", "Flat", "rent", "900", at="2025-01-01")
    vault.tell("clerk", "Flat", "rent", "950", at="2025-01-02")
    vault("sleep")
    vault(*decision)

    vault("undo")
    vault("sleep")
    assert (vault.fact("Flat", "rent"), vault.json("get", "Flat")["disputes"]) == (("900", "canon", "ada"), [])

    vault.tell("clerk", "Flat", "rent", "990")
    vault("sleep")
    assert vault.fact("Flat", "rent")[1] == "disputed"


def test_a_tick_outlives_the_undoing_of_its_objective(vault):
    facts = [{"entity": "Move", "type": "quest", "field": "objective", "value": step} for step in ("Pack", "Drive")]
    with Memory(vault.path) as memory:
        memory.remember("We must pack and drive.", facts=facts)
        memory.sleep()
        memory.update_quest("Move", complete=["Pack"], deadline="2030-01-01")
        memory.update_quest("Move", deadline="none")
        memory.undo()

        assert (memory.get("Move").objectives, memory.get("Move").deadline) == ([{"text": "Pack", "done": True}], None)


@pytest.mark.parametrize("sleeps", [1, 2])
@pytest.mark.parametrize("command", [("rename", "Bo", "Cy"), ("rename", "Bo", "Bo Berg"), ("merge", "Bo", "Robert")])
def test_undo_brings_back_no_note_that_was_renamed_or_merged(vault, sleeps, command):
    vault.tell("scout", "Robert", "age", "40")
    for _ in range(sleeps - 1):
        vault("sleep")
    vault("remember", "-a", "scout", "Bo's car is a Volvo.")
    vault("sleep")
    kept = vault.json(*command)["path"]
    names = vault.names("lore")
    for _ in range(sleeps):
        vault("undo")
    vault("sleep")

    assert (vault.names("lore"), vault.json("get", "Bo")["path"]) == (names, kept)


@pytest.mark.parametrize(
    ("ruling", "gone", "left"),
    [(["--pick", "b"], "977", "900"), (["--pick", "a"], "900", "977"), (["925 EUR"], "925", "900")],
)
def test_a_ruled_value_that_is_forgotten_does_not_come_back(vault, ruling, gone, left):
    vault.tell("a", "Mill", "rent", "900 EUR")
    vault.tell("b", "Mill", "rent", "977 EUR")
    vault("sleep")
    vault("rule", "Mill", "rent", *ruling)

    assert len(vault.json("forget", "Mill", "rent", "--yes")["shortened"]) <= 1
    vault("sleep")
    assert vault.fact("Mill", "rent")[0] == f"{left} EUR"
    assert f"{gone} EUR".encode() not in b"".join(vault.files().values())


def test_forget_does_not_guess_which_value_is_meant_while_a_newer_one_waits(vault):
    vault.tell("a", "Mill", "rent", "900")
    vault("sleep")
    newer, before = vault.tell("a", "Mill", "rent", "977")["id"], vault.files()

    assert newer in vault("forget", "Mill", "rent", "--yes", code=1).err
    assert vault.files() == before


def test_the_index_forgets_even_if_git_refuses_the_commit(vault):
    id = vault.json("remember", "The quokka sleeps.")["id"]
    vault("sleep")
    program(vault.path / ".git/hooks", "pre-commit", "exit 1")
    vault("forget", id, "--yes", code=1)

    assert vault.holding("quokka") == ["history"]
