"""An open vault: its store, config and index, who is using it, and the one path that every write takes."""

import os
import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from hippo.errors import HippoError, IndexDamaged, IndexDown, Invalid, ModelUnavailable, NoVault, Refused
from hippo.secrets import Keys
from hippo.settings import Settings
from hippo.store import Store
from hippo.store.access_log import AccessLog
from hippo.store.folder import UNSETTLED
from hippo.store.local import LocalStore
from hippo.vault.change import AGENT, HUMAN, Change
from hippo.vault.config import CONFIG, SHARED, Config, parse_config, pool_name
from hippo.vault.episode import Episode, ulid
from hippo.vault.names import fold, opaque, stem
from hippo.vault.pool import is_among, parse_members, pool_path

if TYPE_CHECKING:
    from hippo.curate.desk import Desk
    from hippo.search.filter import Filter
    from hippo.search.index import Index
    from hippo.search.postgres import Postgres
    from hippo.search.semantic import Meaning, Vectors
    from hippo.search.shelf import Shelf
    from hippo.store.trial import TrialStore

StrPath = str | os.PathLike[str]


def open_store(path: str | None, github: str | None, settings: Settings) -> Store:
    if path and github:
        raise Invalid("name the vault by its folder or on GitHub, not both")
    if not path and (github or settings.first_of("HIPPO_GITHUB_REPO", "HIPPO_VAULT") == "HIPPO_GITHUB_REPO"):
        from hippo.store.github import GitHubStore

        return GitHubStore(github or settings.get("HIPPO_GITHUB_REPO") or "", settings)
    return LocalStore(Path(path or usual_folder(settings)).expanduser().resolve())


def usual_folder(settings: Settings) -> str:
    """As with git, the working folder may be one inside the vault."""
    if named := settings.get("HIPPO_VAULT"):
        return named
    return next((str(folder) for folder in (Path.cwd(), *Path.cwd().parents) if os.path.isfile(folder / CONFIG)), ".")


class Vault:
    def __init__(self, store: Store, settings: Settings, cached: bool = True) -> None:
        self.store, self.settings, self.cached = store, settings, cached
        self._source = store.read(CONFIG)
        self.config: Config = parse_config(self._source)
        folders = [*self.config.folders.values(), *(note_type.folder for note_type in self.config.types.values())]
        if self._source is None and not any(
            store.names(folder) or (store.root / folder).is_dir() for folder in folders
        ):
            raise NoVault(f"{store.name} is not a hippo vault; make one with `hippo init DIR`, or name one with -v")
        self._keys = Keys(self.config.recipients, settings)
        self.log, self.touched = AccessLog(settings.config_dir, store.name), list[str]()
        self.author: str | None = None  # whom the human's command writes as, for the access log
        self.agent: str | None = None

    def open(self, any_version: bool = False) -> "Vault":
        """Begin an operation, under the config as it is now."""
        if (source := self.store.read(CONFIG)) != self._source:
            self.config, self._source = parse_config(source), source
            if "index" in vars(self):
                self.index.config = self.config
        self._keys.forget_identity()
        if self.config.version_problem and not any_version:
            raise HippoError(self.config.version_problem)
        return self

    def close(self) -> None:
        vars(self).pop("vectors", None)
        if "index" in vars(self):
            vars(self).pop("index").close()

    @contextmanager
    def logging(self, operation: str | None, interface: str) -> Iterator[None]:
        self.touched, self.author, failed = [], None, True
        try:
            yield
            failed = False
        finally:
            try:
                if operation:
                    actor = self.agent or self.author or self.config.human
                    self.log.append(actor, interface, operation, self.touched, failed)
            except OSError as error:
                warnings.warn(
                    f"this was not logged, since {self.log.folder} cannot be written ({error.strerror})", stacklevel=5
                )

    @contextmanager
    def planning(self) -> Iterator[None]:
        """Around a write. It gets a copy of a remote vault's index, which readers move to the commits that they see."""
        if not self.store.is_remote:
            yield
            return
        shared = self.index
        shared.refresh()
        self.index = own = shared.copy(self.store)
        try:
            yield
            shared.config = self.config
            shared.learn_from(own)
        finally:
            self.index = shared
            own.close()

    @contextmanager
    def trial(self) -> Iterator[tuple["Vault", "TrialStore"]]:
        """This vault as it is now, with writes that go nowhere."""
        from hippo.store.trial import TrialStore

        trial = Vault(store := TrialStore(self.store), self.settings, self.cached)
        trial.agent, trial.index = self.agent, self.index.copy(store)
        try:
            yield trial, store
        finally:
            trial.close()

    @contextmanager
    def mending_the_index(self) -> Iterator[None]:
        try:
            yield
        except IndexDown as error:
            self.index.go_it_alone(error)
            raise IndexDamaged(f"{error}; run that again") from None
        except sqlite3.Error as error:
            from hippo.search.index import delete_index, is_damage

            if not is_damage(error):
                raise HippoError(f"the index failed ({error}); free some disk space, or use --no-index") from None
            self.close()
            delete_index(self.store, self.settings.cache_dir)
            raise IndexDamaged("the index was damaged and will be rebuilt; run that again") from None

    @cached_property
    def index(self) -> "Index":
        from hippo.search.index import Index

        if not self.cached:
            return Index.open(self.store, self.config, None)
        return Index.open(self.store, self.config, self.settings.cache_dir, self._shared())

    def _shared(self) -> "Postgres | None":
        if not (url := self.settings.get("HIPPO_INDEX_URL")):
            return None
        try:
            from hippo.search.postgres import Postgres
        except ImportError:
            raise Invalid(
                'HIPPO_INDEX_URL needs the postgres extra; run `pip install ".[postgres]"` in hippo'
            ) from None
        return Postgres(url, self.store.address)

    @cached_property
    def vectors(self) -> "Vectors | None":
        if not self.settings.has_embeddings:
            return None
        from hippo.embeddings import embedder
        from hippo.search.semantic import Vectors

        return Vectors(self.index, embedder(self.settings), self.settings.number("HIPPO_EMBED_MIN_SIMILARITY", 0.35))

    def meaning(self, question: str, only: "Filter") -> "Meaning | None":
        """With the model out of reach, keywords answer alone."""
        try:
            return self.vectors.meaning(question, only.scopes) if self.vectors else None
        except ModelUnavailable as error:
            if "vectors" not in vars(self):  # a model that could not be fetched is not tried at every search
                self.vectors = None
            warnings.warn(f"searching by keywords alone, since {error}", stacklevel=4)
            return None

    def shelf(self, pool: str = SHARED) -> "Shelf":
        from hippo.search.shelf import Shelf

        return Shelf(self.index, pool)

    @property
    def keys(self) -> Keys:
        if self._keys.recipients != self.config.recipients:
            self._keys = Keys(self.config.recipients, self.settings)
        return self._keys

    def desk(self, pool: str, run: str = "") -> "Desk":
        from hippo.curate.desk import Desk

        return Desk(self.shelf(pool), self.keys, run or f"own-{ulid().lower()}")

    def change(self, message: str) -> Change:
        """One of the human's. The saves that share its trailers make one commit."""
        return Change(HUMAN, message, trailers={"Hippo-Run": f"own-{ulid().lower()}"})

    def actor(self, author: str) -> str:
        return HUMAN if author == self.config.human else AGENT + author

    def agent_id(self, name: str, bound: str | None) -> str:
        """The id of an agent that a caller, who may be `bound` to one, asks to act as."""
        if (id := self.config.author(name)) == self.config.human:
            raise Refused(f"{name} is the human's id; give the agent an id of its own")
        if bound not in (None, id):
            raise Refused(f"this memory acts as the agent {bound}, and cannot act as {id}")
        return id

    def only_human(self, action: str) -> None:
        if self.agent:
            raise Refused(f"only the human can {action}, and this memory acts as the agent {self.agent}")

    def may_read(self, pool: str) -> bool:
        if not (pool and self.agent):
            return True
        with suppress(Invalid):
            writers, readers = parse_members(self.store.read(pool_path(self.config, pool)))
            return is_among(writers + readers, self.agent, self.config, self.store.read)
        return False

    def look(self, name: str | None = None) -> list[str]:
        """The pool that is named, if it exists, and then the shared one, with the index brought up to them."""
        pool = pool_name(name)
        pools = [pool, SHARED] if pool and self.store.names(self.config.root(pool)[:-1]) else [SHARED]
        if pools[0] != pool and not self.agent:  # an agent's own is made by its first write
            warnings.warn(f"there is no pool {pool}; `hippo pool` lists them", stacklevel=1)
        if not self.may_read(pools[0]):
            raise Refused(f"{self.agent} may not read the pool {pool}; the human can allow it with `hippo pool grant`")
        self.index.refresh(pools)
        return pools

    def touch(self, path: str, id: str = "") -> None:
        """Note for the access log that an episode, or else a file, was read or written."""
        place = self.config.locate(path)
        self.touched.append(
            id or (opaque("note", place.pool, fold(stem(path))) if place.role == "note" else opaque("page", path))
        )

    def permit(self, change: Change) -> None:
        from hippo.policy import Before, check

        if violations := check(change.actor, change.edits, Before(self.config, self.store.read, self.is_chronicled)):
            raise Refused("; ".join(f"{path}: {rule}" for path, rule in violations[:3]))

    def save(self, change: Change) -> None:
        """Check a change against the policy, write it, and index it. A caller that hides words purges the index."""
        from hippo.policy import grants_rights
        from hippo.vault.note import refuse_leak

        if change.edits:
            self.permit(change)
            for path, edit in change.edits.items() if change.actor == HUMAN else ():
                refuse_leak(self.config, path, edit.after)
            self.store.save(change, lambda path: grants_rights(self.config, path))
            self.index.reread(
                {path: UNSETTLED for path in change.edits if path.lower().endswith(".md")}, may_purge=False
            )
            self.index.publish()

    def commit(self, change: Change) -> None:
        self.save(change)
        self.store.commit()

    def count_waiting(self) -> int:
        self.index.refresh()
        return int(self.index.one("select count(*) from episodes where waiting"))

    def is_chronicled(self, pool: str, episode: Episode, waiting: bool = False) -> bool:
        shelf = self.shelf(pool)
        return bool(shelf.holds(episode, waiting)) or episode.text in shelf.texts(episode.id) or shelf.hides(episode.id)
