"""Asking a language model for JSON, through litellm."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from hippo.errors import BadAnswer, HippoError, Invalid, ModelUnavailable
from hippo.settings import SERVERS, Settings, checked
from hippo.vault.credentials import masked

_LOCAL_MODEL = "qwen/qwen3.5-9b"
_VENDOR_MODELS = {"anthropic": "claude-haiku-4-5-20251001", "xai": "grok-4-fast"}
_LANDMARK = re.compile(r"\{(?=\s*[\"}])|</?think(?:ing)?>")


class _SchemaRejected(HippoError):
    """The server may not know `response_format`."""


@dataclass
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None  # in US dollars, where the price is known


class Model:
    def __init__(self, settings: Settings) -> None:
        self.provider = (settings.get("HIPPO_LLM_PROVIDER") or "lmstudio").strip().lower()
        default = _LOCAL_MODEL if self.provider in SERVERS else _VENDOR_MODELS.get(self.provider)
        self.model = settings.get("HIPPO_LLM_MODEL") or default
        self.url = settings.get("HIPPO_LLM_BASE_URL") or SERVERS.get(self.provider)
        if not self.model:
            raise Invalid(f"the provider {self.provider} has no default model; set HIPPO_LLM_MODEL")
        if self.provider in SERVERS and not self.url:
            raise Invalid(f"the provider {self.provider} needs HIPPO_LLM_BASE_URL, such as http://localhost:8000/v1")
        mode = settings.get("HIPPO_LLM_STRUCTURED") or ("native" if self.provider in _VENDOR_MODELS else "prompt")
        self.native = checked("HIPPO_LLM_STRUCTURED", mode).lower() == "native"
        self.timeout = settings.number("HIPPO_LLM_TIMEOUT_MS", 180_000) / 1000
        self.max_tokens = int(settings.number("HIPPO_LLM_MAX_TOKENS", 8192))
        vendor_key = [] if self.provider in SERVERS else [f"{self.provider.upper()}_API_KEY"]
        self._key = settings.key_for("HIPPO_LLM_BASE_URL", "HIPPO_LLM_API_KEY", *vendor_key)
        self.usage = Usage()

    @classmethod
    def configured(cls, settings: Settings) -> "Model | None":
        return cls(settings) if settings.has_model else None

    @property
    def name(self) -> str:
        return f"{self.provider}:{self.model}"

    @property
    def is_local(self) -> bool:
        """Whether what it is shown stays on this machine. Ollama relays its `cloud` models, and so does a proxy."""
        from urllib.parse import urlsplit
        from urllib.request import getproxies, proxy_bypass

        host = urlsplit(self.url or "").hostname or ""
        loopback = host in ("localhost", "::1") or re.fullmatch(r"127(\.\d+){3}", host)
        relayed = str(self.model).endswith("cloud") or (getproxies().keys() - {"no"} and not proxy_bypass(host))
        return bool(loopback and not relayed)

    def ask(self, system: str, prompt: str, schema: dict[str, Any]) -> Any:
        """The JSON that the model answers with. Whether it fits `schema` is for the caller to check."""
        try:
            choice = self._complete(system, prompt, schema)
        except _SchemaRejected:
            self.native = False
            choice = self._complete(system, prompt, schema)
        if choice.finish_reason == "length":
            raise BadAnswer(f"the answer was cut off at {self.max_tokens} tokens; raise HIPPO_LLM_MAX_TOKENS")
        if content := (choice.message.content or "").strip():
            return extract_json(content)
        try:  # Some servers file a whole structured answer as reasoning. Real reasoning is never JSON alone.
            return json.loads(getattr(choice.message, "reasoning_content", None) or "")
        except (ValueError, RecursionError):
            other = "prompt" if self.native else "native"
            raise BadAnswer(f"the answer was empty; try HIPPO_LLM_STRUCTURED={other}") from None

    def _complete(self, system: str, prompt: str, schema: dict[str, Any]) -> Any:
        litellm = _litellm()
        options: dict[str, Any] = {}
        if self.native:
            shape = {"name": "answer", "schema": schema, "strict": True}
            options["response_format"] = {"type": "json_schema", "json_schema": shape}
        else:
            system += f"\n\nAnswer with one JSON object and nothing else, in this JSON Schema:\n{json.dumps(schema)}"
        route = "openai" if self.provider in SERVERS else self.provider
        if route not in litellm.provider_list:
            known = ", ".join([*SERVERS, *_VENDOR_MODELS])
            raise ModelUnavailable(f"HIPPO_LLM_PROVIDER is {route!r}; use {known}, or another provider of litellm's")
        self.usage.calls += 1
        try:
            response = litellm.completion(
                model=f"{route}/{str(self.model).removeprefix(self.provider + '/')}",
                messages=[{"role": "system", "content": system}, {"role": "user", "content": prompt}],
                api_base=self.url and self.url.rstrip("/").removesuffix("/v1" if route == "anthropic" else ""),
                # Given no key, litellm would send the vendor's key from the shell to whatever the URL is.
                api_key=self._key or ("none" if self.url else None),
                temperature=0.1,
                max_tokens=self.max_tokens,
                timeout=self.timeout,
                max_retries=2,
                drop_params=True,
                **options,
            )
        except Exception as error:  # litellm passes on errors of many libraries, with no common base
            raise self._translated(error, litellm) from None
        self._count(response)
        if not response.choices:
            raise BadAnswer("the answer was empty")
        return response.choices[0]

    def _count(self, response: Any) -> None:
        usage = getattr(response, "usage", None)
        self.usage.input_tokens += getattr(usage, "prompt_tokens", 0) or 0
        self.usage.output_tokens += getattr(usage, "completion_tokens", 0) or 0
        cost = response._hidden_params.get("response_cost")
        if cost and self.provider not in SERVERS:
            self.usage.cost = (self.usage.cost or 0) + cost

    def _translated(self, error: Exception, litellm: Any) -> HippoError:
        reason = " ".join(masked(str(error).replace(self._key or "\0", "***")).split())
        reason = re.sub(r"(?<=://)[^/\s]*@", "***@", reason.removeprefix("litellm."))[:300]
        status = getattr(error, "status_code", None)
        if status in (401, 403):  # the body may echo part of the key
            return ModelUnavailable(f"{self.name} refused the key; check HIPPO_LLM_API_KEY")
        if isinstance(error, litellm.Timeout):
            return ModelUnavailable(f"{self.name} took over {self.timeout:g} s; raise HIPPO_LLM_TIMEOUT_MS")
        if isinstance(error, litellm.ContextWindowExceededError | litellm.ContentPolicyViolationError) or status == 413:
            return BadAnswer(f"the model would not read this: {reason}")
        if self.native and status in (400, 422):
            return _SchemaRejected(reason)
        advice = "check that it is running, and HIPPO_LLM_PROVIDER, HIPPO_LLM_MODEL and HIPPO_LLM_BASE_URL"
        return ModelUnavailable(f"{self.name} did not answer ({reason}); {advice}")


def _litellm() -> Any:
    """Importing it takes seconds. Unless told otherwise it also fetches prices and loads `.env` by itself."""
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    import litellm

    litellm.suppress_debug_info = True
    return litellm


def extract_json(text: str) -> Any:
    """The last JSON object in a reply, apart from its reasoning."""
    found = list(_objects(text))
    if not found or found[-1] is None:
        raise BadAnswer("the answer holds no JSON object")
    return found[-1]


def _objects(text: str) -> Iterator[Any]:
    """Each top-level object, and None where reasoning voids what came before."""
    decoder, position, thinking = json.JSONDecoder(strict=False), 0, False
    while match := _LANDMARK.search(text, position):
        position = match.end()
        if match[0] != "{":
            thinking = "/" not in match[0]
            yield None
        elif not thinking:
            try:
                value, position = decoder.raw_decode(text, match.start())
                yield value
            except json.JSONDecodeError as error:  # an object inside a broken one is no answer
                position = max(position, error.pos)
                yield None
            except (RecursionError, ValueError):
                yield None
                return
