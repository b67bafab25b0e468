"""Joining the work of two machines. It is pure, so that the audit can work out the same from a merge's parents."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from hippo.errors import Invalid
from hippo.vault.chronicle import Claim, Reading, amend_day, parse_day
from hippo.vault.config import Config
from hippo.vault.dispute import parse_dispute
from hippo.vault.names import fold, stem
from hippo.vault.note import parse_note
from hippo.vault.precedence import WHOLE_OPS
from hippo.vault.three_way import Clash, Joiner

Read = Callable[[str], bytes | None]
Name = tuple[str, str]  # a pool, and in it a folded slug, an episode's id or its key


@dataclass
class Side:
    """One machine's files, and what it has added to the log since the two parted."""

    read: Read
    changed: Collection[str]
    readings: list[tuple[str, Reading]] = field(default_factory=list)  # each with its pool
    keys: dict[Name, str] = field(default_factory=dict)  # of its episodes, with their ids
    forgotten: set[Name] = field(default_factory=set)
    amended: dict[str, bytes | None] = field(default_factory=dict)

    @property
    def entities(self) -> set[Name]:
        return {(pool, fold(claim.entity)) for pool, reading in self.readings for claim in reading.claims}

    def now(self, path: str) -> bytes | None:
        return self.amended[path] if path in self.amended else self.read(path)


class Join:
    """`files` has the result for each path that is not simply as the side that changed it has it."""

    def __init__(self, base: Read, ours: Side, theirs: Side, joiner: Joiner) -> None:
        self._base, self.ours, self.theirs, self.joiner = base, ours, theirs, joiner
        self.config: Config = joiner.config
        self.files: dict[str, bytes | None] = {}
        self.clashes: list[str] = []
        self.moved: dict[str, str] = {}  # a renamed note's new path -> its old one
        roles = ("note", "chronicle", "dispute")
        self.needs_refold = all(self._paths(side, *roles) for side in (ours, theirs))
        if self.needs_refold:
            self._drop_repeats()
            self._pair_twins()
            self._follow_renames()
        both = {*ours.changed} & {*theirs.changed}
        for path in sorted(both | ours.amended.keys() | theirs.amended.keys()):
            try:
                self.files[path] = self._joined(path, self.base(path), ours.now(path), theirs.now(path))
            except Clash:
                self.clashes.append(path)

    def base(self, path: str) -> bytes | None:
        return self._base(self.moved.get(path, path))

    def _joined(self, path: str, old: bytes | None, mine: bytes | None, other: bytes | None) -> bytes | None:
        joiner, role = self.joiner, self.config.locate(path).role
        if path in self.moved.values():
            return None
        if other in (old, mine) or mine == old:
            return other if mine == old else mine
        with suppress(Invalid):
            if role == "chronicle":
                return joiner.day(old, mine, other)
            if role in ("note", "dispute", "theme") and mine is not None and other is not None:
                return joiner.document(old, mine, other)
            if role in ("note", "dispute", "theme") and joiner.is_as_left(old or b"", mine or other or b""):
                return None  # what was learned of it meanwhile is in the log
        if role == "marks":
            return joiner.lines(old, mine, other)
        if role == "generated":
            return other or mine
        if role == "secret":
            return mine and other and joiner.either(mine, other)
        if role in ("inbox", "introduction") and (
            None in (mine, other) or b"BEGIN AGE" in (mine or b"") + (other or b"")
        ):
            return max(other or b"", mine or b"", key=lambda data: (b"BEGIN AGE" in data, bool(data)))
        if joiner.keep == "both" and mine and other and b"\0" in mine + other:
            name, dot, ending = path.rpartition(".") if "." in path.rpartition("/")[2] else (path, "", "")
            self.files[f"{name} (theirs){dot}{ending}"] = other
        return joiner.text(old, mine, other)

    def _paths(self, side: Side, *roles: str) -> list[str]:
        return [path for path in side.changed if self.config.locate(path).role in roles]

    def _drop_repeats(self) -> None:
        """Where both did the same work, one side's stays. It is theirs, unless ours alone had a model."""
        ours, theirs = self.ours, self.theirs
        for side in (ours, theirs):
            for path in self._paths(side, "chronicle"):
                with suppress(Invalid):
                    self._survey(side, path)
        mine, other = ({(pool, r.episode): r for pool, r in side.readings if r.episode} for side in (ours, theirs))
        pairs = {(name, name) for name in mine.keys() & other.keys()}
        pairs |= {((key[0], id), (key[0], theirs.keys[key])) for key, id in ours.keys.items() if key in theirs.keys}
        gone = ours.forgotten | theirs.forgotten
        unread: tuple[set[Name], set[Name]] = (set(), set())
        for pair in (pair for pair in pairs if pair[0] in mine and pair[1] in other):
            loser = int(other[pair[1]].curator == "rules" != mine[pair[0]].curator)
            (unread[loser] if pair[0] == pair[1] else gone).add(pair[loser])
        restated = self._restated()
        for side, lost in zip((ours, theirs), unread, strict=True):
            self._amend(side, gone, lost, restated)

    def _survey(self, side: Side, path: str) -> None:
        old, new = (parse_day(path, read(path) or b"", self.config) for read in (self.base, side.read))
        pool, ids = self.config.locate(path).pool, {episode.id for episode in old.episodes}
        known = {reading[:-3] for reading in old.readings}
        side.readings += [(pool, reading) for reading in new.readings if reading[:-3] not in known]
        side.keys |= {(pool, episode.key): episode.id for episode in new.episodes if episode.id not in ids}
        side.forgotten |= {(pool, id) for id, _ in new.forgotten if id}

    def _restated(self) -> set[tuple[str, str, str, str]]:
        """Each side logs a hand edit when it first sees it. The later entry would undo all that came between."""
        firsts: list[dict[tuple[str, str, str], tuple[str, Claim]]] = [{}, {}]
        for side, found in zip((self.ours, self.theirs), firsts, strict=True):
            for pool, reading in sorted(side.readings, key=lambda item: item[1].order):
                for claim in (claim for claim in reading.claims if claim.op in WHOLE_OPS):
                    found.setdefault((pool, claim.entity, claim.field), (reading.read, claim))
        notes = {self._name(path): path for side in (self.ours, self.theirs) for path in self._paths(side, "note")}
        restated = set()
        for key in firsts[0].keys() & firsts[1].keys():
            (_, first), (read, second) = sorted((firsts[0][key], firsts[1][key]), key=lambda item: item[0])
            said = [first.said]
            with suppress(Invalid):
                if (path := notes.get((key[0], fold(key[1])))) and (old := self.base(path)):
                    said.append(fact.text if (fact := parse_note(path, old, self.config).facts.get(key[2])) else "")
            if second.said in said:
                restated.add((*key, read))
        return restated

    def _amend(self, side: Side, gone: set[Name], unread: set[Name], restated: set[tuple[str, str, str, str]]) -> None:
        new = {(pool, reading[:-3]) for pool, reading in side.readings}
        for path in self._paths(side, "chronicle") if gone or unread or restated else ():
            pool, data = self.config.locate(path).pool, side.read(path)

            def on_reading(reading: Reading, pool: str = pool) -> Reading | None:
                name, is_new = (pool, reading.episode), (pool, reading[:-3]) in new
                if name in gone or (name in unread and is_new):
                    return None
                kept = (
                    c for c in reading.claims if c.op not in WHOLE_OPS or (pool, *c[:3:2], reading.read) not in restated
                )
                claims = tuple(kept)
                return reading._replace(claims=claims) if claims or reading.episode else None

            with suppress(Invalid):
                amended = data and amend_day(
                    path,
                    data,
                    self.config,
                    lambda episode, touched, pool=pool: None if (pool, episode.id) in gone else (episode, touched),  # type: ignore[misc]
                    on_reading,
                )
                side.amended |= {} if amended == data else {path: amended}

    def _pair_twins(self) -> None:
        """Two curators may give one new thing different types, and so different folders."""
        mine, other = (
            {self._name(path): path for path in self._paths(side, "note") if self.base(path) is None}
            for side in (self.ours, self.theirs)
        )
        for name in sorted(name for name in mine.keys() & other.keys() if mine[name] != other[name]):
            for side, path, target in ((self.ours, mine[name], other[name]), (self.theirs, other[name], mine[name])):
                if b"\nupdated_by: curator" in (data := side.read(path) or b""):
                    side.amended |= {path: None, target: data}
                    break

    def _follow_renames(self) -> None:
        """What the other side did to a note is moved to its new path."""
        mine, other = self._renames(self.ours), self._renames(self.theirs)
        for old in sorted(mine.keys() | other.keys()):
            paths = [mine.get(old, old), other.get(old, old)]
            if old not in paths and paths[0] != paths[1] and not self.joiner.keep:
                self.clashes += paths
                continue
            new = paths[paths[0] == old or (self.joiner.keep == "theirs" and paths[1] != old)]
            self.moved[new] = old
            for side, path in zip((self.ours, self.theirs), paths, strict=True):
                if path != new:
                    side.amended |= {path: None, new: side.read(path)}
                    side.amended |= dict.fromkeys(self._belongings(side, path))

    def _renames(self, side: Side) -> dict[str, str]:
        """A note that has come goes by the name of one that has gone."""
        gone, come = dict[tuple[str, str], str](), dict[tuple[str, str], str]()
        for path in self._paths(side, "note"):
            old, new = self._base(path), side.read(path)
            with suppress(Invalid):
                if (old is None) != (new is None):
                    note, pool = parse_note(path, old or new or b"", self.config), self._name(path)[0]
                    names = [note.title] if old else [note.title, *note.aliases]
                    (gone if old else come).update(
                        {(pool, key): path for key in (*map(fold, names), note.document.body)}
                    )
        return {path: come[key] for key, path in gone.items() if key in come and key[1].strip() not in ("", "## Notes")}

    def _belongings(self, side: Side, note: str) -> Iterator[str]:
        """The copies of its secrets and its new disputes, which the refold makes under the new name."""
        pool, slug = self._name(note)
        for path in (path for path in self._paths(side, "secret", "dispute") if self._name(path)[0] == pool):
            if path.startswith(f"{self.config.folder('secrets', pool)}/{stem(note)}/"):
                yield path
            with suppress(Invalid):
                if path.endswith(".md") and self._base(path) is None and (data := side.read(path)):
                    dispute = parse_dispute(path, data, self.config)
                    yield from [path] * (
                        fold(dispute.entity) == slug and (dispute.ruling is None or not dispute.is_open)
                    )

    def _name(self, path: str) -> Name:
        return self.config.locate(path).pool, fold(stem(path))

    @property
    def renamed(self) -> dict[Name, str]:
        return {self._name(old): new for new, old in self.moved.items()}

    @property
    def entities(self) -> set[Name]:
        """Those whose notes may no longer be what their claims come to."""
        joined = {self._name(path) for path in self.files if self.config.locate(path).role == "note"}
        return joined | self.ours.entities | self.theirs.entities
