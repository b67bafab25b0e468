"""A client's JSON or TOML config, of which hippo changes only its own entries."""

import json
from collections.abc import Sequence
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
            self._data = self._parsed()
        except (Invalid, json.JSONDecodeError, TOMLKitError, RecursionError) as error:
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
        """None removes."""
        if self.get(*keys) != value:
            self.text = _put_toml(self.text, keys, value) if self.is_toml else json_edit.put(self.text, keys, value)
            self._data = self._parsed()

    def save(self) -> None:
        if self.is_changed:
            if self._read(self.path) != self._source:
                raise Conflict(f"{self.path} changed meanwhile; close the app and try again")
            replace_file(self.path, encode(self.text, like=self._source))

    def _parsed(self) -> Any:
        return tomlkit.parse(self.text).unwrap() if self.is_toml else json_edit.loads(self.text)

    @staticmethod
    def _read(path: Path) -> bytes:
        return path.read_bytes() if path.exists() else b""


def _put_toml(text: str, keys: Sequence[str], value: Any) -> str:
    document, (section, name) = tomlkit.parse(text), keys
    servers = document.setdefault(section, tomlkit.table(is_super_table=True))
    if value is None:
        del servers[name]
    elif name in servers:
        servers[name].update(value)
    else:
        servers[name] = value
    return tomlkit.dumps(document)
