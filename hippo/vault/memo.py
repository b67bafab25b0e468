"""A sleep parses each file for the index, for the curator and for the policy. This makes that once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from hippo.vault.config import Config

T = TypeVar("T")

_latest: ContextVar[dict[str, tuple[bytes, Config, Any]] | None] = ContextVar("parsed", default=None)


@contextmanager
def parsing_once() -> Iterator[None]:
    """Within this, the last version of each path stays parsed."""
    token = _latest.set({})
    try:
        yield
    finally:
        _latest.reset(token)


def memoised(parse: Callable[[str, bytes, Config], T]) -> Callable[[str, bytes, Config], T]:
    def cached(path: str, data: bytes, config: Config) -> T:
        if (latest := _latest.get()) is None:
            return parse(path, data, config)
        if path not in latest or latest[path][:2] != (data, config):
            latest[path] = data, config, parse(path, data, config)
        result: T = latest[path][2]
        return result

    return cached
