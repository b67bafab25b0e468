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
