"""Texts as vectors: from a server's embeddings endpoint, or from an ONNX model in this process."""

import json
import os
import urllib.request
from http.client import HTTPException
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hippo.errors import Invalid, ModelUnavailable
from hippo.settings import SERVERS, Settings

Vector = NDArray[np.float32]

LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2"
QUERY_TIMEOUT = 5  # seconds; past that, keywords answer
MOST_CHARACTERS = 4000  # of a text that are embedded
_WINDOW = 256  # tokens


class Embedding(NamedTuple):
    whole: Vector
    parts: Vector | None = None  # one for each token, where the model gives them
    words: tuple[str, ...] = ()  # the word that each token is part of
    has_unknown: bool = False  # whether the model has no tokens for some letters


class Embedder(Protocol):
    name: str  # vectors of different names are never compared

    def embed(self, texts: list[str], patient: bool = True) -> list[Embedding]: ...


def embedder(settings: Settings) -> Embedder:
    provider = (settings.get("HIPPO_EMBED_PROVIDER") or "lmstudio").strip().lower()
    if provider == "local":
        return Local(settings.get("HIPPO_EMBED_MODEL") or LOCAL_MODEL)
    if provider not in SERVERS:
        raise Invalid(f"HIPPO_EMBED_PROVIDER is {provider!r}; use local, {', '.join(SERVERS)} or off")
    url, model = settings.get("HIPPO_EMBED_BASE_URL") or SERVERS[provider], settings.get("HIPPO_EMBED_MODEL")
    if not model or not url or not url.startswith(("http://", "https://")):
        raise Invalid(f"{provider} needs HIPPO_EMBED_MODEL, and HIPPO_EMBED_BASE_URL such as http://localhost:8000/v1")
    key = settings.key_for("HIPPO_EMBED_BASE_URL", "HIPPO_EMBED_API_KEY")
    return Server(url, model, key, settings.number("HIPPO_EMBED_TIMEOUT_MS", 60_000) / 1000)


class Server:
    """litellm takes seconds to import, which a search cannot spare, and this is one POST."""

    def __init__(self, url: str, model: str, key: str | None, timeout: float) -> None:
        self.name, self._url, self._key, self._timeout = model, f"{url.rstrip('/')}/embeddings", key, timeout

    def embed(self, texts: list[str], patient: bool = True) -> list[Embedding]:
        body = json.dumps({"model": self.name, "input": [text[:MOST_CHARACTERS] for text in texts]}).encode()
        request = urllib.request.Request(self._url, body, {"Content-Type": "application/json"})
        if self._key:
            request.add_unredirected_header("Authorization", f"Bearer {self._key}")
        try:
            with urllib.request.urlopen(
                request, timeout=self._timeout if patient else min(self._timeout, QUERY_TIMEOUT)
            ) as reply:
                rows = sorted(json.load(reply)["data"], key=lambda row: row.get("index", 0))
            vectors = np.array([row["embedding"] for row in rows], np.float32)
            if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
                raise ValueError
        except (OSError, HTTPException, ValueError, KeyError, TypeError, AttributeError) as error:
            reason = f"HTTP {code}" if (code := getattr(error, "code", None)) else type(error).__name__
            advice = "check that it is running, and the HIPPO_EMBED_ settings"
            raise ModelUnavailable(f"the embedding server gave no vectors ({reason}); {advice}") from None
        return [Embedding(vector) for vector in _unit(vectors)]


class Local:
    def __init__(self, name: str) -> None:
        try:
            import onnxruntime
            from tokenizers import Tokenizer
        except ImportError:
            raise Invalid(
                'HIPPO_EMBED_PROVIDER=local needs the semantic extra; run `pip install ".[semantic]"` in hippo'
            ) from None
        self.name = f"local:{name}"
        self._tokenizer = Tokenizer.from_file(_fetch(name, "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_WINDOW)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3  # for short texts, more threads only wait
        file = _fetch(name, "onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
        self._session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]

    def embed(self, texts: list[str], patient: bool = True) -> list[Embedding]:
        """One at a time: a quantized model's vectors depend on what else is in the batch."""
        if len(texts) < 4:
            return list(map(self._embed, texts))
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as threads:
            return list(threads.map(self._embed, texts))

    def _embed(self, text: str) -> Embedding:
        first = self._tokenizer.encode(text := text[:MOST_CHARACTERS])
        states, words = [], list[str]()
        for window in [first, *first.overflowing][:4]:
            given = {
                "input_ids": window.ids,
                "attention_mask": window.attention_mask,
                "token_type_ids": window.type_ids,
            }
            states.append(
                self._session.run(None, {name: np.array([given[name]], np.int64) for name in self._inputs})[0][0]
            )
            spans = (None if word is None else window.word_to_chars(word) for word in window.word_ids)
            words += [text[span[0] : span[1]].strip() if span else "" for span in spans]
        unknown = (
            text[slice(*span)]
            for token, span in zip(first.tokens, first.offsets, strict=True)
            if token in ("[UNK]", "<unk>")
        )
        has_unknown = any(char.isalpha() for part in unknown for char in part)
        state = np.concatenate(states)
        kept = [n for n, word in enumerate(words) if any(map(str.isalnum, word))] or [0]
        return Embedding(_unit(state.mean(0)), _unit(state[kept]), tuple(words[n] for n in kept), has_unknown)


def _fetch(name: str, *files: str) -> str:
    """The first of these files that a model has, in its folder or on the Hugging Face hub. The cache comes first."""
    if (folder := Path(name).expanduser()).is_dir():
        found = [str(folder / file) for file in files if (folder / file).is_file()]
    else:
        found = list(_from_hub(name, files))
    if not found:
        raise ModelUnavailable(f"cannot get {files[0]} of the model {name}; check HIPPO_EMBED_MODEL and the network")
    return found[0]


def _from_hub(name: str, files: tuple[str, ...]) -> list[str]:
    from huggingface_hub import hf_hub_download

    for offline in (True, False):
        for file in files:
            try:
                return [hf_hub_download(name, file, local_files_only=offline)]
            except Exception:  # the hub's errors and those of its HTTP client have no common base
                continue
    return []


def _unit(vectors: Any) -> Vector:
    unit: Vector = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return unit
