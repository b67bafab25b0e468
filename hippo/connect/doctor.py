"""Checking each thing that hippo stands on, and saying how to mend it."""

import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from hippo.connect.clients import Client, clients
from hippo.connect.config_file import ConfigFile
from hippo.connect.setup import entry
from hippo.errors import HippoError
from hippo.memory import Memory, health


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str  # what is so, or what is wrong and what to do


def examine(opening: Callable[[], Memory]) -> Iterator[Check]:
    try:
        memory = opening()
    except HippoError as error:
        yield Check("vault", False, str(error))
        return
    checks: dict[str, Callable[[], str]] = {name: partial(health.check, memory, name) for name in health.CHECKS}
    checks |= {client.id: partial(_client, memory, client) for client in clients().values() if client.is_installed}
    for name, check in checks.items():
        try:
            yield Check(name, True, check())
        except (HippoError, OSError) as error:
            yield Check(name, False, str(error))


def _client(memory: Memory, client: Client) -> str:
    mend = f"`hippo connect {client.id}`"
    entries = [found for path in client.configs if (found := entry(ConfigFile(path)))]
    if not entries:
        return f"not connected; {mend} does that"
    for found in entries:
        args = [str(arg) for arg in found.get("args") or ()]
        option, vault = next((pair for pair in pairwise(args) if pair[0] in ("-v", "--github")), (None, None))
        if "command" in found and not shutil.which(str(found["command"])):
            raise HippoError(f"it starts {found['command']}, which is gone; run {mend}")
        if option == "-v" and vault and not os.path.isdir(vault):
            raise HippoError(f"its vault {vault} is gone; run {mend}")
        if vault != memory.name:
            return f"connected to {vault or 'another server'}; {mend} points it here"
    return "connected"
