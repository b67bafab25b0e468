"""Finding the note that a name means."""

from collections.abc import Callable, Iterable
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


Entries = Iterable[tuple[Card, str, int]]  # a note, one of its names, and how that belongs to it


class Catalog:
    """The names of one pool's notes, fetched as they are needed. Nothing is ever matched for being similar."""

    def __init__(self, by_slug: Callable[[str], list[Card]], by_first_word: Callable[[str], Entries]) -> None:
        self._fetch_slug, self._fetch_word = by_slug, by_first_word
        self._slugs: dict[str, list[Card]] = {}
        self._names: dict[str, list[tuple[int, Card]]] = {}
        self._longest: dict[str, int] = {}  # first word -> the most words in a name that starts with it

    def add(self, card: Card, names: dict[str, int]) -> None:
        """A note, or a name for one, that is not saved yet."""
        if card not in (cards := self.with_slug(fold(card.slug))):
            cards.append(card)
        for key, rank in names.items():
            self._reach(key.partition(" ")[0])
            self._enter(card, key, rank)

    def with_slug(self, folded: str) -> list[Card]:
        if folded not in self._slugs:
            self._slugs[folded] = self._fetch_slug(folded)
        return self._slugs[folded]

    def find(self, reference: str, party: bool = False) -> list[Card]:
        """The notes that a name or link may mean. More than one is ambiguous. Agents count only with `party`."""
        name = unlink(reference)
        key = name_key(name)
        by_slug = [card for card in self.with_slug(fold(name)) if party or card.type != "party"]
        if by_slug and (LINK.fullmatch(reference.strip()) or any(card.slug == name for card in by_slug)):
            return by_slug
        bare = key.removeprefix("the ")
        return self._named(key, party) or self._named(bare if bare != key else f"the {key}", party)

    def mentions(self, text: str) -> list[Mention]:
        """The known names in a text, longest first where they overlap."""
        words, found, end = name_words(text), [], 0
        for start, word in enumerate(words):
            if start < end or self._longest.get(word) == 0:
                continue
            for stop in range(min(len(words), start + self._reach(word)), start, -1):
                if cards := self._named(" ".join(words[start:stop]), party=False):
                    found.append(Mention(start, end := stop, cards))
                    break
        return found

    def _reach(self, word: str) -> int:
        if word not in self._longest:
            self._longest[word] = 0
            for entry in self._fetch_word(word):
                self._enter(*entry)
        return self._longest[word]

    def _enter(self, card: Card, key: str, rank: int) -> None:
        self._names.setdefault(key, []).append((rank, card))
        first = key.partition(" ")[0]
        self._longest[first] = max(self._longest[first], min(key.count(" ") + 1, MAX_NAME_WORDS))

    def _named(self, key: str, party: bool) -> list[Card]:
        self._reach(key.partition(" ")[0])
        entries = [entry for entry in self._names.get(key, ()) if party or entry[1].type != "party"]
        if len(entries) < 2:
            return [card for _, card in entries]
        best = min(rank for rank, _ in entries)
        return list(dict.fromkeys(card for rank, card in entries if rank == best))
