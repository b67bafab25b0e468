"""Taking back the last sleep."""

from collections import defaultdict
from dataclasses import dataclass

from hippo.curate.amend import Amendment
from hippo.curate.desk import Desk
from hippo.curate.draft import Draft, relation_of
from hippo.errors import HippoError
from hippo.memory.access import Vault
from hippo.memory.pages import save_pages
from hippo.vault.change import Change
from hippo.vault.chronicle import Claim, Entry, Logged, Reading, parse_day
from hippo.vault.episode import Episode
from hippo.vault.fact import Fact
from hippo.vault.names import fold
from hippo.vault.quest import objectives
from hippo.vault.sealed import original_path
from hippo.vault.values import Value

# What a sleep only noticed in the notes stays in the log, so a run counts while it has anything else there.
_LAST_RUN = """select run from readings where run like 'run-%' and (episode != '' or exists (select 1 from claims
    where claims.read = readings.read and episode = ''
    and json_extract(cast(data as text), '$[0][1]') in ('summary', 'ruling'))) order by read desc"""


@dataclass(frozen=True)
class Undone:
    run: str
    episodes: int  # now back in the inbox
    files: list[str]


def undo(vault: Vault) -> Undone:
    """Take back the last sleep in a new commit. Its episodes return to the inbox."""
    vault.only_human("undo a sleep")
    with vault.store.exclusive():
        index = vault.index
        index.refresh()
        run = index.one(_LAST_RUN)
        if not run:
            raise HippoError("the chronicle holds no sleep of this hippo's to undo")
        change, returned = vault.change(f"undo({vault.config.human}): {run}"), 0
        pools = index.column("select distinct pool from readings where run = ?", run)
        for pool in pools:
            undoing = _Undoing(vault.desk(pool), change, run)
            undoing.apply()
            returned += len(undoing.filed)
        vault.save(change)
        for pool in pools:
            save_pages(vault, pool, change, "The last sleep was undone.")
    return Undone(run, returned, list(change.edits))


class _Undoing(Amendment):
    def __init__(self, desk: Desk, change: Change, run: str) -> None:
        super().__init__(desk, change)
        self.run, self.filed, self.tokens = run, set[str](), set[Value]()
        self.reported = defaultdict[tuple[str, str], list[str]](list)  # by entity and field: the sleep's episodes

    def apply(self) -> None:
        index, pool = self.shelf.index, self.shelf.pool
        paths = index.column("select distinct path from readings where run = ? and pool = ?", self.run, pool)
        days = [(path, index.store.read(path) or b"") for path in paths]
        readings = [reading for path, data in days for reading in parse_day(path, data, self.config).readings]
        ours = [reading for reading in readings if reading.run == self.run and reading.episode]
        self.filed = {reading.episode for reading in ours if not reading.is_redo}
        for reading in ours:
            for claim in reading.claims:
                self.reported[fold(claim.entity), claim.field].append(reading.episode)
        since = "select distinct path from readings where pool = ? and episode = '' and read >= ?"
        self.began = min((reading.read for reading in ours), default="~")
        later = set(index.column(since, pool, self.began)) - set(paths)
        self.rewrite([*days, *((path, index.store.read(path) or b"") for path in later)])
        self.restore(
            [reading for reading in readings if reading.run != self.run], {r.episode for r in ours} - self.filed
        )
        self.refold()
        self.remove_secrets(self.tokens | {claim.value for claim, _ in self.dropped})
        self.desk.finish(self.change)
        for path, data in self.shelf.files("marks"):  # what it archived comes back
            kept = (line for line in data.splitlines(keepends=True) if self.run.encode() not in line)
            self.change.put(path, data, b"".join(kept) or None)

    def restore(self, earlier: list[Reading], reread: set[str]) -> None:
        """Where the sleep read an episode again, the reading before it is in force once more."""
        for reading in {reading.episode: reading for reading in earlier if reading.episode in reread}.values():
            for claim in reading.claims:
                for draft in self.desk.open_all(claim.entity):
                    draft.file(logged := Logged(claim, reading))
                    if claim.op == "link" and claim.outcome not in ("ignored", "outdated"):
                        draft.relate(relation_of(logged))
                    elif (claim.op, claim.outcome) == ("unlink", "removed"):
                        draft.relations.pop(relation_of(logged).key, None)

    def keeps(self, reading: Reading) -> bool:
        return reading.run != self.run or not reading.episode

    def claim(self, claim: Claim, reading: Reading) -> Claim | None:
        """What the sleep only noticed is the person's, and stays. A ruling stays in its dispute, for the next sleep."""
        if reading.run == self.run:
            return None if claim.op in ("summary", "ruling") else claim
        seen = self.reported.get((fold(claim.entity), claim.field))
        if seen and claim.detail and claim.op in ("edit", "ruling") and reading.read >= self.began:
            return claim._replace(detail=claim.detail | {"over": sorted({*claim.detail.get("over", ()), *seen})})
        return claim

    def revert(self, draft: Draft, claim: Claim) -> None:
        """An objective that has been ticked since stays."""
        if claim.field != "objective" or (claim.value, True) not in objectives(draft.region("objectives")):
            super().revert(draft, claim)

    def side(self, draft: Draft, field: str, side: Fact) -> Fact | None:
        sources = tuple(source for source in side.src if source not in self.filed)
        return side._replace(src=sources) if sources or not side.src else None

    def entry(self, episode: Episode, touched: list[str]) -> Entry | None:
        if episode.id not in self.filed:
            return episode, touched
        store, safe = self.shelf.index.store, self.desk.safe
        if sealed := store.read(original := original_path(self.config, self.shelf.pool, episode.id)):
            facts = []
            for fact in episode.facts if episode.secret else ():
                value = safe.read(fact.get("value", ""))
                facts.append(fact | {"value": value.decode().strip()} if value else fact)
                self.tokens.add(fact.get("value", ""))
            episode = episode._replace(
                text=sealed.decode().strip(), facts=tuple(facts), secret=True, about=(), tags=(), extra=None
            )
            self.remove_file(original)
        path = episode.free_path(
            self.config, self.shelf.pool, lambda path: path in self.change.edits or store.read(path) is not None
        )
        self.change.put(path, None, episode.write())
        return None
