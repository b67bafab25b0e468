"""Export, and import from hippo and from other tools."""

import json

import pytest

from hippo import Memory
from tests.vaults import Vault


@pytest.fixture
def lived(keyed):
    keyed("approve", "scout", "--authority", "lore")
    keyed.tell("scout", "Flat", "rent", "900", at="2026-01-01")
    keyed.tell("scout", "Flat", "rent", "950", at="2026-02-01")
    keyed.tell("clerk", "Shed", "size", "4", at="2026-01-01")
    keyed.tell("rival", "Shed", "size", "5", at="2026-01-02")
    keyed.load(
        {
            "text": "Near.\n%% odd",
            "agent": "scout",
            "mood": "glad",
            "facts": [{"entity": "Flat", "rel": "owns", "target": "Shed"}],
        }
    )
    keyed("remember", "A walrus.", "-a", "clerk", "--pool", "den", "--fact", "Flat", "pet", "walrus")
    keyed("remember", "The code.", "--secret", "--fact", "Flat", "code", "plum-4471")
    keyed("sleep")
    keyed.write(
        "lore/flat.md", keyed.read("lore/flat.md").replace("facts:\n", "facts:\n  floor: 3\n", 1) + "My prose.\n"
    )
    keyed.write("Trips/map.png", b"\0\xff")
    keyed("remember", "Still waiting at the flat.", "-a", "scout")
    keyed("pin", "Flat", "rent")
    return keyed


def moved(vault, tmp_path, *only):
    vault("export", file := tmp_path / "out.jsonl", *only)
    new = Vault(Memory.init(tmp_path / "new").path)
    assert new.json("import", file)["imported"]
    assert (new.json("import", file)["imported"], new.json("validate")["problems"]) == (0, [])
    assert (new.git("status", "--porcelain"), new.json("audit")["violations"]) == ("", [])
    assert "plum-4471" not in file.read_text()
    return new


def shown(vault, name, *options):
    note = vault.json("get", name, *options)
    return note | {
        "facts": {f["field"]: {k: v for k, v in f.items() if k not in ("at", "strength")} for f in note["facts"]}
    }


def test_everything_comes_back_whole_with_no_model(lived, tmp_path, model):
    new = moved(lived, tmp_path)

    assert [shown(new, *name) == shown(lived, *name) for name in (["Flat"], ["Shed"], ["Flat", "--pool", "den"])] == [
        True
    ] * 3
    assert (new.chronicle.startswith(lived.chronicle), new.files()["Trips/map.png"]) == (True, b"\0\xff")
    assert (new("secrets", "show", "Flat", "code").out, new.json("status")["waiting"]) == ("plum-4471\n", 1)
    assert model.requests == []


def test_one_pool(lived, tmp_path):
    new = moved(lived, tmp_path, "--pool", "den")

    assert (new.recall("rent"), new.ask("What is the flat's pet?", "--pool", "den")) == ([], "walrus")
    assert new.json("pool")["pools"][0]["writers"] == ["clerk"]


def test_one_agent(lived, tmp_path):
    new = moved(lived, tmp_path, "--agent", "scout")

    assert (list(new.facts("Flat")), new.fact("Flat", "rent")) == (["rent"], ("950", "canon", "scout"))
    assert [relation["title"] for relation in new.json("get", "Flat")["relations"]] == ["Shed"]
    assert not any(word in (tmp_path / "out.jsonl").read_text() for word in ("walrus", "My prose", "rival"))


def test_one_entity(lived, tmp_path):
    new = moved(lived, tmp_path, "--entity", "Flat")

    assert shown(new, "Flat")["facts"] == shown(lived, "Flat")["facts"]
    assert (new.names("lore"), new("secrets", "show", "Flat", "code").out) == (["flat.md"], "plum-4471\n")
    assert new.recall("waiting")


def test_an_export_joins_what_a_vault_has(lived, blank, tmp_path):
    lived("export", file := tmp_path / "out.jsonl", "--entity", "Flat")
    other = Vault(Memory.init(tmp_path / "other", human="ada").path)
    other.note("locations/flat.md", "location", "facts: {view: sea}\n", "Other prose.\n")
    other.tell("scout", "Flat", "rent", "990", at="2026-03-01")
    other("sleep")
    other("import", file)

    assert [other.fact("Flat", field)[0] for field in ("rent", "view", "floor")] == ["990", "sea", "3"]
    assert {"My", "Other"} <= set(other.json("get", "Flat")["notes"].split())


@pytest.mark.parametrize(
    "line", [{"file": "../out.md", "content": ""}, {"file": ".git/hooks/x", "content": ""}, {"day": 3}]
)
def test_a_damaged_export_changes_nothing(lived, vault, tmp_path, line):
    lived("export", file := tmp_path / "out.jsonl")
    file.write_text(file.read_text() + json.dumps(line))
    new = Vault(Memory.init(tmp_path / "new").path)
    before = new.files()

    assert "nothing was imported" in new("import", file, code=1).err
    assert new.files() == before


def test_a_folder_of_markdown(vault, tmp_path):
    folder = Vault(tmp_path / "notes")
    lines = "## Observations\n- [method] Pour over is best #brewing\n- [ ] Buy filters\n\n"
    lines += "## Relations\n- requires [[Burr Grinder]] (any)\n"
    folder.write(
        "coffee/a.md",
        f"\ufeff---\ntitle: Coffee\ntags: drinks, home\npermalink: coffee\n---\n# Coffee\n\n{lines}".replace(
            "\n", "\r\n"
        ),
    )
    folder.write(
        "CLAUDE.md", "# Rules\nAlways use tabs.\n\n<!-- hippo:begin digest -->\nwalrus\n<!-- hippo:end digest -->\n"
    )
    folder.write(".obsidian/x.md", "walrus")
    assert [vault.json("import", folder.path)["imported"] for _ in range(2)] == [3, 0]
    vault("sleep")

    assert vault.fact("Coffee", "method")[0] == "Pour over is best #brewing"
    assert [relation["title"] for relation in vault.json("get", "Coffee")["relations"]] == ["Burr Grinder"]
    assert [len(vault.recall(*query)) for query in (["tabs"], ["walrus"], ["filters", "--tag", "drinks"])] == [1, 0, 1]


def test_the_reference_memory_servers_file(vault):
    ada = {"type": "entity", "name": "Bo Berg", "entityType": "person", "observations": ["Speaks Finnish"]}
    works = {"type": "relation", "from": "Bo Berg", "to": "Acme", "relationType": "works at"}
    assert [vault.load(ada, works)["imported"] for _ in range(2)] == [3, 0]
    vault("sleep")

    note = vault.json("get", "Bo Berg")
    assert (note["type"], note["relations"][0]["rel"]) == ("character", "works_at")
    assert vault.recall("finnish")[0]["text"] == "Bo Berg: Speaks Finnish"


@pytest.mark.parametrize("shape", [lambda items: {"count": 3, "results": items}, lambda items: items])
@pytest.mark.parametrize("indent", [None, 2])
def test_mem0s_json_keeps_its_users_apart(vault, tmp_path, shape, indent):
    items = [
        {
            "id": user,
            "memory": f"Has a {pet}",
            "user_id": user,
            "categories": ["pets"],
            "created_at": "2026-01-01T10:00:00.123456-07:00",
            "updated_at": None,
        }
        for user, pet in (("bo", "walrus"), ("Cy", "narwhal"), ("ada", "cat"))
    ]
    (file := tmp_path / "mem0.json").write_text(json.dumps(shape(items), indent=indent))
    assert len(vault.json("import", file)["pools"]) == 2
    prompt = Memory(vault.path).before("walrus narwhal cat", user="bo")

    assert ["walrus" in prompt, "narwhal" in prompt, "cat" in prompt] == [True, False, True]
    assert vault.recall("cat", "--tag", "pets")[0]["at"] == "2026-01-01T17:00:00.123Z"


@pytest.mark.parametrize(
    "since", [("forget", "Bo Berg", "--yes"), ("forget", "Bo Berg", "salary", "--yes"), ("rename", "Bo Berg", "Bob")]
)
def test_an_older_export_undoes_no_forgetting_or_renaming(vault, tmp_path, since):
    vault.tell("scout", "Bo Berg", "illness", "gout")
    vault("sleep")
    vault("correct", "Bo Berg", "salary", "90k")
    vault("export", tmp_path / "old.jsonl")
    vault(*since)
    before = vault.files()

    vault("import", tmp_path / "old.jsonl")

    assert {path for path, data in vault.files().items() if before.get(path) != data} <= {"_hippo/review.md"}


def test_a_memory_that_mem0_rewrote_is_taken_and_code_gives_no_fact(vault, tmp_path):
    for text in ("Is vegan", "Eats fish now"):
        assert vault.load({"results": [{"id": "2", "memory": text, "user_id": "ada"}]})["imported"] == 1
    (page := tmp_path / "coffee.md").write_text("- [roast] dark\n\n```\n- [foo] bar\n```\n")
    vault("import", page)
    vault("sleep")

    assert list(vault.facts("coffee")) == ["roast"]


def test_a_comment_in_a_code_block_is_no_heading(vault, tmp_path):
    (file := tmp_path / "notes.md").write_text(
        "# Shop\n\nIntro\n\n```sh\n# start it\ndocker up\n```\n\n# Next\n\nMore.\n"
    )

    assert vault.json("import", file)["imported"] == 2
    assert vault.recall("docker")[0]["text"].count("```") == 2


def test_a_key_in_a_section_is_encrypted_and_the_rest_is_still_found(keyed, tmp_path):
    key = "sk_test_" + "4eC39HqLyjWDarjt"
    (file := tmp_path / "rules.md").write_text(
        f"# Rules\n- Never edit main.py.\n- [stripe] {key}\n- Or {key.upper()}.\n- pg://app:hunter22@db\n"
    )

    assert "1 episode held a secret" in keyed("import", file).err
    keyed("sleep")
    assert "Never edit" in keyed.recall("never edit")[0]["text"]
    assert keyed.holding(key.upper()) + keyed.holding("hunter22") == []
    assert (keyed.holding(key), keyed.json("import", file)["imported"]) == ([], 0)
    assert key in keyed("secrets", "show", *keyed.json("secrets", "show")).out


def test_json_lines_may_end_in_a_bare_return(vault, tmp_path):
    (file := tmp_path / "old.jsonl").write_bytes(b'{"text": "one"}\r\r{"text": "two"}\r')

    assert vault.json("import", file)["imported"] == 2
