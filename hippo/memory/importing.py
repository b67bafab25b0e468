"""`import`: an export is restored, and anything else goes to the inbox."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from hippo.errors import Invalid
from hippo.memory import sources
from hippo.memory.access import StrPath, Vault
from hippo.memory.remember import Imported, take_in


def import_episodes(
    vault: Vault,
    source: StrPath | Iterable[bytes] | Iterable[Mapping[str, Any]],
    *,
    agent: str | None = None,
    pool: str | None = None,
) -> Imported:
    """Take in a file, a folder of Markdown, lines of JSON, or mappings. One bad episode stops them all.

    `agent` and `pool` go for every episode. The shared pool is "".
    """
    given = {key: value for key, value in (("agent", agent), ("pool", pool)) if value is not None}
    if isinstance(source, str | os.PathLike):
        rows = sources.from_path(Path(source).expanduser(), vault.config)
    else:
        rows = sources.from_lines(source, vault.config)
    first = [row] if (row := next(rows, None)) else []
    if not (row and isinstance(row[1], Mapping) and "hippo_export" in row[1]):
        return take_in(vault, chain(first, rows), given)
    if given:
        raise Invalid("an export keeps its own agents and pools; import it with no options")
    from hippo.memory.restoring import restore

    with vault.planning():
        return restore(vault, _sound(chain(first, rows)))


def _sound(rows: Iterable[sources.Row]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for place, row in rows:
        if isinstance(row, Invalid):
            raise Invalid(f"nothing was imported, since\n{place}: {row}")
        yield place, row
