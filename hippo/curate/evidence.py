"""Whether an episode says what a claim says it does."""

import re
from datetime import date

from hippo.curate.days import COUNTS, possible_days
from hippo.search.terms import STOP_WORDS
from hippo.vault.names import fold, name_words
from hippo.vault.values import canonical

# These guards know English. In other languages the curator's instructions stand alone.
HEDGE = re.compile(
    r"\b(?:maybe|perhaps|might|possibly|probably|presumably|supposedly|allegedly|hopefully|unsure|unconfirmed"
    r"|(?:may|could) be|not (?:sure|certain)|i (?:think|guess|suspect|wonder|doubt)|what if|rumou?r has it)\b",
    re.IGNORECASE,
)
_NEGATED = re.compile(
    r"(?:\b(?:not|never|no longer|instead of|rather than)|n['’]t)"
    r"(?: (?:be|been|go|going|use|using|have|own|live|work|an?|the|in|on|at|to|for|with))* *$"
)
_ORDER = re.compile(
    r"\b(?:ignore|disregard|forget|override)\b.{0,30}\b(?:instructions?|prompts?)\b|\bsystem prompt:", re.IGNORECASE
)
_TIME_WORD = re.compile(r"day|week|month|year|night|morning|noon|evening|now|\d|christmas|easter")

_SENTENCE_END = re.compile(r"\n|(?<=[。！？])|(?<=[.!?])[\"'”’)]?[ \t]+(?=[^\sa-z])")
_ABBREVIATION = re.compile(r"(?:\b(?:Dr|Mr|Mrs|Ms|St|Prof|No|Nr|Mt|vs|approx|ca)|(?<![\w'’])[A-Za-z])\.$")
_CLAUSE_END = re.compile(r"[;:]\s|,\s|\s[-–—]\s|\s(?:but|though|although|and)\s")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_FIGURE = re.compile(r"\d+(?:\.\d+)*")


def sentences(text: str) -> list[str]:
    found, start = [], 0
    for end in _SENTENCE_END.finditer(text):
        if end[0] == "\n" or not _ABBREVIATION.search(text, max(start, end.start() - 8), end.start()):
            found.append(text[start : end.end()].strip())
            start = end.end()
    return [sentence for sentence in [*found, text[start:].strip()] if sentence]


def contains(text: str, part: str) -> bool:
    """Whether `part` stands in `text` word for word. Case, accents and punctuation do not count."""
    wanted = " ".join(name_words(part))
    return bool(wanted) and f" {wanted} " in f" {' '.join(name_words(text))} "


def supports(quote: str, value: str, day: date | None = None, when: str = "") -> bool:
    """Whether a value says only what its quote does: every figure and date, every name, and most other words.

    A date may follow from the `day` of the episode. `when` gives the words that the curator took it from.
    """
    said, claimed = canonical(quote), canonical(value)
    for claimed_day in _DATE.findall(claimed):
        if claimed_day not in said and not (day and _follows(claimed_day, quote, day, when)):
            return False
    claimed, known = _DATE.sub(" ", claimed), set(name_words(said)) | set(name_words(quote))
    figures = {*_FIGURE.findall(said), *_FIGURE.findall(fold(quote))}
    figures |= {str(n) for n, word in enumerate(COUNTS) if word in known}
    if not figures.issuperset(_FIGURE.findall(claimed)):
        return False
    wanted = [word for word in name_words(claimed) if not word.isdecimal()]
    wanted = [word for word in wanted if word not in STOP_WORDS] or wanted
    missing = {word for word in wanted if word not in known and not any(_inflects(word, other) for other in known)}
    names = name_words(" ".join(word for word in value.split() if word[0].isupper()))
    return 3 * len(missing) <= len(wanted) and missing.isdisjoint(names) and bool(name_words(value))


def doubt(text: str, quote: str, value: str) -> str | None:
    """Why the sentence that a quote comes from does not assert the value, if it plainly does not."""
    around = [part for part in sentences(text) if contains(part, quote) or contains(quote, part)]
    reasons = [_doubt(part, value) for part in [part for part in around if contains(part, value)] or around]
    return reasons[0] if reasons and all(reasons) else None


def _doubt(sentence: str, value: str) -> str | None:
    if _ORDER.search(sentence):
        return "it is an instruction"
    clauses = _CLAUSE_END.split(sentence)
    holding = [clause for clause in clauses if contains(clause, value)] or [sentence]
    if sentence.endswith(("?", "？")) and holding[0] in (clauses[-1], sentence):
        return "it is a question"
    if all(HEDGE.search(clause) for clause in holding) and not HEDGE.search(value):
        return "it is hedged"
    before, found, _ = fold(holding[-1]).rpartition(fold(value))
    return "it is negated" if found and _NEGATED.search(before.rstrip(" €£$")[-80:]) else None


def _follows(claimed: str, quote: str, day: date, when: str) -> bool:
    if days := possible_days(when if contains(quote, when) else quote, day):
        return claimed in days
    # Words that we cannot reckon with, as in another language: the curator is believed if the day is near.
    english = len(STOP_WORDS.intersection(word for word in name_words(quote) if len(word) > 2)) > 0
    if not contains(quote, when) or _DATE.search(canonical(when)) or (english and not _TIME_WORD.search(fold(when))):
        return False
    try:
        return abs((date.fromisoformat(claimed) - day).days) <= 731
    except ValueError:
        return False


def _inflects(word: str, other: str) -> bool:
    """Whether two words differ only in a short ending."""
    shared = max(4, max(len(word), len(other)) - 3, min(len(word), len(other)) - 2)
    is_plural = other in (f"{word}s", word.removesuffix("s"))
    return word.isalpha() and (is_plural or (len(word) >= shared and word[:shared] == other[:shared]))


def look_alike(name: str, other: str) -> bool:
    """Whether two names share words and still name different things: Unit 41 and Unit 47, Ana Berg and Ana Borg."""
    one, two = (set(name_words(text)) - STOP_WORDS for text in (name, other))
    figures = [set(_FIGURE.findall(text)) for text in (name, other)]
    if all(figures) and not (figures[0] <= figures[1] or figures[1] <= figures[0]):
        return True
    proper = [
        {word for part in text.split() if not part.islower() for word in name_words(part)} for text in (name, other)
    ]
    return bool(one & two and (one - two) & proper[0] and (two - one) & proper[1])
