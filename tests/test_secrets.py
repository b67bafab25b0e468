"""Secrets are refused, never stored in the clear."""

import pytest


@pytest.mark.parametrize(
    "options",
    [
        ["--secret"],
        ["--fact", "Passport", "number", "X99"],
        ["--fact", "Bank", "Password", "X99"],
        ["--fact", "visa", "number", "X99"],
    ],
)
def test_remember_refuses_a_secret(vault, options):
    vault.note("items/visa.md", "item")

    assert "secrets cannot be stored" in vault("remember", "It is X99.", *options, code=1).err
    assert vault.inbox == []


def test_a_number_on_another_type_is_no_secret(vault):
    vault.note("lore/bus.md", "lore")
    vault.tell("ada", "bus", "number", "42")

    assert vault.ask("What is the bus number?") == "42"


@pytest.mark.parametrize("episode", ["---\nsecret: true\n---\nIt is X99.", "Bank's password is X99."])
def test_a_secret_in_the_inbox_goes_no_further(vault, episode):
    vault.write("inbox/scout/a.md", episode)

    assert "X99" not in vault("sleep", code=2).err
    assert [path for path, data in vault.files().items() if b"X99" in data] == ["inbox/scout/a.md"]
    assert "X99" not in vault.git("log", "-p")


def test_a_secret_field_typed_into_a_note_is_not_spread(vault):
    vault.note("items/visa.md", "item", "facts: {number: X99}\n")
    vault.tell("ada", "visa", "colour", "red")
    vault("fmt")
    vault("sleep", code=2)

    assert "in the clear" in vault("validate", code=1).out
    assert "X99" not in vault.git("log", "-p") + vault("get", "visa").out + vault("recall", "visa").out
