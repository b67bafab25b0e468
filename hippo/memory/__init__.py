"""The library's face. Each use case has a module of its own, loaded when it is first used."""

import copy
import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import MethodType
from typing import TYPE_CHECKING, Any, Generic, Self, cast

from hippo.memory.access import StrPath, Vault, open_store
from hippo.memory.session import P, Session, T, UseCase, disk_errors
from hippo.settings import Settings

if TYPE_CHECKING:
    import hippo.memory as cases

    from . import ask, audit, briefs, decide, digest, episodes, export, forget, get, importing, init, log  # isort: skip
    from . import marking, migrate, party, pools, quest, recall, remember, rename, secrets, sleep, status  # isort: skip
    from . import sync, tags, tidy, tools, turns, undo, why, wrapper  # isort: skip
else:

    class _Modules:
        def __getattr__(self, name: str) -> Any:
            return import_module(f"hippo.memory.{name}")

    cases = _Modules()


class _Method(Generic[P, T]):
    """A use case as a method of `Memory`, with its own arguments and docstring, run in one of `Session`'s ways."""

    def __init__(self, way: Callable[..., Any], operation: str | None, find: Callable[[], UseCase[P, T]]) -> None:
        self.way, self.operation, self.find = way, operation, find

    def __get__(self, memory: "Memory | None", owner: type) -> Callable[P, T]:
        @functools.wraps(use := self.find())
        def method(memory: "Memory", /, *args: Any, **options: Any) -> Any:
            return self.way(memory.session, self.operation, use, *args, **options)

        return cast(Callable[P, T], MethodType(method, memory) if memory else method)


class Memory:
    """A vault, used as the human or, with `agent`, as that agent.

    It is in the folder `path`, or on GitHub as `github="OWNER/REPO"`. With neither, the settings say, and else it is
    the working folder. With `index=False` no index is written, and with `dotenv=False` the working folder's `.env` is
    not read. Every method raises `HippoError` when it cannot do its job.
    """

    remember = _Method(Session.add, "remember", lambda: cases.remember.remember)
    feedback = _Method(Session.add, "feedback", lambda: cases.marking.feedback)
    restore = _Method(Session.add, "restore", lambda: cases.marking.restore)
    import_episodes = _Method(Session.once, "import", lambda: cases.importing.import_episodes)
    export = _Method(Session.once, "export", lambda: cases.export.export)
    after = _Method(Session.once, "after", lambda: cases.turns.after)
    sleep = _Method(Session.apart, "sleep", lambda: cases.sleep.sleep)
    sync = _Method(Session.apart, None, lambda: cases.sync.sync)

    recall = _Method(Session.read, "recall", lambda: cases.recall.recall)
    ask = _Method(Session.read, "ask", lambda: cases.ask.ask)
    before = _Method(Session.read, "before", lambda: cases.turns.before)
    get = _Method(Session.read, "get", lambda: cases.get.get)
    why = _Method(Session.read, "why", lambda: cases.why.why)
    episode = _Method(Session.read, "episode", lambda: cases.episodes.episode)
    episodes = _Method(Session.read, "list", lambda: cases.episodes.episodes)
    neighbors = _Method(Session.read, "neighbors", lambda: cases.briefs.neighbors)
    tags = _Method(Session.read, "tags", lambda: cases.tags.tags)
    digest = _Method(Session.read, "digest", lambda: cases.digest.digest)
    keep_digest = _Method(Session.read, "digest", lambda: cases.digest.keep_digest)
    secrets = _Method(Session.read, "secrets", lambda: cases.secrets.secrets)
    pools = _Method(Session.read, None, lambda: cases.pools.pools)
    is_member = _Method(Session.read, None, lambda: cases.party.is_member)
    audit = _Method(Session.read, None, lambda: cases.audit.audit)
    log = _Method(Session.read, None, lambda: cases.log.log)
    verify_log = _Method(Session.read, None, lambda: cases.log.verify_log)
    index = _Method(Session.read, None, lambda: cases.recall.index)

    correct = _Method(Session.write, "correct", lambda: cases.decide.correct)
    rule = _Method(Session.write, "rule", lambda: cases.decide.rule)
    approve = _Method(Session.write, "approve", lambda: cases.decide.approve)
    rename = _Method(Session.write, "rename", lambda: cases.rename.rename)
    merge = _Method(Session.write, "merge", lambda: cases.rename.merge)
    undo = _Method(Session.write, "undo", lambda: cases.undo.undo)
    forget = _Method(Session.write, "forget", lambda: cases.forget.forget)
    pin = _Method(Session.write, "pin", lambda: cases.marking.pin)
    update_quest = _Method(Session.write, "quest", lambda: cases.quest.update_quest)
    grant = _Method(Session.write, "grant", lambda: cases.pools.grant)
    keygen = _Method(Session.write, "keys", lambda: cases.secrets.keygen)
    rekey = _Method(Session.write, "keys", lambda: cases.secrets.rekey)
    set_secret = _Method(Session.write, "secrets", lambda: cases.secrets.set_secret)
    fmt = _Method(Session.write, "fmt", lambda: cases.tidy.fmt)
    handbook = _Method(Session.write, "handbook", lambda: cases.tidy.handbook)
    migrate = _Method(Session.write, "migrate", lambda: cases.migrate.migrate)

    def __init__(
        self,
        path: StrPath | None = None,
        *,
        github: str | None = None,
        agent: str | None = None,
        index: bool = True,
        dotenv: bool = True,
    ) -> None:
        self.settings = Settings(dotenv)
        with disk_errors():
            store = open_store(os.fspath(path) if path else None, github, self.settings)
            vault = Vault(store, self.settings, cached=index)
        self.path, self.name, self.github = store.root, store.name, store.name if store.is_remote else None
        author = vault.config.author(agent)
        self.session = Session(vault, None if author == vault.config.human else author)  # for hippo's own servers

    @classmethod
    def init(
        cls,
        path: StrPath,
        *,
        seed: StrPath | None = None,
        adopt: bool = False,
        campaign: str | None = None,
        human: str | None = None,
        timezone: str | None = None,
        domains: Sequence[str] | None = None,
    ) -> Self:
        """Make a vault in a new or empty folder or, with `adopt`, add hippo to an Obsidian vault."""
        options = {"campaign": campaign, "human": human, "timezone": timezone, "domains": domains}
        with disk_errors():
            cases.init.init(Path(path).expanduser().resolve(), os.fspath(seed) if seed else None, adopt, options)
        return cls(path)

    @property
    def agent(self) -> str | None:
        return self.session.agent

    def as_agent(self, agent: str) -> Self:
        """The same open vault, used as an agent. An agent cannot become another, and none can be the human."""
        return self._with(agent=self.session.vault.agent_id(agent, self.agent))

    def via(self, interface: str, *, logs_reads: bool = True) -> Self:
        """The same open vault, under another name in the access log. A page that refreshes itself logs no reads."""
        return self._with(interface=interface, logs_reads=logs_reads)

    def status(self) -> "cases.status.Status":
        """What the vault holds, what waits, and what is wrong with its files."""
        return replace(self.session, any_version=True).read(None, cases.status.status)

    async def abefore(self, message: str, system_prompt: str = "", **options: Any) -> str:
        """`before`, for asyncio."""
        import asyncio

        return await asyncio.to_thread(self.before, message, system_prompt, **options)

    async def aafter(self, message: str, reply: str = "", **options: Any) -> "list[cases.remember.Stored]":
        """`after`, for asyncio."""
        import asyncio

        return await asyncio.to_thread(self.after, message, reply, **options)

    def wrap(self, agent: Callable[..., T]) -> Callable[..., T]:
        """Give memory to `agent(message, system_prompt) -> reply`, plain or async. The result also takes `user=`."""
        return cases.wrapper.wrap(self, agent)

    def tools(self, *, user: str | None = None) -> list[Callable[..., str]]:
        """The agent tools as plain typed functions, for any framework. With `user`, they use that user's pool."""
        assistant = self.as_agent(self.agent or cases.turns.ASSISTANT)
        return cases.tools.Tools(assistant, cases.turns.pool_of(user)).functions()

    def close(self) -> None:
        """Let go of the index. A later call opens it again."""
        with self.session.lock:
            self.session.vault.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _with(self, **changes: Any) -> Self:
        other = copy.copy(self)
        other.session = replace(self.session, **changes)
        return other
