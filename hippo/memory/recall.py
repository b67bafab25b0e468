"""Searching the vault, and rebuilding its index."""

from collections.abc import Sequence

from hippo.errors import Invalid
from hippo.memory.access import Vault
from hippo.search.filter import Filter
from hippo.search.index import Progress
from hippo.search.recall import Hit, search
from hippo.vault.document import as_texts
from hippo.vault.episode import KINDS
from hippo.vault.names import tag_key
from hippo.vault.times import When, parse_bound

MAX_QUERY = 10_000  # characters; the rest of a longer one is not read


def recall(
    vault: Vault,
    query: str,
    *,
    limit: int = 10,
    budget: int | None = None,
    types: Sequence[str] | None = None,
    since: When | None = None,
    until: When | None = None,
    agents: Sequence[str] | None = None,
    tags: Sequence[str] | None = None,
    kinds: Sequence[str] | None = None,
    pool: str | None = None,
) -> list[Hit]:
    """The notes, episodes and pages that best match a question. Their texts together fit `budget` tokens."""
    config, query = vault.config, query[:MAX_QUERY]
    types, known = [name.lower() for name in as_texts(types, "types")], ["episode", "page", *config.types]
    if unknown := set(types) - set(known):
        raise Invalid(f"{min(unknown)!r} is not a type; use {', '.join(known)}")
    if limit < 1 or (budget is not None and budget < 1):
        raise Invalid("the limit and the budget must be 1 or more")
    wanted = Filter(
        vault.look(pool),
        types,
        parse_bound(since, config.zone) if since else None,
        parse_bound(until, config.zone, end=True) if until else None,
        [name for agent in as_texts(agents, "agents") for name in _ids(vault, agent)],
        [tag_key(tag) for tag in as_texts(tags, "tags")],
        [_kind(vault, name) for name in as_texts(kinds, "kinds")],
    )
    hits = search(vault.index, query, wanted, min(limit, 2**20), budget, vault.meaning(query, wanted))
    for hit in hits:
        vault.touch(hit.path, hit.id if hit.type == "episode" else "")
    return hits


def _kind(vault: Vault, name: str) -> str:
    """Of memory, or of report."""
    if not (kind := vault.config.kind(name)) and name.lower() not in KINDS:
        raise Invalid(f"{name!r} is not a kind; use {', '.join([*vault.config.kinds, *KINDS])}")
    return kind or name.lower()


def _ids(vault: Vault, agent: str) -> list[str]:
    return [vault.config.human, "human"] if vault.config.is_human(agent) else [agent.lower()]


def index(vault: Vault, progress: Progress | None = None) -> dict[str, int]:
    """Rebuild the index, and embed the texts that are not yet."""
    vault.only_human("rebuild the index")
    vault.index.rebuild(progress)
    vault.index.publish(everywhere=True, force=True)
    vault.index.purge()
    embedded = vault.vectors.embed_all(progress) if vault.vectors else 0
    return {
        "files": vault.index.one("select count(*) from files"),
        "texts": vault.index.one("select count(*) from texts"),
        "embedded": embedded,
    }
