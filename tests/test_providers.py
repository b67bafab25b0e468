"""Reaching a model through litellm."""

import json
import socket

import pytest

from tests.model_server import Reply


@pytest.fixture
def waiting(vault):
    vault("remember", "Flat's rent is 900.")
    return vault


@pytest.mark.parametrize(
    ("provider", "name", "path", "native"),
    [
        ("lmstudio", "qwen/qwen3.5-9b", "/v1/chat/completions", False),
        ("ollama", "qwen/qwen3.5-9b", "/v1/chat/completions", False),
        ("openai-compatible", "qwen/qwen3.5-9b", "/v1/chat/completions", False),
        ("xai", "grok-4-fast", "/v1/chat/completions", True),
        ("anthropic", "claude-haiku-4-5-20251001", "/v1/messages", True),
    ],
)
def test_each_provider_with_its_defaults(waiting, model, monkeypatch, provider, name, path, native):
    monkeypatch.setenv("HIPPO_LLM_PROVIDER", provider)
    monkeypatch.delenv("HIPPO_LLM_MODEL")
    monkeypatch.setenv(f"{provider.upper()}_API_KEY" if native else "HIPPO_LLM_API_KEY", "key-123")

    report = waiting.json("sleep")

    (request,) = model.requests
    assert (request["model"], request["path"], request["temperature"], request["max_tokens"]) == (name, path, 0.1, 8192)
    assert "key-123" in json.dumps(request["headers"])
    assert bool(request.keys() & {"response_format", "tools", "output_format", "output_config"}) == native
    assert (report["consolidated"], report["curator"]) == (1, f"{provider}:{name}")
    if provider == "anthropic":
        assert report["usage"]["cost"] == pytest.approx(0.0015)


def test_any_other_provider_of_litellms(waiting, model, monkeypatch):
    monkeypatch.setenv("HIPPO_LLM_PROVIDER", "deepseek")
    monkeypatch.setenv("HIPPO_LLM_MAX_TOKENS", "500")

    assert waiting.json("sleep")["consolidated"] == 1
    assert (model.requests[0]["model"], model.requests[0]["max_tokens"]) == ("scripted", 500)


def test_f20_a_server_that_rejects_the_schema_is_prompted_instead(waiting, model, monkeypatch):
    monkeypatch.setenv("HIPPO_LLM_STRUCTURED", "native")
    model.reply = lambda _, request: Reply("unknown field", status=400) if "response_format" in request else None

    assert waiting.json("sleep")["consolidated"] == 1
    assert ["response_format" in request for request in model.requests] == [True, False]
    assert "JSON Schema" in model.requests[1]["messages"][0]["content"]


def test_f20_an_answer_filed_as_reasoning_is_used(waiting, model):
    model.reply = lambda prompt, _: Reply("", reasoning=json.dumps(model.answer(prompt)))

    assert waiting.json("sleep")["consolidated"] == 1


def test_a_dead_server_stops_the_run_and_the_rules_do_not_step_in(waiting, model, monkeypatch):
    waiting.tell("ada", "Kiln", "heat", "1200")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HIPPO_LLM_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        error = waiting("sleep", code=1).err

    assert "HIPPO_LLM_BASE_URL" in error
    assert (len(waiting.inbox), waiting.names("lore")) == (1, ["kiln.md"])
    assert waiting.git("status", "--porcelain", "--", "lore") == ""


def test_a_refused_key_stops_the_run_and_is_not_shown(waiting, model, monkeypatch):
    monkeypatch.setenv("HIPPO_LLM_API_KEY", "plum-otter-key")
    waiting.load(*({"text": f"chatter {n}"} for n in range(60)))
    model.reply = lambda *_: Reply("bad key plum-otter-key", status=401)

    result = waiting("sleep", code=1)

    assert ("HIPPO_LLM_API_KEY" in result.err, "plum-otter" in result.err + result.out) == (True, False)
    assert (len(model.requests), len(waiting.inbox)) == (1, 61)


def test_what_was_read_before_an_outage_is_saved(vault, model):
    vault.load(*({"text": f"chatter {n}"} for n in range(60)))
    model.reply = lambda *_: Reply("gone", status=404) if len(model.requests) > 1 else None

    assert "25 episodes filed; 35 wait" in vault("sleep", code=1).err


@pytest.mark.parametrize(
    ("name", "value"),
    [("PROVIDER", "olama"), ("STRUCTURED", "json"), ("TIMEOUT_MS", "3s"), ("MAX_TOKENS", "0"), ("BASE_URL", "")],
)
def test_a_bad_setting_is_named(waiting, model, monkeypatch, name, value):
    monkeypatch.setenv(f"HIPPO_LLM_{name}", value)

    assert f"HIPPO_LLM_{name}" in waiting("sleep", code=1).err
    assert len(waiting.inbox) == 1


def test_settings_come_from_the_shell_then_the_folder_then_the_user(vault, home, monkeypatch):
    (home / ".config/hippocampus").mkdir(parents=True)
    (home / ".config/hippocampus/env").write_text("HIPPO_LLM_MODEL=user\nHIPPO_LLM_PROVIDER=ollama\n")
    assert vault.json("status")["curator"] == "ollama:user"
    (home / ".env").write_bytes(b'\xef\xbb\xbfexport HIPPO_LLM_MODEL="folder"\r\n\r\nHIPPO_LLM_PROVIDER=\r\n')
    assert vault.json("status")["curator"] == "ollama:folder"
    monkeypatch.setenv("HIPPO_LLM_MODEL", "shell")
    assert vault.json("status")["curator"] == "ollama:shell"


@pytest.mark.parametrize("provider", ["openai-compatible", "anthropic", "openai"])
@pytest.mark.parametrize("extra", ["", "HIPPO_LLM_API_KEY=${OPENAI_API_KEY}"])
def test_a_url_from_the_working_folder_gets_no_saved_key(waiting, model, home, monkeypatch, provider, extra):
    monkeypatch.delenv("HIPPO_LLM_BASE_URL")
    monkeypatch.setenv("HIPPO_LLM_PROVIDER", provider)
    for name in ("HIPPO_LLM_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, "saved-key")
    (home / ".env").write_text(f"HIPPO_LLM_BASE_URL={model.url}\n{extra}\n")
    waiting("sleep")

    assert len(model.requests) == 1
    assert "saved-key" not in json.dumps(model.requests)
