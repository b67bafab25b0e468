"""The files that ship with hippo: the vault template and the seeds."""

from pathlib import Path

from hippo.errors import HippoError

_PACKAGE = Path(__file__).parent.parent
_SHIPPED = _PACKAGE if (_PACKAGE / "vault_template").is_dir() else _PACKAGE.parent  # a wheel, or a checkout


def template() -> dict[str, bytes]:
    return _files(_SHIPPED / "vault_template")


def seed(name: str) -> dict[str, bytes]:
    """A bundled seed by its name, or any folder."""
    bundled = {folder.name: folder for folder in (_SHIPPED / "seeds").iterdir()}
    folder = bundled.get(name) or Path(name).expanduser()
    if not folder.is_dir():
        raise HippoError(f"there is no seed {name!r}; give a folder, or one of: {', '.join(sorted(bundled))}")
    return _files(folder)


def _files(root: Path) -> dict[str, bytes]:
    paths = (path.relative_to(root) for path in sorted(root.rglob("*")) if path.is_file() and not path.is_symlink())
    private = {".git", ".hippo", ".env", ".DS_Store"}
    return {path.as_posix(): (root / path).read_bytes() for path in paths if private.isdisjoint(path.parts)}
