"""Who wins when reports differ."""

import pytest

from hippo.vault.values import same_value

DISPUTE = "disputes/dispute-flat-monthly-rent.md"


@pytest.fixture
def flat(vault):
    vault.agent("expert", "housing")
    vault.agent("rival", "location")
    vault.note("locations/flat.md", "location", "tags: [Housing]\n")
    return vault


def report(vault, story):
    for day, part in enumerate(story.split(", "), 1):
        author, value = part.split(" ", 1)
        vault.tell(author, "flat", "monthly rent", value, at=f"2026-01-{day:02}")
    vault("sleep")
    return vault.fact("flat", "monthly_rent")


@pytest.mark.parametrize(
    ("story", "fact"),
    [
        ("ada 1", ("1", "canon", "ada")),
        ("expert 1", ("1", "canon", "expert")),
        ("anon 1", ("1", "rumor", "anon")),
        ("anon 1, anon 1", ("1", "rumor", "anon")),
        ("anon 1, other 1", ("1", "canon", "anon")),
        ("anon 1, expert 1", ("1", "canon", "anon")),
        ("expert 1, ada 1", ("1", "canon", "ada")),
        ("expert 1, ada 2", ("2", "canon", "ada")),
        ("anon 1, anon 2", ("2", "rumor", "anon")),
        ("anon 1, expert 2", ("2", "canon", "expert")),
        ("expert 1, anon 2", ("1", "canon", "expert")),
        ("anon 1, other 2", ("1", "disputed", "anon")),
        ("expert 1, rival 2", ("1", "disputed", "expert")),
        ("ada 1, expert 2", ("1", "disputed", "ada")),
        ("anon 1, other 2, expert 3", ("1", "disputed", "anon")),
        ("anon 1, other 2, ada 3", ("3", "canon", "ada")),
        ("anon 1,100 EUR, other €1100.", ("1,100 EUR", "canon", "anon")),
    ],
)
def test_the_rules(flat, story, fact):
    assert report(flat, story) == fact
    is_open = (flat.path / DISPUTE).exists() and flat.meta(DISPUTE)["status"] == "open"
    assert is_open == (fact[1] == "disputed")


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("1,100 EUR", "1100 eur", True),
        ("1.100,50 €", "EUR 1 100.5", True),
        ("30 May 2026", "2026-05-30", True),
        ("May 30th, 2026", "30.5.2026", True),
        ("6:30 pm", "18:30", True),
        ("19%", "19 percent", True),
        ("8,2 m", "8.2m", True),
        (1974, "1974", True),
        ("Crème  Brûlée.", "creme brulee", True),
        ("3.1", "3.10", False),
        ("0417", "417", False),
        ("1.100 kg", "1100 kg", False),
        ("5 EUR", "5 USD", False),
        ("-5", "5", False),
        ("03/04/2026", "2026-04-03", False),
        ("1,5", "15", False),
    ],
)
def test_values_compare_by_meaning(one, other, same):
    assert same_value(one, other) == same


def test_a_ruling_settles_a_dispute_and_a_new_conflict_reopens_it(flat):
    report(flat, "expert 900, rival 950")
    assert "dispute-flat-monthly-rent" in flat.read("HANDBOOK.md")
    assert flat.ask("What is the monthly rent?") == "950 (disputed)"
    flat.edit(DISPUTE, "status: open", "status: open\nruling: 925")
    flat.write(DISPUTE, flat.read(DISPUTE) + "\nI rang them.\n")
    flat("sleep")

    assert flat.fact("flat", "monthly_rent") == ("925", "canon", "ada")
    assert len(flat.facts("flat")["monthly_rent"]["src"]) == 2
    assert flat.meta(DISPUTE)["status"] == "resolved"
    assert "dispute-flat" not in flat.read("HANDBOOK.md")
    assert flat.json("sleep")["rulings"] == 0

    flat.tell("expert", "flat", "monthly_rent", "990")
    flat("sleep")

    dispute = flat.meta(DISPUTE)
    assert (dispute["status"], "ruling" in dispute, "resolved" in dispute) == ("open", False, False)
    assert [claim["value"] for claim in dispute["claims"]] == ["900", "950", "925", "990"]
    assert flat.read(DISPUTE).count("I rang them.") == 1


def test_editing_a_disputed_value_settles_it(flat):
    report(flat, "expert 900, rival 950")
    flat.edit("locations/flat.md", 'value: "900"', "value: 910")
    flat("sleep")

    assert flat.fact("flat", "monthly_rent") == ("910", "canon", "ada")
    assert flat.meta(DISPUTE)["status"] == "resolved"


def test_authority_is_what_the_author_had_when_it_was_read(flat):
    report(flat, "anon 1")
    flat.agent("anon", "housing")
    flat("fmt")

    assert flat.fact("flat", "monthly_rent") == ("1", "rumor", "anon")


@pytest.mark.parametrize("author", ["anon", "expert", "ada"])
def test_f23_event_time_decides(flat, author):
    def rent_after(value, at):
        flat.tell(author, "flat", "rent", value, at=at)
        flat("sleep")
        return flat.facts("flat")["rent"]

    rent_after("900", "2026-05-01")
    rent_after("950", "2026-06-01")
    assert rent_after("850", "2026-03-01")["value"] == "950"
    rent = rent_after("900", "2026-07-01")

    assert (rent["value"], [old["value"] for old in rent["was"]]) == ("900", ["850", "900", "950"])
    assert flat.names("disputes") == []


def test_episodes_of_one_moment_count_in_the_order_they_were_written(vault):
    rows = [{"text": "x", "at": "2026-01-01", "facts": [{"entity": "A", "field": "n", "value": n}]} for n in range(30)]
    vault.load(*rows)
    vault("sleep")

    fact = vault.facts("A")["n"]
    assert [old["value"] for old in [*fact["was"], fact]] == [str(n) for n in range(30)]
    assert len(vault.meta("lore/a.md")["facts"]["n"]["was"]) == 5


def tools(agent, value, **flags):
    return {"text": value, "agent": agent, "facts": [{"entity": "Workshop", "field": "tools", "value": value} | flags]}


def test_f22_a_field_holds_several_things(vault):
    vault.load(tools("ada", "lathe"), tools("scout", "bandsaw", add=True), tools("scout", "Lathe", add=True))
    vault.load(tools("scout", "lathe", remove=True))
    vault("sleep")

    fact = vault.facts("Workshop")["tools"]
    assert fact["value"] == "lathe, bandsaw"
    assert [(item["by"], item["status"]) for item in fact["items"]] == [("ada", "canon"), ("scout", "rumor")]

    vault.load(tools("ada", "lathe", remove=True))
    vault("sleep")

    fact = vault.facts("Workshop")["tools"]
    assert (fact["value"], [old["value"] for old in fact["was"]]) == ("bandsaw", ["lathe"])


def test_f22_with_the_built_in_rules(vault):
    vault.note("locations/workshop.md", "location")
    for text in ["The workshop owns a lathe."] * 2 + [
        "The workshop owns a bandsaw.",
        "A neighbour is selling a lathe.",
    ]:
        vault("remember", text)
    vault("sleep")

    assert vault.fact("workshop", "owns")[0] == "lathe, bandsaw"


def test_f24_echoes_and_junk_add_nothing(vault):
    echo = {"agent": "parrot", "text": "Rent is 900.", "facts": [{"entity": "Flat", "field": "rent", "value": "900"}]}
    vault.load(*[echo] * 30, {"text": "ping ok"})
    assert "blank" in vault("remember", "   ", code=1).err
    vault("sleep")

    assert (vault.names("lore"), list(vault.facts("Flat")), vault.inbox) == (["flat.md"], ["rent"], [])
    assert vault.fact("Flat", "rent") == ("900", "rumor", "parrot")


def test_a_new_note_takes_its_reporters_domains(flat):
    flat.tell("expert", "Cellar", "size", "9 m²")
    flat("sleep")

    assert flat.meta("lore/cellar.md")["tags"] == ["housing"]
    assert flat.fact("Cellar", "size")[1] == "canon"


def test_a_fact_about_an_agent_never_reaches_its_party_note(flat):
    before = flat.read("party/expert.md")
    flat.tell("expert", "expert", "authority", "finance")
    flat("sleep")

    assert flat.read("party/expert.md") == before


def test_relations_are_added_once_and_never_to_self(flat):
    facts = [
        {"entity": "Bo", "rel": "owns", "target": target, "type": "character"} for target in ("flat", "Flat", "Bo")
    ]
    flat.load({"text": "Bo owns the flat.", "facts": facts})
    flat("sleep")

    assert [relation["target"] for relation in flat.meta("characters/bo.md")["relations"]] == ["[[flat]]"]
    assert flat.json("get", "flat")["relations"] == [{"rel": "owns", "dir": "in", "ref": "[[bo]]", "title": "Bo"}]


def test_a_name_that_two_notes_share_is_not_guessed(vault):
    vault.note("characters/ana-berg.md", "character", "title: Ana Berg\naliases: [Ana]\n")
    vault.note("characters/ana-borg.md", "character", "title: Ana Borg\naliases: [Ana]\n")
    vault.tell("ada", "Ana", "age", "40")

    assert "may mean characters/ana-b" in vault("sleep", code=2).err
    assert len(vault.inbox) == 1


def test_the_human_can_cut_a_list_down_to_one_of_its_things(vault):
    vault.load(tools("scout", "lathe", add=True), tools("scout", "bandsaw", add=True), tools("ada", "lathe"))
    vault("sleep")

    assert vault.fact("Workshop", "tools") == ("lathe", "canon", "ada")


def test_each_thing_in_a_list_is_shown_with_its_own_author(vault):
    vault.load(tools("ada", "lathe"), tools("scout", "bandsaw", add=True))
    vault("sleep")

    sources = vault.json("ask", "Which tools does the workshop have?")["sources"]
    assert [(s["value"], s["by"], s["status"]) for s in sources] == [
        ("lathe", "ada", "canon"),
        ("bandsaw", "scout", "rumor"),
    ]
    assert "| [[ada]], [[scout]] |" in vault.read("lore/workshop.md")


@pytest.mark.parametrize("author", ["ada", "scout"])
@pytest.mark.parametrize("old", ["- value: bandsaw", "value: lathe, bandsaw"])
def test_a_list_may_be_edited_in_either_of_its_places(vault, author, old):
    vault.load(tools(author, "lathe", add=True), tools(author, "bandsaw", add=True))
    vault("sleep")
    vault.edit("lore/workshop.md", old, old.replace("bandsaw", "jigsaw"))
    vault.load(tools("ada", "drill", add=True))
    vault("sleep")

    assert vault.fact("Workshop", "tools") == ("lathe, jigsaw, drill", "canon", "ada")


def test_a_report_dated_in_the_future_does_not_block_a_correction(vault):
    vault.tell("ada", "Dentist", "time", "10:00", at="2999-01-01")
    vault("sleep")
    vault.tell("ada", "Dentist", "time", "11:00")
    vault("sleep")

    assert vault.fact("Dentist", "time")[0] == "11:00"


def test_nobody_disputes_themselves(flat):
    report(flat, "anon 900, other 900")
    flat.tell("anon", "flat", "monthly rent", "950", at="2026-01-01T12:00")
    flat("sleep")

    assert flat.fact("flat", "monthly_rent") == ("900", "canon", "anon")


def test_a_ruling_can_be_changed_and_cannot_be_left_out(flat):
    report(flat, "expert 900, rival 950")
    flat.edit(DISPUTE, "status: open", "status: resolved")
    assert "has no `ruling`" in flat("validate", code=1).out
    flat.edit(DISPUTE, "status: resolved", "status: resolved\nruling: 925")
    flat("sleep")
    flat.edit(DISPUTE, "ruling: 925", "ruling: 975")
    flat("sleep")

    assert flat.fact("flat", "monthly_rent") == ("975", "canon", "ada")
    flat("audit")


@pytest.mark.parametrize(
    ("old", "new", "stands"),
    [
        ("Ada@Example.com", "ada@example.com", "old"),
        ("Bo_Li@x.de", "bo_li@x.de", "old"),
        ("Node.js", "node.js", "old"),
        ("src/App.js", "src/app.js", "new"),
        ("50 km/h.", "50 KM/H", "old"),
        ("git  branch -d", "git branch -d", "old"),
        ("git branch -d", "git branch -D", "new"),
        ("go test ./...", "go test ./", "new"),
        ("docker build .", "docker build ..", "new"),
        ("Readme.md", "README.md", "new"),
        ("/srv/Data", "/srv/data", "new"),
        ("db_url", "DB_URL", "new"),
    ],
)
def test_code_compares_letter_for_letter(flat, old, new, stands):
    assert report(flat, f"expert {old}, expert {new}") == ({"old": old, "new": new}[stands], "canon", "expert")


def test_two_commands_that_the_log_has_as_one_stay_so(flat):
    report(flat, "expert ls -d, rival ls -d")
    day = "chronicle/2026/01/2026-01-02.md"
    flat.write(day, flat.read(day).replace("ls -d", "ls -D").replace(',"detail":{"exact":true}', ""))
    flat("sleep")

    assert flat.fact("flat", "monthly_rent") == ("ls -d", "canon", "expert")


def test_the_sides_of_a_dispute_are_shown_with_its_value(flat):
    report(flat, "expert 900, rival 950")

    for command in (("ask", "What is the monthly rent?"), ("get", "flat")):
        assert "  expert says 900\n  rival says 950" in flat(*command).out


def test_the_review_lists_a_report_that_was_outranked_until_the_human_decides(flat):
    report(flat, "expert 900, anon 950")
    line = "[[flat]] · **monthly_rent** = 950 (anon), against 900"

    assert line in flat.read("_hippo/review.md")
    flat("correct", "flat", "monthly_rent", "925")
    assert "950 (anon)" not in flat.read("_hippo/review.md")
