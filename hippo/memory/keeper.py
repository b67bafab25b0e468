"""A server's own sleeps and syncs, in a thread beside its calls."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hippo.errors import HippoError
from hippo.memory import Memory
from hippo.memory.access import Vault
from hippo.store import Occupied

LOOK_EVERY = 1.0  # seconds, at the inbox; a vault on GitHub is asked once a minute
REST = 300.0  # after a sleep that failed or left the inbox as full


class Keeper:
    def __init__(
        self,
        memory: Memory,
        say: Callable[[str], None],
        sleep_every: float | None,
        sleep_after: int | None,
        sync_every: float | None,
    ) -> None:
        self.memory, self.say = memory, say
        self.sleep_every, self.sleep_after, self.sync_every = sleep_every, sleep_after, sync_every
        self._slept = self._looked = time.monotonic()
        self._synced, self._rests_until, self._left = -float("inf"), 0.0, 0

    @contextmanager
    def running(self) -> Iterator[None]:
        """Work in progress is finished on the way out, and what waits is synced."""
        stop = threading.Event()

        def run() -> None:
            while not stop.wait(min(LOOK_EVERY, self.sleep_every or 1, self.sync_every or 1)):
                self._try(self._step)
            if self.sync_every:
                self._try(self.memory.sync)

        thread = threading.Thread(target=run, daemon=True)
        if self.sleep_every or self.sleep_after or self.sync_every:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            if thread.is_alive():
                thread.join()

    def _try(self, work: Callable[[], object]) -> None:
        try:
            work()
        except Occupied:
            return
        except Exception as error:  # the next round must come, whatever ended this one
            self.say(str(error) if isinstance(error, HippoError) else f"hippo failed ({error!r})")

    def _step(self) -> None:
        moment = time.monotonic()
        if self.sync_every and moment - self._synced >= self.sync_every:
            self._synced = moment
            self._try(self.memory.sync)
        if (self.sleep_every and moment - self._slept >= self.sleep_every) or self._is_full(moment):
            self._slept, self._rests_until = moment, moment + REST
            try:
                report = self.memory.sleep()
            except Occupied:
                self._rests_until = 0
                raise
            self._left, self._rests_until = len(report.failed) + len(report.sealed), 0
            if report.remaining and not report.consolidated:
                self._rests_until = time.monotonic() + REST

    def _is_full(self, moment: float) -> bool:
        """Episodes that a sleep could not file do not call for another."""
        if not self.sleep_after or moment < self._rests_until or (self.memory.github and moment < self._looked + 60):
            return False
        self._looked = moment
        return self.memory.session.read(None, Vault.count_waiting) - self._left >= self.sleep_after
