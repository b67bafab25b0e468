"""Pools: folders with an inbox, chronicle and notes of their own, and a note that says who may use them."""

from typing import NamedTuple

from hippo.vault.config import POOL_NOTE, Config
from hippo.vault.document import as_texts, new_document, parse_document


class Members(NamedTuple):
    """The agents that may use a pool. The human always may, and a writer also reads."""

    writers: tuple[str, ...] = ()
    readers: tuple[str, ...] = ()


def pool_path(config: Config, pool: str) -> str:
    return config.root(pool) + POOL_NOTE


def new_pool(writers: list[str]) -> bytes:
    body = "Only you and the agents listed above can use this pool through hippo.\n"
    return new_document({"type": "pool", "writers": writers, "readers": []}, body)


def parse_members(data: bytes | None) -> Members:
    meta = {key.lower(): value for key, value in parse_document(data or b"").meta.items()}
    return Members(*(tuple(name.lower() for name in as_texts(meta.get(key), key)) for key in Members._fields))
