"""What a vault holds, and what is wrong with its files."""

from dataclasses import dataclass, field

from hippo.errors import Problem
from hippo.memory.access import Vault
from hippo.memory.overdue import last_sleep, trouble
from hippo.models import Model
from hippo.search.index import Index
from hippo.vault.config import CONFIG, SHARED


@dataclass(frozen=True)
class Status:
    path: str
    version: str
    campaign: str = ""
    human: str = ""
    curator: str = ""
    last_sleep: str | None = None
    notes: dict[str, int] = field(default_factory=dict)  # by type
    facts: dict[str, int] = field(default_factory=dict)  # by status
    chronicled: int = 0
    waiting: int = 0
    disputes: int = 0
    problems: list[Problem] = field(default_factory=list)
    sleep_trouble: str | None = None  # the last one failed, or one is overdue


def status(vault: Vault) -> Status:
    """The human sees every pool, and an agent the shared one."""
    config, root = vault.config, vault.store.name
    if config.version_problem:
        return Status(root, config.version, problems=[Problem(CONFIG, 1, config.version_problem)])
    index, seen = vault.index, "pool = ''" if vault.agent else "1"
    index.refresh()
    episodes = dict(index.rows(f"select waiting, count(*) from episodes where {seen} group by waiting"))
    model = Model.configured(vault.settings)
    return Status(
        root,
        config.version,
        config.campaign,
        config.human,
        model.name if model else "rules",
        last_sleep(vault),
        dict(index.rows(f"select type, count(*) from notes where readable and {seen} group by type")),
        dict(index.rows(f"select status, count(*) from facts where {seen} group by status")),
        episodes.get(False, 0),
        episodes.get(True, 0),
        index.one(f"select count(*) from disputes where open and {seen}"),
        problems(index, SHARED if vault.agent else None),
        trouble(vault),
    )


def problems(index: Index, pool: str | None = None) -> list[Problem]:
    rows = "select path, line, message from problems cross join files using (path) where pool = coalesce(?, pool)"
    found = [Problem(*row) for row in index.rows(rows, pool)]
    for column, what in (("entity", "file name"), ("nullif(id, '')", "id")):
        groups = f"""select group_concat(path, char(10)) from notes where pool = coalesce(?, pool)
            and {column} is not null group by pool, {column} having count(*) > 1"""
        for group in index.column(groups, pool):
            first, *others = sorted(group.split("\n"))
            found += [Problem(path, 1, f"duplicate {what}, as in {first}; merge or rename them") for path in others]
    unruled = """select disputes.path from disputes cross join notes using (pool, entity) cross join facts
        on facts.path = notes.path and facts.field = disputes.field
        where not open and ruling is null and facts.status = 'disputed'
        and disputes.pool = coalesce(?, disputes.pool)"""
    found += [Problem(path, 1, "it is resolved but has no `ruling`; add one") for path in index.column(unruled, pool)]
    config = index.config
    if config.sealed_for and config.sealed_for != config.recipients_digest and not pool:
        found.append(Problem(CONFIG, 1, "the recipients changed; run `hippo secrets rekey` to apply that"))
    return sorted(found)
