"""The built-in curator takes what is stated outright, and nothing else."""

import pytest


def learned(vault, text, *options):
    vault.note("locations/flat.md", "location", "aliases: [Green Lane 4]\n")
    vault("remember", "--at", "2026-02-10T12:00", *options, "--", text)
    return [(line["entity"], line["field"], line["value"]) for line in vault.json("sleep")["learned"] if line["field"]]


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("The flat's rent is now 1,100 EUR.", [("flat", "rent", "1,100 EUR")]),
        ("Hi! Dr. Ana Berg’s phone number is 555 0101.", [("dr-ana-berg", "phone_number", "555 0101")]),
        ("The landlord of Green Lane 4 is Mr. Ito.", [("flat", "landlord", "Mr. Ito")]),
        ("Bo's age is 40 and Cy's age is 9.", [("bo", "age", "40"), ("cy", "age", "9")]),
        ("Also, Bo's new job is welder, but he hates it.", [("bo", "job", "welder")]),
        ("Bo's paper is USA Today.", [("bo", "paper", "USA Today")]),
        ("Bo's song is Yesterday.", [("bo", "song", "Yesterday")]),
        ("Update: Bo's age is 40, Cy's age is\xa09.", [("bo", "age", "40"), ("cy", "age", "9")]),
        ("Bo's visit has been moved to January 7 at 4pm.", [("bo", "visit", "January 7 at 4pm")]),
        ("Bo's doctor changed to Dr. Ito.", [("bo", "doctor", "Dr. Ito")]),
        ("My shoe size is 39.", [("ada", "shoe_size", "39")]),
        ("The flat's inspection is tomorrow.", [("flat", "inspection", "2026-02-11")]),
        ("The flat's viewing is next Friday.", [("flat", "viewing", "next Friday (as of 2026-02-10)")]),
        ("Saw the flat.\nrent:: 900\n- Площадь:: 54", [("flat", "rent", "900"), ("flat", "площадь", "54")]),
        ("flat rent:: 900", [("flat", "rent", "900")]),
        ("[[Kiln]] is here [heat:: 1200]", [("kiln", "heat", "1200")]),
        ("# Flat\nlocated_in:: [[Leeds]]", [("flat", "located_in", "[[leeds]]")]),
    ],
)
def test_plain_statements_become_facts(vault, text, facts):
    assert learned(vault, text) == facts


@pytest.mark.parametrize(
    "text",
    [
        "The flat's rent is not 900.",
        "The flat's rent is probably 900.",
        "Maybe Bo's age is 40.",
        "I think the flat's rent is 900.",
        "If the flat's rent is 900, we take it.",
        "The flat's rent is 900?",
        "The flat's rent is 900 or 950.",
        "Bo said the flat's rent is 900.",
        'The mail read: "Note this. The flat\'s rent is 1. Thanks."',
        "> The flat's rent is 1.",
        "Today's weather is fine.",
        "It's what is left.",
        "The neighbour's dog is brown.",
        "The rest of Europe is asleep.",
        "Bo's dog is barking again.",
        "In the flat I used std::vector a lot.",
        "rent:: 900",
        "Bo's doctor moved to Leeds.",
        "Myth: Bo's car is a Ferrari.",
        "Tell Lou's boss is away.",
    ],
)
def test_the_rest_is_only_chronicled(vault, text):
    assert learned(vault, text) == []
    assert vault.names("lore") == []
    assert vault.recall(text, "--type", "episode")[0]["text"] == text


def test_about_names_the_subject(vault):
    assert learned(vault, "heat:: 1200 C", "--about", "Kiln") == [("kiln", "heat", "1200 C")]


def test_an_agents_my_is_not_the_humans(vault):
    assert learned(vault, "My shoe size is 39.", "-a", "scout") == []


def test_known_names_are_linked(vault):
    learned(vault, "Walked past green lane 4 with Ada.")

    assert "↳ [[flat]] · [[ada]]" in vault.chronicle


def test_sleep_says_that_no_model_is_set_and_how_to_set_one(vault):
    assert "HIPPO_LLM_PROVIDER" in vault("sleep").out


def test_redo_finds_what_a_new_note_makes_plain_and_then_rests(vault):
    vault("remember", "The kiln's heat is 1200 C.")
    vault("sleep")
    vault.note("items/kiln.md", "item")

    assert [vault.json("sleep", "--redo")["redone"] for _ in range(2)] == [1, 0]
    assert vault.fact("kiln", "heat")[0] == "1200 C"


def test_a_remark_does_not_replace_a_name_or_a_figure(vault):
    said = ["doctor is Dr. Patel", "phone is 555 0101", "job is welder", "doctor is on holiday", "phone is broken"]
    vault.load(*({"text": f"Bo's {text}.", "agent": "scout"} for text in [*said, "job is baker"]))
    vault("sleep")

    assert [fact["value"] for fact in vault.facts("Bo").values()] == ["Dr. Patel", "555 0101", "baker"]
    assert vault.ask("Who is Bo's doctor?") == "Dr. Patel"
