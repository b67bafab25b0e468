"""Turning text into the terms that it is found by, in any language."""

import re
from functools import cache, lru_cache
from typing import Any

from hippo.vault.names import fold, is_unspaced, words

STOP_WORDS = frozenset(
    """a about am an and any are as at be been being but by can could d did do does for from had has have he her hers
    him his how i if in into is it its ll m me my of on or our ours re s she should so t than that the their them then
    there these they this those to us ve was we were what when where which who whom whose why will with would you your
    """.split()  # noqa: SIM905
)
# Rare in what is remembered, so they would count for much, though they only ask.
_ASKING = frozenset(
    fold(
        """wer wen wem wessen wann wo wie warum welche welcher welches welchen welchem viele womit wodurch
        qué cuál cuáles quién quiénes cuándo dónde cómo cuánto cuánta cuántos cuántas qual quais quem onde quando
        qui quel quelle quels quelles quand combien pourquoi chi quale quali dove quanto quanti
        ce cine când unde cum câte câți cât hangi hangisi kim kimdir kaç nedir neydi neden nasıl nerede neyi
        wie wat welke wanneer waar hoe hoeveel vem vad när vilken vilket vilka hur kto gdzie kiedy ile jaki jaka który
        nào gì đâu nhiêu кто что где когда какой какая какое какие каком какого какую каких сколько почему чем
        ποιος ποια ποιο ποιοι ποιες ποιον τι πού πότε πώς πόσα πόσοι πόσες γιατί ماذا متى أين كيف كم لماذا
        क्या कौन कब कहाँ कैसे कितने कितनी कितना किस किसने किसे क्यों"""
    ).split()
)
PREFIX = 5  # words that start alike are often forms of one, in languages that we have no stemmer for too
BREAK = "|"  # between the sentences in a text's terms

_SCRIPTS = [("\u0370", "english"), ("\u0400", "greek"), ("\u0530", "russian"), ("\u0600", ""), ("\u0700", "arabic")]
_SCRIPTS += [("\u0900", ""), ("\u0980", "hindi")]  # each with the character that ends it
_SENTENCE = re.compile(r"[.!?।؟]\s|[\n。！？]")
CAPITAL = "A-ZÀ-ÖØ-ÞĀ-ŽΑ-ΩА-Я"
NAME = rf"[{CAPITAL}][\w'’]*(?:\.?[ -](?:(?:of|the|de|van|von) )*[{CAPITAL}0-9][\w'’]*)*"
_SUBJECT = re.compile(
    rf"#* *([^\n:(.]{{1,80}})(?:\([^)\n]*\))?(?:: |\n|$)|(?:The )?({NAME})(?: (?:is|was|are|were)\b| \()"
)
# The stemmer does not know that these are forms of another word.
_IRREGULAR = """go went gone, buy bought, bring brought, build built, catch caught, choose chose chosen, come came,
    draw drew drawn, drive drove driven, eat ate eaten, feel felt, find found, fly flew flown, get got gotten,
    give gave given, grow grew grown, hear heard, hold held, keep kept, know knew known, lead led, leave left,
    lend lent, lose lost, make made, meet met, pay paid, run ran, say said, see saw seen, sell sold, send sent,
    sing sang sung, speak spoke spoken, spend spent, take took taken, teach taught, tell told, think thought, win won,
    write wrote written, begin began begun, break broke broken, child children, man men, woman women, person people"""
_BASE = {form: group.split()[0] for group in _IRREGULAR.split(",") for form in group.split()[1:]}


@cache
def _stemmer(language: str) -> Any:
    import Stemmer

    return Stemmer.Stemmer(language, 0)


@lru_cache(maxsize=200_000)
def _terms_of(word: str) -> tuple[str, ...]:
    if word.isascii() or not any(map(is_unspaced, word)):
        language = next((name for end, name in _SCRIPTS if word[0] < end), "")
        return (_stemmer(language).stemWord(_BASE.get(word, word)) if language else word,)
    runs: list[str] = []
    for char in word:
        if runs and is_unspaced(runs[-1][-1]) == is_unspaced(char):
            runs[-1] += char
        else:
            runs.append(char)
    return tuple(term for run in runs for term in (_grams(run) if is_unspaced(run[0]) else _terms_of(run)))


def _grams(run: str) -> list[str]:
    """With no spaces to go by: each Chinese or Japanese character and pair, and each three letters of Thai."""
    sizes = (3,) if run[0] < "\u3000" else (1, 2)
    return [run[start : start + size] for start in range(len(run)) for size in sizes if start + size <= len(run)] or [
        run
    ]


def terms(text: str) -> list[str]:
    return [term for word in words(fold(text)) for term in _terms_of(word)]


def key_terms(text: str) -> list[str]:
    """The terms that carry meaning, in order and each once."""
    return list(dict.fromkeys(_meaningful(fold(text))))


def asked_terms(question: str) -> list[str]:
    """What to look for. Only a question with nothing else keeps its stop words."""
    folded = fold(question)
    kept = (
        " ".join(word for word in words(folded) if word not in _ASKING)
        if "?" in folded or "؟" in folded or ";" in folded
        else folded
    )
    return key_terms(kept) or list(dict.fromkeys(terms(question)))


def indexed(text: str) -> str:
    """A text's terms as the index keeps them. Only one with nothing else keeps its stop words."""
    found = [" ".join(_meaningful(sentence)) for sentence in _SENTENCE.split(fold(text))]
    return f" {BREAK} ".join(filter(None, found)) or " ".join(terms(text))


def subject_term(name: str) -> str:
    return "^" + "_".join(_meaningful(fold(name)))


def subject(text: str) -> str:
    """What a text says that it is about: its title or label, or the name that it starts with."""
    match = _SUBJECT.match(text)
    return match[match.lastindex or 0] if match else ""


def _meaningful(folded: str) -> list[str]:
    return [term for word in words(folded) if word not in STOP_WORDS for term in _terms_of(word)]


def one_slip_apart(one: str, other: str) -> bool:
    """Whether a letter was added, dropped, changed, or swapped with the next."""
    if len(one) < len(other):
        one, other = other, one
    n = next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), len(other))
    swapped = one[n : n + 2] == other[n : n + 2][::-1] and one[n + 2 :] == other[n + 2 :]
    return one != other and (one[n + 1 :] == other[n + (len(one) == len(other)) :] or swapped)
