"""What must hold for any text that a person or an agent comes up with."""

import shutil
import tempfile
from datetime import UTC
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from hippo.vault import yaml_text
from hippo.vault.chronicle import appended, parse_day, write_entry
from hippo.vault.config import Config
from hippo.vault.document import parse_document
from hippo.vault.episode import build_episode, parse_episode
from hippo.vault.markdown import Body
from hippo.vault.yaml_edit import rewrite
from tests.vaults import Vault

TRICKY = [
    "%%",
    "%% hippo:end facts %%",
    "\n",
    "\r",
    "\n\n↳ [[x]]",
    "\n^ep-1\n",
    "> [!episode] ",
    "---",
    "|",
    "\\",
    ": ",
    " #",
]
TRICKY += ["```", "<!--", "no", "0417", "'", '"', "- ", "[[a]]", "*a", "\u2028", "\x85", "\x00", "\t", " "]
texts = st.lists(st.sampled_from(TRICKY) | st.text(max_size=5), max_size=6).map("".join)
scalars = texts | st.integers(-(10**9), 10**9) | st.booleans() | st.none() | st.sampled_from([1.5, -0.25])
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3))

ENTRIES = [
    "# a comment\n",
    "\n",
    "title:   'Quoted'   # why\n",
    "aliases: Lone\n",
    "tags:\n- a # first\n- b\n",
    "opens: 18:45\n",
    "cssclasses: [wide,   narrow]\n",
    "poem: |\n  one # not a comment\n\n  two\n",
    "folded: a long\n  plain line\n",
    "empty:\n",
    "facts:\n    # about the locker\n    locker: 0417\n    size: {value: 3, note: mine}\n    old:\n      value: NO\n",
    "relations:\n  - rel: knows\n    target: b\n    src: &a1\n      - ep-1\n  - {rel: owns, target: c, src: *a1}\n",
]
headers = st.lists(st.sampled_from(ENTRIES), unique=True).map("".join)
PROSE = ["## Notes\n", "\n", "  indented  \n", "---\n", "| a | b |\n", "%% mine %%\n", "```\n", "- [ ] task\n", "end"]
PROSE += [f"%% hippo:{edge} {name} %%\n" for edge in ("begin", "end") for name in ("facts", "summary")]
bodies = st.lists(st.sampled_from(PROSE), max_size=8).map("".join)


@st.composite
def files(draw):
    text = f"---\ntype: lore\n{draw(headers)}---\n{draw(bodies)}"
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n"]))).encode(
        draw(st.sampled_from(["utf-8", "utf-8-sig"]))
    )


@given(st.dictionaries(texts, values, max_size=4))
def test_what_we_write_reads_back_here_and_in_another_parser(data):
    text = yaml_text.dump(data)

    assert yaml_text.load(text) == data
    assert (YAML(typ="safe", pure=True).load(text) or {}) == data


@given(files())
def test_parse_then_write_changes_no_byte(data):
    document = parse_document(data)

    assert document.write(dict(document.meta), Body(document.body).with_regions({})) == data


@given(files(), values)
def test_adding_a_key_changes_no_other_byte(data, value):
    document = parse_document(data)
    added = yaml_text.dump({"added": value}).encode().replace(b"\n", b"\r\n" if b"\r\n" in data else b"\n")

    assert document.write(document.meta | {"added": value}, document.body).replace(added, b"", 1) == data


@given(headers, st.data())
def test_any_change_to_yaml_keeps_every_comment(header, data):
    def changed(value):
        if isinstance(value, dict) and value and data.draw(st.integers(0, 5)):
            keys = data.draw(st.permutations([*value, "new"]))[data.draw(st.integers(0, 1)) :]
            return {key: changed(value.get(key)) for key in keys}
        if isinstance(value, list) and data.draw(st.booleans()):
            return [changed(item) for item in value] + data.draw(st.lists(scalars, max_size=1))
        return data.draw(st.just(value) | values)

    old = yaml_text.load(header)
    new = {key: changed(value) for key, value in old.items()}
    result = rewrite(header, old, new)

    assert yaml_text.load(result) == new
    for comment in ("# a comment", "# why", "# first", "# about the locker"):
        assert (comment in result) == (comment in header)


@given(st.lists(texts.filter(str.strip), min_size=1, max_size=3))
def test_episodes_pass_through_the_inbox_and_the_chronicle_word_for_word(said):
    config, at, path = Config(), "2026-01-01T10:00:01.234Z", "chronicle/2026/01/2026-01-01.md"
    episodes = [
        build_episode({"text": text, "ref": text}, config, id=f"ep-{n}", agent="a", at=at)
        for n, text in enumerate(said)
    ]

    assert [parse_episode("inbox/a/x.md", episode.write(), config, at) for episode in episodes] == episodes
    day = appended(None, path, [write_entry(episode, ["x"], UTC) for episode in episodes])
    assert parse_day(path, day, Config()).episodes == episodes
    assert day.count(b"%%") == 2 * len(episodes)


@settings(max_examples=25)
@given(st.lists(files(), min_size=8, max_size=8))
def test_fmt_twice_is_fmt_once_and_no_prose_is_lost(blank, notes):
    with tempfile.TemporaryDirectory() as folder:
        vault = Vault(shutil.copytree(blank, Path(folder, "vault"), ignore=shutil.ignore_patterns(".git")))
        for n, data in enumerate(notes):
            vault.write(f"lore/{n}.md", data)
        vault("fmt")
        once = vault.files()
        vault("fmt")

        assert vault.files() == once
        for n, data in enumerate(notes):
            before, after = parse_document(data), parse_document(once[f"lore/{n}.md"])
            lines = iter(after.body.split("\n"))
            assert all(line in lines for line in Body(before.body).prose.split("\n") if line)
            assert all(after.meta[key] == value for key, value in before.meta.items() if key != "aliases")
