"""Keeping users' text from acting as Markdown structure, and the regions that hippo generates in a note."""

import re
from itertools import pairwise
from typing import NamedTuple

# What hides text, loads something, or looks like a callout's own lines.
_ACTIVE = re.compile(r"(?<=%)%|(?<!\\)<(?=[A-Za-z/!?])|(?<=!)\[|^\[(?=!)|^↳", re.MULTILINE)
_MARKER = re.compile(
    r"^(?:[ \t]*%% *hippo:(?P<edge>begin|end) +(?P<name>[\w-]+) *%%[ \t]*| {0,3}(?P<fence>```++|~~~++)[^`\n]*)$\n?",
    re.MULTILINE,
)

# As the first branch of a pattern, this keeps the others from matching inside a fenced code block.
CODE = r"(?ms:^ {0,3}(?P<fence>```++|~~~++)[^`\n]*$.*?(?:^ {0,3}(?P=fence)[`~]*[ \t]*$|\Z))"


def inert(text: str) -> str:
    return _ACTIVE.sub(lambda match: "\\" + match[0], text)


def inline(text: str) -> str:
    """Text that stays on its line."""
    return inert(" ".join(text.split()))


def cell(text: str) -> str:
    return re.sub(r"(?<!\\)(\\*)\|", r"\1\1\\|", inline(text))


def table(head: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows]) if rows else ""


def without_comments(text: str) -> str:
    return re.sub(r"<!--.*?(?:-->|\Z)|%%.*?(?:%%|\Z)", "", text, flags=re.DOTALL).strip()


def outside_code(pattern: str, text: str) -> list[re.Match[str]]:
    return [match for match in re.finditer(f"{CODE}|{pattern}", text, re.MULTILINE) if not match["fence"]]


def by_heading(text: str) -> list[str]:
    """A comment in a code block is no heading."""
    starts = [0, *(match.start() for match in outside_code(r"^#{1,6} +\S", text)), len(text)]
    return [text[start:end] for start, end in pairwise(starts)]


def sections(text: str, size: int = 1500) -> list[tuple[str, str]]:
    """A long text in parts of about `size` characters at most, each with its heading. Cuts fall at headings first."""
    if len(text) <= size:
        return [("", text)] if text else []
    parts, heading = list[tuple[str, str]](), ""
    for section in by_heading(text):
        heading = section.partition("\n")[0].strip("# ")[:200] if section.startswith("#") else heading
        start = 0
        while start < len(section):
            end = len(section)
            if end - start > size:
                cuts = (section.rfind(gap, start + size // 3, start + size) for gap in ("\n\n", "\n", ". ", " "))
                end = next((cut + 1 for cut in cuts if cut > 0), start + size)
            parts += [(heading, part)] if (part := section[start:end].strip()) else []
            start = end
    return parts


class Region(NamedTuple):
    start: int
    end: int
    text: str


class Body:
    """A note's body: its regions, and the human's prose around them.

    A marker without its partner makes no region. All near it is prose, and that region is never written.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.regions: dict[str, Region] = {}
        self.broken: dict[str, int] = {}  # region name -> where its stray marker is
        opened: re.Match[str] | None = None
        fence = ""
        for marker in _MARKER.finditer(text) if "hippo:" in text else ():
            name = marker["name"]
            if marker["fence"]:
                if not opened and marker["fence"].startswith(fence):
                    fence = "" if fence else marker["fence"]
            elif fence:
                continue
            elif opened and (marker["edge"], name) == ("end", opened["name"]) and name not in self.regions:
                self.regions[name] = Region(opened.start(), marker.end(), text[opened.end() : marker.start()])
                opened = None
            else:
                if opened:
                    self.broken[opened["name"]] = opened.start()
                opened = marker if marker["edge"] == "begin" else None
                if not opened:
                    self.broken[name] = marker.start()
        if opened:
            self.broken[opened["name"]] = opened.start()

    def region(self, name: str) -> str:
        return self.regions[name].text.strip("\n") if name in self.regions else ""

    @property
    def prose(self) -> str:
        edges = [0, *(edge for region in self.regions.values() for edge in region[:2]), len(self.text)]
        return "".join(self.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))

    def with_regions(self, contents: dict[str, str]) -> str:
        """The body with these regions replaced, added, or removed where their content is empty."""
        contents = {name: text for name, text in contents.items() if name not in self.broken}
        pieces, position = [], 0
        for name, region in self.regions.items():
            pieces.append(self.text[position : region.start])
            position = region.end
            if name not in contents:
                pieces.append(self.text[region.start : region.end])
            elif contents[name]:
                pieces.append(_framed(name, contents[name]))
            elif self.text.startswith("\n", position):
                position += 1
            elif position == len(self.text) and f"\n{pieces[-1]}".endswith("\n\n"):
                pieces[-1] = pieces[-1][:-1]
        head, tail = "".join(pieces), self.text[position:]
        added = "\n".join(_framed(name, text) for name, text in contents.items() if text and name not in self.regions)
        if not added:
            return head + tail
        if head and not head.endswith("\n\n"):
            head = head.removesuffix("\n") + "\n\n"
        return head + added + ("\n" if tail and not tail.startswith("\n") else "") + tail


def _framed(name: str, content: str) -> str:
    gap = "\n" if content.startswith("|") else ""  # Obsidian renders a table only after a blank line
    return f"%% hippo:begin {name} %%\n{gap}{content}\n{gap}%% hippo:end {name} %%\n"
