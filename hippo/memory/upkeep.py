"""What a night does in one pool once the inbox is filed: uses and feedback are folded in, and the weak is archived."""

from collections import defaultdict
from contextlib import suppress

from hippo.curate.desk import Desk
from hippo.curate.fading import Fading
from hippo.errors import Conflict, Invalid
from hippo.memory.overdue import is_new_day
from hippo.memory.saver import Saver
from hippo.memory.themes import Summarise, Themes
from hippo.search.strengths import Strengths
from hippo.vault.change import CURATOR, Change
from hippo.vault.marks import Mark, appended, month_path, parse_marks, write_marks
from hippo.vault.times import now


class Upkeep:
    def __init__(self, saver: Saver, pool: str) -> None:
        self.saver, self.vault, self.pool = saver, saver.vault, pool

    def run(self, uses: list[Mark], has_news: bool, summarise: Summarise | None) -> None:
        has_marks = self._fold(uses)
        fading = Fading(self.vault.shelf(self.pool))
        is_due = is_new_day(self.vault.store, self.pool, len(fading.strengths.days)) or has_marks
        if faded := (fading.weak() if is_due else {}) | fading.expired():
            self._archive(faded)
        if has_news and self.vault.config.themes:
            with suppress(Conflict, Invalid):  # a theme was edited meanwhile; the next night takes it up
                count = Themes(self.vault.shelf(self.pool)).grow(
                    change := self.saver.change(), self.saver.report.run, summarise
                )
                self.vault.save(change)
                self.saver.report.themes += count

    def _fold(self, uses: list[Mark]) -> bool:
        """Whether feedback came."""
        waiting = "select path from files where pool = ? and role = 'marks' and stem like '~_marks%' escape '~'"
        change, marks = self.saver.change(), list[Mark]()
        for path in self.vault.index.column(waiting, self.pool):
            with suppress(Invalid):
                marks += parse_marks((data := self.vault.store.read(path)) or b"")
                change.put(path, data, None)
        self._append(change, [*marks, *uses])
        self.saver.report.marks += len(marks)
        return bool(marks)

    def _append(self, change: Change, marks: list[Mark]) -> None:
        if lines := write_marks(marks):
            before = self.vault.store.read(path := month_path(self.vault.config, self.pool, now()))
            change.put(path, before, appended(before, lines))
            change.edits = {path: change.edits[path]} | change.edits
        self.vault.save(change)

    def _archive(self, faded: dict[str, str]) -> None:
        vault, report, by_reason = self.vault, self.saver.report, defaultdict[str, list[str]](list)
        for id, why in faded.items():
            by_reason[why].append(id)
        marks = [Mark("faded", now(), CURATOR, tuple(ids), why, report.run) for why, ids in by_reason.items()]
        self._append(self.saver.change(), marks)
        report.faded += len(faded)
        shelf, strengths = vault.shelf(self.pool), Strengths.of(vault.index, self.pool)
        summaries = dict(
            vault.index.rows("select path, summary from notes where pool = ? and summary != ''", self.pool)
        )
        facts = Fading(shelf).facts() if summaries else {}
        held = {fact for id in faded for fact in facts.get(id, ()) if fact.path in summaries}
        telling = {fact.path for fact in held if strengths.archived(fact.sources, fact.status)}

        def clear(desk: Desk, change: Change, path: str) -> None:
            desk.summarise(desk.open(path), "")

        self.saver.save(self.pool, sorted(telling), clear)
        self.saver.summarise |= telling
        Themes(shelf).mend(change := self.saver.change(), list(faded))
        vault.save(change)
