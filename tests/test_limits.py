"""Input past a limit is refused with little memory and processor time, and the rest of the vault works."""

import subprocess
import sys

import pytest

from hippo.vault.names import fold
from tests.vaults import HIPPO, ROOT

resource = pytest.importorskip("resource")

MB = 2**20
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
TOWER = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} {'[' * 30}*a{n}{']' * 30}\n" for n in range(100))
DEEP = "x: " + "[" * 200_000 + "]" * 200_000 + "\n"


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    if sys.platform == "linux":  # macOS does not take this one
        resource.setrlimit(resource.RLIMIT_DATA, (900 * MB, 900 * MB))


def capped(*command, code):
    done = subprocess.run([*map(str, command)], preexec_fn=cap, capture_output=True, encoding="utf-8")
    assert (done.returncode, "Traceback" in done.stderr) == (code, False), done.stderr
    return done.stdout + done.stderr


def sparse(path, size):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.truncate(size)
    return path


def test_files_past_a_limit_are_named_and_the_others_work(vault):
    vault.tell("ada", "Flat", "rent", "900 EUR")
    for name, header in {"laughs": LAUGHS, "tower": TOWER, "deep": DEEP}.items():
        vault.note(f"lore/{name}.md", "lore", header)
    vault.note("quests/clock.md", "quest", "clocks: [{name: a, segments: 999999999}]\n")
    vault.write("inbox/a/laughs.md", f"---\n{LAUGHS}---\nHa.")
    vault.write("inbox/a/long.md", "a " * 140_000)
    vault.write("inbox/a/facts.md", "---\nfacts:\n" + "- {entity: a, field: b, value: c}\n" * 201 + "---\nMany.")
    sparse(vault.path / "inbox/a/large.md", MB)
    sparse(vault.path / "lore/large.md", 17 * MB)
    huge = sparse(vault.path / "chronicle/2026/01/2026-01-01.md", 4096 * MB)

    lines = capped(*HIPPO, "-v", vault.path, "validate", code=1).splitlines()

    for path, cause in {
        "lore/laughs.md": "aliases repeat over 1,000,000",
        "lore/tower.md": "nested over 32",
        "lore/deep.md": "nested over 32",
        "lore/large.md": "over 16,777,216 bytes",
        "quests/clock.md": "at most 100",
        "inbox/a/laughs.md": "aliases repeat",
        "inbox/a/long.md": "over 262,144 bytes",
        "inbox/a/facts.md": "at most 200",
        "inbox/a/large.md": "over 524,288 bytes",
        "2026-01-01.md": "over 256 MB",
    }.items():
        assert any(path in line and cause in line for line in lines), (path, lines)
    assert "900 EUR" in capped(*HIPPO, "-v", vault.path, "recall", "rent", code=0)
    huge.unlink()
    capped(*HIPPO, "-v", vault.path, "sleep", code=2)
    assert (vault.fact("Flat", "rent")[0], len(vault.inbox)) == ("900 EUR", 4)


def test_a_config_past_a_limit_is_named(vault):
    vault.write("_hippo/config.yaml", vault.read("_hippo/config.yaml") + LAUGHS)

    assert "aliases repeat" in capped(*HIPPO, "-v", vault.path, "status", code=1)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("deep.jsonl", '{"text": "a", "more": ' + "[" * 1000 + "]" * 1000 + "}", "nested over 32"),
        ("deeper.json", "[" * 200_000 + "]" * 200_000, "depth"),
        ("long.jsonl", '{"text": "' + "a " * 140_000 + '"}', "over 262,144 bytes"),
        ("huge.jsonl", 4096 * MB, "over 256 MB"),
        ("huge.md", 4096 * MB, "over 16 MB"),
    ],
    ids=range(5),
)
def test_an_import_past_a_limit_stores_nothing(vault, home, name, content, cause):
    sparse(home / name, content) if isinstance(content, int) else (home / name).write_text(content)

    assert cause in capped(*HIPPO, "-v", vault.path, "import", home / name, code=1)
    assert vault.inbox == []


RUNS = r"""
from contextlib import suppress
from datetime import UTC
from pathlib import Path
from hippo.errors import HippoError
from hippo.memory.digest import BEGIN
from hippo.memory.sources import from_path
from hippo.models import extract_json
from hippo.vault import chronicle, episode, markdown, quest
from hippo.vault.config import Config

N = 400_000
chronicle.parse_day("2026-01-01.md", b"> [!episode] x\n" * (N // 8), Config())
chronicle.blocks("%% hippo:x y\n" * (N // 8))
markdown.Body("hippo:\n" + "~" * N + "`")
markdown.cell("\\" * N)
quest.objectives("- [ ] " + " " * N)
Path("page.md").write_text(BEGIN * (N // 16))
list(from_path(Path("page.md"), Config()))
for fields in ({"text": "a" + "\r" * N + "b"}, {"text": "a", "importance": "1" * N + "x"}):
    with suppress(HippoError):
        episode.build_episode(fields, Config(), id="ep-1", agent="a", at="")
print(extract_json("{" * N + ' {"a": 1}'))
"""


def test_long_runs_of_one_character_or_line_stay_within_the_cap():
    assert capped(sys.executable, "-c", RUNS, code=0) == "{'a': 1}\n"


def test_the_table_of_limits_gives_the_real_figures():
    from hippo.memory.sources import MAX_JSON_BYTES, MAX_PAGE_BYTES
    from hippo.search.rows import MAX_NOTE_BYTES
    from hippo.store.folder import MAX_FILE_BYTES
    from hippo.vault import episode, yaml_text

    table = (ROOT / "docs/vault-format.md").read_text("utf-8").partition("## Limits")[2]
    for row in (
        f"`remember` | {episode.MAX_REMEMBERED_BYTES:,} bytes",
        f"episode | {episode.MAX_EPISODE_BYTES >> 10} KB, and {episode.MAX_FACTS} facts",
        f"key | {episode.MAX_NAME}, {episode.MAX_FIELD} and {episode.MAX_KEY:,} characters",
        f"imported | {MAX_NOTE_BYTES >> 20} MB",
        f"imported | {MAX_PAGE_BYTES >> 20} MB",
        f"other file | {MAX_FILE_BYTES >> 20} MB",
        f"document | {MAX_JSON_BYTES >> 20} MB",
        f"episode | {yaml_text.MAX_DEPTH} levels",
        f"file | {yaml_text.MAX_ALIASED_BYTES / 1e6:g} million",
    ):
        assert row in table


def test_a_page_that_cannot_be_searched_is_named_unless_it_is_a_link(vault, tmp_path):
    vault.write("big.md", b"word " * (2**24 // 5 + 1))
    vault.write("old.md", "Crème".encode("latin-1"))
    (vault.path / "linked.md").symlink_to(tmp_path / "elsewhere.md")

    assert [problem["path"] for problem in vault.json("validate", code=1)["problems"]] == ["big.md", "old.md"]


def test_a_pile_of_combining_marks_is_cut_before_it_is_sorted():
    assert len(fold("a" + "\u0f72\u0f71" * 500_000 + " b")) < 40
