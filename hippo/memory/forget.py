"""Forgetting: out of the files, the index and the caches, with the steps to get it out of git's history too."""

from dataclasses import dataclass, field
from functools import partial

from hippo.curate.draft import described
from hippo.curate.forgetting import Forgetting, ForgettingEntity, ForgettingFact, forget_episode
from hippo.curate.redact import Redactor
from hippo.curate.safe import Secret
from hippo.errors import HippoError, Invalid
from hippo.memory.access import Vault
from hippo.memory.concealing import REMOTE_PURGE, in_history, purge_index, purge_steps
from hippo.memory.get import find_to_change
from hippo.memory.pages import save_pages
from hippo.memory.pools import erase
from hippo.vault.change import Change
from hippo.vault.chronicle import parse_day
from hippo.vault.episode import parse_episode
from hippo.vault.names import field_name
from hippo.vault.redaction import is_distinctive


@dataclass
class Forgotten:
    what: str
    removed: list[str]  # the ids of episodes that went whole
    shortened: list[str]  # and of those that lost a part
    files: list[str]
    unsealed: list[str]  # the ids of episodes whose whole sealed text goes too
    returned: str | None = None  # for a fact: the earlier value that stands again
    still_in: list[str] = field(default_factory=list)  # files of the person's own that name it
    commits: list[str] = field(default_factory=list)  # those that brought it into git's history
    purge: str | None = None


def forget(
    vault: Vault, id: str | None = None, field: str | None = None, *, pool: str | None = None, dry_run: bool = False
) -> Forgotten:
    """Remove an episode (by id), an entity, or a fact's current value, and all that was derived from it.

    With no id, it erases the whole `pool`.
    """
    vault.only_human("forget")
    with vault.store.exclusive():
        vault.index.refresh()
        if not id:
            if not pool:
                raise Invalid("name an episode, an entity or a pool to forget")
            ids, paths, steps = erase(vault, pool, dry_run)
            vault.touched += ids
            return Forgotten(f"the pool {pool} and all in it", ids, [], paths, [], purge=steps)
        change = vault.change(f"forget({vault.config.human}): remove something for good")
        what, forgetting, returned = _plan(vault, id, field, pool, change)
        forgetting.desk.finish(change)
        shortened = sorted(forgetting.shortened)
        result = Forgotten(what, sorted(forgetting.gone), shortened, list(change.edits), forgetting.unsealed, returned)
        if not dry_run:
            vault.touched += [*result.removed, *shortened]
            vault.save(change)
            try:
                save_pages(vault, forgetting.shelf.pool, change, "Something was forgotten.")
            finally:  # also if git refuses the commit
                purge_index(vault)
            _look_back(vault, forgetting, change, result)
    return result


def _plan(
    vault: Vault, target: str, field: str | None, pool: str | None, change: Change
) -> tuple[str, Forgetting, str | None]:
    rows = vault.index.rows(
        "select path, pool, waiting from episodes where id = ? and pool = coalesce(?, pool)", target, pool
    )
    if rows and not field:
        path, found_in, waiting = rows[0]
        desk = vault.desk(found_in)
        if waiting:
            episode = desk.shelf.load(path, partial(parse_episode, now=desk.now))
        else:
            episode = next(one for one in desk.shelf.load(path, parse_day).episodes if one.id == target)
        return f"the episode {target}", forget_episode(desk, change, episode), None
    if target.startswith("ep-") and not vault.shelf().catalog.find(target):
        raise HippoError(f"no episode has the id {target}; `hippo recall` shows ids")
    if not field and "." in target and not any(vault.shelf(name).catalog.find(target) for name in vault.look(pool)):
        target, _, field = target.rpartition(".")
    shelf, card = find_to_change(vault, target, pool)
    desk = vault.desk(shelf.pool)
    draft = desk.open(card.path)
    if card.type == "party":
        raise HippoError(f"{card.path} is an agent's note; delete it by hand to take the agent out of the party")
    if not field:
        return f"{card.title} and all that is said of it", ForgettingEntity(desk, change, draft), None
    if (name := field_name(field)) not in draft.facts:
        raise HippoError(f"{card.title} has no fact {field!r}; it has {', '.join(draft.facts) or 'none'}")
    what = f"the {name} of {card.title} ({described(draft, name, draft.facts[name])['value'][:60]})"
    forgetting = ForgettingFact(desk, change, draft, name)
    return what, forgetting, draft.facts[name].text if name in draft.facts else None


def _look_back(vault: Vault, forgetting: Forgetting, change: Change, result: Forgotten) -> None:
    words = [*forgetting.names, *forgetting.values]
    finder, removed = Redactor(map(Secret, [*words, *forgetting.gone])), change.edits
    telling = Redactor(Secret(word) for word in words if word in forgetting.names or is_distinctive(word))
    shelves = map(vault.shelf, vault.index.column("select distinct pool from files"))
    files = (file for shelf in shelves for file in shelf.files("note", "page", "theme", "chronicle", "inbox"))
    result.still_in = [path for path, data in files if telling.within(data) and _names(forgetting, data)]
    ids = [id.encode() for id in forgetting.cut]

    def holds(path: str, data: bytes) -> bool:
        role = vault.config.locate(path).role
        if path in removed and removed[path].after is None:
            return True
        if path not in removed and role != "generated":
            return any(id in data for id in ids) or bool(telling.within(data))
        return bool(finder.within(data)) or (
            role in ("chronicle", "secret") and (role == "secret" or any(id in data for id in ids))
        )

    result.commits = in_history(
        vault, [*change.edits, *vault.index.column("select path from files where role = 'inbox'")], holds
    )
    named = [path for path, edit in removed.items() if edit.after is None and forgetting.names and telling.within(path)]
    result.purge = purge_steps(vault, telling, named) if result.commits else None
    if vault.store.is_remote:
        result.purge = REMOTE_PURGE


def _names(forgetting: Forgetting, data: bytes) -> bool:
    text = data.decode(errors="replace")
    return not forgetting.names or forgetting.unnamed(text) != text or any(value in text for value in forgetting.values)
