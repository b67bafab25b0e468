"""The human's word on a fact, a dispute or an agent."""

from collections.abc import Sequence

from hippo.curate.redact import Redactor
from hippo.curate.rulings import decide
from hippo.errors import HippoError, Invalid
from hippo.memory.access import Vault
from hippo.memory.concealing import save_desk, stored_secrets
from hippo.memory.get import find_to_change
from hippo.memory.pages import save_pages
from hippo.vault.config import CONFIG, SHARED
from hippo.vault.document import Document, parse_document, present
from hippo.vault.fact import Fact
from hippo.vault.markdown import inert
from hippo.vault.names import field_name, fold, slugify
from hippo.vault.note import parse_note, split_tags
from hippo.vault.values import Value, shown


def correct(vault: Vault, entity: str, field: str, value: Value, *, pool: str | None = None) -> str:
    """Make a value canon, by the human. Gives it as it is shown."""
    return _set(vault, entity, field, value, None, pool, ruling=False)


def rule(
    vault: Vault,
    entity: str,
    field: str,
    value: Value | None = None,
    *,
    pick: str | None = None,
    pool: str | None = None,
) -> str:
    """Settle a dispute with a value, or `pick` the author who is right."""
    return _set(vault, entity, field, value, pick, pool, ruling=True)


def _set(
    vault: Vault, entity: str, field: str, value: Value | None, pick: str | None, pool: str | None, ruling: bool
) -> str:
    vault.only_human("correct a fact or rule on a dispute")
    shelf, card = find_to_change(vault, entity, pool)
    desk, name = vault.desk(shelf.pool), field_name(field)
    draft = desk.open(card.path)
    disputes = shelf.disputes_on(card.slug, only_open=True)
    dispute = next((dispute for dispute in disputes if dispute.field == name), None)
    if ruling and not dispute:
        others = f"its open ones are on {', '.join(d.field for d in disputes)}" if disputes else "use `hippo correct`"
        raise HippoError(f"{card.title} has no open dispute on {name}; {others}")
    if card.type == "quest" and name in ("status", "deadline", "owner"):
        raise Invalid(f"{name} is part of the quest itself; edit it in {card.path}")
    if name not in draft.facts and any(rel == name for rel, _ in draft.relations):
        raise Invalid(f"{name} is a relation; `hippo remember --relation` adds one, and with --remove ends one")
    if pick and dispute:
        sides = {
            vault.config.human if vault.config.is_human(s.by) else s.by: s
            for s in sorted(dispute.claims, key=lambda s: s.at or "")
        }
        if (side := sides.get(vault.config.author(pick))) is None:
            raise Invalid(f"{pick} made no claim in this dispute; pick one of {', '.join(map(str, sides))}")
        held = draft.facts.get(name)
        value = held.value if held and side.is_secret and "#" not in shown(side.value) else side.value
    if value is None or not shown(value).strip():
        raise Invalid("give the right value" + ", or --pick its author" * ruling)
    if Redactor(stored_secrets(vault, shelf.pool)).within(shown(value)):
        raise Invalid(f"that is one of your secrets; use `hippo secrets set {card.slug} {name}`")
    decide(desk, draft, name, value.strip() if isinstance(value, str) else value, dispute)
    verb, text = "rule" if dispute else "correct", Fact(value).text
    change = vault.change(f"{verb}({vault.config.human}): {card.slug}.{name}" + f" = {text[:60]}" * bool(dispute))
    save_desk(vault, desk, change)
    save_pages(vault, shelf.pool, change)
    return text


def approve(
    vault: Vault, agent: str, *, authority: Sequence[str] = (), roles: Sequence[str] = (), dismiss: bool = False
) -> str | None:
    """Give an agent a party note, authority over some domains, and roles, or `dismiss` its request. Gives the path."""
    vault.only_human("approve an agent")
    config, agent = vault.config, vault.config.author(agent)
    if agent == config.human or "party" not in config.types:
        raise Invalid(f"{agent} cannot join the party; give an agent's id, in a vault whose config has the type party")
    domains = split_tags(authority)
    vault.index.refresh()
    used = {fold(name) for name in (*config.domains, *config.types)}
    if unknown := [domain for domain in domains if config.domains and fold(domain) not in used]:
        raise Invalid(
            f"{unknown[0]!r} is neither a domain ({', '.join(config.domains)}) nor a type of note "
            f"({', '.join(config.types)}); add it to `domains` in {CONFIG}"
        )
    asking = vault.shelf().introductions(agent)
    if dismiss and not asking:
        raise HippoError(f"{agent} has not asked to join, so there is nothing to dismiss")
    change = vault.change(f"party({config.human}): {'dismiss' if dismiss else 'approve' if asking else 'add'} {agent}")
    path = None
    if not dismiss:
        member = vault.shelf().party.get(agent)
        path = member.path if member else f"{config.types['party'].folder}/{agent}.md"
        if not member and (taken := vault.shelf().catalog.with_slug(agent)):
            raise HippoError(f"{taken[0].path} has that name; rename it first, or mend it if it is the agent's note")
        asked = parse_document(vault.store.read(max(asking)) or b"") if asking else Document({}, "")
        about = {key: str(asked.meta[key]) for key in ("title", "lane", "host") if asked.meta.get(key)}
        fresh = Document({}, "").write(
            {"type": "party", "title": agent} | about, f"## Notes\n{inert(asked.body.strip())}\n"
        )
        note = member or parse_note(path, fresh, config)
        meta = note.meta | present(authority=list(dict.fromkeys([*note.authority, *domains])))
        meta |= present(roles=list(dict.fromkeys([*note.roles, *map(slugify, split_tags(roles))])))
        change.put(path, member.document.source if member else None, note.document.write(meta, note.document.body))
    for introduction in asking:
        change.put(introduction, vault.store.read(introduction), None)
    vault.save(change)
    save_pages(vault, SHARED, change)
    return path
