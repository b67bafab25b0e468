"""The human's decisions on single facts."""

from hippo.curate.desk import Desk, Learned
from hippo.curate.draft import Draft
from hippo.errors import Invalid
from hippo.vault.credentials import credentials
from hippo.vault.dispute import Dispute
from hippo.vault.fact import SECRET, Fact
from hippo.vault.values import Value, same_value, shown


def decide(desk: Desk, draft: Draft, field: str, value: Value, dispute: Dispute | None = None) -> None:
    """Make a value canon by the human. A secret field takes only a token."""
    held = draft.facts.get(field)
    if shown(value).startswith(SECRET):
        if desk.safe.read(value) is None:
            raise Invalid(f"{value} names no secret")
    elif desk.config.is_secret(draft.note.type, field) or (held and held.is_secret) or credentials(shown(value)):
        raise Invalid(f"that is a secret; use `hippo secrets set {draft.slug} {field}`, or `hippo rule` with --pick")
    sources = tuple(dict.fromkeys(source for side in dispute.claims for source in side.src)) if dispute else ()
    fact = Fact(value, "canon", desk.config.human, desk.now, sources, keywords=held.keywords if held else ())
    outcome = desk.put(draft, "ruling" if dispute else "edit", field, fact)
    desk.learned.append(Learned(draft.slug, field, fact.text, outcome, desk.config.human, "canon"))


def apply_ruling(desk: Desk, dispute: Dispute) -> bool:
    """Apply the ruling written in a dispute, unless that was done before and it has not been changed since."""
    drafts = desk.open_all(dispute.entity)
    if len(drafts) != 1 or dispute.ruling is None:
        raise Invalid("its `entity` must link to exactly one note; mend the link")
    (draft,) = drafts
    held = draft.facts.get(dispute.field)
    revised = held and draft.standings[dispute.field].rule == "ruled" and not same_value(held.value, dispute.ruling)
    if not (dispute.is_open or revised or (held and held.status == "disputed")):
        return False
    if draft.leak:
        raise Invalid(f"{draft.note.path}: {draft.leak}")
    decide(desk, draft, dispute.field, dispute.ruling, dispute)
    return True
