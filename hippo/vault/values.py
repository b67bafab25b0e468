"""Comparing values by what they mean: `€1,100` is `1100 EUR`, and `30 May 2026` is `2026-05-30`."""

import re
from functools import lru_cache

from hippo.vault.names import fold

Value = str | int | float | bool

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
MONTH = rf"\b({'|'.join(MONTHS)}|{'|'.join(month[:3] for month in MONTHS)}|sept)\b\.?"
DAY = r"(\d\d?)(?:st|nd|rd|th)?"

# Patterns stay text, so that a command which compares no values does not compile them.
_CURRENCIES = {"€": "eur", "£": "gbp", "$": "usd", "euro": "eur", "euros": "eur", "dollar": "usd", "dollars": "usd"}
_MONEY = r"[€£$]|(?:eur|usd|gbp|chf|sek|nok|dkk|pln|czk|cad|aud|nzd|jpy|cny|inr|brl|euros?|dollars?)\b"
_NUMBER = r"\d{1,3}(?: \d{3})+(?:[.,]\d+)?(?!\d)|\d+(?:[.,'’]\d+)*"
_AMOUNT = rf"(?:(?<![a-z])({_MONEY}) ?)?(?<![\d.,])({_NUMBER})(?: ?({_MONEY}|%|[a-z]+\b(?!\d)))?"
_GROUPED = r"([1-9]\d{0,2}([., '’])(?:\d{2,3}\2)*\d{3})(?:(?!\2)[.,](\d+))?"
_DATES = [
    (rf"\b{DAY}\.? (?:of )?{MONTH},? (\d{{4}})\b", "dmy"),
    (rf"{MONTH} {DAY},? (\d{{4}})\b", "mdy"),
    (r"(?<![\d.])(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)(?![\d]|\.\d)日?", "ymd"),
    (r"\b(\d\d?)\.(\d\d?)\.(\d{4})\b", "dmy"),
    (r"\b(1[3-9]|[23]\d)/(\d\d?)/(\d{4})\b", "dmy"),
    (r"\b(\d\d?)/(1[3-9]|[23]\d)/(\d{4})\b", "mdy"),
]
_CODE = (
    r"`|^\w+_\w+$|(?<!\S)(?:--?[A-Za-z]|\.\.?(?!\S)|[.~]*/[\w.]|\./)"
    r"|^[\w.-]+(?:(?:/[\w.-]+)+\.\w+|\.(?:md|txt|py|ts|java|go|sh|json|ya?ml|toml|ini|csv|html|css))$"  # a file
)
_CLOCK = r"(?<![\d:.])(\d\d?)(?:(?:[:.](\d\d))? ?([ap])\.?m\b\.?|:(\d\d)\b)"


def shown(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def same_value(one: Value, other: Value, exact: bool = False) -> bool:
    if exact or shown(one) == shown(other):
        return shown(one).split() == shown(other).split()
    return canonical(shown(one)) == canonical(shown(other))


def is_code(value: Value) -> bool:
    """A command, a path or a name in a program, in which letter case and a last dot count."""
    return bool(re.search(_CODE, shown(value)))


@lru_cache(maxsize=65536)
def canonical(text: str) -> str:
    """One spelling for all that say the same. What might differ (3.1 and 3.10, 0417 and 417) stays apart."""
    text = " ".join(fold(text).split()).rstrip(".。")
    if not re.search(r"\d", text):
        return text
    if re.search(r"\d{4}", text):
        for pattern, order in _DATES:
            text = re.sub(pattern, lambda match, order=order: _date(match, order), text)  # type: ignore[misc]
    return re.sub(_AMOUNT, _amount, re.sub(_CLOCK, _clock, text))


def month_number(name: str) -> int:
    return int(name) if name.isdecimal() else 1 + [month[:3] for month in MONTHS].index(name[:3])


def _date(match: re.Match[str], order: str) -> str:
    year, month, day = (match[order.index(part) + 1] for part in "ymd")
    return f"{year}-{month_number(month):02}-{int(day):02}"


def _clock(match: re.Match[str]) -> str:
    hour = int(match[1]) % 12 + 12 * (match[3] == "p") if match[3] else int(match[1])
    return f"{hour:02}:{match[2] or match[4] or '00'}"


def _amount(match: re.Match[str]) -> str:
    before, number, after = match.groups()
    money = before or (after and re.fullmatch(_MONEY, after))
    grouped = re.fullmatch(_GROUPED, number)
    # 1.100 is a thousand and more only as money; 1.100 kg may be either, and stays as written.
    if grouped and (grouped[2] != "." or money or grouped[3]):
        number = re.sub(r"\D", "", grouped[1]) + (f".{grouped[3]}" if grouped[3] else "")
    elif (money or after) and re.fullmatch(r"\d+,\d\d?", number):
        number = number.replace(",", ".")
    if re.fullmatch(r"\d+\.\d\d?" if money or after else r"\d+\.00?", number):
        number = number.rstrip("0").rstrip(".")
    units = [_CURRENCIES.get(unit, "%" if unit == "percent" else unit) for unit in (before, after) if unit]
    return " ".join([number, *dict.fromkeys(units)])


def day_in(value: str, said: str) -> str | None:
    """The day that a value names. With no year, it is in the one it was `said` in, or the next if that is nearer."""
    if not re.search(r"\d{4}|(?i:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)", value := value[:60]):
        return None
    if match := re.search(r"(?<!as of )\b\d{4}-\d\d-\d\d", plain := canonical(value)):
        return match[0]
    if (
        said
        and (match := re.search(rf"\b{DAY} (?:of )?{MONTH}|{MONTH} {DAY}\b", fold(value)))
        and "(as of" not in plain
    ):
        day = f"{month_number(match[2] or match[3]):02}-{int(match[1] or match[4]):02}"
        return f"{int(said[:4]) + (int(day[:2]) <= int(said[5:7]) - 6)}-{day}"
    return None
