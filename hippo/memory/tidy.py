"""Regenerating what derives from the notes: their regions, and the handbook."""

from dataclasses import dataclass, field

from hippo.errors import Invalid, Problem
from hippo.memory.access import Vault
from hippo.memory.pages import put_handbook
from hippo.memory.status import problems
from hippo.vault.change import HUMAN, Change


@dataclass
class Formatted:
    changed: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def fmt(vault: Vault) -> Formatted:
    """Put each note's frontmatter in order and regenerate its regions."""
    vault.only_human("format the notes")
    result = format_notes(vault, Change(HUMAN, "chore(fmt): tidy the notes"))
    vault.store.commit()
    return result


def format_notes(vault: Vault, change: Change) -> Formatted:
    result, index = Formatted(), vault.index
    index.refresh()
    for pool in index.column("select distinct pool from notes"):
        desk = vault.desk(pool)
        for note in desk.shelf.notes("1"):
            try:
                if not note.leak(vault.config):  # a commit would put the secret in git's history
                    desk.open(note.path).write(desk.now, "", normalise=True)
            except Invalid as error:
                desk.drafts.pop(note.path, None)
                result.problems.append(Problem(note.path, error.line, str(error)))
        desk.finish(change, normalise=True)
        result.changed += [path for path in desk.drafts if path in change.edits]
        result.warnings += desk.warnings
    vault.save(change)
    result.problems += problems(index)
    return result


def handbook(vault: Vault) -> str:
    """Regenerate the handbook, and give its path."""
    change = Change(HUMAN, "chore(handbook): regenerate")
    vault.only_human("regenerate the handbook")
    vault.index.refresh()
    put_handbook(vault.shelf(), change)
    vault.commit(change)
    return vault.config.handbook
