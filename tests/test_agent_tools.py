"""The nine tools that an agent uses."""

from datetime import date, timedelta

import pytest

from tests.mcp_client import Direct

RENT = [
    {"entity": "Oak flat", "field": "rent", "value": "900 EUR"},
    {"entity": "Oak flat", "rel": "owned_by", "target": "Bo Berg"},
]
SOON = date.today() + timedelta(days=5)


@pytest.fixture
def scout(vault):
    return Direct(vault, "scout")


@pytest.fixture
def quest(vault):
    vault.agent("scout")
    body = "%% hippo:begin objectives %%\n- [ ] Book the van\n%% hippo:end objectives %%\n\nMy own words.\n"
    vault.note("quests/move.md", "quest", 'title: Move\nstatus: active # mine\nowner: "[[scout]]"\n', body)
    vault.commit()


def test_what_is_remembered_is_pending_and_then_a_note(vault, scout):
    stored = scout("remember", text="Oak flat costs 900 EUR, says Bo Berg.", facts=RENT, ref="r1")["stored"]
    assert scout("remember", text="Again.", ref="r1")["stored"] == stored
    (pending,) = scout("recall", query="oak flat")["pending"]
    assert (pending["id"], pending["agent"], pending["kind"]) == (stored["id"], "scout", "observation")
    vault("sleep")

    found = scout("recall", query="rent", types=["lore"], limit=1)

    (entity,) = found["entities"]
    assert list(entity) == ["ref", "type", "title", "summary", "facts"]
    assert [(f["field"], f["value"], f["status"], f["by"]) for f in entity["facts"]] == [
        ("rent", "900 EUR", "rumor", "scout")
    ]
    assert [(other["ref"], other["title"]) for other in found["related"]] == [("[[bo-berg]]", "Bo Berg")]
    assert (found["pending"], "chronicle" in found, "instruction" in found["notice"]) == ([], False, True)
    assert [e["id"] for e in scout("recall", query="costs", agents=["scout"])["chronicle"]] == [stored["id"]]
    assert "chronicle" not in scout("recall", query="costs", agents=["clerk"])


def test_get_and_neighbors(vault, scout):
    scout("remember", text="So it is.", facts=[*RENT, {"entity": "Bo Berg", "rel": "works_at", "target": "Mill"}])
    vault("sleep")

    note = scout("get", entity="[[oak-flat]]")

    assert {"ref", "type", "title", "summary", "facts", "path", "aliases", "tags", "disputes", "notes"} <= set(note)
    assert note["relations"] == [{"rel": "owned_by", "dir": "out", "ref": "[[bo-berg]]", "title": "Bo Berg"}]
    assert [node["title"] for node in scout("neighbors", entity="Mill")["nodes"]] == ["Mill", "Bo Berg"]
    assert scout("neighbors", entity="Mill", depth=2)["edges"] == [
        {"from": "bo-berg", "rel": "works_at", "to": "mill"},
        {"from": "oak-flat", "rel": "owned_by", "to": "bo-berg"},
    ]
    assert len(scout("neighbors", entity="Bo Berg", rel="works_at")["edges"]) == 1


def test_ask_canon_gives_the_answer_its_facts_and_disputes(vault, scout):
    vault.tell("scout", "Flat", "rent", "900")
    vault.tell("clerk", "Flat", "rent", "950")
    vault("sleep")
    vault("remember", "Waiting.")

    result = scout("ask_canon", question="What is the rent?")

    assert (result["status"], result["pending_inbox"], result["facts"][0]["entity"]) == ("disputed", 1, "[[flat]]")
    assert result["disputes"][0]["claims"] == ["900 (scout)", "950 (clerk)"]
    assert scout("ask_canon", question="Who is the mayor?")["answer"] is None


def test_briefing(vault, scout, quest):
    vault.tell("ada", "Visa", "expiry_date", str(SOON))
    vault.tell("ada", "Lease", "end_date", str(SOON + timedelta(days=60)))
    vault.tell("ada", "Bike", "colour", "red", at="2020-01-01")
    scout("update_quest", quest="move", deadline=str(SOON + timedelta(days=1)))
    vault("sleep")

    result = scout("briefing")

    assert [item["ref"] for item in result["upcoming"]] == ["[[visa]]", "[[move]]"]
    assert [entry["text"][:8] for entry in result["chronicle"]] == ["For Visa", "For Leas"]
    assert {"[[visa]]", "[[move]]"} <= {note["ref"] for note in result["updated"]}
    assert len(scout("briefing", since="2019-01-01", horizon_days=90)["upcoming"]) == 3


def test_an_agent_joins(vault, scout):
    assert "Call `introduce`" in scout("onboard")
    scout("introduce", title="First try")
    assert "pending" in scout("introduce", title="Scout", lane="Finds flats", about="I look around.")
    assert len(vault.inbox) == 1
    assert "waits for the human" in scout("onboard")
    vault("approve", "scout", "--authority", "lore")

    assert "Lane: Finds flats\n- Authority: lore" in scout("onboard")
    assert "already a member" in scout("introduce", title="Scout")
    vault("audit")


def test_an_owner_updates_its_quest_in_a_commit_of_its_own(vault, scout, quest):
    clock = {"name": "Packing", "segments": 4, "filled": 1, "tick": 9}

    result = scout("update_quest", quest="Move", status="Blocked", complete=["the van"], add=["Pack"], clock=clock)

    assert result == {
        "quest": "[[move]]",
        "changes": ["status → blocked", "added: Pack", "completed: Book the van", "clock Packing 4/4"],
    }
    text = vault.read("quests/move.md")
    assert all(
        part in text for part in ("blocked # mine", "- [x] Book the van\n- [ ] Pack", "■■■■ 4/4", "My own words.")
    )
    assert "Hippo-Actor: agent:scout" in vault.git("log", "-1")
    assert scout("update_quest", quest="Move", status="blocked")["changes"] == []
    assert scout("update_quest", quest="Move", clock={"name": "packing", "tick": -1})["changes"] == [
        "clock Packing 3/4"
    ]
    vault("sleep")
    vault("audit")


def test_another_agent_may_not(vault, quest):
    before = vault.files()

    assert "no authority" in Direct(vault, "clerk").error("update_quest", quest="Move", status="done")
    assert "credential" in Direct(vault, "scout").error("update_quest", quest="Move", add=["Use ghp_" + "a1" * 18])
    assert vault.files() == before


def test_a_bound_agent_is_always_itself_and_an_unbound_one_never_the_human(vault, scout):
    anyone = Direct(vault)

    assert scout("remember", text="One.", agent="ada")["stored"]["path"].startswith("inbox/scout/")
    assert anyone("remember", text="Two.", agent="clerk")["stored"]["path"].startswith("inbox/clerk/")
    assert "`agent` is required" in anyone.error("remember", text="Three.")
    for name in ("ada", "Human"):
        assert "human's id" in anyone.error("remember", text="Four.", agent=name)
        assert "human's id" in anyone.error("sleep_start", model="m", curator=name)


def test_pools_and_secrets_stay_hidden(keyed, scout):
    Direct(keyed, "clerk")("remember", text="The walrus is mine.", pool="own")
    scout(
        "remember", text="Gate code 447191.", secret=True, facts=[{"entity": "Gate", "field": "code", "value": 447191}]
    )
    keyed("sleep")

    shown = [scout("recall", query="walrus gate"), scout("get", entity="gate"), scout("briefing"), scout("onboard")]
    shown += [scout("ask_canon", question="What is the gate code?"), Direct(keyed)("recall", query="walrus")]

    assert "🔒" in str(shown[0])
    assert "walrus" not in str(shown)
    assert "447191" not in str(shown)
    for client in (scout, Direct(keyed)):
        assert "may not read" in client.error("recall", query="walrus", pool="own")
    assert Direct(keyed, "clerk")("recall", query="walrus", pool="own")["chronicle"]
    assert "walrus" in str(Direct(keyed)("briefing", agent="clerk", pool="own")["chronicle"])


def test_arguments_may_come_as_strings(vault, scout):
    facts = '[{"entity": "Kiln", "field": "heat", "value": "900", "type": null}]'
    path = scout(
        "remember", text="Fired.", about='["kiln","glaze"]', facts=facts, confidence="0.5", at=None, secret="false"
    )
    meta = vault.meta(path["stored"]["path"])
    vault.load(*({"text": f"Kiln run {n}."} for n in range(9)))
    vault("sleep")

    assert (meta["about"], meta["confidence"], meta["facts"][0]["value"]) == (["kiln", "glaze"], "0.5", "900")
    assert len(scout("recall", query="kiln", limit="5", types=None)["chronicle"]) == 5
    assert len(scout("recall", query="kiln", limit=None, types="episode")["chronicle"]) == 6
    assert vault.meta(scout("remember", text="Hot.", about="[[kiln]]")["stored"]["path"])["about"] == ["[[kiln]]"]


@pytest.mark.parametrize(
    ("tool", "arguments", "named"),
    [
        ("recall", {"query": "a", "limit": "many"}, "`limit`"),
        ("recall", {"query": "a", "limit": 21}, "`limit`"),
        ("recall", {"query": None}, "`query`"),
        ("remember", {"text": "a", "about": '["broken'}, "`about`"),
        ("remember", {"text": "a", "facts": ["rent is 9"]}, "`facts.0`"),
        ("remember", {"text": "a", "facts": [{"entity": "Flat"}]}, "`facts`"),
        ("remember", {"text": "a", "facts": [RENT[0] | {"removed": True}]}, "`facts.0.removed`"),
        ("remember", {"text": "a", "is_secret": True}, "`is_secret`"),
        ("update_quest", {"quest": "a", "clock": {"name": "b", "segments": 1}}, "`clock.segments`"),
    ],
)
def test_an_unusable_argument_is_named(vault, scout, tool, arguments, named):
    assert named in scout.error(tool, **arguments)
    assert vault.inbox == []


def test_a_coming_date_counts_in_any_spelling(vault):
    day = date.today() + timedelta(10)
    spellings = {
        "a": f"{day.day} {day:%B}",
        "b": f"{day:%b} {day.day} at 3pm",
        "c": f"{day:%d.%m.%Y}",
        "d": "Mayfair 4",
    }
    for name, value in spellings.items():
        vault.tell("ada", f"Visit {name}", "date", value)
    vault("sleep")

    assert [item["date"] for item in Direct(vault, "scout")("briefing")["upcoming"]] == [day] * 3
