"""The parsers under text that no one meant: they may refuse it, but not crash, lose a word, or take quadratic time."""

import json
import re
from contextlib import suppress

import pytest
from hypothesis import example, given, reject
from hypothesis import strategies as st

from hippo.errors import BadAnswer, Invalid
from hippo.memory.sources import from_path
from hippo.models import extract_json
from hippo.search.rows import Rows
from hippo.vault import yaml_text
from hippo.vault.chronicle import amend_day, blocks, parse_day, remarks
from hippo.vault.config import Config
from hippo.vault.document import parse_document
from hippo.vault.episode import build_episode, parse_episode
from hippo.vault.markdown import Body, sections
from hippo.vault.names import LINK, link, slugify, unlink
from hippo.vault.yaml_edit import rewrite

CONFIG, AT, DAY = Config(), "2026-01-01T10:00:00.000Z", "chronicle/2026/01/2026-01-01.md"
EPISODE = {"id": "ep-1", "agent": "a", "kind": "fact", "at": AT, "ref": "r", "about": ["x"], "tags": ["t"]}
EPISODE |= {"importance": 1, "confidence": 1, "secret": False, "expires": AT, "recalled": "", "text": "Said."}
FACT = {"entity": "x", "field": "f", "value": 1, "keywords": ["k"]}
READING = {"curator": "c", "run": "r", "read": AT, "order": AT, "threshold": 2, "episode": "ep-1", "by": "a", "at": AT}
READING |= {"kind": "event", "tags": ["t"]}
CLAIM = FACT | {"op": "set", "quote": "q", "rank": 1, "outcome": "created", "detail": {"value": 1}}
CALLOUT = "> [!episode] 10:00 · [[a]] · fact\n> Said.\n\n^ep-1\n"


def mixed(*pieces, most=10):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


def numbered(text):
    """Each WORD made unique, and those words."""
    count = iter(range(1000))
    text = re.sub("WORD", lambda _: f"w{next(count)}w", text)
    return text, re.findall(r"w\d+w", text)


def record(kind, fields):
    return f"%% hippo:{kind} {json.dumps(fields)} %%\n"


def nested(levels):
    return [nested(levels - 1)] if levels else 1


MARKERS = [f"%% hippo:{edge} {name} %%\n" for edge in ("begin", "end") for name in ("facts", "summary")]


@given(
    mixed(*MARKERS, *MARKERS, "WORD\n", "WORD", "\n", " ", "```\n", "~~~\n", "````\n", "%%"),
    st.dictionaries(st.sampled_from(["facts", "summary"]), st.sampled_from(["", "new", "| a |"])),
)
def test_writing_regions_keeps_all_prose_and_settles(text, contents):
    body = Body(numbered(text)[0])
    after = Body(body.with_regions(contents))

    assert after.prose.split() == body.prose.split()
    assert after.with_regions(contents) == after.text


LINES = [CALLOUT, record("episode", EPISODE), record("reading", READING), "> [!episode] 11:00\n", "> WORD\n", "WORD\n"]


@given(mixed(*LINES, "\n", "\0WORD\n", "^ WORD\n", "%% WORD %%\n", "%% hippo:episode {\n"))
@example(CALLOUT + "one\n\0\nWORD\n")
@example(CALLOUT + record("reading", READING) + "WORD\n")
def test_a_day_loses_no_word_in_reading_splitting_or_amending(text):
    text, words = numbered(text)
    data = text.encode()
    amended = amend_day(DAY, data, Config(), lambda *entry: entry, lambda reading: None).decode()
    read = remarks(data) + "".join(episode.text for episode in parse_day(DAY, data, Config()).episodes)

    assert "".join(blocks(text).values()).split() == text.split()
    assert amended.split() == text.replace(record("reading", READING), "").split()
    assert text.count(CALLOUT) > 1 or all(word in read for word in words)


@pytest.mark.parametrize("wrong", [None, 5, "x", [5], [[]], {"a": 1}, "0001-01-01T00:00+23:00"], ids=repr)
def test_a_record_of_the_wrong_shape_never_hides_the_episode(wrong):
    records = [record("forgotten", {"id": "ep-9", "key": "k"} | {key: wrong}) for key in ("id", "key")]
    for kind, whole, name, part in (("episode", EPISODE, "facts", FACT), ("reading", READING, "claims", CLAIM)):
        records += [record(kind, whole | {key: wrong}) for key in [*whole, name] if key != "text" or wrong != "x"]
        records += [record(kind, whole | {name: [part | {key: wrong}]}) for key in part]
    for line in records:
        rows = Rows(CONFIG)
        rows.add_file(DAY, CONFIG.locate(DAY), f"{CALLOUT}\n{line}".encode())

        assert [row[4] for row in rows.tables["texts"]] == ["Said."], line
        cells = [cell for table in rows.tables.values() for row in table for cell in row]
        assert not any(isinstance(cell, list | tuple | dict) for cell in cells), line


@given(mixed("[[", "]]", "[", "]", "#", "|", "/", "\\", "^", ".md", ".MD", " ", "\n", "a", "é") | st.text())
def test_any_name_makes_a_link_that_leads_back_to_its_note(name):
    slug = slugify(unlink(name))

    assert LINK.findall(f"[{link(slug)}]") == [slug]
    assert {unlink(f"[[{form}]]") for form in (slug, f"lore/{slug}.md#Top|a/b", rf"{slug}\|in a table")} == {slug}


YAML = [
    "é: 😀 # c1\n",
    "a:\n",
    "  b: 1\n",
    "  c: [é, 2] # c2\n",
    "  - x\n",
    "- y: 1\n",
    "  # c3\n",
    "\n",
    "d: >+\n  t\n\n",
]
YAML += ["e: &e\n", "f: *e\n", "g: !!str 1\n", "? h\n: 1\n", "i: [\n  1, # c4\n]\n", "j: 'a\n  b'\n", "k: |\n", "  -\n"]
YAML += ["l: |- # c5\n  t\n", "m: a\u2028", "...\n", "n: {}\n", "o:  # c6\n", "---\n"]
values = st.sampled_from([1, "é #", None, [], [1], {"b": 2}, {"b": 1, "z": {"y": 1}}, ["x", "z"]])


@given(mixed(*YAML, most=5), st.dictionaries(st.sampled_from("éacdeghijklmoz"), values, min_size=1, max_size=3))
@example("l: |- # c5\n  t\n", {"l": 1})
def test_splicing_odd_yaml_gives_the_new_data_and_keeps_comments(text, changes):
    try:
        old = yaml_text.load(text)
        result = rewrite(text, old, old | changes)
    except Invalid:
        reject()
    comments = {comment for comment in re.findall(r"# c\d", text) if comment not in str(old)}

    assert (yaml_text.load(result), [c for c in comments if c not in result]) == (old | changes, [])


@given(
    mixed("# WORD\n", "## WORD\n", "WORD\n", "\n", "```\n", "---\n", "- [a] WORD\n", "title: [WORD, b]\n", "x " * 700)
)
@example("```\n# WORD\n# WORD\nWORD\n```\n## WORD\n")
@example("---\ntitle: [WORD, b]\ntags: WORD\n---\n")
@pytest.mark.filterwarnings("ignore:page.md")
def test_importing_markdown_loses_no_word(tmp_path, text):
    text, words = numbered(text)
    (tmp_path / "page.md").write_text(text)
    imported = str(list(from_path(tmp_path / "page.md", CONFIG)))
    with suppress(Invalid):
        comments = parse_document(text.encode()).header
        words = [word for word in words if f"# {word}" not in comments]

    assert [word for word in words if word not in imported] == []
    assert "".join("".join(part for _, part in sections(text, 30)).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("most", "more", "cause"),
    [
        (nested(31), nested(32), "nested over 32"),
        ({"k" * 1000: 1}, {"k" * 1100: 1}, "key is over 1,024"),
        ("\0" * 40_000, "\0" * 100_000, "over 262,144 bytes"),
    ],
    ids=["depth", "key", "escapes"],
)
def test_an_episode_can_be_read_back_or_is_refused(most, more, cause):
    episode = build_episode({"text": "a\rb", "x": most}, CONFIG, id="ep-1", agent="a", at=AT)

    assert parse_episode("inbox/a/x.md", episode.write(), CONFIG, AT) == episode
    with pytest.raises(Invalid, match=cause):
        build_episode({"text": "a", "x": more}, CONFIG, id="ep-1", agent="a", at=AT)


NOISE = mixed("{", "}", '"', "[", '{"a":', "1", "\\", "```json\n", "<think>", "</think>", " ", "9" * 5000, '{"a": 1}')


@given(NOISE)
def test_any_reply_gives_an_object_or_a_bad_answer(reply):
    with suppress(BadAnswer):
        assert isinstance(extract_json(reply), dict)


@given(NOISE, st.dictionaries(NOISE, NOISE, max_size=2))
def test_reasoning_never_hides_or_changes_the_answer(noise, answer):
    reasoning = noise.replace("</think>", "")

    assert extract_json(f"<think>{reasoning}</think>\n```json\n{json.dumps(answer)}\n```") == answer
