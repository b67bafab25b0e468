"""A SQLite cache of what the vault's files say. It follows the files by itself, and deleting it is harmless."""

import hashlib
import sqlite3
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hippo.errors import IndexDown, Invalid
from hippo.search import postings
from hippo.search.tables import LOOKUPS, TABLES, VERSION, Tables, marks
from hippo.store import Store
from hippo.store.folder import UNSETTLED, digest
from hippo.store.watch import Watcher
from hippo.vault.config import Config
from hippo.vault.names import fold, stem

if TYPE_CHECKING:
    from hippo.search.postgres import Postgres
    from hippo.search.rows import Rows

Progress = Callable[[int, int], None]

_PATIENCE, _REST = 300, 30  # seconds
_TRUSTED_FOR = 60  # seconds; a network drive reports nothing of other machines' writes
_READING_KB, _WRITING_KB = 16_000, 256_000  # of pages that SQLite may keep
_READ_ROLES = ("note", "inbox", "chronicle", "dispute", "pool", "page", "marks", "theme")
_SCHEMA = [
    # `checked` is the digest that a note had when it was last seen to agree with the log.
    "create table files (path primary key, pool, role, stem, stamp, digest, size, checked) without rowid",
    *(f"create table {name} ({columns})" for name, columns in TABLES.items() if name != "texts"),
    f"create table texts ({TABLES['texts']}, number integer primary key autoincrement)",
    # These cost money or minutes to make, and do not depend on the rest, so they outlive a rebuild.
    "create table if not exists vectors (model, digest, whole, parts, unique (model, digest))",
    "create table unpublished (path primary key) without rowid",
    *postings.SCHEMA,
]
_INDEXES = [
    *(f"create index {name}_path on {name} (path)" for name in TABLES),
    *(f"create index lookup_{n} on {lookup}" for n, lookup in enumerate(LOOKUPS)),
    # A partial index holds few rows, which SQLite must be told.
    "analyze sqlite_master",
    """insert into sqlite_stat1 select tbl_name, name, '2 1 1' from sqlite_master
        where tbl_name = 'episodes' and sql like 'create index % where %'""",
    "analyze sqlite_master",
]


class Index(Tables):
    def __init__(self, store: Store, config: Config, db: sqlite3.Connection, shared: "Postgres | None" = None) -> None:
        super().__init__()
        self.store, self.config, self.db, self.shared = store, config, db, shared
        self.texts: Tables = self  # where searches find their candidates
        self._failed_at = -float("inf")
        self._watcher: Watcher | None = None
        self._whole: dict[str | None, float] = {}  # when each pool, or with None all, was scanned and then watched
        self._stale: set[str] = set()  # pools in which a folder has come or gone since
        self._refreshes = 0
        self.was_purged = False

    @classmethod
    def open(cls, store: Store, config: Config, cache: Path | None, shared: "Postgres | None" = None) -> "Index":
        """The vault's index in the folder `cache`. With none, or one that cannot be written, it lives in memory."""
        if cache:
            for _ in range(2):
                try:
                    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
                    file = f"{_file(store, cache)}{f'.{shared.schema}' if shared else ''}"
                    return cls(store, config, _connect(file), shared)
                except (OSError, sqlite3.OperationalError):
                    break
                except sqlite3.DatabaseError:
                    delete_index(store, cache)
        return cls(store, config, _connect(":memory:"), shared)

    def close(self) -> None:
        self.db.close()
        self._stop_watching()

    def copy(self, store: Store) -> "Index":
        db = _connect(":memory:")
        self.db.backup(db)
        return Index(store, self.config, db)

    def rows(self, sql: str, *args: Any) -> list[Any]:
        return self.db.execute(sql, args).fetchall()

    def column(self, sql: str, *args: Any) -> list[Any]:
        return [row[0] for row in self.db.execute(sql, args)]

    def one(self, sql: str, *args: Any) -> Any:
        return (self.db.execute(sql, args).fetchone() or [None])[0]

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self.db.executemany(sql, rows)

    def state(self) -> object:
        return self.one("pragma data_version"), self.db.total_changes

    def refresh(self, pools: Sequence[str] | None = None, everywhere: bool = False) -> None:
        """Re-read the files that changed, in these pools at least. The others cost nothing, however many there are."""
        changes, whole, self._whole = self._watcher.changed() if self._watcher else None, self._whole, {}
        if self.one("pragma user_version") != self._mark:
            self.rebuild(only_if_needed=True)
        if changes is None:
            whole = {}
        else:
            self._stale |= {self.config.locate(f"{folder}_").pool for folder in changes[1]}
            if any(f"{self.config.folders['pools']}/".lower().startswith(folder.lower()) for folder in changes[1]):
                whole = {}
            self.reread(dict.fromkeys(changes[0], UNSETTLED))
        moment, wanted = time.monotonic(), [None, *self._stale] if pools is None else pools
        trusted = {pool for pool in (None, *wanted) if pool in whole and moment - whole[pool] < _TRUSTED_FOR}
        if due := {pool for pool in wanted if pool in self._stale or trusted.isdisjoint((pool, None))}:
            self._watch()
            self._scan(None if None in due else {pool or "" for pool in due})
            whole |= dict.fromkeys(due, moment) if self._watcher else {}
            self._stale -= due
        self._whole = whole
        self.publish(everywhere)

    def publish(self, everywhere: bool = False, force: bool = False) -> None:
        """Bring the shared index, if there is one, up to this one. While it is down, this one answers."""
        if self.shared and not self.db.in_transaction and time.monotonic() - self._failed_at > _REST:
            try:
                self.shared.publish(self, everywhere, force)
                self.texts = self.shared
            except IndexDown as error:
                self.go_it_alone(error)

    def go_it_alone(self, error: IndexDown) -> None:
        self.texts, self._failed_at = self, time.monotonic()
        warnings.warn(f"searching this machine's own copy, since {error}", stacklevel=2)

    def rebuild(self, progress: Progress | None = None, only_if_needed: bool = False) -> None:
        """Read every file again. Other processes keep the old index until the new one is whole."""
        with self.writing():
            if only_if_needed and self.one("pragma user_version") == self._mark:
                return
            tables = (
                "select name from sqlite_master where type = 'table' and name not like 'sqlite%' and name != 'vectors'"
            )
            for table in self.column(tables):
                self.db.execute(f"drop table if exists {table}")
            for statement in [*_SCHEMA, f"pragma user_version = {self._mark}"]:
                self.db.execute(statement)
            self._scan(None, progress)
            for statement in _INDEXES:
                self.db.execute(statement)

    def _scan(self, pools: set[str] | None, progress: Progress | None = None) -> None:
        home = f"{self.config.folders['pools']}/".lower()

        def enter(folder: str) -> bool:
            if pools is not None and not home.startswith(lower := folder.lower()):
                inside = lower.startswith(home) and self.config.locate(f"{folder}_").pool
                if (inside or "") not in pools:
                    return False
            try:
                if self._watcher:
                    self._watcher.watch(folder)
            except OSError:
                self._stop_watching()
            return True

        stamps, among = self.store.scan(enter=enter), "" if pools is None else f"where pool in ({marks([*pools])})"
        known = dict(self.rows(f"select path, stamp from files {among}", *pools or ()))
        stale = {path: stamp for path, stamp in stamps.items() if stamp == UNSETTLED or known.get(path) != stamp}
        stale = {
            path: stamp for path, stamp in stale.items() if pools is None or self.config.locate(path).pool in pools
        }
        self.reread(stale | dict.fromkeys(known.keys() - stamps.keys(), UNSETTLED), progress)

    def _watch(self) -> None:
        """A process that asks again will go on asking. Where the system cannot watch, each call scans."""
        self._refreshes += 1
        with suppress(OSError):
            if self._refreshes == 2:
                self._watcher = self.store.watcher()

    def _stop_watching(self) -> None:
        if self._watcher:
            self._watcher.close()
        self._watcher = None

    def reread(self, stamps: dict[str, str], progress: Progress | None = None, may_purge: bool = True) -> None:
        if not stamps:
            return
        from hippo.search.rows import Rows

        paths, lost = sorted(stamps), False
        with self.writing():
            for start in range(0, len(paths), 200):
                rows = Rows(self.config)
                for path in paths[start : start + 200]:
                    lost |= self._reread(path, stamps[path], rows)
                for table, values in rows.tables.items():
                    slots = marks(TABLES[table].split(","))
                    self.db.executemany(f"insert into {table} ({TABLES[table]}) values ({slots})", values)
                if progress:
                    progress(min(start + 200, len(paths)), len(paths))
        if lost and may_purge and not self.db.in_transaction:
            self.purge()

    def refresh_unless_busy(self, pools: Sequence[str] | None = None) -> bool:
        """For a writer that must not wait for a sleep. Whether there is an index to ask, fresh or not."""
        self.db.execute("pragma busy_timeout = 50")
        try:
            self.refresh(pools)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise
        finally:
            self.db.execute(f"pragma busy_timeout = {_PATIENCE * 1000}")
        return bool(self.one("pragma user_version") == self._mark)

    def purge(self) -> None:
        """Leave no trace of deleted rows: not in the word lists, the vectors, free pages, or the write-ahead log."""
        if not self.store.is_real:
            return
        self.publish()
        if self.shared and self.texts is self.shared:
            self.shared.purge()
        if not self.shared or self.one("select 1 from bags"):
            self.catch_up_words()
        self.was_purged = True
        self.db.execute("delete from vectors where digest not in (select digest from texts)")
        self.db.executescript("vacuum; pragma wal_checkpoint(truncate)")

    def mark_checked(self, notes: Iterable[tuple[str, bytes | None]]) -> None:
        with self.writing():
            self.db.executemany("update files set checked = ? where path = ?", [(digest(d), p) for p, d in notes])

    def learn_from(self, copy: "Index") -> None:
        """Catch up with work that was planned on a copy."""
        self.refresh()
        with self.writing():
            checked = copy.rows("select checked, path from files where checked = digest")
            self.db.executemany("update files set checked = ?1 where path = ?2 and checked is not ?1", checked)
        if copy.was_purged:
            self.purge()

    def catch_up_words(self) -> None:
        if postings.are_behind(self):
            with self.writing():
                postings.catch_up(self)

    def settle(self) -> None:
        """Do now what the next search would have to."""
        self.publish()
        if self.texts is self:
            self.catch_up_words()

    @contextmanager
    def searching(self) -> Iterator[None]:
        if self.db.in_transaction:
            yield
            return
        try:
            self.db.execute(f"pragma cache_size = -{_READING_KB}")
            while True:
                self.db.execute("begin")
                if self.texts is not self or not postings.are_behind(self):
                    break
                self.db.commit()
                self.catch_up_words()
            self.notice_changes()
            with self.texts.searching():
                yield
        finally:
            with suppress(sqlite3.Error):
                self.db.rollback()

    @contextmanager
    def writing(self) -> Iterator[None]:
        if self.db.in_transaction:
            yield
            return
        self.db.execute(f"pragma cache_size = -{_WRITING_KB}")
        self.db.execute("begin immediate")
        with self.db:
            yield

    def _reread(self, path: str, stamp: str, rows: "Rows") -> bool:
        """Whether the chronicle lost words, as it does when something is redacted or forgotten, here or elsewhere."""
        place = self.config.locate(path)
        known = self.db.execute("select digest, size, checked from files where path = ?", (path,)).fetchone()
        old, size, checked = known or (None, 0, None)
        problem = None
        try:
            data = self.store.read(path)
        except Invalid as error:
            data, stamp, problem = b"", UNSETTLED, error
        new = f"unreadable: {problem}" if problem else digest(data)
        if data is None:
            self.db.execute("delete from files where path = ?", (path,))
        else:
            file = (path, place.pool, place.role, fold(stem(path)), stamp, new, len(data), checked)
            self.db.execute("insert or replace into files values (?, ?, ?, ?, ?, ?, ?, ?)", file)
        if new == old or place.role not in _READ_ROLES:
            return False
        if self.shared:
            self.db.execute("replace into unpublished values (?)", (path,))
        grew = place.role in ("chronicle", "marks") and data and digest(data[:size]) == old
        if data and grew and _whole_entries_follow(data, size):
            data = data[size:]
        elif known:
            for table in ("problems", "episodes", "texts", "tags", "cites") if place.role == "inbox" else TABLES:
                self.db.execute(f"delete from {table} where path = ?", (path,))
        if data is not None:
            rows.add_file(path, place, problem or data)
        return bool(known) and place.role == "chronicle" and not grew

    @property
    def _mark(self) -> int:
        config = self.config
        basis = repr((VERSION, config.types, config.folders, config.handbook, str(config.zone), config.human))
        basis += repr([(name, kind.words) for name, kind in config.kinds.items()])
        return int.from_bytes(hashlib.sha256(basis.encode()).digest()[:4]) >> 1 or 1


def is_damage(error: sqlite3.Error) -> bool:
    """As against a disk that is full, busy or read-only."""
    damage = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in damage


def _file(store: Store, cache: Path) -> Path:
    return cache / f"{hashlib.sha256(bytes(store.root)).hexdigest()[:24]}.sqlite"


def delete_index(store: Store, cache: Path) -> None:
    for part in cache.glob(f"{_file(store, cache).name}*"):
        part.unlink(missing_ok=True)


def _whole_entries_follow(data: bytes, size: int) -> bool:
    ends_whole = data[max(0, size - 5) : size].rstrip().endswith(b" %%")
    is_reread = data.count(b'"episode":"', size) != data.count(b"%% hippo:episode ", size)  # which may sort one anew
    return ends_whole and not is_reread and data[size:].lstrip().startswith((b"> [!", b"%% "))


def _connect(file: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(file, timeout=_PATIENCE, isolation_level=None, check_same_thread=False)
    try:
        db.executescript("pragma journal_mode = wal; pragma synchronous = normal")
        db.execute("select count(*) from sqlite_master")
    except sqlite3.Error:
        db.close()
        raise
    return db
