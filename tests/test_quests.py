import pytest

STEPS = "%% hippo:begin objectives %%\n* [X] Pack\nsome words of mine\n- [ ] Book the van\n%% hippo:end objectives %%\n"


@pytest.fixture
def move(vault):
    vault.agent("mover")
    vault.note("quests/move.md", "quest", 'owner: "[[mover]]"\nclocks:\n  - name: Boxes # so many\n', STEPS)
    return vault


def test_facts_on_a_quest_update_it(move):
    changes = {"completed": "book the van for friday", "objective": "Clean", "reopened": "pack", "clock": "boxes 4/8"}
    for field, value in (changes | {"deadline": "1 March 2027", "status": "Blocked", "budget": "500"}).items():
        move.tell("mover", "move", field, value)
    move("sleep")

    quest = move.json("get", "move")
    assert [(step["text"], step["done"]) for step in quest["objectives"]] == [
        ("Pack", False),
        ("Book the van", True),
        ("Clean", False),
    ]
    assert (quest["status"], quest["deadline"], list(move.facts("move"))) == ("blocked", "2027-03-01", ["budget"])
    for kept in ("some words of mine", "# so many", "- ⏱ **Boxes** ■■■■□□□□ 4/8"):
        assert kept in move.read("quests/move.md")
    assert "[[move]] — blocked · owner [[mover]] · 1/3 objectives · due 2027-03-01" in move.read("HANDBOOK.md")
    assert move.ask("When is the move due?") == "2027-03-01"


def test_a_stranger_cannot_end_a_quest_that_has_an_owner(move):
    move.tell("stranger", "move", "status", "failed")
    move("sleep")

    assert move.json("get", "move")["status"] == "active"


def test_a_late_report_does_not_reopen_a_quest(move):
    move.tell("mover", "move", "status", "done", at="2026-06-01")
    move("sleep")
    move.tell("mover", "move", "status", "blocked", at="2026-05-01")
    move("sleep")

    assert move.json("get", "move")["status"] == "done"
    assert "[[move]]" not in move.read("HANDBOOK.md")


def test_a_stranger_steers_only_a_quest_that_the_human_has_kept_out_of(vault):
    vault.note("quests/mine.md", "quest")
    vault.load(
        {
            "text": "x",
            "agent": "bot",
            "facts": [{"entity": "Theirs", "type": "quest", "field": "objective", "value": "Go"}],
        }
    )
    for name in ("mine", "Theirs"):
        vault.tell("stranger", name, "status", "cancelled")
    vault("sleep")

    assert [vault.json("get", name)["status"] for name in ("mine", "Theirs")] == ["active", "failed"]


def test_an_old_report_does_not_undo_an_edit(move):
    move.tell("mover", "move", "status", "blocked", at="2026-01-01")
    move.edit("quests/move.md", "type: quest", "type: quest\nstatus: done")
    move("sleep")

    assert move.json("get", "move")["status"] == "done"


def test_near_misses_never_shadow_a_quests_own_fields(move):
    move.tell("ada", "move", "deadline", "1 June", at="2026-07-01")
    move.tell("ada", "move", "status", "going nicely")
    move.load({"text": "x", "facts": [{"entity": "move", "field": "objective", "value": "pack", "remove": True}]})
    move("sleep")

    quest = move.json("get", "move")
    assert (quest["deadline"], quest["status"], list(move.facts("move"))) == ("2027-06-01", "active", ["status_note"])
    assert [step["text"] for step in quest["objectives"]] == ["Book the van"]


def test_steps_that_differ_in_a_sign_stay_apart(vault):
    steps = [arg for step in ("Pin node >=18", "Pin node <18") for arg in ("--fact", "Launch", "objective", step)]
    vault("remember", "The plan.", "--type", "quest", *steps)
    vault.tell("ada", "Launch", "completed", "pin node <18")
    vault("sleep")

    assert [step["done"] for step in vault.json("get", "Launch")["objectives"]] == [False, True]
