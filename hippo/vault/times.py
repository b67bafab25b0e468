"""Instants. They travel as UTC text with milliseconds, which sorts by time."""

import re
from datetime import UTC, date, datetime, timedelta, tzinfo

from hippo.errors import Invalid

_HOURS = {"minute": 1 / 60, "hour": 1, "day": 24, "week": 168, "month": 730, "year": 8766}
_NEAR = {"now": "0 days ago", "today": "0 days ago", "yesterday": "1 day ago", "tomorrow": "in 1 day"}
_INSTANT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")

When = str | date


class Ambiguous(Invalid):
    """A date that could be more than one day."""


def instant(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def now() -> str:
    return instant(datetime.now(UTC))


def after(earlier: str) -> str:
    """Now, or just past `earlier` if another machine's clock ran ahead of ours."""
    return max(now(), instant(datetime.fromisoformat(earlier) + timedelta(milliseconds=1))) if earlier else now()


def local(at: str, zone: tzinfo) -> datetime:
    return datetime.fromisoformat(at).astimezone(zone)


def local_day(at: str | None, zone: tzinfo) -> str:
    return local(at, zone).date().isoformat() if at else ""


def parse_instant(text: str, zone: tzinfo) -> str:
    """A date or time as people write it. One without an offset is in `zone`."""
    try:
        moment = _parse(text)
        if not 1 < moment.year < 9999:
            raise ValueError
        return text if _INSTANT.fullmatch(text) else instant(moment if moment.tzinfo else moment.replace(tzinfo=zone))
    except (ValueError, OverflowError):
        raise Invalid(f"cannot read {text[:40]!r} as a time; write it like 2026-04-11 or 2026-04-11T07:05Z") from None


def parse_moment(when: When, zone: tzinfo) -> str:
    """As `parse_instant`, or counted from now: `yesterday`, `3 days ago`, `in 3 days`."""
    text = str(when).strip().lower()
    text = _NEAR.get(text, text)
    if match := re.fullmatch(rf"(\d{{1,4}}) *({'|'.join(_HOURS)})s? ago|in (\d{{1,3}}) *({'|'.join(_HOURS)})s?", text):
        hours = -int(match[1]) * _HOURS[match[2]] if match[1] else int(match[3]) * _HOURS[match[4]]
        return instant(datetime.now(UTC) + timedelta(hours=max(hours, -8766 * 1000)))
    return parse_instant(str(when).strip(), zone)


def parse_bound(when: When, zone: tzinfo, end: bool = False) -> str:
    """One end of a period. A day starts at midnight, and as an `end` it counts in full."""
    text = str(when).strip().lower()
    at = parse_moment(when, zone)
    if text in ("yesterday", "today", "tomorrow"):
        at = parse_instant(local_day(at, zone), zone)
    if end and not re.search(r":|^\d+$|ago$|^in |^now$", text):
        return instant(local(at, zone) + timedelta(days=1, milliseconds=-1))
    return at


def _parse(text: str) -> datetime:
    if re.fullmatch(r"\d{10}(\.\d+)?|\d{13}", text):
        return datetime.fromtimestamp(float(text) / (1000 if text.isdecimal() and len(text) == 13 else 1), UTC)
    try:
        return datetime.fromisoformat(text.upper())
    except ValueError:
        if len(text) > 60 or not re.search(r"\d{4}", text):
            raise
    from dateutil.parser import parse

    def zones(name: str | None, offset: int | None) -> int | None:
        if name and offset is None:  # CST and IST each name several zones
            raise ValueError
        return offset

    dotted, year_first = bool(re.match(r"\d\d?\.", text)), bool(re.match(r"\d{4}", text))
    # What the text leaves open comes out differently under the two sets of defaults.
    one = parse(text, default=datetime(2000, 1, 1), dayfirst=dotted, tzinfos=zones)
    other = parse(text, default=datetime(2004, 3, 2), dayfirst=not year_first, tzinfos=zones)
    if one != other:
        raise Ambiguous(f"{text!r} could be more than one day; write it like {one:%Y-%m-%d}")
    return one
