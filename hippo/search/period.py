"""The time that a question names."""

import re
from datetime import date, datetime, time, timedelta, tzinfo

from hippo.vault.times import instant
from hippo.vault.values import MONTHS, month_number

_MONTH = f"(?P<month>{'|'.join(MONTHS)}|(?:{'|'.join(month[:3] for month in MONTHS)}|sept)(?=\\.? ?\\d))"
_PATTERNS = [
    r"\b(?P<year>\d{4})-(?P<month>\d\d)(?:-(?P<day>\d\d))?\b",
    rf"\b(?:(?P<day>\d\d?)(?:st|nd|rd|th)? (?:of )?)?{_MONTH}\b\.?(?: (?P<late>\d\d?)(?:st|nd|rd|th)?\b)?"
    rf"(?:,? ?(?:of )?(?P<year>\d{{4}}))?",
    r"\b(?:in|during|of) (?P<year>(?:19|20)\d\d)\b",
]
_RECENT = r"\b(?:(today)|(yesterday)|(this|last|past) (week|month|year)|(\d{1,3}) days ago)\b"


def period(question: str, zone: tzinfo, latest: str) -> tuple[str, str] | None:
    """Its first and last instant. A month with no year is the last such month up to `latest`, the newest episode."""
    text = question.lower()
    if not (any(map(str.isdigit, text)) or any(word in text for word in (*MONTHS, "day", "week", "month", "year"))):
        return None
    try:
        days = _named(text, datetime.fromisoformat(latest).date()) or _recent(text, datetime.now(zone).date())
        return days and (
            instant(datetime.combine(days[0], time.min, zone)),
            instant(datetime.combine(days[1], time.max, zone)),
        )
    except (ValueError, OverflowError):
        return None


def _named(text: str, latest: date) -> tuple[date, date] | None:
    for match in (match for pattern in _PATTERNS for match in re.finditer(pattern, text)):
        parts = match.groupdict()
        name, day, year = parts.get("month"), parts.get("day") or parts.get("late"), parts["year"]
        if not name:
            return date(int(year), 1, 1), date(int(year), 12, 31)
        if not (day or year or re.search(r"\b(?:in|of|during|early|late|mid|last|since)[ -]$", text[: match.start()])):
            continue  # "may" and "march" are other words too, and April is a name
        month = month_number(name)
        first = date(int(year) if year else latest.year - (month > latest.month), month, int(day or 1))
        return first, first if day else (first + timedelta(31)).replace(day=1) - timedelta(1)
    return None


def _recent(text: str, today: date) -> tuple[date, date] | None:
    if not (match := re.search(_RECENT, text)):
        return None
    if not match[4]:
        day = today - timedelta(int(match[5] or bool(match[2])))
        return day, day

    def start(day: date) -> date:
        return {
            "week": day - timedelta(day.weekday()),
            "month": day.replace(day=1),
            "year": day.replace(month=1, day=1),
        }[match[4]]

    earlier = start(today) - timedelta(1)
    return {"this": (start(today), today), "last": (start(earlier), earlier), "past": (start(earlier), today)}[match[3]]
