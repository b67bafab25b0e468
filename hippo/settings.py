"""Settings of this machine: the shell, then `.env` in the working folder, then the user's `env` file."""

import copy
import os
import re
from pathlib import Path

from hippo.errors import Invalid

# Servers that speak OpenAI's protocol, and where they listen.
SERVERS = {"lmstudio": "http://localhost:1234/v1", "ollama": "http://localhost:11434/v1", "openai-compatible": None}
_RULES = {  # by the end of a name
    "_(API|BASE)_URL": (r"https?://\S+", "an address that starts with http:// or https://"),
    "_TIMEOUT_MS|_MAX_TOKENS": (r"0*[1-9]\d*", "a whole number"),
    "_STRUCTURED": (r"(?i)native|prompt", "native or prompt"),
    "_MIN_SIMILARITY": (r"0?[.,]\d+|[01]|1[.,]0*", "a number from 0 to 1"),
}


def checked(name: str, value: str) -> str:
    for ending, (pattern, wanted) in _RULES.items():
        if re.search(f"(?:{ending})$", name) and not re.fullmatch(pattern, value.strip()):
            raise Invalid(f"{name} must be {wanted}")
    return value.strip()


class Settings:
    def __init__(self, dotenv: bool = True) -> None:
        self._shell = {name: value for name, value in os.environ.items() if value}
        self._folder = _read(Path(".env")) if dotenv else {}
        chosen = self._shell.get("HIPPO_CONFIG_DIR") or self._folder.get("HIPPO_CONFIG_DIR")
        self.config_dir = Path(chosen or "~/.config/hippocampus").expanduser()
        self._saved = _read(self.config_dir / "env")
        self._values = self._saved | self._folder | self._shell

    def get(self, name: str) -> str | None:
        return self._values.get(name)

    def having(self, values: dict[str, str]) -> "Settings":
        """As they would be with these set, or unset where empty."""
        other = copy.copy(self)
        other._values, other._shell = (
            {k: v for k, v in (own | values).items() if v} for own in (self._values, self._shell)
        )
        return other

    def is_saved(self, name: str) -> bool:
        return name in self._saved

    def source(self, name: str) -> str | None:
        places = {"the shell": self._shell, ".env": self._folder, str(self.config_dir / "env"): self._values}
        return next((place for place, values in places.items() if name in values), None)

    def first_of(self, *names: str) -> str | None:
        """Of settings that exclude each other, the one from the earliest source."""
        return next(
            (name for values in (self._shell, self._folder, self._values) for name in names if name in values), None
        )

    def number(self, name: str, default: float) -> float:
        return float(checked(name, self._values.get(name, str(default))).replace(",", "."))

    def key_for(self, url_name: str, *key_names: str) -> str | None:
        """The first key that is set.

        The working folder may be someone else's repository, so a URL from its `.env` gets only a key from there.
        """
        foreign = url_name in self._folder and url_name not in self._shell
        source = self._folder if foreign else self._values
        return next((source[name] for name in key_names if name in source), None)

    def passing(self) -> dict[str, str]:
        """What a job that runs without this shell and working folder must be given, to work as hippo does here."""
        provider = (self.get("HIPPO_LLM_PROVIDER") or "").strip().upper()
        keys = {
            "HIPPO_LLM_BASE_URL": ("HIPPO_LLM_API_KEY", f"{provider}_API_KEY"),
            "HIPPO_EMBED_BASE_URL": ("HIPPO_EMBED_API_KEY",),
            "HIPPO_GITHUB_API_URL": ("HIPPO_GITHUB_TOKEN", "GITHUB_TOKEN"),
        }
        here = {name: value for name, value in (self._folder | self._shell).items() if name.startswith("HIPPO_")}
        for url, names in keys.items():
            here.pop(names[0], None)
            if (url in here or any(n in self._folder | self._shell for n in names)) and (
                key := self.key_for(url, *names)
            ):
                here[names[0]] = key
        paths = {name: str(Path(here[name]).expanduser().resolve()) for name in here if name.endswith("_FILE")}
        return {name: value for name, value in (here | paths).items() if name != "HIPPO_CONFIG_DIR"}

    @property
    def has_model(self) -> bool:
        return bool(self.get("HIPPO_LLM_PROVIDER") or self.get("HIPPO_LLM_MODEL"))

    @property
    def has_embeddings(self) -> bool:
        provider = (self.get("HIPPO_EMBED_PROVIDER") or "").strip().lower()
        return provider != "off" and (provider not in ("", *SERVERS) or bool(self.get("HIPPO_EMBED_MODEL")))

    @property
    def identity_file(self) -> Path:
        return Path(self.get("HIPPO_AGE_IDENTITY_FILE") or self.config_dir / "age-identity.txt").expanduser()

    @property
    def cache_dir(self) -> Path:
        return Path(self.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "hippocampus"


def _read(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    from dotenv import dotenv_values

    try:
        # With interpolation, `KEY=${ANTHROPIC_API_KEY}` would get around `key_for`.
        values = dotenv_values(path, encoding="utf-8-sig", interpolate=False)
    except UnicodeDecodeError:
        raise Invalid(f"{path} is not UTF-8; save it as UTF-8") from None
    return {name.upper(): value for name, value in values.items() if value}
