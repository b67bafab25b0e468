"""The review: what the last sleep did, and what needs the human."""

from contextlib import suppress
from typing import NamedTuple

from hippo.errors import Invalid
from hippo.vault.credentials import masked
from hippo.vault.document import as_texts, new_document, parse_document, present
from hippo.vault.markdown import inline

MOST_LINES = 50  # in one section


class Section(NamedTuple):
    lines: list[str]
    more: int = 0  # items that are only counted


def write_review(generated: str, headline: str, sections: dict[str, list[str] | Section], deferred: list[str]) -> bytes:
    body = f"# Review\n\n{inline(headline)}\n"
    for title, section in sections.items():
        lines, more = section if isinstance(section, Section) else Section(section)
        shown, more = lines[:MOST_LINES], more + len(lines[MOST_LINES:])
        shown += [f"and {more:,} more"] if more else []
        body += f"\n## {title}\n\n" + "".join(f"- {inline(masked(line))}\n" for line in shown or ["(none)"])
    return new_document(present(type="review", generated=generated, deferred=deferred), body)


def parse_review(data: bytes | None) -> tuple[str | None, tuple[str, ...]]:
    """When the last sleep ran, and the paths of the episodes that it had to leave."""
    with suppress(Invalid):
        meta = parse_document(data or b"").meta
        return next(iter(as_texts(meta.get("generated"), "generated")), None), as_texts(
            meta.get("deferred"), "deferred"
        )
    return None, ()
