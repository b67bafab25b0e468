"""Running a use case: one at a time, as one actor, logged, and again where that is safe."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any, Concatenate, ParamSpec, TypeVar

from hippo.errors import Conflict, HippoError, IndexDamaged
from hippo.memory.access import Vault

P = ParamSpec("P")
T = TypeVar("T")
UseCase = Callable[Concatenate[Vault, P], T]

RECOMPUTED = 3


@dataclass(frozen=True)
class Session:
    """Each method takes the operation's name in the access log, or None, and a use case with its arguments."""

    vault: Vault
    agent: str | None = None
    interface: str = "library"
    logs_reads: bool = True
    any_version: bool = False
    lock: "threading.RLock" = field(default_factory=threading.RLock)

    def once(self, operation: str | None, use: UseCase[P, T], /, *args: P.args, **options: P.kwargs) -> T:
        """For what cannot be repeated, as when it reads or writes a stream."""
        with self._open(operation, options) as vault:
            return use(vault, *args, **options)

    def read(self, operation: str | None, use: UseCase[P, T], /, *args: P.args, **options: P.kwargs) -> T:
        """It is done again, on a new index, if the old one turns out to be damaged."""
        operation = operation if self.logs_reads else None
        with suppress(IndexDamaged):
            return self.once(operation, use, *args, **options)
        return self.once(operation, use, *args, **options)

    def write(self, operation: str | None, use: UseCase[P, T], /, *args: P.args, **options: P.kwargs) -> T:
        def planned(vault: Vault) -> T:
            with vault.planning():
                return use(vault, *args, **options)

        return self._retrying(operation, options, planned, whole=True)

    def add(self, operation: str | None, use: UseCase[P, T], /, *args: P.args, **options: P.kwargs) -> T:
        """A write of new files only, which never waits for a sleep."""
        return self._retrying(operation, options, lambda vault: use(vault, *args, **options), whole=False)

    def apart(self, operation: str | None, use: UseCase[P, T], /, *args: P.args, **options: P.kwargs) -> T:
        """Slow work opens the vault anew, so that this session's other users do not wait. It takes its own locks."""
        with disk_errors(), closing(Vault(self.vault.store.again(), self.vault.settings, self.vault.cached)) as vault:
            return replace(self, vault=vault, lock=threading.RLock()).add(operation, use, *args, **options)

    def _retrying(self, operation: str | None, options: dict[str, Any], use: Callable[[Vault], T], whole: bool) -> T:
        """On GitHub a write that was refused has written nothing, so it is worked out again on the new head."""
        for _ in range(RECOMPUTED if self.vault.store.is_remote else 0):
            with suppress(Conflict), self._open(operation, options, whole) as vault:
                return use(vault)
        with self._open(operation, options, whole) as vault:
            return use(vault)

    @contextmanager
    def _open(self, operation: str | None, options: dict[str, Any], whole: bool = True) -> Iterator[Vault]:
        vault, operation = self.vault, None if options.get("dry_run") else operation
        with self.lock, disk_errors():
            vault.agent = self.agent
            with vault.logging(operation, self.interface), vault.mending_the_index():
                vault.store.begin(whole)
                yield vault.open(self.any_version)


@contextmanager
def disk_errors() -> Iterator[None]:
    try:
        yield
    except UnicodeEncodeError:
        raise HippoError("an argument holds bytes that are not text; use a UTF-8 locale") from None
    except OSError as error:
        where = error.filename or "the disk"
        raise HippoError(f"{where}: {error.strerror or error}; mend that and try again") from None
