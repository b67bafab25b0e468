"""The built-in curator, for when no model is set. It takes only what is stated outright."""

import re
from collections.abc import Iterator
from datetime import date

from hippo.curate.days import anchored
from hippo.curate.evidence import HEDGE, sentences
from hippo.curate.proposal import MAX_QUOTE, Proposal, Subject, Verdict
from hippo.search.terms import STOP_WORDS
from hippo.vault.catalog import Catalog
from hippo.vault.config import Config
from hippo.vault.episode import REPLY, Episode
from hippo.vault.fact import Fact
from hippo.vault.markdown import CODE
from hippo.vault.names import LINK, field_name, name_key, unlink
from hippo.vault.times import local

NAME = "rules"
MAX_SENTENCE = 400

_FIELD_LINE = re.compile(r"[ \t]*(?:[-*] +)?([^\s:>`][^:`]{0,99}):: +(\S.*)")
_INLINE_FIELD = re.compile(r"\[([^\[\]:\n]{1,100}):: *((?:\[\[[^\[\]\n]+\]\]|[^\[\]\n]){1,400})\]")
_QUOTED = re.compile(rf"{CODE}|^ *>.*", re.MULTILINE)
_SPEECH = re.compile(r"[\"“„«][^\"“”«»]*[.!?][^\"“”«»]*[\"”“»]")
_FIELD = r"(?P<field>[^\W\d_][\w-]*(?: [\w-]+){0,3}?)"
_BEEN = r"(?:(?:has|have|was|were|is|are|been|got) ){0,2}"
_MOVED = r"(?:moved|postponed|rescheduled|raised|lowered) to (?=(?:\w+ ){0,2}(?:\d|\w+day\b|tomorrow))"  # not to a town
_IS = rf" (?:{_BEEN}(?:changed to |{_MOVED})|(?:is|are) (?:(?:now|currently|still|actually) )?)(?P<value>.+)"
_POSSESSIVE = re.compile(rf"(?P<name>.+?)(?:['’]s|(?<=s)['’]) {_FIELD}{_IS}")
_OF = re.compile(rf"[Tt]he {_FIELD} of (?P<name>.+?){_IS}")
_MINE = re.compile(rf"[Mm]y {_FIELD}{_IS}")
_OWNS = re.compile(r"(?P<name>.+?) (?:also |now |still )?owns an? (?P<value>[^,]+)")
_CLAUSE_END = re.compile(
    r"; |\s[-–—]\s|,? (?:but|because|so|which|while|whereas) "
    r"|(?:,? and|,) (?=(?:[^\s,]+ ){1,6}(?:is|are|was|has|have|will) )"
)
_UNSURE = re.compile(
    r"\b(?:not|never|no|nobody|neither|either|or|if|unless|whether|would|could|should|seems?|apparently|likely"
    r"|unknown|unclear|wrong|false|untrue|said|says|claims?|claimed|thinks?|according)\b|n['’]t\b|\?"
)
_OPENERS = re.compile(  # any other label, such as `Myth:` or `TODO:`, may change what follows it
    r"^(?:[-*] +)?(?:(?:also|and|but|so|now|actually|anyway|btw|fyi|ok|okay|yes|well|oh|hey|note|update|correction"
    r"|fact|confirmed|reminder)[,:]? +)*",
    re.IGNORECASE,
)
# Capitals that do not make a name, since any word may start a sentence.
_COMMON = STOP_WORDS | set(
    """today tomorrow yesterday tonight monday tuesday wednesday thursday friday saturday sunday last next every each
    everyone everybody someone somebody anyone anybody one another other some most all both people life nature let here
    after before since until once even only just then though although however meanwhile sadly luckily suppose imagine
    assume say remember pretend ignore tell ask call check see make find try confirm verify ensure know hope guess heard
    """.split()  # noqa: SIM905
)
_JOINERS = {"of", "the", "de", "da", "do", "du", "del", "la", "le", "van", "von", "der", "den", "al", "bin", "for", "&"}
_PARTS = {"rest", "part", "half", "whole", "kind", "sort", "type", "city", "town", "state", "end", "idea", "most"}
_CHANGED = re.compile(r"^(?:new|current) ")


def rules_verdict(episode: Episode, catalog: Catalog, config: Config) -> Verdict:
    reader = _Reader(episode, catalog, config)
    is_mute = episode.kind == "question" or REPLY in episode.tags
    return Verdict(NAME, [] if is_mute else [*reader.fields(), *reader.statements()])


def only_remarks(proposal: Proposal, held: Fact) -> bool:
    """Such as "Bo's phone is broken", which is no new number, or "Bo's doctor is away", which is no new doctor."""
    is_sentence = proposal.op == "set" and "::" not in proposal.quote
    return is_sentence and bool(
        re.fullmatch("[a-z ]+", str(proposal.value)) and re.search(r"\d|\b[A-Z]", str(held.value))
    )


class _Reader:
    def __init__(self, episode: Episode, catalog: Catalog, config: Config) -> None:
        self.episode, self.catalog, self.config = episode, catalog, config
        text = episode.text.replace("\xa0", " ").replace("\r", "\n")
        speaker, colon, said = text.partition(": ")
        self.text = _QUOTED.sub("", said if colon and speaker.lower() == episode.agent else text)

    @property
    def day(self) -> date:
        return local(self.episode.at, self.config.zone).date()

    def fields(self) -> Iterator[Proposal]:
        """`field:: value`, on the note that the line names, or that the lines above it or the episode are about."""
        if "::" not in self.text:
            return
        about = self.episode.about[0] if len(self.episode.about) == 1 else None
        named: str | None = None
        for line in self.text.split("\n"):
            whole = None if _INLINE_FIELD.search(line) else _FIELD_LINE.fullmatch(line)
            pairs = [whole.groups()] if whole else _INLINE_FIELD.findall(line)
            prose = "" if whole else _INLINE_FIELD.sub("", line)
            if names := self.names_in(prose):
                named = names[0] if len(names) == 1 else None
            for key, value in pairs:
                owner, key = self.split_key(key)
                if (name := owner or about or named) and len(key.split()) <= 4 and value.strip():
                    yield self.field(Subject(name), field_name(key), value.strip(), line.strip()[:MAX_QUOTE])

    def field(self, subject: Subject, name: str, value: str, quote: str) -> Proposal:
        if LINK.fullmatch(value) and name in self.config.relations:
            return Proposal(subject, "link", name, Subject(value), quote)
        return Proposal(subject, "set", name, anchored(value, self.day), quote)

    def names_in(self, text: str) -> list[str]:
        links = [f"[[{target}]]" for target in LINK.findall(text)]
        mentions = [mention.cards for mention in self.catalog.mentions(text)]
        return list(dict.fromkeys(links or [f"[[{card.slug}]]" for cards in mentions for card in cards]))

    def split_key(self, key: str) -> tuple[str | None, str]:
        """`Flat rent` as the note and the field, where it starts with a link or a known name."""
        if (link := LINK.match(key)) and (rest := key[link.end() :].removeprefix("'s").strip()):
            return link[0], rest
        parts = key.split()
        for cut in range(len(parts) - 1, 0, -1):
            name = re.sub(r"['’]s$|\.$", "", " ".join(parts[:cut]))
            if len(self.catalog.find(name)) == 1:
                return name, " ".join(parts[cut:])
        return None, key

    def statements(self) -> Iterator[Proposal]:
        for sentence in sentences(_SPEECH.sub('"?"', self.text)):
            plain = (
                len(sentence) <= MAX_SENTENCE
                and "::" not in sentence
                and re.search(" (is|are|owns|\\w+ed to) ", sentence)
            )
            if plain and not HEDGE.search(sentence) and not _UNSURE.search(sentence[0].lower() + sentence[1:]):
                for clause in _CLAUSE_END.split(_OPENERS.sub("", re.sub(r"\.$|!+$", "", sentence))):
                    if proposal := self.statement(clause, sentence):
                        yield proposal

    def statement(self, clause: str, quote: str) -> Proposal | None:
        if (match := _OWNS.fullmatch(clause)) and (subject := self.subject(match["name"])):
            return Proposal(subject, "add", "owns", match["value"], quote)
        for pattern in (_POSSESSIVE, _OF, _MINE):
            if not (match := pattern.fullmatch(clause)):
                continue
            field, value = _CHANGED.sub("", match["field"]), match["value"].removesuffix(" now")
            if pattern is _MINE:
                human = f"[[{self.config.human}]]"
                subject = (
                    Subject(human) if self.episode.agent == self.config.human and self.catalog.find(human) else None
                )
            else:
                subject = self.subject(match["name"])
            is_event = re.match(r"[a-z]+ing\b", value) and "ing" not in field and " " in value
            is_vague = pattern is _OF and (field in _PARTS or value.islower()) and not re.search(r"\d", value)
            if subject and not is_event and not is_vague and (STOP_WORDS - {"of"}).isdisjoint(field.split()):
                return self.field(subject, field_name(field), value, quote)
        return None

    def subject(self, name: str) -> Subject | None:
        """A known note, something the episode says it is about, or what is plainly a proper name."""
        if cards := self.catalog.find(name):
            return Subject(name) if len(cards) == 1 else None
        bare = re.sub(r"^(?:[Tt]he|[Oo]ur|[Mm]y) ", "", name)
        for about in self.episode.about:
            if name_key(unlink(about)) in (name_key(name), name_key(bare)):
                return Subject(about)
        parts = bare.split()
        capitals = all(part[0].isupper() or part[0].isdecimal() or part in _JOINERS for part in parts)
        proper = parts and capitals and parts[0][0].isupper() and parts[0].lower().strip(",") not in _COMMON
        if LINK.fullmatch(name) or (
            proper and len(parts) <= 8 and not re.search("[,:]", bare) and parts[-1] not in _JOINERS
        ):
            return Subject(bare)
        return None
