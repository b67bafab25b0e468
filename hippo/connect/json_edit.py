"""Changing one member of a JSON file. All else stays as it was typed, with its comments and trailing commas."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\n]*|/\*.*?\*/|[^\s",:{}\[\]/]+|\S', re.DOTALL)


class _Member(NamedTuple):
    key: str
    start: int
    value: int  # where its value starts
    end: int


def loads(text: str) -> Any:
    """Raises `json.JSONDecodeError`, with the line as it is in `text`."""
    tokens, kept, position = list(_tokens(text, 0)), [], 0
    for token, following in zip(tokens, [*(token[0] for token in tokens[1:]), ""], strict=False):
        is_trailing = token[0] == "," and following in ("}", "]")
        kept += ["\n" * text.count("\n", position, token.start()), " " if is_trailing else f" {token[0]}"]
        position = token.end()
    return json.loads("".join(kept) or "{}")


def put(text: str, keys: Sequence[str], value: Any) -> str:
    """`text` with a value at a path of keys, or without it if that is None. `loads` must have accepted the text."""
    if not any(_tokens(text, 0)):
        text += "\n" * bool(text.strip() and not text.endswith("\n")) + "{}\n"
    unit = match[1] if (match := re.search(r'\n([ \t]+)"', text)) else "  "
    opening = next(_tokens(text, 0)).start()
    for depth, key in enumerate(keys, 1):
        members = _members(text, opening)
        member = next((member for member in reversed(members) if member.key == key), None)
        if member and depth < len(keys) and text[member.value] == "{":
            opening = member.value
            continue
        if value is None:
            return _without(text, members, member) if member and depth == len(keys) else text
        for inner in reversed(keys[depth:]):
            value = {inner: value}
        shown = json.dumps(value, indent=unit, ensure_ascii=False).replace("\n", "\n" + unit * depth)
        if member:
            return text[: member.value] + shown + text[member.end :]
        added = f"\n{unit * depth}{json.dumps(key)}: {shown}"
        closing = "," if members else f"\n{unit * (depth - 1)}" * (text[opening + 1] == "}")
        return text[: opening + 1] + added + closing + text[opening + 1 :]
    return text


def _without(text: str, members: list[_Member], member: _Member) -> str:
    start, end = len(text[: member.start].rstrip(" \t").removesuffix("\n")), member.end
    start = member.start if "//" in text[:start].rpartition("\n")[2] else start
    if (after := next(_tokens(text, end)))[0] == ",":
        return text[:start] + text[end : after.start()] + text[after.end() :]
    if place := members.index(member):
        comma = next(_tokens(text, members[place - 1].end))
        return text[: comma.start()] + text[comma.end() : start] + text[end:]
    is_empty = text[start - 1] == "{" and not text[end : after.start()].strip()
    return text[:start] + text[after.start() if is_empty else end :]


def _tokens(text: str, start: int) -> Iterator[re.Match[str]]:
    return (token for token in _TOKEN.finditer(text, start) if not token[0].startswith(("//", "/*")))


def _members(text: str, opening: int) -> list[_Member]:
    members, tokens = list[_Member](), _tokens(text, opening + 1)
    while (key := next(tokens))[0] != "}":
        if key[0] != ",":
            _, first = next(tokens), next(tokens)
            last, depth = first, int(first[0] in ("{", "["))
            while depth:
                last = next(tokens)
                depth += (last[0] in ("{", "[")) - (last[0] in ("}", "]"))
            members.append(_Member(json.loads(key[0]), key.start(), first.start(), last.end()))
    return members
