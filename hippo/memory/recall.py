"""Searching the vault."""

from collections.abc import Sequence

from hippo.errors import Invalid
from hippo.memory.access import Vault
from hippo.search.recall import Hit, search
from hippo.vault.document import as_texts
from hippo.vault.times import parse_bound


def recall(
    vault: Vault, query: str, limit: int, types: Sequence[str], since: str | None, until: str | None, pool: str | None
) -> list[Hit]:
    zone, known = vault.config.zone, ["episode", "page", *vault.config.types]
    wanted = [name.lower() for name in as_texts(types, "types")]
    if unknown := set(wanted) - set(known):
        raise Invalid(f"{min(unknown)!r} is not a type; use {', '.join(known)}")
    if limit < 1:
        raise Invalid("the limit must be 1 or more")
    period = (since and parse_bound(since, zone), until and parse_bound(until, zone, end=True))
    pools = vault.readable_pools(pool)
    vault.index.refresh()
    return search(vault.index, query, pools, min(limit, 2**31), wanted, *period)
