"""A client's JSON or TOML config, of which hippo changes only its own entries."""

import json
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from hippo.connect import json_edit
from hippo.errors import Conflict, Invalid
from hippo.files import replace_file
from hippo.vault.document import decode, encode


class ConfigFile:
    def __init__(self, path: Path) -> None:
        self.path, self.is_toml, self._source = path, path.suffix == ".toml", self._read(path)
        try:
            self.text = decode(self._source)
            self._data = self._parsed(self.text)
        except (Invalid, ValueError, RecursionError) as error:
            reason = f"line {error.lineno}: {error.msg}" if isinstance(error, json.JSONDecodeError) else error
            raise Invalid(f"{path} cannot be read ({reason}); mend it and try again") from None

    @property
    def is_changed(self) -> bool:
        return self.text != decode(self._source)

    def get(self, *keys: str) -> Any:
        value = self._data
        for depth, key in enumerate(keys):
            if value is not None and not isinstance(value, dict):
                raise Invalid(f"in {self.path}, {'.'.join(keys[:depth]) or 'the whole'} must be an object; mend that")
            value = value.get(key) if value else None
        return value

    def put(self, keys: Sequence[str], value: Any) -> None:
        """None removes. The result is read back, and taken only if nothing else has changed."""
        if self.get(*keys) == value:
            return
        wanted = _with(self._data, keys, value)
        for text in _toml_edits(self.text, keys, value) if self.is_toml else [json_edit.put(self.text, keys, value)]:
            with suppress(ValueError, TOMLKitError):
                if _pruned(data := self._parsed(text), keys[0]) == _pruned(wanted, keys[0]):
                    self.text, self._data = text, data
                    return
        raise Invalid(f"{self.path} is laid out so that hippo cannot safely change it; edit {'.'.join(keys)} by hand")

    def save(self) -> None:
        if self.is_changed:
            if self._read(self.path) != self._source:
                raise Conflict(f"{self.path} changed meanwhile; close the app and try again")
            replace_file(self.path, encode(self.text, like=self._source))

    def _parsed(self, text: str) -> Any:
        return tomllib.loads(text) if self.is_toml else json_edit.loads(text)

    @staticmethod
    def _read(path: Path) -> bytes:
        return path.read_bytes() if path.exists() else b""


def _with(data: Any, keys: Sequence[str], value: Any) -> dict[str, Any]:
    rest = {key: part for key, part in (data or {}).items() if key != keys[0]}
    value = _with((data or {}).get(keys[0]), keys[1:], value) if keys[1:] else value
    return rest if value is None else rest | {keys[0]: value}


def _pruned(data: dict[str, Any], section: str) -> dict[str, Any]:
    return {key: part for key, part in data.items() if part or key != section}


def _toml_edits(text: str, keys: Sequence[str], value: Any) -> Iterator[str]:
    """A new table goes last, since one among dotted keys would take in the keys that follow it."""
    document, (section, name) = tomlkit.parse(text), keys
    servers = document.get(section, {})
    if name not in servers:
        yield text.rstrip("\n") + "\n\n" * bool(text.strip()) + tomlkit.dumps({section: {name: value}})
    if value is None:
        del servers[name]
    elif name in servers:
        servers[name].update(value)
    else:
        servers[name] = value
    yield tomlkit.dumps(document)
