"""Dispute notes: the sides of a conflict, and the human's ruling on it."""

from typing import Any, NamedTuple

from hippo.errors import Invalid
from hippo.vault.config import Config
from hippo.vault.document import Document, as_choice, as_mappings, as_text, parse_document, present, with_keys
from hippo.vault.fact import Fact, read_fact
from hippo.vault.markdown import Body, inline
from hippo.vault.names import clip, field_name, link, slugify, stem, unlink
from hippo.vault.times import local_day
from hippo.vault.values import Value, same_value

KEYS = ("type", "entity", "field", "status", "claims", "ruling", "opened", "resolved")


class Dispute(NamedTuple):
    path: str
    entity: str
    field: str
    is_open: bool = True
    claims: tuple[Fact, ...] = ()
    ruling: Value | None = None
    document: Document | None = None

    @property
    def line(self) -> str:
        sides = " vs ".join(f"{inline(side.text)} ({side.by or 'human'})" for side in self.claims)
        return f"{link(stem(self.path))} — {link(self.entity)} · {self.field}: {sides}"

    def with_claims(self, claims: list[Fact]) -> "Dispute":
        """Open, with each author's value listed once."""
        merged = list(self.claims)
        for claim in claims:
            for n, known in enumerate(merged):
                if known.by == claim.by and same_value(known.value, claim.value):
                    sources = tuple(dict.fromkeys(known.src + claim.src))
                    merged[n] = known._replace(at=max(known.at or "", claim.at or "") or None, src=sources)
                    break
            else:
                merged.append(claim)
        return self._replace(is_open=True, claims=tuple(merged), ruling=self.ruling if self.is_open else None)

    def write(self, title: str, now: str, config: Config) -> bytes:
        document = self.document or Document({}, "")
        old = with_keys(document.meta, KEYS)
        reopened = self.is_open and as_text(old.get("status"), "status").lower() == "resolved"
        own: dict[str, Any] = {
            "type": "dispute",
            "entity": link(self.entity),
            "field": self.field,
            "status": "open" if self.is_open else "resolved",
            "claims": [present(value=side.value, by=side.by, at=side.at, src=side.src) for side in self.claims],
            "ruling": self.ruling,
            "opened": now if reopened else old.get("opened") or now,
            "resolved": None if self.is_open else now,
        }
        meta = present(**own) | {key: value for key, value in old.items() if key not in KEYS}
        return document.write(meta, self._body(document, title, config))

    def _body(self, document: Document, title: str, config: Config) -> str:
        lines = [f"# ⚖ {inline(title)} · {self.field}", "", f"Reports on {link(self.entity)} disagree:", ""]
        for side in self.claims:
            day = f" on {local_day(side.at, config.zone)}" if side.at else ""
            lines.append(f"- **{inline(side.text)}** — {link(side.by or config.human)}{day}")
        advice = ["", "> [!question] Your call", "> Add the property `ruling` with the right value, then sleep."]
        body = Body(document.body)
        if document.body.strip() and not body.regions and not self.is_open:  # the original tool's, with no region
            return document.body
        own = ("# ⚖ ", "Reports on [[", *advice[1:])
        typed = [line for line in body.region("claims").split("\n") if _is_typed(line, own)]
        text = body.with_regions({"claims": "\n".join(lines + advice if self.is_open else lines)})
        return "\n".join([text, *typed, ""]) if typed else text


def _is_typed(line: str, own: tuple[str, ...]) -> bool:
    is_side = line.startswith("- **") and (line.endswith("]]") or line[-16:-10] == "]] on ")
    return bool(line.strip()) and not is_side and not line.startswith(own)


def dispute_name(entity: str, field: str) -> str:
    return clip(f"dispute-{slugify(entity)}-{field.replace('_', '-')}", 240)


def parse_dispute(path: str, data: bytes, config: Config) -> Dispute:
    document = parse_document(data)
    meta = with_keys(document.meta, KEYS)
    entity, field = unlink(as_text(meta.get("entity"), "entity")), as_text(meta.get("field"), "field")
    if not entity or not field:
        raise Invalid("a dispute needs an `entity` and a `field` in its frontmatter")
    claims = (read_fact(claim, "claims", config.zone) for claim in as_mappings(meta.get("claims"), "claims"))
    ruling = read_fact(meta.get("ruling"), "ruling", config.zone)
    return Dispute(
        path,
        entity,
        field_name(field),
        as_choice(meta.get("status"), "status", ("open", "resolved"), "open") == "open",
        tuple(filter(None, claims)),
        ruling.value if ruling else None,
        document,
    )
