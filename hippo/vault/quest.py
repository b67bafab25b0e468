"""What a quest has beyond other notes: objectives and clocks."""

import re
from typing import Any, NamedTuple

from hippo.errors import Invalid
from hippo.vault.document import as_count, as_mappings, as_text
from hippo.vault.markdown import inline
from hippo.vault.names import name_key

STATUSES = ("active", "blocked", "done", "failed", "dormant")
ENDED = ("done", "failed")
MAX_SEGMENTS = 100

_OBJECTIVE = re.compile(r"^[ \t]*[-*] \[([ xX])\] ++(.*\S)", re.MULTILINE)
_CLOCK_LINE = re.compile(r"- ⏱ \*\*.+\*\* (■*)(□*) (\d+)/(\d+)(?: · due \d{4}-\d\d-\d\d)?")


class Objective(NamedTuple):
    text: str
    done: bool


class Clock(NamedTuple):
    name: str
    segments: int = 6
    filled: int = 0
    deadline: str = ""

    @property
    def line(self) -> str:
        squares = "■" * self.filled + "□" * (self.segments - self.filled)
        due = f" · due {inline(self.deadline)}" if self.deadline else ""
        return f"- ⏱ **{inline(self.name)}** {squares} {self.filled}/{self.segments}{due}"


def is_clock_line(line: str) -> bool:
    """Whether hippo could have written this line: its squares agree with its figures."""
    match = _CLOCK_LINE.fullmatch(line)
    return bool(match and (str(len(match[1])), str(len(match[1] + match[2]))) == (match[3], match[4]))


def read_clocks(raw: Any) -> tuple[Clock, ...]:
    clocks = []
    for item in as_mappings(raw, "clocks"):
        name, segments = as_text(item.get("name"), "name"), as_count(item.get("segments"), "segments", 6, least=1)
        if not name or segments > MAX_SEGMENTS:
            raise Invalid(f"each of `clocks` needs a `name`, and at most {MAX_SEGMENTS} `segments`")
        filled = min(segments, as_count(item.get("filled"), "filled", 0))
        clocks.append(Clock(name, segments, filled, as_text(item.get("deadline"), "deadline")))
    return tuple(clocks)


def with_clock(raw: Any, name: str, state: dict[str, Any]) -> list[dict[str, Any]]:
    """A note's `clocks`, with the one of this name changed or added. Its other keys stay."""
    items, keys = as_mappings(raw, "clocks"), [name_key(clock.name) for clock in read_clocks(raw)]
    if name_key(name) not in keys:
        return [*items, {"name": name} | state]
    return [item | state if n == keys.index(name_key(name)) else item for n, item in enumerate(items)]


def objectives(region: str) -> list[Objective]:
    return [Objective(text, mark != " ") for mark, text in _OBJECTIVE.findall(region)]


def step_key(text: str) -> str:
    """As for names, but `node >=18` is not `node <18`."""
    return name_key(re.sub("[<>=≤≥≠]|!(?==)", lambda sign: f" sign{ord(sign[0])} ", text))


def with_objective(region: str, text: str, done: bool | None) -> str:
    """The region with an objective ticked, unticked, or (None) just present. Other lines stay as typed.

    Text that is not an objective's own may be part of exactly one, or hold exactly one, in whole words.
    """
    wanted = f" {step_key(text)} "
    lines = [(match, f" {step_key(match[2])} ") for match in _OBJECTIVE.finditer(region)]
    found = [match for match, key in lines if key == wanted][:1]
    if not found and done is not None:
        found = [match for match, key in lines if key in wanted or wanted in key]
    if len(found) != 1:
        return f"{region}\n- [{'x' if done else ' '}] {inline(text)}".lstrip("\n")
    if done is None or done == (found[0][1] != " "):
        return region
    return region[: found[0].start(1)] + ("x" if done else " ") + region[found[0].end(1) :]


def without_objective(region: str, text: str) -> str:
    lines = region.split("\n")
    return "\n".join(
        line for line in lines if not any(step_key(step.text) == step_key(text) for step in objectives(line))
    )
