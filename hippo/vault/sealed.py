"""Where secrets lie, and what of a secret episode stays readable.

Each secret value has a ciphertext of its own, which the log names by a token, `secret://#<id>`. A note names only the
current one, `secret://<slug>/<field>`, which is a copy at the path that the format gives.
"""

import hashlib
import re
from collections.abc import Callable
from typing import Any

from hippo.errors import Invalid
from hippo.vault.config import Config
from hippo.vault.credentials import credentials
from hippo.vault.episode import Episode
from hippo.vault.fact import SECRET
from hippo.vault.redaction import spellings
from hippo.vault.values import Value, shown

_ARMOR = re.compile(
    r"-----BEGIN AGE ENCRYPTED FILE-----\s+YWdlLWVuY3J5cHRpb24u[\w+/=\s]+-----END AGE ENCRYPTED FILE-----\s*"
)
_REFERENCE = re.compile(rf"{SECRET}(?:#(\w+)|([^/\\.][^/\\]*/\w+))")


def is_ciphertext(value: object) -> bool:
    if isinstance(value, bytes):
        return value.startswith(b"age-encryption.org/v1\n") or is_ciphertext(value.decode("ascii", "replace"))
    return isinstance(value, str) and bool(_ARMOR.fullmatch(value))


def token_for(ciphertext: bytes) -> str:
    return f"{SECRET}#{hashlib.sha256(ciphertext).hexdigest()[:20]}"


def reference(slug: str, field: str) -> str:
    return f"{SECRET}{slug}/{field}"


def secret_path(config: Config, pool: str, value: Value) -> str | None:
    """The file that a token or a reference names."""
    match = _REFERENCE.fullmatch(shown(value))
    return match and f"{config.folder('secrets', pool)}/{match[2] or f'_values/{match[1]}'}.age"


def original_path(config: Config, pool: str, episode: str) -> str:
    """The whole of an episode that the chronicle shows in part, or not at all."""
    return f"{config.folder('secrets', pool)}/_episodes/{episode}.age"


def everything_said(episode: Episode) -> str:
    parts = [str(part) for fact in episode.facts for part in fact.values()]
    return "\n".join([episode.text, episode.ref, str(episode.extra or ""), *episode.about, *episode.tags, *parts])


def secret_values(episode: Episode, is_secret: Callable[[dict[str, Any]], bool]) -> list[str]:
    """What is known to be secret in an episode that is not sealed yet. In a flagged one, every fact's value is."""
    facts = [fact for fact in episode.facts if "value" in fact and (episode.secret or is_secret(fact))]
    return [shown(fact["value"]) for fact in facts] + credentials(everything_said(episode))


def seal_episode(episode: Episode, values: list[str], seal: Callable[[bytes], bytes]) -> Episode:
    """In the clear stay its author, time, kind and ref, its facts' names, and values that are not secret.

    So a curator with only the public key can file it.
    """
    text, secret = seal(episode.write()).decode().strip(), spellings(values)
    facts = []
    for fact in episode.facts:
        fact = {key: part for key, part in fact.items() if key != "keywords"}
        if "value" in fact and (shown(fact["value"]) in values or secret.search(shown(fact["value"]))):
            if fact.get("add") or fact.get("remove"):
                raise Invalid("a secret field holds one value; give each secret a field of its own")
            fact["value"] = seal(shown(fact["value"]).encode()).decode().strip()
        facts.append(fact)
    names = [episode.ref, *(fact.get(key, "") for fact in facts for key in ("entity", "field", "rel", "target"))]
    if spellings([value for value in values if len(value) > 3]).search("\n".join(names)):
        raise Invalid("a secret is part of a name, a field or the ref, which are not encrypted; take it out of them")
    return episode._replace(text=text, about=(), tags=(), facts=tuple(facts), secret=True, extra=None)
