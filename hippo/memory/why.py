"""Why a fact stands: who said it, in which words, in which commit, and by which rule."""

from contextlib import ExitStack
from typing import Any

from hippo.curate.draft import Draft, described
from hippo.errors import HippoError
from hippo.memory.access import Vault
from hippo.memory.get import find
from hippo.store.github import GitHubStore
from hippo.store.history import History
from hippo.vault.chronicle import Logged
from hippo.vault.document import present
from hippo.vault.fact import MASK, Fact
from hippo.vault.names import field_name
from hippo.vault.precedence import RULES, Standing
from hippo.vault.values import shown


def why(vault: Vault, entity: str, field: str | None = None, *, pool: str | None = None) -> list[dict[str, Any]]:
    """For each fact: its value, quote, author, time and commit, the rule that decided, and every claim made."""
    shelf, card = find(vault, entity, pool)
    draft = vault.desk(shelf.pool).open(card.path)
    facts = {name: fact for name, fact in draft.facts.items() if not field or name == field_name(field)}
    if field and not facts:
        raise HippoError(f"{card.title} has no fact {field!r}; it has {', '.join(draft.facts) or 'none'}")
    with ExitStack() as stack:
        git = vault.store.git
        history = stack.enter_context(History(git)) if git and git.installed else None
        return [_explained(vault, shelf.pool, history, draft, name, fact) for name, fact in facts.items()]


def _explained(vault: Vault, pool: str, history: History | None, draft: Draft, name: str, fact: Fact) -> dict[str, Any]:
    hidden, standing, claims = fact.is_secret or name in draft.note.exposed(vault.config), Standing(), []
    for logged in draft.fields.get(name, ()):
        claim, reading = logged
        said = claim.detail if claim.detail and "value" in claim.detail else {"value": claim.value}
        claims.append(
            present(
                value=MASK if hidden else Fact(said["value"]).text,
                by=said.get("by", reading.by),
                at=said.get("at") if claim.op == "found" else said.get("at", reading.at),
                episode=reading.episode,
                quote="" if hidden else claim.quote,
                curator=reading.curator if reading.episode else "",
                outcome=standing.apply(logged),
            )
        )
    deciding = [
        claim["outcome"] for claim in claims if claim["outcome"] not in ("confirmed", "echoed", "outdated", "ignored")
    ]
    source = described(draft, name, fact)
    if not hidden and standing.rule == "found" and fact.src:  # from before the log: the episode is all there is
        source |= present(quote=next(iter(vault.shelf(pool).texts(fact.src[0])), ""))
    return source | present(
        entity=draft.slug,
        rule=RULES[deciding[-1]] if deciding else "",
        commit=standing.basis and _commit(vault, pool, history, draft, standing.basis, fact),
        was=[]
        if hidden
        else [present(value=old.text, by=old.by or vault.config.human, at=old.at) for old in standing.history],
        claims=claims,
    )


def _commit(vault: Vault, pool: str, history: History | None, draft: Draft, basis: Logged, fact: Fact) -> str | None:
    """The commit that logged the claim; for one that is only in the note, the commit that put it there."""
    rows = "select path from readings where pool = ? and episode = ? and read = ?"
    path = basis.claim.op != "found" and vault.index.one(rows, pool, basis.reading.episode, basis.reading.read)
    if isinstance(vault.store, GitHubStore):
        log = vault.store.log(path or draft.note.path)
        later = [commit for commit, at, _ in log if not path or at[:19] >= basis.reading.read[:19]]
        return next(
            (commit for commit, _, run in log if run == basis.reading.run), later[-1 if path else 0] if later else None
        )
    if not history:
        return None
    if path:
        return history.first_with(f'"read":"{basis.reading.read}","order":"{basis.reading.order}"', path)
    is_new = basis in draft.noticed and basis.claim.op == "edit"
    return history.first_with(
        fact.src[0] if fact.src and not is_new else shown(fact.value).split("\n")[0], draft.note.path
    )
