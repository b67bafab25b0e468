"""Finding what episodes keep coming back to. Those about different subjects are never put together."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from hippo.curate.evidence import sentences
from hippo.search.terms import STOP_WORDS, key_terms, terms
from hippo.vault.names import UNSPACED, fold, is_unspaced
from hippo.vault.theme import Told, mark_of
from hippo.vault.values import MONTHS

MOST_CHARACTERS = 600  # of an episode that are looked at
# How alike their words must be, by how many different episodes there are, and what they share.
ALIKE = {"phrase": {3: 0.3, 4: 0.1}, "tag": {3: 0.3, 4: 0.0}, "word": {3: 0.5, 4: 0.25}}

_TOKEN = re.compile(rf"[{UNSPACED}]|[^\s!-/:-@\[-`{{-~。、，！？“”‘’«»…—{UNSPACED}]+|[.!?:;,。！？，]")
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_EMPTY = STOP_WORDS | {*MONTHS, *_DAYS}
_EMPTY |= set(
    """today yesterday tomorrow tonight morning evening last next week month year day days time again still now just
    not no very really more most much some all also too out up down off over after before every each other one new
    good great like get got user assistant thanks sounds looks""".split()  # noqa: SIM905
)
_PAST = frozenset(
    """ate began bought brought built caught chose cut drove fed felt found gave got had heard held kept left lost
    made met paid put ran read said sat saw sent set sold spent spoke taught threw told took went won wrote
    """.split()  # noqa: SIM905
)


class Cluster(NamedTuple):
    key: str
    title: str
    episodes: list[Told]


_Wording = tuple[Collection[str], str]  # names, and a phrase


class _Topic(NamedTuple):
    shape: str
    terms: tuple[str, ...]
    subject: frozenset[str]


def clusters(episodes: Sequence[Told], fresh: Collection[str], known: Collection[str]) -> Iterator[Cluster]:
    """Those that a `fresh` episode is in, the largest first, and each episode in one at most.

    One episode is enough to extend a `known` key.
    """
    tokens = {told.id: _TOKEN.findall(told.text[:MOST_CHARACTERS]) for told in episodes}
    plain = {token for found in tokens.values() for token in found if token.islower()}
    topics = {told.id: dict(_topics(told, tokens[told.id], plain)) for told in episodes if told.id in fresh}
    groups = {topic: list[Told]() for own in topics.values() for topic in own}
    wordings, wanted = dict[_Topic, _Wording](), {word for topic in groups for word in (*topic.terms, *topic.subject)}
    for told in episodes if groups else ():
        for topic, wording in (topics.get(told.id) or dict(_topics(told, tokens[told.id], plain, wanted))).items():
            if topic in groups:
                groups[topic].append(told)
                wordings.setdefault(topic, wording)
    keys = {
        topic: mark_of((topic.terms, sorted(topic.subject))) for topic, group in groups.items() if known or group[2:]
    }
    titles = {topic: _title(*wordings[topic]) for topic in keys if keys[topic] in known or groups[topic][2:]}
    taken: set[str] = set()

    def order(topic: _Topic) -> tuple[bool, int, bool, int, str]:
        return keys[topic] not in known, -len(groups[topic]), topic.shape == "word", -len(topic.terms), titles[topic]

    for topic in sorted(titles, key=order):
        group = [told for told in groups[topic] if told.id not in taken]
        if group and (keys[topic] in known or _hangs_together(group, ALIKE[topic.shape])):
            taken.update(told.id for told in group)
            yield Cluster(keys[topic], titles[topic], group)


def _topics(
    told: Told, tokens: list[str], plain: set[str], wanted: set[str] | None = None
) -> Iterator[tuple[_Topic, _Wording]]:
    """A topic's subject is each name and numbered thing in the episode, and the words that qualify the topic.

    Those with a word that is not `wanted` may be left out.
    """
    folded = [fold(token) for token in tokens]
    full = [token[:1].isalpha() and token not in _EMPTY for token in folded]
    names = dict.fromkeys(_names(tokens, folded, full, plain))
    named = frozenset(map(fold, names))
    if wanted is not None and not named <= wanted:
        return
    for tag in told.tags:
        yield _Topic("tag", tuple(terms(tag)), named), (names, tag.replace("-", " "))
    for start in (n for n, is_full in enumerate(full) if is_full):
        is_spaced = not is_unspaced(tokens[start][0])
        if wanted is not None and is_spaced and not wanted.issuperset(terms(tokens[start])):
            continue
        for size in (1, 2) if is_spaced else (3, 4):
            if (
                len(span := full[start : start + size]) < size
                or not all(span)
                or (size == 1 and len(tokens[start]) < 4)
            ):
                continue
            phrase = (" " * is_spaced).join(tokens[start : start + size])
            run = takewhile(full.__getitem__, range(start - 1, max(-1, start - (4 if is_spaced else 2)), -1))
            before = [folded[n] for n in run if len(tokens[n]) != 2]
            yield _Topic("word" if size == 1 else "phrase", tuple(terms(phrase)), named.union(before)), (names, phrase)


def _names(tokens: list[str], folded: list[str], full: list[bool], plain: set[str]) -> Iterator[str]:
    """Any word may have a capital at a sentence's start. In a script with none, the subject mostly comes first."""
    for n, token in enumerate(tokens):
        starts = not n or tokens[n - 1] in ".!?:。！？"
        is_verb = (
            token.lower() in plain
            or folded[n] in _PAST
            or folded[n].endswith(("ed", "ing"))
            or tokens[n + 1 : n + 2] in (["the"], ["a"])
        )
        if full[n] and token[0].isupper() and not (starts and is_verb):
            yield token
        elif full[n] and not n and token.lower() == token.upper():
            yield "".join(tokens[:2]) if is_unspaced(token[0]) else token
        elif (
            n
            and token[0].isdecimal()
            and full[n - 1]
            and (tokens[n - 1][0].isupper() or n < 3 or not token.isdecimal())
        ):
            yield token


def _title(names: Collection[str], phrase: str) -> str:
    others = [name for name in names if fold(name) not in fold(phrase)][:3]
    return f"{' '.join(others)}: {phrase}" if others else phrase[0].upper() + phrase[1:]


def _hangs_together(group: list[Told], least: dict[int, float]) -> bool:
    """Repeats count once, and so do reports that differ only in a figure."""
    found = (
        frozenset(term for term in key_terms(told.text[:MOST_CHARACTERS]) if term.isalpha()) for told in group[:50]
    )
    bags = list(dict.fromkeys(found))
    alike = [len(one & other) / (len(one | other) or 1) for one, other in pairwise([*bags, bags[0]])]
    return len(bags) >= 3 and sum(alike) / len(alike) >= least[min(4, len(bags))]


def representative(episodes: Sequence[Told], count: int = 3) -> list[str]:
    """The sentences that have most of the words which the episodes share, each adding to those before, oldest first."""
    shared = Counter(term for told in episodes for term in key_terms(told.text[:MOST_CHARACTERS]))
    weights = {term: float(times - 0.9) for term, times in shared.items()}
    left = {part: (told, key_terms(part)) for told in episodes for part in sentences(told.text[:MOST_CHARACTERS])}
    order, chosen = list(left), dict[str, str]()
    while left and len(chosen) < count:
        best = max(
            reversed(left), key=lambda part: sum(weights.get(t, 0) for t in left[part][1]) / (3 + len(left[part][1]))
        )
        told, said = left.pop(best)
        chosen[best] = f"- {best} ({told.agent}, {told.day})"
        weights |= {term: weights.get(term, 0) / 3 for term in said}
    return [chosen[part] for part in order if part in chosen]
