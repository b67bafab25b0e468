"""This machine's log of who used a vault. Each line holds the hash of the one before, and never any content."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import orjson

from hippo.errors import Problem
from hippo.files import locked
from hippo.vault.times import now

TRAILER = "Hippo-Log"
KEPT_MONTHS = 5  # files, so never less than 120 days
MOST_IDS = 200
_TAIL = 32_768  # bytes; more than any line has


class Entry(NamedTuple):
    n: int
    at: str
    actor: str
    interface: str
    operation: str
    ids: list[str]
    failed: bool
    hash: str  # of the one before, and of all else in this


class AccessLog:
    def __init__(self, config_dir: Path, vault: str) -> None:
        self.folder = config_dir / "access" / _digest(os.fsencode(vault))[:16]
        self._home = str(self.folder)

    def append(self, actor: str, interface: str, operation: str, ids: Iterable[str], failed: bool = False) -> None:
        ids = list(dict.fromkeys(ids))[:MOST_IDS]
        if not os.path.isdir(self._home):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(f"{self._home}/lock", 30):
            months, at = self._months(), now()
            last = next(self._tail(months), None)
            entry = Entry(last.n + 1 if last else 1, at, actor, interface, operation, ids, failed, "")
            line = orjson.dumps(entry._replace(hash=_link(last.hash if last else "", entry))._asdict())
            with open(f"{self._home}/{max([f'{at[:7]}.jsonl', *months])}", "a+b", buffering=0) as file:
                _drop_torn_line(file)
                file.write(line + b"\n")
            for month in self._months()[:-KEPT_MONTHS] if len(months) >= KEPT_MONTHS else ():
                os.remove(f"{self._home}/{month}")

    @property
    def machine(self) -> str:
        import socket

        return _digest(os.fsencode(f"{socket.gethostname()} {self.folder}"))[:8]

    def anchor(self) -> str | None:
        """For a commit, which then vouches for the log up to here."""
        with suppress(OSError):
            if last := next(self._tail(self._months()), None):
                return f"{self.machine} {last.n} {last.hash}"
        return None

    def recent(self, actor: str, but: Sequence[str]) -> Iterator[Entry]:
        """Those of an actor among the last few hundred, newest first, without some operations."""
        wanted = re.compile(
            rb'"actor":%s,"interface":"\w+","operation":"(?!(?:%s)")'
            % (re.escape(orjson.dumps(actor)), "|".join(but).encode())
        )
        with suppress(OSError):
            for data in self._ends(self._months(), 4 * _TAIL):
                for match in reversed(list(wanted.finditer(data))):
                    line = data[data.rfind(b"\n", 0, match.start()) + 1 : data.find(b"\n", match.end())]
                    yield from filter(None, [_parse(line)])

    def last(self, count: int) -> Iterator[Entry]:
        return self.entries(after=max(0, next((entry.n for entry in self._tail(self._months())), 0) - count))

    def entries(self, after: int = 0, since: str = "") -> Iterator[Entry]:
        months = [month for month in self._months() if month[:7] >= since[:7]]
        while after and len(months) > 1 and (first := next(self._read(months[1]), None)) and first.n <= after + 1:
            del months[0]
        return (entry for month in months for entry in self._read(month, after) if entry.at >= since)

    def first_break(self, anchors: Iterable[str]) -> tuple[int, Problem | None]:
        """How many entries hold, and the first that does not. An anchor shows a log that was cut short or made anew."""
        own = (anchor.split() for anchor in anchors if anchor.startswith(f"{self.machine} "))
        vouched = [(int(parts[1]), parts[2]) for parts in own if len(parts) == 3 and parts[1].isdecimal()]
        hashes, months, last, count, path, number = dict(vouched), self._months(), None, 0, self._home, 0
        for month in months:
            path = f"{self._home}/{month}"
            for number, line in enumerate(Path(path).read_bytes().split(b"\n")[:-1], 1):
                entry = _parse(line)
                is_start = last is None and len(months) >= KEPT_MONTHS  # what came before it has aged out
                if not entry or not (is_start or entry.hash == _link(last.hash if last else "", entry)):
                    return count, Problem(path, number, "this entry was changed, or one before it was removed")
                if hashes.get(entry.n, entry.hash) != entry.hash:
                    return count, Problem(path, number, "a sleep's commit has another hash here; the log was rewritten")
                last, count = entry, count + 1
        if (most := max(hashes, default=0)) > (last.n if last else 0):
            return count, Problem(path, number + 1, f"the log ends here, but a sleep's commit saw {most:,} entries")
        return count, None

    def _months(self) -> list[str]:
        with suppress(FileNotFoundError):
            return sorted(name for name in os.listdir(self._home) if name.endswith(".jsonl"))
        return []

    def _read(self, month: str, after: int = 0) -> Iterator[Entry]:
        with open(f"{self._home}/{month}", "rb") as file:
            for line in file:
                number = line[5:20].partition(b",")[0]
                if not (number.isdigit() and int(number) <= after) and (entry := _parse(line)):
                    yield entry

    def _ends(self, months: list[str], size: int) -> Iterator[bytes]:
        for month in months[:-3:-1]:
            with open(f"{self._home}/{month}", "rb", buffering=0) as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - size))
                yield file.read()

    def _tail(self, months: list[str]) -> Iterator[Entry]:
        for data in self._ends(months, _TAIL):
            end = data.rfind(b"\n")
            while end > 0:
                line, end = data[(start := data.rfind(b"\n", 0, end)) + 1 : end], start
                yield from filter(None, [_parse(line)])


def _drop_torn_line(file: BinaryIO) -> None:
    """A full disk may have left half of one."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - 1))
    if size and file.read(1) != b"\n":
        start = file.seek(max(0, size - _TAIL))
        file.truncate(start + file.read().rfind(b"\n") + 1)


def _parse(line: bytes) -> Entry | None:
    with suppress(ValueError, TypeError):
        fields: dict[str, Any] = orjson.loads(line)
        entry = Entry(**fields)
        return (
            entry
            if (type(entry.n), type(entry.at), type(entry.ids), type(entry.hash)) == (int, str, list, str)
            else None
        )
    return None


def _link(before: str, entry: Entry) -> str:
    return _digest(before.encode() + orjson.dumps(entry[:-1]))[:32]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
