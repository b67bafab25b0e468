"""Turning text into the terms that it is found by."""

import re
from functools import lru_cache

import Stemmer

from hippo.vault.names import UNSPACED, fold, words

STOP_WORDS = frozenset(
    """a about am an and any are as at be been being but by can could d did do does for from had has have he her hers
    him his how i if in into is it its ll m me my of on or our ours re s she should so t than that the their them then
    there these they this those to us ve was we were what when where which who whom whose why will with would you your
    """.split()  # noqa: SIM905
)

_RUNS = re.compile(f"[{UNSPACED}]+|[^{UNSPACED}]+")
_UNSPACED = re.compile(f"[{UNSPACED}]")


@lru_cache(maxsize=100_000)
def _terms_of(word: str) -> tuple[str, ...]:
    if not _UNSPACED.search(word):
        return (Stemmer.Stemmer("english", 0).stemWord(word),)
    terms: list[str] = []
    for run in _RUNS.findall(word):
        # With no spaces to go by, each character and each pair of neighbours is a term.
        terms += [*run, *map(str.__add__, run, run[1:])] if _UNSPACED.match(run) else _terms_of(run)
    return tuple(terms)


def terms(text: str) -> list[str]:
    return [term for word in words(fold(text)) for term in _terms_of(word)]


def key_terms(text: str) -> list[str]:
    """The terms that carry meaning, each once."""
    found = (term for word in words(fold(text)) if word not in STOP_WORDS for term in _terms_of(word))
    return list(dict.fromkeys(found))
