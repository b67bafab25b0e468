"""The human's say over pools: listing them, granting them, and erasing one."""

import shlex
import warnings
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from hippo.errors import HippoError, Invalid
from hippo.memory.access import Vault
from hippo.memory.concealing import purge_index
from hippo.vault.config import pool_name
from hippo.vault.document import parse_document
from hippo.vault.names import slugify
from hippo.vault.pool import ROLE, Members, new_pool, parse_members, pool_path


@dataclass(frozen=True)
class Pool:
    name: str
    writers: list[str]
    readers: list[str]
    episodes: int
    notes: int


def pools(vault: Vault) -> list[Pool]:
    """Those that this memory may read."""
    return listed(vault, 0, None)


def listed(vault: Vault, start: int, count: int | None) -> list[Pool]:
    vault.index.refresh()
    names = vault.index.column("select distinct pool from files where pool != '' order by pool")
    return [_pool(vault, name) for name in islice(filter(vault.may_read, names), start, count and start + count)]


def _pool(vault: Vault, name: str) -> Pool:
    members = Members()
    with suppress(Invalid):
        members = parse_members(vault.store.read(pool_path(vault.config, name)))
    counts = (vault.index.one(f"select count(*) from {table} where pool = ?", name) for table in ("episodes", "notes"))
    return Pool(name, [*members.writers], [*members.readers], *counts)


def grant(vault: Vault, pool: str, *who: str, access: str | None = "read") -> Pool:
    """Let agents, or each with a role (`role:NAME`), `read` or `write` a pool. None takes that away."""
    vault.only_human("grant a pool")
    if not (name := pool_name(pool)) or access not in ("read", "write", None):
        raise Invalid("name a pool, and grant read or write; every agent may use the shared memory")
    ids = [
        ROLE + slugify(one[len(ROLE) :]) if one.lower().startswith(ROLE) else vault.config.author(one) for one in who
    ]
    before = vault.store.read(path := pool_path(vault.config, name))
    if before is None and access is None:
        raise HippoError(f"there is no pool {name}; `hippo pool` lists them")
    if strangers := [id for id in ids if access is None and not any(id in old for old in parse_members(before))]:
        raise HippoError(f"{strangers[0]} is not a member of {name}; `hippo pool` lists them")
    document = parse_document(before or new_pool([]))
    members = {
        key: [
            *(id for id in old if id not in ids),
            *(ids if key == {"read": "readers", "write": "writers"}.get(access or "") else ()),
        ]
        for key, old in parse_members(before)._asdict().items()
    }
    meta = {key: value for key, value in document.meta.items() if key.lower() not in members or key in members}
    change = vault.change(f"pool({vault.config.human}): set the members of {name}")
    change.put(path, before, document.write(meta | members, document.body))
    vault.index.refresh()
    vault.commit(change)
    shelf = vault.shelf()
    for id in (id for id in ids if access and vault.config.is_agent(id) and id not in shelf.party):
        if not vault.index.one("select 1 from episodes where agent = ?", id):
            warnings.warn(f"no agent has used the id {id} yet; check its spelling", stacklevel=1)
    return _pool(vault, name)


def erase(vault: Vault, pool: str, dry_run: bool) -> tuple[list[str], list[str], str | None]:
    """Gives the ids of its episodes, its files, and how to purge git's history of them."""
    name, store = pool_name(pool), vault.store
    paths = [path for path in store.scan(("",)) if name and vault.config.locate(path).pool == name]
    if not paths:
        raise HippoError(f"there is no pool {name!r}; `hippo pool` lists them")
    ids, root = vault.index.column("select id from episodes where pool = ?", name), vault.config.root(name)
    if dry_run:
        return ids, paths, None
    change = vault.change(f"forget({vault.config.human}): erase a pool")
    for path in paths:
        change.put(path, store.read(path), None)
    vault.save(change)
    purge_index(vault)
    store.commit()
    store.clear(root)
    subjects = '--message-callback \'return message.partition(b":")[0] + b"\\n" + message.partition(b"\\n")[2]\''
    steps = (
        "To purge it from git's history, run this in a clone. It also cuts each commit's subject to its first word:\n"
        f"    git filter-repo --force --invert-paths --path {shlex.quote(root)} {subjects}\n"
        "  That removes the remote, so add it again, run `git push --force`, and clone anew everywhere else."
    )
    return ids, paths, steps if store.git or store.is_remote else None
