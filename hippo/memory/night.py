"""The curating that one sleep does, saved as it goes."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from hippo.curate import rules
from hippo.curate.desk import Desk
from hippo.curate.filing import file_episode, refile_episode
from hippo.curate.proposal import Verdict, writers_verdict
from hippo.errors import BadAnswer, Conflict, Invalid, ModelUnavailable, Problem, Refused
from hippo.memory import queue
from hippo.memory.access import Vault
from hippo.memory.pages import put_handbook, put_review
from hippo.memory.queue import Item
from hippo.memory.report import Report
from hippo.memory.status import problems
from hippo.models import Model
from hippo.vault.change import CURATOR, Change
from hippo.vault.dispute import parse_dispute
from hippo.vault.episode import ulid
from hippo.vault.names import counted

if TYPE_CHECKING:
    from hippo.curate.reader import ModelReader

T = TypeVar("T")
Step = Callable[[Desk, Change, T], str | None]  # does one unit of work, and says what to count it as

SUMMARY_BATCH = 40
MANY = 200
_SUBJECTS = {
    "consolidated": "consolidate {} episodes",
    "redone": "reread {} episodes",
    "rulings": "apply {} rulings",
    "summaries": "write {} summaries",
}


class Night:
    def __init__(
        self,
        vault: Vault,
        model: Model | None,
        limit: int | None,
        redo: bool,
        progress: Callable[[int, int], None] | None,
    ) -> None:
        self.vault, self.index, self.limit, self.redo = vault, vault.index, limit, redo
        self.progress = progress or (lambda done, total: None)
        self.report = Report(f"run-{ulid().lower()}", model.name if model else rules.NAME)
        self.reader: ModelReader | None = None
        if model:
            from hippo.curate import reader

            self.reader, self.report.usage = reader.ModelReader(model, vault.config.max_calls), model.usage
        self.uncommitted: Counter[str] = Counter()
        self.done = self.total = 0

    def run(self) -> Report:
        index, report = self.index, self.report
        index.refresh()
        work = {pool: self.work(pool) for pool in self.pools()}
        for pool, (paths, again) in work.items():
            self.curate(pool, paths, again)
        change = self.change(Counter())
        put_handbook(self.vault.shelf(), change)
        self.vault.save(change)
        failing = {problem.path for problem in report.failed}
        report.warnings += [str(problem) for problem in problems(index) if problem.path not in failing]
        report.remaining = index.one("select count(*) from files where role = 'inbox'")
        if self.reader and not self.reader.can_ask and not self.reader.outage and self.done < self.total:
            report.warnings.append(f"stopped at {self.reader.max_calls} model calls; `curator.max_calls` raises that")
        if self.total > MANY:  # the files just written have settled, so the next command need not read them again
            index.refresh()
        index.catch_up_words()
        return report

    def raise_outage(self) -> None:
        if self.reader and self.reader.outage:
            kept = f"{counted(self.report.consolidated, 'episode')} filed; {self.report.remaining:,} wait in the inbox."
            raise ModelUnavailable(f"{self.reader.outage}\n{kept}")

    def pools(self) -> list[str]:
        busy = "role in ('inbox', 'dispute') or (role = 'note' and checked is not digest) or (role = 'chronicle' and ?)"
        return self.index.column(f"select distinct pool from files where {busy} order by pool", self.redo)

    def work(self, pool: str) -> tuple[list[str], list[Item]]:
        shelf = self.vault.shelf(pool)
        room = None if self.limit is None else self.limit - self.total
        paths = queue.waiting_paths(shelf)[:room]
        again = queue.chronicled(shelf, self.report.curator)[: room and room - len(paths)] if self.redo else []
        self.total += len(paths) + len(again)
        return paths, again

    def curate(self, pool: str, paths: list[str], again: list[Item]) -> None:
        report, index = self.report, self.index
        self.shelf, self.summarise = self.vault.shelf(pool), set[str]()
        filed, failed, warned, learned = (
            report.consolidated,
            len(report.failed),
            len(report.warnings),
            len(report.learned),
        )
        redone = report.redone
        self.take_in_edits()
        unreadable = (
            "select path, line, message from problems join files using (path) where role = 'inbox' and pool = ?"
        )
        report.failed += [Problem(*row) for row in index.rows(unreadable, pool)]
        size = self.vault.config.batch_size if self.reader else None
        for items in (iter(again), queue.waiting(self.shelf, paths, report.failed)):
            for batch in queue.batches(items, size):
                self.file_batch(batch)
        self.write_summaries()
        if (filed, failed, learned, redone) != (
            report.consolidated,
            len(report.failed),
            len(report.learned),
            report.redone,
        ):
            left = index.one("select count(*) from files where role = 'inbox' and pool = ?", pool)
            failures = report.failed[failed:]
            headline = f"Curator `{report.curator}`: {report.consolidated - filed} filed, {len(failures)} failed"
            change = self.change(Counter())
            put_review(self.shelf, change, f"{headline}, {left} waiting.", failures, report.warnings[warned:])
            self.vault.save(change)

    def take_in_edits(self) -> None:
        """The person's own work comes first: facts edited by hand, then rulings."""
        index, pool = self.index, self.shelf.pool
        edited = """select path from files cross join notes using (path) where files.pool = ? and role = 'note'
            and checked is not digest and readable and path not in (select path from problems)
            and (not tidy or exists (select 1 from claims where entity = notes.entity and pool = notes.pool))"""

        def check(desk: Desk, change: Change, path: str) -> None:
            desk.open(path)

        def rule(desk: Desk, change: Change, path: str) -> str | None:
            return "rulings" if desk.rule(desk.shelf.load(path, parse_dispute)) else None

        ruled = """select path from disputes where pool = ?1 and ruled and (open or exists (select 1 from notes
            join facts using (path) where notes.pool = ?1 and notes.entity = disputes.entity
            and facts.field = disputes.field and facts.status = 'disputed'))"""
        for sql, step in ((edited, check), (ruled, rule)):
            for path, error in self.save(index.column(sql, pool), step):
                self.report.warnings.append(f"{path} was left as it is: {error}")

    def file_batch(self, batch: list[Item]) -> None:
        verdicts: dict[str, Verdict | BadAnswer] = {}
        if self.reader and (asked := [item.episode for item in batch if queue.needs_model(item)]):
            if self.reader.can_ask:
                self.before_waiting()
                verdicts = self.reader.verdicts(self.shelf, asked)
                self.look_again()
            batch = [item for item in batch if not queue.needs_model(item) or item.episode.id in verdicts]

        def file(desk: Desk, change: Change, item: Item) -> str | None:
            episode, counts_as = item.episode, "redone" if item.data is None else "consolidated"
            if self.reader and item.data is not None and self.vault.store.read(item.path) != item.data:
                return None  # edited or withdrawn while the model was reading it
            if not item.is_repeat:
                verdict = writers_verdict(episode) if episode.facts else verdicts.get(episode.id)
                if isinstance(verdict, BadAnswer):
                    raise Invalid(str(verdict))
                verdict = verdict or rules.rules_verdict(episode, desk.shelf.catalog, desk.config)
                if item.data is not None:
                    file_episode(desk, episode, verdict)
                elif not refile_episode(desk, item.path, episode, verdict):
                    return None
            if item.data is not None:
                change.put(item.path, item.data, None)
            return counts_as

        for item, error in self.save(batch, file):
            where = "" if item.data is not None else f"{item.episode.id}: "
            self.report.failed.append(Problem(item.path, 1, where + error))
        self.done += len(batch)
        self.progress(self.done, self.total)

    def write_summaries(self) -> None:
        if not self.reader or not self.vault.config.summaries:
            return
        outdated = self.index.column("select path from notes where pool = ? and outdated", self.shelf.pool)
        paths = sorted(self.summarise | set(outdated if self.summarise else ()))
        for start in range(0, len(paths), SUMMARY_BATCH):
            chosen = paths[start : start + SUMMARY_BATCH]
            notes = self.shelf.readable(chosen)
            self.before_waiting()
            summaries = self.reader.summaries(self.shelf, [note for note in notes if "summary" not in note.body.broken])
            self.look_again()

            def put(desk: Desk, change: Change, summary: tuple[str, str]) -> str:
                desk.summarise(desk.open(summary[0]), summary[1])
                return "summaries"

            self.save(list(summaries.items()), put)
            if missing := len(chosen) - len(summaries):
                self.report.warnings.append(f"{counted(missing, 'note')} got no usable summary from the model")

    def before_waiting(self) -> None:
        """Commit before a model is asked, so that an edit made meanwhile stays apart from the curator's work."""
        self.vault.store.commit()
        if self.vault.store.use_git:
            self.uncommitted.clear()

    def look_again(self) -> None:
        self.index.refresh()
        self.shelf = self.vault.shelf(self.shelf.pool)

    def save(self, units: Sequence[T], step: Step[T], attempts: int = 3) -> list[tuple[T, str]]:
        """Do `step` for each unit and save the lot. Gives those that could not be done, each with the reason."""
        if not units:
            return []
        desk, change = Desk(self.shelf, self.report.run), Change(CURATOR, "")
        counts, failures = Counter[str](), []
        for unit in units:
            try:
                counts.update(filter(None, [step(desk, change, unit)]))
            except Invalid as error:
                failures.append((unit, str(error)))
        whole = self.change(counts)
        try:
            desk.finish(whole)
            whole.edits |= change.edits
            self.vault.save(whole)
        except (Conflict, Invalid, Refused) as error:
            self.look_again()
            if isinstance(error, Conflict) and attempts:
                return self.save(units, step, attempts - 1)
            if len(units) == 1:
                return [(units[0], str(error))]
            return self.save(units[: len(units) // 2], step) + self.save(units[len(units) // 2 :], step)
        self.record(desk, whole, counts)
        return failures

    def record(self, desk: Desk, change: Change, counts: Counter[str]) -> None:
        report = self.report
        self.uncommitted += counts
        for name, count in counts.items():
            setattr(report, name, getattr(report, name) + count)
        report.learned += desk.learned
        report.warnings += desk.warnings
        self.summarise |= {path for path, draft in desk.drafts.items() if path in change.edits and draft.wants_summary}
        written = {path: edit.after for path, edit in change.edits.items()}
        self.index.mark_checked(
            (path, written.get(path, draft.note.document.source)) for path, draft in desk.drafts.items()
        )

    def change(self, counts: Counter[str]) -> Change:
        """Its message covers all of the run that will share its commit."""
        counts = counts + self.uncommitted
        parts = [subject.format(counts[name]) for name, subject in _SUBJECTS.items() if counts[name]]
        subject = ", ".join(parts) or "bring the notes and the review up to date"
        trailers = {"Hippo-Model": self.report.curator, "Hippo-Run": self.report.run}
        return Change(CURATOR, f"chore(sleep): {subject}", trailers=trailers)
