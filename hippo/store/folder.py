"""The files of a vault on this machine. Paths are relative and use `/`."""

import hashlib
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hippo.errors import HippoError, Invalid, Linked
from hippo.files import move
from hippo.store.watch import is_plain

MAX_FILE_BYTES = 256 * 2**20
UNSETTLED = ""  # the stamp of a file that could change again without its time changing

Enter = Callable[[str], bool]  # given a folder with a `/` at its end, or nothing for the root

_READ = os.O_RDONLY | sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))
_SYNC_EACH = 64  # past this many files, flushing the whole disk once is quicker


def digest(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha1(data, usedforsecurity=False).hexdigest()


def is_listed(path: str, endings: tuple[str, ...]) -> bool:
    """Whether a scan would find this path."""
    hidden = "/." in f"/{path}" or "/node_modules/" in f"/{path}"
    return path.lower().endswith(endings) and not hidden and is_plain(path)


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._prefix = f"{root}/"

    def scan(self, endings: tuple[str, ...] = (".md",), enter: Enter | None = None) -> dict[str, str]:
        """Each file of these kinds, with a stamp that changes when the file does."""
        stamps, pending, now = {}, [""], time.time_ns()
        while pending:
            folder = pending.pop()
            if enter and not enter(folder):
                continue
            with suppress(FileNotFoundError, NotADirectoryError), _readable(folder):
                for entry in os.scandir(self._prefix + folder):
                    name = entry.name
                    if name[0] == "." or name == "node_modules" or not is_plain(name):
                        continue
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(f"{folder}{name}/")
                    elif name.lower().endswith(endings):
                        try:
                            stamps[folder + name] = _stamp(entry.stat(follow_symlinks=False), now)
                        except FileNotFoundError:
                            continue
        return stamps

    def read(self, path: str) -> bytes | None:
        try:
            handle = os.open(self._prefix + path, _READ)
            try:
                if (size := os.fstat(handle).st_size) > MAX_FILE_BYTES:
                    raise Invalid(f"the file is over {MAX_FILE_BYTES >> 20} MB; split it or move it out of the vault")
                data = os.read(handle, size + 1)
                while len(data) != size and (more := os.read(handle, 2**20)):
                    data += more
                return data
            finally:
                os.close(handle)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            if os.path.islink(self._prefix + path):
                raise Linked from None
            raise Invalid(f"cannot read the file ({error.strerror}); check its permissions") from None

    def stage(self, files: dict[str, bytes]) -> None:
        """Write files, by absolute path, so that they outlast a power cut."""
        each = len(files) <= _SYNC_EACH or not hasattr(os, "sync")
        for path, data in files.items():
            with open(path, "wb") as file:
                file.write(data)
                if each:
                    file.flush()
                    os.fsync(file.fileno())
        if not each:
            os.sync()

    def prepare(self, paths: Iterable[str]) -> set[str]:
        """Make the folders for these files, and give their absolute paths."""
        folders = {path.rpartition("/")[0] for path in paths}
        for folder in folders:
            if Path(self._prefix + folder).resolve() != self.root / folder:
                raise HippoError(f"{folder} is a link; hippo writes only to real folders inside the vault")
            os.makedirs(self._prefix + folder, exist_ok=True)
        return {self._prefix + folder for folder in folders}

    def place(self, staged: str, path: str) -> None:
        """Put a staged file at `path` in one step, with the mode of the file that it replaces."""
        target = self._prefix + path
        with suppress(FileNotFoundError):
            os.chmod(staged, os.stat(target).st_mode)
        move(staged, target)

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            os.remove(self._prefix + path)

    def settle(self, folders: set[str]) -> None:
        """Make the names in these folders, given by absolute path, outlast a power cut."""
        if os.name == "nt":
            return
        if len(folders) > _SYNC_EACH:
            os.sync()
            return
        for folder in folders:
            handle = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(handle)
            finally:
                os.close(handle)


def _stamp(stat: os.stat_result, now: int) -> str:
    # File times tick every few milliseconds, or every two seconds where they have no fraction.
    tick = 20_000_000 if stat.st_mtime_ns % 1_000_000_000 else 2_000_000_000
    if abs(now - stat.st_ctime_ns) < tick or abs(now - stat.st_mtime_ns) < tick:
        return UNSETTLED
    return f"{stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_size}"


@contextmanager
def _readable(folder: str) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise HippoError(f"cannot list the folder {folder or '.'}; check its permissions") from None
