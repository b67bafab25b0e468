import os

import pytest

from hippo import HippoError, Memory
from hippo.mcp import resources
from hippo.mcp.calls import Caller
from tests.mcp_client import Direct
from tests.vaults import hippo


@pytest.fixture
def pooled(vault):
    vault.tell("ada", "Flat", "rent", "900")
    vault("remember", "A walrus.", "-a", "scout", "--pool", "den", "--fact", "Flat", "pet", "walrus")
    vault("sleep")
    return vault


def test_a_pool_has_its_own_notes_and_chronicle(pooled):
    assert list(pooled.facts("Flat")) == ["rent"]
    assert [fact["field"] for fact in pooled.json("get", "Flat", "--pool", "den")["facts"]] == ["pet"]
    assert [
        path for path, data in pooled.files().items() if b"walrus" in data and not path.startswith("pools/den/")
    ] == []
    assert pooled.git("status", "--porcelain") == ""


def test_a_search_covers_the_shared_pool_and_the_one_named(pooled):
    assert (pooled.recall("walrus"), pooled.recall("walrus", "--pool", "other")) == ([], [])
    assert len(pooled.recall("flat", "--pool", "den", "--type", "lore")) == 2
    assert [pooled.ask(f"What is the flat's {field}?", "--pool", "den") for field in ("pet", "rent")] == [
        "walrus",
        "900",
    ]


def test_a_pool_is_its_first_writers_until_others_are_granted(pooled):
    rival = Memory(pooled.path, agent="rival")
    with pytest.raises(HippoError, match="may not read"):
        rival.recall("walrus", pool="den")
    pooled.edit("pools/den/_pool.md", "readers: []", "readers: [rival]")

    assert rival.recall("walrus", pool="den")
    with pytest.raises(HippoError, match="may not write"):
        rival.remember("x", pool="den")


def test_a_role_grants_and_the_audit_holds_writers_to_it(pooled):
    pooled("approve", "rival", "--role", "Night shift")
    assert pooled.json("pool", "grant", "den", "role:night shift", "--write")["writers"] == [
        "scout",
        "role:night-shift",
    ]
    Memory(pooled.path, agent="rival").remember("x", pool="den")
    pooled("sync")
    pooled("audit")
    pooled("pool", "revoke", "den", "role:night-shift")
    pooled.write("pools/den/inbox/rival/late.md", "y")
    pooled.commit("y\n\nHippo-Actor: agent:rival")

    assert "not a writer of this pool" in pooled("audit", code=1).out
    assert Memory(pooled.path, agent="rival").pools() == []


def test_forget_erases_a_pool(pooled):
    pooled("remember", "Another walrus.", "-a", "scout", "--pool", "den")
    steps = pooled.json("forget", "--pool", "den", "--yes")["purge"]

    assert (pooled.holding("walrus"), (pooled.path / "pools/den").exists()) == (["history"], False)
    pooled.purge(steps)
    assert (pooled.holding("walrus"), pooled.fact("Flat", "rent")[0]) == ([], "900")
    assert pooled.json("audit", "--range", "HEAD")["violations"] == []


def test_a_search_in_one_pool_looks_at_no_other(pooled, monkeypatch):
    pooled("remember", "x", "--pool", "other")
    pooled.recall("x")
    looked, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: (looked.append(str(path)), scandir(path))[1])
    with Memory(pooled.path) as memory:
        for _ in range(3):
            assert memory.recall("walrus", pool="den")
        pooled.write("pools/other/new/page.md", "A narwhal.")
        assert memory.recall("narwhal", pool="den") == []

        assert [path for path in looked if "/pools/other" in path] == []
        assert memory.recall("narwhal", pool="other")


def test_a_planted_word_crosses_to_no_outsider_and_no_other_pools_prompt(vault, model):
    word = "zebrafish"
    facts = [{"entity": name, "field": word, "value": f"{word} {n}"} for name in ("Flat", word) for n in range(2)]
    planted = [
        {"text": f"Fed the {word} tank with {food}.", "tags": [word]} for food in ("rye", "oats", "peas", "corn")
    ]
    planted += [{"text": word, "facts": [fact], "agent": f"a{n % 2}"} for n, fact in enumerate(facts)]
    planted += [{"text": word, "facts": [{"entity": word, "type": "quest", "field": "deadline", "value": "tomorrow"}]}]
    outside = [{"text": "The flat is fine.", "pool": pool, "agent": "rival"} for pool in ("", "own")]
    vault.tell("ada", "Flat", "rent", "900")
    vault.load(*({"agent": "a0", "pool": "den"} | row for row in planted), *outside)
    vault("sleep")
    assert all(word not in str(prompt) or "is fine" not in str(prompt) for prompt in model.prompts)
    assert vault.names("pools/den/themes")
    vault.load(
        {"text": f"More {word}.", "agent": "a0", "pool": "den"}, *(row | {"text": "Flat again."} for row in outside)
    )
    vault.write(f"pools/den/lore/{word}-broken.md", "---\n[\n---\n")
    hidden = vault.recall(word, "--pool", "den", "--type", "episode")[0]["id"]
    model.requests.clear()

    client, seen = Direct(vault, "rival"), []
    reads = {
        "recall": {"query": "zebra fish tank flat"},
        "ask_canon": {"question": "What is in the flat?"},
        "briefing": {},
    }
    reads |= {
        "get": {"entity": "zebrafis"},
        "neighbors": {"entity": "Flat", "depth": 3},
        "update_quest": {"quest": "zebrafis"},
    }
    reads |= {"feedback": {"id": hidden, "verdict": "wrong"}}
    for pool in (None, "own", "den"):
        seen += [client.call(tool, arguments | {"pool": pool}) for tool, arguments in reads.items()]
    seen += [client.call("neighbors", {"entity": "Flat", "rel": "tagged"}), client("onboard")]
    seen += [step := client("sleep_start", model="m"), client("sleep_abort", run=step["run"]), client("sleep_status")]
    with Memory(vault.path, agent="rival") as rival:
        views = [
            "handbook",
            *(f"dashboard/{view}" for view in ("overview", "catalog", "graph", "chronicle/latest", "search?q=tank")),
        ]
        seen += [resources.read(Caller(rival), f"hippo://{view}") for view in views]
        seen += [rival.status(), rival.pools(), rival.digest(), rival.before("tank"), rival.why("Flat")]
        seen += [rival.sleep(dry_run=True), report := rival.sleep(), rival.sync()]
        for owners in (rival.log, rival.audit, rival.index, rival.fmt, rival.secrets, lambda: rival.export("out")):
            with pytest.raises(HippoError, match="only the human"):
                owners()
        assert (report.consolidated, report.remaining, rival.status().waiting) == (2, 0, 0)
    seen += [
        vault(*command) for command in (["recall", "tank"], ["ask", "What is the tank?"], ["digest"], ["get", "Flat"])
    ]
    seen += [model.prompts, vault.read("HANDBOOK.md"), vault.read("_hippo/review.md")]

    assert [item for item in seen if word in str(item).lower()] == []


@pytest.mark.parametrize("pool", ["shop", "typo"])
def test_a_change_meant_for_a_pool_never_reaches_the_shared_memory(vault, pool):
    vault.tell("coder", "Bo", "drink", "tea")
    vault("remember", "Hello.", "-a", "coder", "--pool", "shop")
    vault("sleep")
    before = vault.files()

    for command in (("correct", "Bo", "salary", "90k"), ("forget", "Bo", "--yes"), ("rename", "Bo", "Bob")):
        assert "has no note named" in vault(*command, "--pool", pool, code=1).err
    assert "not a member" in vault("pool", "revoke", "shop", "codr", code=1).err
    assert vault.files() == before


def test_a_mistyped_pool_is_noticed_and_a_member_hears_of_its_own(vault):
    assert "made the new pool shop" in vault("remember", "Use tabs.", "-a", "coder", "--pool", "shop").err
    assert vault("remember", "Use ruff.", "-a", "coder", "--pool", "shop").err == ""
    assert "there is no pool shpo" in vault("recall", "tabs", "--pool", "shpo").err
    assert ["`pool`: shop" in Direct(vault, agent)("onboard") for agent in ("coder", "other")] == [True, False]


def test_a_command_in_a_pools_folder_works_on_the_vault_around_it(vault, monkeypatch):
    vault("remember", "Use tabs.", "--pool", "shop")
    monkeypatch.chdir(vault.path / "pools/shop")

    assert hippo("status").out.split("\n")[0].endswith(str(vault.path))
    hippo("audit")


def test_a_grant_to_an_unknown_agent_is_pointed_out(vault):
    vault("remember", "Hello.", "-a", "reviewer")

    assert vault("pool", "grant", "shop", "reviewer", "role:team").err == ""
    assert "reviwer" in vault("pool", "grant", "shop", "reviwer").err
