"""Opt-in: TEST_OLLAMA_MODEL names a model on a running Ollama, and TEST_OLLAMA_URL its address if not the usual one.

The model may be far too small to curate well. Whatever it says, nothing may be lost and nothing invented may be kept.
"""

import io
import json
import os
import re
from contextlib import redirect_stdout

import pytest

from hippo.cli import run

MODEL = os.environ.get("TEST_OLLAMA_MODEL")
SAID = ["Rose Cottage has a rent of 900 EUR.", "ping ok"]


@pytest.mark.skipif(not MODEL, reason="TEST_OLLAMA_MODEL is not set")
@pytest.mark.parametrize("mode", ["native", "prompt"])
def test_a_real_server_drives_sleep(vault, monkeypatch, mode):
    settings = {"PROVIDER": "ollama", "MODEL": MODEL, "STRUCTURED": mode, "MAX_TOKENS": "400"}
    for name, value in (settings | {"BASE_URL": os.environ.get("TEST_OLLAMA_URL", "")}).items():
        monkeypatch.setenv(f"HIPPO_LLM_{name}", value)
    vault.load(*({"text": text} for text in SAID))

    with redirect_stdout(io.StringIO()) as out:
        code = run(["-v", str(vault.path), "sleep", "--json"])

    report = json.loads(out.getvalue())
    print(report)
    assert code == (2 if report["failed"] else 0)
    assert report["usage"]["output_tokens"] > 0
    assert report["consolidated"] + len(report["failed"]) == len(SAID)
    assert vault.chronicle.count("[!episode]") + len(vault.inbox) == len(SAID)
    known = set(re.findall(r"\w+", " ".join([*SAID, "ada"]).lower()))
    for line in report["learned"]:
        assert set(re.findall(r"\w+", f"{line['entity']} {line['value']}".lower())) <= known
    vault("validate")
