"""The owner's key and secret values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from warnings import warn

from hippo.curate.rulings import decide
from hippo.errors import HippoError, Invalid
from hippo.memory.access import Vault
from hippo.memory.concealing import save_desk
from hippo.memory.get import find, find_to_change
from hippo.memory.pages import save_pages
from hippo.secrets import NO_KEY, Keys
from hippo.vault.change import Change
from hippo.vault.config import CONFIG, edit_config, pool_name
from hippo.vault.document import as_texts, parse_document
from hippo.vault.episode import MAX_EPISODE_BYTES, parse_episode
from hippo.vault.fact import MASK
from hippo.vault.names import field_name, unlink
from hippo.vault.sealed import is_ciphertext, original_path


@dataclass(frozen=True)
class Keyed:
    recipients: list[str]
    identity_file: str
    reencrypted: int
    warnings: list[str]


def keygen(vault: Vault, *, reuse: bool = False) -> Keyed:
    """Make this machine's age identity, or `reuse` it, and add it to the vault's recipients."""
    vault.only_human("change the keys")
    vault.store.check_writable()
    if not reuse:
        vault.keys.generate()
    elif not vault.keys.file.exists():
        raise HippoError(f"there is no identity at {vault.keys.file} to reuse; leave out --reuse to make one")
    return _rekey(vault, [vault.keys.public_key], [], may_defer=True)


def rekey(vault: Vault, *, add: Sequence[str] = (), remove: Sequence[str] = ()) -> Keyed:
    """Add and remove recipients, and encrypt every secret again to those that there then are, all or nothing."""
    vault.only_human("change the keys")
    return _rekey(vault, as_texts(add, "add"), as_texts(remove, "remove"), may_defer=False)


def _rekey(vault: Vault, add: Sequence[str], remove: Sequence[str], may_defer: bool) -> Keyed:
    config, old, source = vault.config, vault.keys, vault.store.read(CONFIG)
    if source is None:
        raise HippoError(f"the vault has no {CONFIG} to hold a key; copy one from a new vault")
    if set(remove) - set(config.recipients):
        raise Invalid("that key is not a recipient; `hippo secrets rekey --json` lists them")
    recipients = [key for key in dict.fromkeys([*config.recipients, *add]) if key not in remove]
    if not recipients:
        raise Invalid("the last recipient cannot be removed; add another first" if remove else NO_KEY)
    new, change = Keys(tuple(recipients), vault.settings), vault.change(f"secrets({config.human}): set the recipients")
    new.seal(b"")
    values = {"secrets.recipient": recipients[0], "secrets.recipients": recipients[1:]}
    warnings = []
    with vault.store.exclusive():
        try:
            if not may_defer or tuple(recipients) != config.recipients:
                _reencrypt(vault, old, new, change)
                values["secrets.sealed_for"] = replace(config, recipients=tuple(recipients)).recipients_digest
        except HippoError:
            if not may_defer:
                raise
            change.edits.clear()
            values["secrets.sealed_for"] = config.sealed_for or config.recipients_digest
            warnings.append("this key cannot open the older secrets; run `hippo secrets rekey` where a key can")
        count = len(change.edits)
        change.put(CONFIG, source, edit_config(source, values))
        vault.index.refresh()
        vault.commit(change)
    if remove:
        warnings.append("a removed key still opens the older copies in git's history, so change those secrets")
    return Keyed(recipients, str(old.file), count, warnings)


def reseal(vault: Vault) -> None:
    """After a merge that brought together new recipients, and secrets sealed to the old ones."""
    change = vault.change(f"secrets({vault.config.human}): encrypt to the recipients that there now are")
    try:
        _reencrypt(vault, vault.keys, vault.keys, change)
        vault.index.refresh()
        vault.commit(change)
    except HippoError:
        advice = "run `hippo secrets rekey` on a machine with the identity"
        warn(f"a secret was stored on one machine while the keys changed on another; {advice}", stacklevel=2)


def _reencrypt(vault: Vault, old: Keys, new: Keys, change: Change) -> None:
    sealed: dict[bytes, bytes] = {}  # copies of one ciphertext must stay copies

    def again(ciphertext: bytes, path: str) -> bytes:
        if ciphertext not in sealed:
            sealed[ciphertext] = new.seal(old.must_open(ciphertext, path))
        return sealed[ciphertext]

    def armor(value: object, path: str) -> object:
        return again(f"{value}\n".encode(), path).decode().strip() if is_ciphertext(value) else value

    for path in sorted(vault.store.scan((".md", ".age"))):
        role = vault.config.locate(path).role
        if role == "secret" and (data := vault.store.read(path)):
            change.put(path, data, again(data, path))
        elif role == "inbox" and b"BEGIN AGE" in (data := vault.store.read(path) or b""):
            episode = parse_episode(path, data, vault.config, "")
            facts = tuple({key: armor(part, path) for key, part in fact.items()} for fact in episode.facts)
            change.put(path, data, episode._replace(text=str(armor(episode.text, path)), facts=facts).write())


def set_secret(vault: Vault, entity: str, field: str, value: str | None, *, pool: str | None = None) -> list[str]:
    """Store a secret as the human's canon. With None, encrypt what the note has there. Gives any warnings."""
    vault.only_human("set a secret")
    if not vault.config.recipients:
        raise HippoError(NO_KEY)
    if len((value or "").encode()) > MAX_EPISODE_BYTES:
        raise Invalid(f"a secret may have {MAX_EPISODE_BYTES:,} bytes; keep larger ones in files of their own")
    vault.index.refresh()
    name, desk = field_name(field), vault.desk(pool_name(pool))
    if desk.shelf.catalog.find(entity):
        draft = desk.open(find_to_change(vault, entity, pool)[1].path)
    else:
        draft = desk.create(unlink(entity), "item" if "item" in vault.config.types else vault.config.default_type, ())
    held = draft.facts.get(name)
    values = {key: draft.facts[key].text for key in draft.note.exposed(vault.config)}
    values |= {name: held.text} if held and not held.is_secret else {}
    for key, plain in values.items():  # what stood there is a secret too, whether or not it is replaced
        decide(desk, draft, key, desk.safe.seal(plain, draft.slug, None))
    if value:
        decide(desk, draft, name, desk.safe.seal(value, draft.slug, None))
    elif name not in values:
        raise Invalid("the secret is empty; give it on standard input, or at the prompt")
    change = vault.change(f"secrets({vault.config.human}): set {draft.slug}.{name}")
    save_desk(vault, desk, change)
    save_pages(vault, desk.shelf.pool, change)
    return desk.warnings


def secrets(
    vault: Vault, name: str | None = None, field: str | None = None, *, pool: str | None = None
) -> dict[str, str]:
    """Decrypt a note's secrets, or an episode by its id. With no name, list what there is, masked."""
    vault.only_human("read secrets")
    vault.index.refresh()
    return _opened(vault, name, field, pool) if name else _listed(vault, pool)


def _listed(vault: Vault, pool: str | None) -> dict[str, str]:
    name = pool_name(pool)
    rows = "select slug || ' ' || field from facts join notes using (path) where facts.pool = ? and value = ?"
    folder = original_path(vault.config, name, "")[: -len(".age")]
    episodes = [path[len(folder) : -len(".age")] for path in vault.store.scan((".age",)) if path.startswith(folder)]
    episodes += vault.index.column("select id from episodes where pool = ? and waiting and secret", name)
    return dict.fromkeys(sorted(vault.index.column(rows, name, MASK)) + sorted(episodes), MASK)


def _opened(vault: Vault, name: str, field: str | None, pool: str | None) -> dict[str, str]:
    keys, path = vault.keys, original_path(vault.config, pool_name(pool), name)
    sealed = vault.store.read(path) if "/" not in name and "\\" not in name else None
    if waiting := vault.index.one(
        "select path from episodes where id = ? and pool = ? and waiting", name, pool_name(pool)
    ):
        path, sealed = waiting, parse_document(vault.store.read(waiting) or b"").body.encode()
    if is_ciphertext(sealed):
        return {name: parse_document(keys.must_open(sealed, path)).body.removesuffix("\n")}
    shelf, card = find(vault, name, pool)
    desk = vault.desk(shelf.pool)
    draft, shown = desk.open(card.path), {}
    for key, fact in draft.facts.items():
        if fact.is_secret and (not field or field_name(field) == key):
            rivals = {f"{key} ({side.by})": side for side in draft.standings[key].rivals[1:] if side.is_secret}
            for label, side in ({key: fact} | rivals).items():
                shown[label] = keys.must_open(desk.safe.read(side.value), desk.safe.path(side.value) or key).decode()
    if not shown:
        raise HippoError(
            f"{card.title} has no secret{f' named {field}' if field else ''}; `hippo secrets show` lists all"
        )
    return shown
