"""Making a vault, or adding hippo to one that Obsidian already has."""

from pathlib import Path
from typing import Any

from hippo.errors import HippoError, Invalid
from hippo.memory.access import Vault
from hippo.memory.pages import put_handbook
from hippo.memory.template import seed, template
from hippo.memory.tidy import format_notes
from hippo.settings import Settings
from hippo.store.git import Git
from hippo.store.local import LocalStore
from hippo.vault.change import BOOTSTRAP, Change
from hippo.vault.config import CONFIG, Config, edit_config, parse_config, time_zone
from hippo.vault.document import as_texts, encode, parse_document
from hippo.vault.episode import ulid
from hippo.vault.names import fold, free_name, is_device, slugify

_PLACEHOLDER = "characters/player.md"


def init(root: Path, seed_name: str | None, adopt: bool, options: dict[str, Any]) -> None:
    if adopt and seed_name:
        raise Invalid("a seed needs an empty folder; use --seed or --adopt, not both")
    _check_target(root, adopt)
    files = template() | (seed(seed_name) if seed_name else {})
    if problem := parse_config(files[CONFIG]).version_problem:
        raise HippoError(problem)
    files[CONFIG] = edit_config(files[CONFIG], _settings(options))
    files = _for_human(files, parse_config(files[CONFIG]).human, options["human"])
    if adopt:
        files = _fitted(files, LocalStore(root))
    if not Git(root).installed:
        raise HippoError("git is not installed; a vault keeps its history in git, so install it first")
    root.mkdir(parents=True, exist_ok=True)
    if not (root / ".git").exists():
        Git(root).run("init", "-q", "-b", "main")
    store = LocalStore(root)
    email = Git(root).email()
    files[CONFIG] = edit_config(files[CONFIG], {"identities": [email] if email else []})
    trailers = {"Hippo-Run": f"init-{ulid().lower()}"}
    scaffold, notes, guide = (Change(BOOTSTRAP, "chore(init): set up hippo", trailers=trailers) for _ in range(3))
    ignored = files.pop(".gitignore")
    for path, data in files.items():
        scaffold.put(path, None, data)
    scaffold.put(".gitignore", before := store.read(".gitignore"), _ignoring(before or ignored))
    store.save(scaffold)
    vault = Vault(store, Settings(), cached=False)
    format_notes(vault, notes)
    put_handbook(vault.shelf(), guide)
    vault.save(guide)
    vault.close()
    store.commit()


def _check_target(root: Path, adopt: bool) -> None:
    names = {path.name.lower() for path in root.iterdir()} - {".git", ".ds_store"} if root.exists() else set()
    if "_hippo" in names:
        raise HippoError(f"{root} is a hippo vault already; use it with `hippo -v {root} status`")
    if names and not adopt:
        raise HippoError(f"{root} is not empty; choose a new folder, or add hippo to these notes with --adopt")
    if adopt and not root.is_dir():
        raise HippoError(f"{root} does not exist; name your Obsidian vault, or leave out --adopt")


def _settings(options: dict[str, Any]) -> dict[str, Any]:
    values = {key: value for key, value in options.items() if value is not None}
    if "human" in values:
        values["human"] = slugify(values["human"])
        if values["human"] in ("curator", "unknown", "hippocampus", "untitled") or is_device(values["human"]):
            raise Invalid(f"{options['human']!r} cannot be your id; use your name")
    if "timezone" in values:
        values["timezone"] = str(time_zone(values["timezone"]))
    if "domains" in values:
        values["domains"] = list(as_texts(values["domains"], "domains"))
    return values


def _for_human(files: dict[str, bytes], human: str, name: str | None) -> dict[str, bytes]:
    """The placeholder becomes the human's own note, unless a seed brings one."""
    own = f"characters/{human}.md"
    if own == _PLACEHOLDER:
        return files
    document = parse_document(files.pop(_PLACEHOLDER))
    title = name if name and not name.islower() else human.replace("-", " ").title()
    if not any(fold(path).endswith(f"/{human}.md") for path in files):
        files[own] = document.write(document.meta | {"title": title, "aliases": [title]}, document.body)
    return files


def _fitted(files: dict[str, bytes], store: LocalStore) -> dict[str, bytes]:
    """The template under names that the vault does not use, in any letter case."""
    config = parse_config(files[CONFIG])
    taken = {fold(path.name) for path in store.root.iterdir()}
    stems = {fold(path.rpartition("/")[2][:-3]) for path in store.scan()}
    keys = {f"folders.{name}": folder for name, folder in config.folders.items()}
    keys |= {f"types.{name}.folder": note_type.folder for name, note_type in config.types.items()}
    moved = {folder: free_name(f"hippo-{folder}", taken) for folder in keys.values() if folder in taken}
    values = {key: moved[folder] for key, folder in keys.items() if folder in moved}
    if fold(Config.handbook) in taken:
        values["handbook"] = moved[Config.handbook] = free_name("hippo-handbook", stems) + ".md"
    fitted = {}
    for path, data in (files | {CONFIG: edit_config(files[CONFIG], values)}).items():
        top, slash, rest = path.partition("/")
        theirs = fold(top) in taken and top not in (*moved, ".gitignore")
        if theirs or top in ("README.md", ".obsidian", ".github") or (top == "characters" and rest[:-3] in stems):
            continue
        for old, new in moved.items() if top in ("AGENTS.md", "CLAUDE.md") else ():
            data = data.replace(f"`{old}".encode(), f"`{new}".encode())
        fitted[moved.get(top, top) + slash + rest] = data
    return fitted


def _ignoring(gitignore: bytes) -> bytes:
    """`.env` holds keys, so it must be ignored whatever else is."""
    if b".env" in gitignore.splitlines():
        return gitignore
    return gitignore + encode(("" if gitignore.endswith(b"\n") else "\n") + ".env\n", like=gitignore[3:])
