"""One job goes by the same names through each interface."""

import inspect

import pytest

from hippo import Memory
from hippo.cli import app
from hippo.mcp.calls import schema
from hippo.web import rest


def of_library(method):
    return set(inspect.signature(method).parameters)


def of_rest(model):
    """Where it keeps another tool's name, it takes ours too."""
    fields = model.model_fields.items()
    return {field.validation_alias.choices[-1] if field.validation_alias else name for name, field in fields}


@pytest.mark.parametrize(
    ("job", "tool", "model"),
    [
        ("remember", "remember", rest.NewMemory),
        ("recall", "recall", rest.Search),
        ("ask", "ask_canon", rest.Question),
        ("feedback", "feedback", rest.Feedback),
    ],
)
def test_arguments_agree(vault, job, tool, model):
    wanted = of_library(getattr(Memory(vault.path), job)) - {"agent"}  # which a token or a connection decides
    in_facts = {"relations", "type", "add", "remove"}

    assert {parameter.name for parameter in app.commands[job].params} - {"agent", "json", *in_facts} == wanted
    assert set(schema(tool, is_bound=True)["properties"]) == wanted
    assert of_rest(model) == wanted


def test_each_method_says_what_it_does(vault):
    memory = Memory(vault.path)
    methods = {name: method for name, method in inspect.getmembers(memory, inspect.ismethod) if name[0] != "_"}

    assert len(methods) > 45
    assert [name for name, method in methods.items() if not method.__doc__] == []
    assert of_library(memory.get) == set(schema("get", is_bound=True)["properties"])
