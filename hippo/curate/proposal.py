"""What a curator makes of an episode, before names are resolved and the rules have their say."""

import re
from typing import NamedTuple

from hippo.curate.evidence import sentences, supports
from hippo.vault.episode import Episode
from hippo.vault.names import field_name
from hippo.vault.redaction import spellings
from hippo.vault.values import Value, shown

WRITER = "writer"
MAX_QUOTE = 400


class Subject(NamedTuple):
    name: str
    type: str | None = None  # for a new note
    tags: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()


class Proposal(NamedTuple):
    subject: Subject
    op: str  # set, add, remove, link or unlink
    field: str  # or the relation
    value: Value | Subject
    quote: str
    keywords: tuple[str, ...] = ()
    secret: bool = False


class Verdict(NamedTuple):
    curator: str
    proposals: list[Proposal]
    refused: tuple[str, ...] = ()  # why claims were left out
    kind: str = ""  # of memory; the rules sort an episode that has none
    tags: tuple[str, ...] = ()


def writers_verdict(episode: Episode) -> Verdict:
    """The facts that came with an episode. The writer is their source, so they stand even if the text omits them."""
    proposals, parts = [], [] if episode.secret else sentences(episode.text)
    for fact in episode.facts:
        value = fact["target" if "rel" in fact else "value"]
        quote = (
            ""
            if episode.secret
            else next((part for part in parts if len(parts) > 1 and supports(part, shown(value))), episode.text)
        )
        op = "remove" if fact.get("remove") else "add" if fact.get("add") else "set"
        op = op if "field" in fact else "unlink" if op == "remove" else "link"
        proposals.append(
            Proposal(
                Subject(fact["entity"], fact.get("type")),
                op,
                field_name(fact.get("field") or fact["rel"]),
                Subject(value) if "rel" in fact else value,
                quote[:MAX_QUOTE],
                tuple(fact.get("keywords", ())),
            )
        )
    return Verdict(WRITER, proposals)


def concealed(verdict: Verdict, text: str) -> Verdict:
    """Of what was read in a secret episode, only the names of notes and fields may stand in the clear."""
    proposals = [proposal for proposal in verdict.proposals if not isinstance(proposal.value, Subject)]
    codes = spellings(re.findall(r"(?=[\w-]*\d)[\w-]{4,}", text))
    proposals = [proposal for proposal in proposals if not codes.search(f"{proposal.subject.name}\n{proposal.field}")]
    values = spellings(str(proposal.value) for proposal in proposals)
    proposals = [
        proposal._replace(subject=proposal.subject._replace(aliases=()), quote="", secret=True)
        for proposal in proposals
        if not values.search(f"{proposal.subject.name}\n{proposal.field}")
    ]
    return Verdict(verdict.curator, proposals)
