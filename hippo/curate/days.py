"""The days that words such as `tomorrow` stand for, counted from the day they were said."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta

from hippo.vault.values import DAY, MONTH, month_number

COUNTS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905

_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_OFFSETS = {
    "the day after tomorrow": 2,
    "the day before yesterday": -2,
    "tomorrow": 1,
    "yesterday": -1,
    "last night": -1,
    "today": 0,
    "tonight": 0,
}
_SPAN = rf"(\d{{1,3}}|a|{'|'.join(COUNTS)}) (day|week|fortnight)s?"
_BARE = r"\w+ (?:day|week|fortnight)s?"
_EXACT = re.compile(
    rf"\b(?:({'|'.join(_OFFSETS)})|(?:in (?:exactly )?|(?={_BARE} from (?:today|now))){_SPAN}"
    rf"(?: from (?:today|now))?|{_SPAN} ago)\b(?!['’])",
    re.IGNORECASE,
)
_VAGUE = re.compile(rf"\b(?:next|last|this) (?:week|weekend|month|year|(?i:{'|'.join(_WEEKDAYS)}))\b")
_RELATIVE = re.compile(
    rf"{_EXACT.pattern}|\b(?P<which>next|this|last) (?P<weekday>{'|'.join(_WEEKDAYS)})\b", re.IGNORECASE
)
_AROUND_A_DAY = re.compile(
    r"(?:[\W\d]|at|by|on|due|from|until|before|after|[ap]m|noon|morning|afternoon|evening|night)*"
)
_WEEKDAY = re.compile(rf"\b(?:(next|last) )?({'|'.join(_WEEKDAYS)})\b")


def anchored(text: str, today: date) -> str:
    """A value such as `tomorrow at 9` with its date. `next Friday` is unclear, so it gets the day it was said.

    The song `Yesterday` and the motto `seize today` stay as they are.
    """
    if (match := _EXACT.search(text)) and match[0].islower() and _AROUND_A_DAY.fullmatch(text.replace(match[0], "")):
        return text.replace(match[0], _exact(match, today).isoformat())
    return f"{text} (as of {today})" if _VAGUE.search(text) else text


def dated(text: str, today: date) -> str:
    """A quote with the dates of its relative days beside them. `next Friday` is taken for the first one to come."""

    def beside(match: re.Match[str]) -> str:
        if not match["weekday"]:
            return f"{match[0]} ({_exact(match, today)})"
        ahead = (_WEEKDAYS.index(match["weekday"].lower()) - today.weekday()) % 7
        return f"{match[0]} ({today + timedelta(ahead - 7 if match['which'].lower() == 'last' else ahead or 7)}?)"

    return _RELATIVE.sub(beside, text)


def exact_day(text: str, today: date) -> date | None:
    return _exact(match, today) if (match := _EXACT.fullmatch(text.strip())) else None


def possible_days(text: str, today: date) -> set[str]:
    """Every day that an English text may be speaking of, without giving its whole date."""
    return {day.isoformat() for day in _possible(text.lower(), today)}


def _exact(match: re.Match[str], today: date) -> date:
    word, ahead, unit, back, past_unit = (part and part.lower() for part in match.groups()[:5])
    if word:
        return today + timedelta(_OFFSETS[word])
    count = ahead or back
    days = int(count) if count.isdecimal() else 1 if count == "a" else COUNTS.index(count)
    return today + timedelta(days * {"day": 1, "week": 7, "fortnight": 14}[unit or past_unit] * (1 if ahead else -1))


def _possible(text: str, today: date) -> Iterator[date]:
    yield from (_exact(match, today) for match in _EXACT.finditer(text))
    for which, name in _WEEKDAY.findall(text):
        ahead = (_WEEKDAYS.index(name) - today.weekday()) % 7
        weeks = {"next": (0, 1), "last": (-1, -2)}.get(which, (-1, 0, 1))
        yield from (today + timedelta(ahead + 7 * week) for week in weeks)
    named = re.findall(rf"\b{DAY} (?:of )?{MONTH}(?!,? \d{{4}})", text)
    named += [(day, month) for month, day in re.findall(rf"{MONTH} {DAY}\b(?!,? \d{{4}})", text)]
    for day, month in named:
        for year in range(today.year - 1, today.year + 2):
            with suppress(ValueError):
                yield date(year, month_number(month), int(day))
