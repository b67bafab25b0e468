"""Saving a desk with no secret left in the clear, and saying what git's history still holds."""

import shlex
from collections.abc import Callable, Iterable

from hippo.curate.desk import Desk
from hippo.curate.redact import Redactor, redact
from hippo.curate.safe import Secret
from hippo.memory.access import Vault
from hippo.memory.themes import Themes
from hippo.search.index import delete_index
from hippo.store.history import History
from hippo.vault.change import Change
from hippo.vault.config import SHARED
from hippo.vault.fact import MASK
from hippo.vault.redaction import is_distinctive

PURGE_LIST = "blobs-to-purge"
REMOTE_PURGE = "To purge it from git's history, clone the vault and use `git filter-repo --replace-text`."
_SUBJECTS = r"regex:\A(edit|rule|correct|secrets|rename|merge)[(:].*==>\1" + "\n"  # those that name notes or values


def save_desk(vault: Vault, desk: Desk, change: Change, known: Iterable[Secret] = ()) -> None:
    """Finish and save. What the desk found to be secret goes from the whole pool, and the `known` from this change."""
    desk.finish(change)
    redactor, found, held = Redactor([*desk.safe.found, *known]), bool(desk.safe.found), []
    if redactor.secrets:
        held = redact(change, desk.shelf, vault.keys, redactor, everywhere=found)
    vault.save(change)
    if not held:
        return
    try:
        Themes(desk.shelf).mend(mended := Change(change.actor, change.message, trailers=change.trailers))
        vault.save(mended)
    finally:
        purge_index(vault)
    held += [path for path, edit in mended.edits.items() if redactor.within(edit.before)]
    for path in held:
        if vault.config.locate(path).role != "generated" and redactor.within(vault.store.read(path)):
            desk.warnings.append(f"{path}: your own text still holds a secret; take it out")
    telling = Redactor(secret for secret in redactor.secrets if is_distinctive(secret.value))
    commits = in_history(vault, held, lambda path, data: bool((redactor if path in held else telling).within(data)))
    if vault.store.is_remote:
        desk.warnings.append(f"a secret was committed in the clear. Change it if you can. {REMOTE_PURGE}")
    elif commits:
        named = ", ".join(commit[:7] for commit in commits[:10])
        desk.warnings.append(
            f"a secret was committed in the clear, in {named}. Change it if you can. {purge_steps(vault, telling)}"
        )


def stored_secrets(vault: Vault, pool: str) -> list[Secret]:
    """Where the identity is, a repeat of one of the pool's secrets, or of the shared ones, can be told."""
    found = []
    for name in dict.fromkeys([pool, SHARED]) if vault.keys.file.exists() else ():
        desk = vault.desk(name)
        for note in desk.shelf.notes("path in (select path from facts where value = ?)", MASK):
            opened = (desk.safe.plain(fact.value) for fact in note.facts.values() if fact.is_secret)
            found += [Secret(value, note.slug) for value in opened if value and is_distinctive(value)]
    return found


def purge_index(vault: Vault) -> None:
    vault.index.purge()
    if not vault.cached and vault.store.is_real:
        delete_index(vault.store, vault.settings.cache_dir)


def in_history(vault: Vault, paths: Iterable[str], holds: Callable[[str, bytes], bool]) -> list[str]:
    """The commits that brought in versions which `holds`, of these files or of any that is gone, as after a rename.

    Those versions join the list to purge.
    """
    store = vault.store
    if not store.git or not store.git.installed:
        return []
    pages = [vault.config.handbook, *vault.index.column("select path from files where role in ('generated', 'theme')")]

    def is_tainted(path: str, data: bytes) -> bool:
        return holds(path, data) and data != store.read(path)

    with History(store.git) as history:
        commits, blobs = history.holding({*paths, *pages}, is_tainted)
    if blobs and store.is_real:
        listed = store.state / PURGE_LIST
        listed.write_text((listed.read_text() if listed.exists() else "") + "".join(f"{blob}\n" for blob in blobs))
    return commits


def purge_steps(vault: Vault, redactor: Redactor, paths: Iterable[str] = ()) -> str:
    listed = (vault.store.state / PURGE_LIST).relative_to(vault.store.root).as_posix()
    named = "".join(f" --path {shlex.quote(path)}" for path in paths)
    subjects = ""
    if vault.store.git and vault.store.is_real and redactor.within(vault.store.git.ask("log", "--all", "--format=%s")):
        (vault.store.state / "subjects").write_text(_SUBJECTS)
        subjects = f" --replace-message {listed.removesuffix(PURGE_LIST)}subjects"
    return (
        "To purge it from git's history, commit your own edits and then run, in the vault:\n"
        f"    git filter-repo --force --strip-blobs-with-ids {listed}{subjects}{named and ' --invert-paths' + named}\n"
        "  That removes the remote, so add it again, run `git push --force`, and clone anew everywhere else."
    )
