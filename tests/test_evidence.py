"""Claims that a capable model makes must pass, and those that slip must not."""

import pytest

from hippo import Memory


def stored(vault, model, text, field, value, when="", entity="Mia"):
    claim = {"entity": entity, "field": field, "value": value, "quote": text, "when": when}
    model.claims = lambda *_: {"facts": [claim]}
    vault.edit("_hippo/config.yaml", "summaries: true", "summaries: false")
    vault("remember", text, "--about", "Mia", "--at", "2026-02-10T12:00")
    return [line.entity for line in Memory(vault.path).sleep().learned if line.field]


@pytest.mark.parametrize(
    "claim",
    [
        ("Mia is vegetarian.", "vegetarian", True),
        ("Mia does not allow pets.", "allows_pets", "no"),
        ("Mia has twenty-two hens.", "hens", "22"),
        ("Mia is on the third floor.", "floor", "3rd"),
        ("Mia earns 85k.", "salary", "85,000"),
        ("Mia leaves at the end of March.", "leaves", "2026-03-31", "the end of March"),
        ("Mia leaves two weeks from tomorrow.", "leaves", "2026-02-25", "two weeks from tomorrow"),
        ("Mia is away for March 3-5.", "back", "2026-03-05", "March 3-5"),
        ("Mia sings on 3 May 2026 at 19:00.", "concert", "2026-05-03T19:00"),
        ("Mia asuu Helsingissä.", "kaupunki", "Helsinki"),
        ("Mia kommt am Freitag, was gut ist.", "ankunft", "2026-02-13", "am Freitag"),
        ("Mia lives in Leeds so we might visit.", "city", "Leeds"),
        ("Did you know Mia works at Acme?", "employer", "Acme"),
        ("Mia doesn't have a car.", "lacks", "car"),
    ],
    ids=lambda claim: claim[0],
)
def test_a_fair_reading_is_taken(vault, model, claim):
    assert stored(vault, model, *claim) == ["mia"]


@pytest.mark.parametrize(
    "claim",
    [
        ("Mia is not allergic to peanuts.", "allergy", "peanuts"),
        ("Mia no longer works at Acme.", "employer", "Acme"),
        ("Mia is not vegetarian.", "vegetarian", "yes"),
        ("Mia's rent is 700 EUR, I think.", "rent", "700 EUR"),
        ("If she signs, Mia's rent would be 900 EUR.", "rent", "900 EUR"),
        ("Mia's freezer is at -18 C.", "freezer", "18 C"),
        ("Mia pays 900 EUR per month.", "rent", "900 usd per month"),
        ("Mia's sister is Maria.", "sister", "Marie"),
        ("Mia has fifteen cats.", "cats", "fifty"),
        ("Mia leaves on Friday.", "leaves", "2026-02-12", "on Friday"),
    ],
    ids=lambda claim: claim[0],
)
def test_a_slip_is_not(vault, model, claim):
    assert stored(vault, model, *claim) == []


def test_the_humans_i_is_their_own_note(vault, model):
    assert stored(vault, model, "I am allergic to cats.", "allergy", "cats", entity="I") == ["ada"]
