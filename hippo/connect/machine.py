"""Showing and saving this machine's settings, without ever showing a key."""

import io
import re
from dataclasses import dataclass
from pathlib import Path

from hippo.errors import Invalid
from hippo.files import replace_file
from hippo.settings import Settings, checked
from hippo.vault.credentials import masked
from hippo.vault.document import decode, encode

_SERVER = ("provider", "model", "base_url", "api_key", "timeout_ms")
SHORT_NAMES = [
    *("vault", "agent", "age_identity_file", "token_file", "index_url"),
    *("github.repo", "github.token", "github.api_url", "mcp_token", "proxy.base_url", "proxy.api_key"),
    *(f"llm.{name}" for name in (*_SERVER, "structured", "max_tokens")),
    *(f"embed.{name}" for name in (*_SERVER, "min_similarity")),
]
HIDDEN = "********"


@dataclass(frozen=True)
class Setting:
    name: str
    value: str | None
    source: str | None


def shown(settings: Settings, name: str) -> Setting:
    name, key = _resolved(name)
    if value := settings.get(key):
        value = (
            HIDDEN
            if name.endswith(("api_key", "token"))
            else masked(re.sub(r"(?<=://).*@|(?<=\?).+|(?<=password=).+", HIDDEN, value))
        )
    return Setting(name, value, settings.source(key))


def save(settings: Settings, name: str, value: str) -> Path:
    """Other lines stay as they are."""
    from dotenv.parser import parse_stream

    (name, key), file = _resolved(name), settings.config_dir / "env"
    if value and "\n" in checked(key, value):
        raise Invalid(f"{name} must be one line")
    if value and name in ("vault", "age_identity_file", "token_file"):
        value = str(Path(value).expanduser().resolve())
    before = file.read_bytes() if file.exists() else b""
    kept = "".join(
        re.sub(r"(?s)\S.*", "", line.original.string) if (line.key or "").upper() == key else line.original.string
        for line in parse_stream(io.StringIO(decode(before)))
    )
    added = "\n" * bool(kept and not kept.endswith("\n")) + env_line((key, value)) if value else ""
    replace_file(file, encode(kept + added, like=before))
    file.chmod(0o600)
    return file


def env_line(setting: tuple[str, str]) -> str:
    quoted = setting[1].replace("\\", "\\\\").replace("'", "\\'")
    return f"{setting[0]}='{quoted}'\n"


def variable(name: str) -> str:
    return "HIPPO_" + re.sub(r"[.-]", "_", name.upper()).removeprefix("HIPPO_")


def _resolved(name: str) -> tuple[str, str]:
    shorts = {variable(short): short for short in SHORT_NAMES}
    if variable(name) not in shorts:
        raise Invalid(
            "that is not a setting; `hippo config list` names them. The vault's own are in _hippo/config.yaml"
        )
    return shorts[variable(name)], variable(name)
