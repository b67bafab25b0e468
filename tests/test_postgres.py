"""Several servers with one index. What any index must do is in test_index, test_recall and test_semantic."""

import psycopg
import pytest

from hippo import Memory
from tests.vaults import Vault


@pytest.fixture
def servers(vault, postgres):
    vault.remote()
    vault("sync")
    return vault, vault.clone()


def stored(url, text):
    """How many rows of any table in the database hold this text."""
    with psycopg.connect(url) as db:
        tables = db.execute("select schemaname, tablename from pg_tables where schemaname like 'hippo%'").fetchall()
        counts = (
            f'select count(*) from "{schema}"."{name}" t where strpos(t::text, %s) > 0' for schema, name in tables
        )
        return sum(db.execute(count, [text]).fetchone()[0] for count in counts)


def test_what_one_is_told_the_other_recalls_before_git_brings_it(servers):
    one, other = servers
    with Memory(other.path) as memory:
        assert memory.recall("walrus") == []
        one("remember", "A walrus.", "-a", "scout")
        assert [hit.text for hit in memory.recall("walrus")] == ["A walrus."]
        other("sync")
        assert [hit.path.split("/")[0] for hit in memory.recall("walrus")] == ["inbox"]
        one("sleep")
        assert [hit.path.split("/")[0] for hit in memory.recall("walrus")] == ["chronicle"]


def test_a_note_that_is_not_pulled_yet_breaks_no_tool(servers):
    one, other = servers
    one.tell("scout", "Kiln", "heat", "1200")
    one("sleep")
    tools = {tool.__name__: tool for tool in Memory(other.path).tools()}

    assert "came to 1200" in tools["recall"]("kiln heat")
    assert not tools["ask_canon"]("What is the kiln's heat?").startswith("Error")


def test_a_server_that_is_behind_takes_nothing_back(servers):
    one, other = servers
    one.tell("ada", "Kiln", "heat", "1200")
    one("sleep")
    other("sync")
    one("correct", "Kiln", "heat", "1300")
    other("sync")

    assert [hit["text"] for hit in other.recall("kiln", "--type", "lore")] == ["Kiln\nheat: 1300"]


def test_the_forgotten_and_the_secret_are_not_in_the_database(servers, postgres, tmp_path):
    one, _ = servers
    word = f"zq{abs(hash(tmp_path))}"
    one("secrets", "keygen")
    one("remember", f"The code is {word}x.", "--secret")
    id = one.tell("scout", "Kiln", "pet", word)["id"]
    one("sleep")
    assert stored(postgres, word)
    one("forget", id, "--yes")

    assert stored(postgres, word) == 0


def test_two_vaults_in_one_database_stay_apart(vault, postgres, tmp_path):
    vault("remember", "A walrus with a \0 and " + "x" * 4000)

    assert len(vault.recall("walrus")) == 1
    assert Vault(Memory.init(tmp_path / "other").path).recall("walrus") == []


def test_a_database_that_was_emptied_is_filled_again(vault, postgres):
    vault("remember", "A walrus.")
    with Memory(vault.path) as memory:
        assert memory.recall("walrus")
        with psycopg.connect(postgres) as db:
            db.execute(f"drop schema {memory.session.vault.index.shared.schema} cascade")
        with pytest.warns(match="own copy"):
            assert memory.recall("walrus")

    assert vault.recall("walrus")
    assert "in PostgreSQL" in vault("doctor").out


@pytest.mark.filterwarnings("default")
def test_with_the_database_down_nothing_stops_and_no_password_is_shown(vault, monkeypatch, tmp_path):
    monkeypatch.setenv("HIPPO_INDEX_URL", f"postgresql://hippo:pw-4471@/db?host={tmp_path}")
    results = [
        vault("remember", "A walrus."),
        vault("recall", "walrus"),
        vault("doctor", code=1),
        vault("config", "list"),
    ]

    assert "A walrus." in results[1].out
    assert "own copy" in results[1].err
    monkeypatch.setenv("HIPPO_INDEX_URL", "postgres//hippo:pw-4471@host")
    assert "pw-4471" not in str([*results, vault("recall", "walrus", code=1)])
