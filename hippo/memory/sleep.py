"""Sleep: pull, curate each pool, commit, push."""

from typing import TYPE_CHECKING, NamedTuple

from hippo.curate import rules
from hippo.errors import HippoError, Invalid, ModelUnavailable, Unreachable
from hippo.memory import queue
from hippo.memory.access import Vault
from hippo.memory.digest import refresh_digests
from hippo.memory.marking import Uses
from hippo.memory.night import Night
from hippo.memory.overdue import note_sleep
from hippo.memory.pages import put_handbook
from hippo.memory.report import Report
from hippo.memory.saver import Saver
from hippo.memory.status import problems
from hippo.memory.sync import pull, push
from hippo.models import Model
from hippo.search.index import Progress
from hippo.store import Occupied
from hippo.store.trial import TrialStore
from hippo.vault.config import REVIEW, SHARED
from hippo.vault.episode import ulid
from hippo.vault.marks import appended, month_path, write_cost
from hippo.vault.memo import parsing_once
from hippo.vault.names import counted
from hippo.vault.times import now

if TYPE_CHECKING:
    from hippo.curate.reader import ModelReader

POOLS_A_COMMIT = 25  # each save looks through all that is not yet committed
MANY = 200


class _Options(NamedTuple):
    limit: int | None
    redo: bool
    push: bool
    progress: Progress | None


def sleep(
    vault: Vault,
    *,
    limit: int | None = None,
    dry_run: bool = False,
    redo: bool = False,
    git: bool = True,
    push: bool = True,
    progress: Progress | None = None,
) -> Report:
    """Pull, curate the inbox into notes, commit and push. `progress` gets episodes done and their total."""
    options, vault.store.use_git = _Options(limit, redo, push, progress), git
    if limit is not None and limit < 1:
        raise Invalid("the limit must be 1 or more")
    if dry_run:
        vault.index.refresh()
        with vault.trial() as (trial, _):
            return _sleep(trial, options)
    if vault.store.is_remote and not (git and push):
        raise Invalid("on GitHub each write is a commit there; leave out --no-git and --no-push, or use --dry-run")
    try:
        with vault.planning():
            report = _sleep(vault, options)
    except (HippoError, OSError) as error:
        if not isinstance(error, Occupied):
            note_sleep(vault.store, str(error).partition("\n")[0])
        raise
    failed = report.failed and f"{counted(len(report.failed), 'episode')} could not be filed; see {REVIEW}"
    note_sleep(vault.store, failed or None)
    if vault.cached:
        _embed(vault, report, options)
    return report


def _sleep(vault: Vault, options: _Options) -> Report:
    model, store = Model.configured(vault.settings), vault.store
    report = Report(f"run-{ulid().lower()}", model.name if model else rules.NAME, commits=store.commits)
    vault.touched.append(report.run)
    with store.exclusive(), parsing_once():
        store.commit()
        if store.is_remote:
            store.check_writable()
        pull_first(vault, report)
        saver, reader = Saver(vault.open(), report), None
        if model:
            from hippo.curate.reader import ModelReader

            reader, report.usage = ModelReader(model, vault.config.max_calls), model.usage
        vault.index.refresh()
        _curate(saver, reader, options, uses := Uses(vault))
        store.commit()
        uses.done(vault.may_read)
        try:
            report.pushed = options.push and push(vault)
        finally:
            report.warnings += refresh_digests(vault)
    report.learned = [line._replace(value=saver.hide(line.value)) for line in report.learned]
    report.diff = saver.hide(store.diff()) if isinstance(store, TrialStore) else None
    if reader and reader.outage:
        kept = f"{counted(report.consolidated, 'episode')} filed; {report.remaining:,} wait in the inbox."
        raise ModelUnavailable("\n".join([saver.hide(str(reader.outage)), kept, *report.warnings]))
    return report


def pull_first(vault: Vault, report: Report) -> None:
    try:
        pull(vault)
    except Unreachable as error:
        report.warnings.append(f"{error}\nGoing on with what is here.")
    if vault.store.use_git and not (vault.store.git or vault.store.is_remote):
        report.warnings.append("this vault is not a git repository, so nothing is committed; run `git init`")


def _embed(vault: Vault, report: Report, options: _Options) -> None:
    """Last, and with no lock held, since the first time takes long."""
    try:
        if vault.vectors:
            vault.open().index.refresh()
            vault.vectors.embed_all(options.progress)
    except (Invalid, ModelUnavailable) as error:
        report.warnings.append(f"the new texts were not embedded, since {error}")


def _curate(saver: Saver, reader: "ModelReader | None", options: _Options, uses: Uses) -> None:
    vault, index, report = saver.vault, saver.vault.index, saver.report
    busy = """select pool from files where role in ('inbox', 'dispute') or (role = 'note' and checked is not digest)
        or (role = 'chronicle' and ?) or (role = 'marks' and stem like '~_%' escape '~')
        union select pool from episodes where expires < ?"""
    work, done, total = {}, 0, 0
    for pool in sorted(filter(vault.may_read, {*index.column(busy, options.redo, now()), *uses.marks})):
        shelf, room = vault.shelf(pool), options.limit and options.limit - total
        paths = queue.waiting_paths(shelf)[:room]
        again = queue.chronicled(shelf, report.curator)[: room and room - len(paths)] if options.redo else []
        work[pool], total = (paths, again), total + len(paths) + len(again)

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if options.progress:
            options.progress(done, total)

    for n, (pool, (paths, again)) in enumerate(work.items(), 1):
        Night(saver, pool, reader, advance).run(paths, again, uses.marks.get(pool, []))
        if not n % POOLS_A_COMMIT and not vault.store.is_remote:
            vault.store.commit()
    put_handbook(vault.shelf(), change := saver.change())
    if report.usage.calls and (report.consolidated or report.redone):
        before = vault.store.read(path := month_path(vault.config, SHARED, now()))
        change.put(path, before, appended(before, write_cost(report.run, report.usage)))
    vault.save(change)
    failing = {problem.path for problem in report.failed}
    seen = (problem for problem in problems(index) if vault.may_read(vault.config.locate(problem.path).pool))
    report.warnings += [str(problem) for problem in seen if problem.path not in failing]
    report.remaining = sum(vault.shelf(pool).count_inbox() for pool in work)
    if reader and not reader.can_ask and not reader.outage and done < total:
        report.warnings.append(f"stopped at {reader.max_calls} model calls; `curator.max_calls` raises that")
    if total > MANY:  # the files just written have settled, so the next command need not read them again
        index.refresh()
    index.settle()
