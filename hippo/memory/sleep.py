"""Sleep: pull, curate each pool, commit, push."""

from collections.abc import Callable
from dataclasses import dataclass

from hippo.errors import Invalid
from hippo.memory.access import Vault
from hippo.memory.night import Night
from hippo.memory.report import Report
from hippo.models import Model
from hippo.store.local import LocalStore
from hippo.store.remote import Unreachable
from hippo.store.trial import TrialStore
from hippo.vault.memo import parsing_once


@dataclass(frozen=True)
class Options:
    limit: int | None
    dry_run: bool
    redo: bool
    git: bool
    push: bool
    progress: Callable[[int, int], None] | None


def sleep(opened: Vault, options: Options) -> Report:
    if options.limit is not None and options.limit < 1:
        raise Invalid("the limit must be 1 or more")
    model, root = Model.configured(opened.settings), opened.store.root
    store = TrialStore(root) if options.dry_run else LocalStore(root, options.git)
    vault, warnings = Vault(store, opened.settings, cached=opened.cached), []
    try:
        with store.exclusive(), parsing_once():
            store.commit()
            try:
                store.pull()
            except Unreachable as error:
                warnings.append(f"{error}\nGoing on with what is here.")
            if store.use_git and not store.git:
                warnings.append("this vault is not a git repository, so nothing is committed; run `git init` in it")
            if options.dry_run:
                vault.index = opened.index.copy(store)
            night = Night(vault.open(), model, options.limit, options.redo, options.progress)
            report = night.run()
            store.commit()
            report.pushed = options.push and store.push()
    finally:
        vault.close()
    report.warnings[:0], report.commits = warnings, store.commits
    report.diff = store.diff() if isinstance(store, TrialStore) else None
    night.raise_outage()
    return report
