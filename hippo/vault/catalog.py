"""Finding the note that a name means."""

from collections.abc import Iterable
from typing import NamedTuple

from hippo.vault.names import LINK, fold, name_key, name_words, slugify, unlink

MAX_NAME_WORDS = 24  # a longer name is found when given, but not spotted in a text

# How a name belongs to a note. The lowest wins.
SLUG, TITLE, ALIAS = 0, 1, 2


class Card(NamedTuple):
    """A note, as far as names go."""

    slug: str
    type: str
    title: str
    path: str


class Mention(NamedTuple):
    start: int  # in words
    end: int
    cards: list[Card]


def names_of(card: Card, aliases: Iterable[str]) -> dict[str, int]:
    names = {name_key(alias): ALIAS for alias in aliases} | {name_key(card.title): TITLE}
    # A slug made from the title is no name of its own: it would make `C` mean the note on C++.
    made = slugify(card.title)
    if card.slug != made and card.slug.rpartition("-")[0] != made:
        names[name_key(card.slug)] = SLUG
    elif card.slug == made and name_key(card.title.replace("'", "").replace("’", "")) == name_key(made):
        names[name_key(made)] = SLUG
    return names


class Catalog:
    """The names of one pool's notes. Nothing is ever matched for being similar."""

    def __init__(self) -> None:
        self.slugs: dict[str, list[Card]] = {}
        self._names: dict[str, list[tuple[int, Card]]] = {}
        self._longest: dict[str, int] = {}  # first word -> the most words in a name that starts with it

    def add(self, card: Card, names: dict[str, int]) -> None:
        cards = self.slugs.setdefault(fold(card.slug), [])
        if card not in cards:
            cards.append(card)
        for key, rank in names.items():
            self._names.setdefault(key, []).append((rank, card))
            first, length = key.partition(" ")[0], min(key.count(" ") + 1, MAX_NAME_WORDS)
            if length > self._longest.get(first, 0):
                self._longest[first] = length

    def find(self, reference: str, party: bool = False) -> list[Card]:
        """The notes that a name or link may mean. More than one is ambiguous. Agents count only with `party`."""
        name = unlink(reference)
        key = name_key(name)
        by_slug = [card for card in self.slugs.get(fold(name), ()) if party or card.type != "party"]
        if by_slug and (LINK.fullmatch(reference.strip()) or any(card.slug == name for card in by_slug)):
            return by_slug
        bare = key.removeprefix("the ")
        return self._named(key, party) or self._named(bare if bare != key else f"the {key}", party)

    def mentions(self, text: str) -> list[Mention]:
        """The known names in a text, longest first where they overlap."""
        words, found, start = name_words(text), [], 0
        while start < len(words):
            end = min(len(words), start + self._longest.get(words[start], 0))
            while end > start and not (cards := self._named(" ".join(words[start:end]), party=False)):
                end -= 1
            if end > start:
                found.append(Mention(start, end, cards))
            start = max(end, start + 1)
        return found

    def sharing_words(self, wanted: set[str]) -> dict[str, list[Card]]:
        """For each of these words, the notes that have it in a name."""
        found: dict[str, list[Card]] = {}
        for key, entries in self._names.items():
            for word in wanted.intersection(key.split(" ")):
                found.setdefault(word, []).extend(card for _, card in entries if card.type != "party")
        return found

    def _named(self, key: str, party: bool) -> list[Card]:
        entries = [entry for entry in self._names.get(key, ()) if party or entry[1].type != "party"]
        if len(entries) < 2:
            return [card for _, card in entries]
        best = min(rank for rank, _ in entries)
        return list(dict.fromkeys(card for rank, card in entries if rank == best))
