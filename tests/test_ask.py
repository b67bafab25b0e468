"""Answers from facts, quotes where there are none, and silence."""

import pytest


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
        ("what is the deposit for the elm flat", None),
        ("What is the floor of the Oak flat?", None),
        ("Who is the landlord's dentist?", None),
        ("Oak flat", None),
        ("", None),
    ],
)
@pytest.mark.parametrize("keywords", [[], ["flat", "money", "home"]])
def test_ask_answers_from_facts_or_not_at_all(vault, question, answer, keywords):
    for entity, field, value in [
        ("Oak flat", "rent", "850"),
        ("Oak flat", "rent", "900"),
        ("Oak flat", "deposit", "1800"),
        ("Oak flat", "landlord", "Bo Berg"),
        ("Elm flat", "rent", "950"),
    ]:
        fact = {"entity": entity, "field": field, "value": value, "keywords": keywords}
        vault.load({"text": f"For {entity}, {field} came to {value}.", "facts": [fact]})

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


def test_ask_follows_a_relation(vault):
    facts = [
        {"entity": "Oak flat", "rel": "landlord", "target": "Bo Berg"},
        {"entity": "Bo Berg", "field": "phone", "value": "555 0100"},
        {"entity": "Cy Dahl", "field": "phone", "value": "555 0199"},
    ]
    vault.load({"text": "Notes from the viewing.", "facts": facts})
    vault("sleep")

    assert vault.ask("What is the phone of the Oak flat's landlord?") == "555 0100"
    assert vault.ask("Who is the landlord of the Oak flat?") == "Bo Berg"
    assert vault.ask("What is the email of the Oak flat's landlord?") is None


DIARY = [
    "Watered the tomatoes and fixed the gate.",
    "Our choir rehearses on Tuesdays at 19:00, they told me.",
    "I wonder if the sauna costs 12 EUR?",
    "Read a book on owls, and went to bed early.",
    "Called my sister about the holidays.",
]


@pytest.fixture
def diary(vault):
    vault.load(*({"text": text, "agent": "scout", "at": f"2026-03-0{day}"} for day, text in enumerate(DIARY, 1)))
    vault("sleep")
    return vault


def test_where_no_fact_was_made_a_sentence_is_quoted_with_its_date_and_author(diary):
    answer = diary.json("ask", "When does our choir rehearse?")

    assert (answer["text"], answer["status"]) == (DIARY[1], "quoted")
    assert (answer["sources"][0]["by"], answer["sources"][0]["at"][:10]) == ("scout", "2026-03-02")


def test_the_newest_sentence_is_quoted(diary):
    diary("remember", "Our choir now rehearses on Fridays at 18:00, they told me.", "-a", "scout", "--at", "2026-04-01")
    diary("sleep")

    assert "Fridays" in diary.ask("When does our choir rehearse?")
    assert "Tuesdays" in diary.ask("When does our choir rehearse?", "--as-of", "2026-03-20")


@pytest.mark.parametrize(
    "question",
    ["How much does the sauna cost?", "When does the Northside orchestra rehearse?", "How much does the choir cost?"],
)
def test_nothing_is_quoted_that_does_not_answer(diary, question):
    assert diary.ask(question) is None


def test_between_equal_agents_the_later_report_is_given_as_disputed(vault):
    vault.tell("scout", "Stage", "site", "Meadow", at="2026-01-01")
    vault.tell("clerk", "Stage", "site", "Park", at="2026-02-01")
    vault.tell("ada", "Fair", "fee", "5", at="2026-01-01")
    vault.tell("clerk", "Fair", "fee", "9", at="2026-02-01")
    vault("sleep")

    assert vault.ask("What is the site of the stage?") == "Park (disputed)"
    assert vault.ask("What is the site of the stage?", "--as-of", "2026-01-15") == "Meadow"
    assert vault.ask("What is the fee?").startswith("5")


def test_an_answer_is_never_the_thing_asked_about(vault):
    vault.load({"text": "So it is.", "facts": [{"entity": "Bo Berg", "rel": "owns", "target": "mill"}]})
    vault("sleep")

    assert vault.ask("Who owns the mill?") == "Bo Berg"


@pytest.mark.parametrize("question", ["How much does the season pass cost?", "Who sells the season pass?"])
def test_a_sentence_without_the_kind_of_thing_asked_for_is_not_quoted(diary, question):
    diary("remember", "Remember that the season pass has 45 tiers on Mondays.", "-a", "scout")

    assert diary.ask(question) is None


def test_a_quote_is_one_item_of_a_list(vault):
    vault("remember", "--", "- The dev server runs on port 8000.\n- The Python version is 3.10.")

    assert vault.ask("What port does the dev server run on?") == "- The dev server runs on port 8000."
