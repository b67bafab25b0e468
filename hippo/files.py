"""Writing a file that lies outside the vault."""

import os
import tempfile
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
        os.replace(staged, path)
    finally:
        Path(staged).unlink(missing_ok=True)
