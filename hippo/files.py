"""Replacing and locking a file, alike on every system."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def replace_file(path: Path, data: bytes, new_mode: int = 0o600) -> None:
    """Whole or not at all. A link stays a link, and a file keeps its mode."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, staged = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(handle, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(handle)
        os.chmod(staged, path.stat().st_mode if path.exists() else new_mode)
        move(staged, path)
    finally:
        Path(staged).unlink(missing_ok=True)


def move(source: str, target: Path | str) -> None:
    """Windows refuses to replace a file for as long as an editor, a scanner or another hippo is reading it."""
    for pause in (0.05, 0.2, 1) if sys.platform == "win32" else ():
        try:
            return os.replace(source, target)
        except PermissionError:
            time.sleep(pause)
    return os.replace(source, target)


@contextmanager
def locked(path: Path | str, patience: float) -> Iterator[None]:
    """Raises `TimeoutError` after that many seconds. The system frees the lock when its process dies.

    Not by filelock, whose import would add a third to a short command's time.
    """
    handle, end, pause = os.open(path, os.O_RDWR | os.O_CREAT, 0o666), time.monotonic() + patience, 0.0002
    try:
        while not _took(handle):
            if time.monotonic() > end:
                raise TimeoutError(0, "another process holds it", str(path))
            time.sleep(pause := min(0.02, 2 * pause))
        yield
    finally:
        os.close(handle)


def _took(handle: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
