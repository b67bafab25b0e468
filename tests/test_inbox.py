"""Getting episodes in, and keeping them word for word."""

import json
import os
import re
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from hippo import HippoError, Memory
from hippo.vault.episode import path_id
from tests.vaults import HIPPO


def test_remember_writes_a_format_1_episode(vault):
    options = ["--at", "2026-04-11T09:05:12+02:00", "--about", "Flat", "--tag", "#home", "--importance", "7"]
    stored = vault.json("remember", "Two", "words.", "-a", "Scout", "-k", "task", *options)

    assert re.fullmatch(r"ep-[0-7][0-9A-HJKMNP-TV-Z]{25}", stored["id"])
    assert stored["path"] == f"inbox/scout/2026-04-11T070512-{stored['id'][-6:].lower()}.md"
    assert vault.read(stored["path"]).endswith("---\nTwo words.\n")
    assert vault.meta(stored["path"]) == {
        "id": stored["id"],
        "agent": "scout",
        "kind": "task",
        "at": "2026-04-11T07:05:12.000Z",
        "about": ["Flat"],
        "tags": ["home"],
        "importance": "7",
    }
    vault("sleep")
    assert '"about":["Flat"],"tags":["home"],"importance":7' in vault.chronicle


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["é" * 4097], "8,192"),
        (["x", "-k", "gossip"], "`kind` must be one of"),
        (["x", "--at", "soonish"], "as a time"),
        (["x", "--at", "03/04/2026"], "more than one day"),
        (["x", "--at", "March 2026"], "more than one day"),
        (["x", "--at", "1 March 2026 10:00 IST"], "as a time"),
        (["x", "--importance", "11"], "from 0 to 10"),
        (["x", "--fact", "Flat", "rent", " "], "{entity, field, value}"),
        (["x", "--pool", "../up"], "cannot name a pool"),
        (["x", "--nonsense"], "--help"),
        (["bad \udcff byte"], "UTF-8"),
    ],
    ids=range(11),
)
def test_bad_input_is_refused_with_its_cause(vault, args, cause):
    error = vault("remember", *args, code=1).err

    assert (error[0], cause in error, vault.inbox) == ("✗", True, [])


@pytest.mark.parametrize(
    "at",
    [
        "2026-04-13 07:05",
        "2026-04-13t07:05z",
        "13 April 2026 7:05 am",
        "13/04/2026 07:05",
        "2026/4/13 7:05",
        "1776063900",
    ],
)
def test_times_as_people_write_them(vault, at):
    assert "2026-04-13T070500" in vault.json("remember", "x", "--at", at)["path"]


def test_f26_time_zones(vault):
    vault.edit("_hippo/config.yaml", "timezone: UTC", "timezone: pacific/auckland")
    vault("remember", "Kiln's heat is 2.", "--at", "2026-03-09T20:30:00Z")
    vault.write("inbox/ada/by-hand.md", "---\nat: 2026-03-10 08:00\n---\nKiln's heat is 1.\n")
    vault("sleep")

    assert vault.names("chronicle") == ["2026/03/2026-03-10.md"]
    assert re.findall(r"\] (\d\d:\d\d)", vault.chronicle) == ["08:00", "09:30"]
    assert vault.fact("Kiln", "heat")[0] == "2"


def test_f29_a_legacy_code_page_changes_nothing(vault):
    text, env = "Łódź → 東京 ✓", os.environ | {"PYTHONIOENCODING": "cp1252"}
    vault.note("locations/poland/lodz.md", "location", "title: Łódź\n")

    def run(*args, stdin=b""):
        return subprocess.run([*HIPPO, "-v", vault.path, *args], env=env, input=stdin, capture_output=True)

    assert [run("remember", text).returncode, run("remember", "-", stdin=f"{text} 2".encode()).returncode] == [0, 0]
    assert run("sleep").returncode == 0
    hits = json.loads(run("recall", "łódź", "--json").stdout)["hits"]
    assert sorted(hit["text"] for hit in hits) == ["Łódź", text, f"{text} 2"]
    assert "locations/poland/lodz.md" in [hit["path"] for hit in hits]
    assert run("get", "nothing").stderr.decode().startswith("✗")


def test_hand_written_episodes(vault):
    vault.write("inbox/Scout/plain.md", "\ufeff\r\nJust text.\r\n\r\n")
    vault.write("inbox/loose.md", "---\nKind: Gossip\nAbout: Flat\n---\nNo folder.")
    vault.write("inbox/scout/_draft.md", "Not yet.")
    vault.write("inbox/scout/_introduction-1.md", "---\ntype: introduction\nagent: scout\n---\nHello.")
    vault.write("inbox/scout/broken.md", "---\nat: [\n---\nText.")

    assert "inbox/scout/broken.md" in vault("sleep", code=2).err

    assert f"· [[scout]] · observation\n> Just text.\n\n^{path_id('inbox/Scout/plain.md')}\n" in vault.chronicle
    assert "· [[unknown]] · observation\n> No folder." in vault.chronicle
    assert vault.inbox == ["scout/_draft.md", "scout/_introduction-1.md", "scout/broken.md"]
    assert "_introduction-1.md" in vault.read("_hippo/review.md")


def test_the_id_from_a_path_is_cyrb53():
    assert [int(path_id(text)[3:], 36) for text in ("a", "revenge")] == [7929297801672961, 4051478007546757]


def test_a_file_name_that_is_used_again_loses_nothing(vault):
    for text in ("Monday's news.", "Tuesday's news."):
        vault.write("inbox/scout/today.md", text)
        vault("sleep")

    assert len({hit["id"] for hit in vault.recall("news")}) == 2


def test_an_episode_that_comes_back_is_not_filed_twice(vault):
    path = vault.tell("scout", "Flat", "rent", "900")["path"]
    copy = vault.read(path)
    vault("sleep")
    vault.write(path, copy)
    vault("sleep")

    assert (vault.chronicle.count("[!episode]"), vault.inbox) == (1, [])


def test_a_ref_is_stored_once_for_each_agent_and_pool(vault):
    def new(*options):
        return vault.json("remember", "x", "--ref", "r1", *options)["new"]

    assert [new(), new(), new("-a", "scout"), new("--pool", "side")] == [True, False, True, True]
    vault("sleep")
    assert [new(), new("-a", "scout"), new("--pool", "side")] == [False] * 3


def test_one_ref_from_two_machines_is_filed_once(vault):
    vault.write("inbox/scout/a.md", "---\nref: r1\n---\nFirst try.")
    vault.write("inbox/scout/b.md", "---\nref: r1\n---\nThe retry.")
    vault("sleep")

    assert (vault.chronicle.count("[!episode]"), vault.inbox) == (1, [])


def test_import_takes_files_as_they_are_saved_and_is_safe_to_repeat(vault, tmp_path):
    lines = '\ufeff{"Text": "one", "at": "2026-01-01", "mood": 1}\r\n\r\n'
    lines += '{"text": "two", "ref": 7, "agent": null, "tags": "a"}'
    (tmp_path / "in.jsonl").write_bytes(lines.encode())

    assert "mood" in vault("import", tmp_path / "in.jsonl").err
    again = vault.json("import", tmp_path / "in.jsonl")
    assert (again["imported"], again["skipped"], again["unknown_keys"]) == (0, 2, ["mood"])
    assert vault.recall("two")[0]["ref"] == "7"


def test_import_names_bad_lines_and_writes_nothing(vault, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"text": "fine"}\n{"text": \n[1]\n{"text": "x", "facts": [{"entity": "A"}]}\n')

    error = vault("import", tmp_path / "in.jsonl", code=1).err

    assert (re.findall(r"line (\d):", error), vault.inbox) == (["2", "3", "4"], [])


def test_a_bound_agent_writes_only_as_itself(vault):
    with Memory(vault.path, agent="scout") as memory:
        assert memory.remember("x").path.startswith("inbox/scout/")
        for other in ("ada", "human", "rival"):
            with pytest.raises(HippoError, match="cannot write as"):
                memory.remember("x", agent=other)
        with pytest.raises(HippoError, match="only the human"):
            memory.fmt()


def test_keys_that_hippo_does_not_know_stay_with_the_episode(vault):
    vault.write("inbox/ada/clip.md", "---\nsource: https://example.org/flat\ndate: 2026-05-13\n---\nA viewing.")
    vault("sleep")

    assert "https://example.org/flat" in vault.read("chronicle/2026/05/2026-05-13.md")


def test_a_value_with_no_quotes_is_not_cut(vault):
    error = vault("remember", "The rent is 900 EUR.", "--fact", "Flat", "rent", "900", "EUR", code=1).err

    assert ("put quotes around" in error, vault.inbox) == (True, [])


@pytest.mark.parametrize(("when", "days"), [("today", 0), ("Now", 0), ("yesterday", 1), ("5 days ago", 5)])
def test_a_time_may_be_counted_from_now(vault, when, days):
    vault("remember", "It rained.", "--at", when)

    age = datetime.now(UTC) - datetime.fromisoformat(vault.recall("rained")[0]["at"])
    assert timedelta(days) <= age < timedelta(days, minutes=5)


def test_the_library_takes_a_fact_as_the_command_does(vault):
    Memory(vault.path).remember("Signed.", facts=[("Flat", "rent", "900 EUR")])

    assert vault.ask("What is the flat's rent?") == "900 EUR"
