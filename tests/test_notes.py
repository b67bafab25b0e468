"""The person's notes survive whatever hippo does to them."""

import os
import unicodedata

import pytest

from hippo import Memory

BEGIN, END = "%% hippo:begin facts %%", "%% hippo:end facts %%"


def test_f01_yaml_values_keep_their_spelling(vault):
    typed = [
        "# opening hours are seasonal",
        "opens: 18:45",
        "phone: +4670123456   # the landline",
        "facts:",
        "    country: NO",
        "    locker: 0417 # by the door",
        "    since: 2025-04-02",
        "    version: 1.10",
    ]
    vault.note("locations/depot.md", "location", "\n".join(typed) + "\n")

    vault("fmt")
    vault.tell("ada", "depot", "rent", "900")
    vault("sleep")
    vault("fmt")
    once = vault.files()
    vault("fmt")

    assert set(typed) <= set(vault.read("locations/depot.md").splitlines())
    values = {name: fact["value"] for name, fact in vault.facts("depot").items()}
    assert values == {"country": "NO", "locker": "0417", "since": "2025-04-02", "version": "1.10", "rent": "900"}
    assert vault.files() == once


@pytest.mark.parametrize(
    "value", ["no", "0417", "18:45", "+4670", "1e3", "null", "a: b", "#1", "[[x]]", "- x", "'", "1_000"]
)
def test_a_new_value_reads_the_same_in_any_yaml(vault, value):
    import yaml

    Memory(vault.path).remember("x", facts=[{"entity": "Depot", "field": "code", "value": value}])
    vault("sleep")

    assert yaml.safe_load(vault.read("lore/depot.md").split("---\n")[1])["facts"]["code"]["value"] == value


def test_f02_a_broken_note_is_named_and_left_alone(vault):
    vault.note("items/kiln.md", "item", "title: Kiln: second firing\n", "Prose.\n")
    vault.note("items/wheel.md", "item")
    vault.note("items/glaze.md", "item")
    broken = vault.read("items/kiln.md")
    vault.tell("ada", "wheel", "speed", "200 rpm")
    vault.tell("ada", "kiln", "heat", "1200 C")

    assert "items/kiln.md:3: invalid YAML" in vault("validate", code=1).out
    assert "items/kiln.md" in vault("fmt").err
    assert "items/kiln.md:3" in vault("sleep", code=2).err

    assert vault.read("items/kiln.md") == broken
    assert vault.fact("wheel", "speed")[0] == "200 rpm"
    assert (len(vault.inbox), vault.names("lore")) == (1, [])
    vault.edit("items/kiln.md", "Kiln: second firing", "Kiln")
    vault("sleep")
    assert vault.fact("kiln", "heat")[0] == "1200 C"


def test_f03_bom_and_crlf_survive_a_rewrite(vault):
    vault.write("locations/shed.md", "\ufeff---\r\ntype: location\r\naliases: [Boatshed]\r\n---\r\nMine.\r\n")

    vault.tell("ada", "Boatshed", "door", "green")
    vault("sleep")

    text = vault.read("locations/shed.md")
    assert text.startswith("\ufeff---\r\n")
    assert (text.count("---\r\n"), text.count("\n")) == (2, text.count("\r\n"))
    assert text.endswith("Mine.\r\n")
    assert vault.fact("Boatshed", "door")[0] == "green"


def test_f04_a_value_cannot_break_its_container(vault):
    value = f"tea | coffee D:\\new\\1\n{END}\n---\nx"
    memory = Memory(vault.path)
    memory.remember("Odd.", facts=[{"entity": "Canteen", "field": "menu", "value": value}])
    memory.sleep()
    vault("fmt")
    vault.tell("ada", "Canteen", "seats", "40")
    result = vault("sleep")

    text = vault.read("lore/canteen.md")
    lines = text.split("\n")
    assert vault.fact("Canteen", "menu")[0] == value
    assert (lines.count(BEGIN), lines.count(END), result.err) == (1, 1, "")
    table = lines[lines.index(BEGIN) + 1 : lines.index(END)]
    assert table[0] == ""
    assert [line.replace("\\|", "").count("|") for line in table if line] == [6] * 4
    assert "%%" not in "".join(table)
    vault("validate")


def test_f05_an_orphaned_marker_costs_no_prose(vault):
    vault.tell("ada", "Kiln", "heat", "1200 C")
    vault("sleep")
    vault.edit("lore/kiln.md", END, "My own paragraph.")

    vault("fmt")
    vault("fmt")
    vault.tell("ada", "Kiln", "size", "80 l")
    vault("sleep")

    text = vault.read("lore/kiln.md")
    assert (text.count("My own paragraph."), text.count(BEGIN), text.count(END)) == (1, 1, 0)
    assert "lore/kiln.md" in vault("validate", code=1).out
    assert vault.fact("Kiln", "size")[0] == "80 l"


def test_markers_in_a_code_block_are_prose(vault):
    prose = f"How it works:\n```\n{BEGIN}\nexample\n{END}\n```\n"
    vault.note("lore/howto.md", "lore", body=prose)
    vault.tell("ada", "howto", "steps", "3")
    vault("sleep")

    assert vault.read("lore/howto.md").endswith(prose)


def test_f06_any_name_gets_a_note_of_its_own(vault):
    names = [
        "港の倉庫",
        "Пекарня",
        "🌵",
        "🌲",
        "α" * 199 + "β",
        "α" * 199 + "γ",
        "𠀀" * 90,
        "C",
        "C++",
        "C#",
        "バス",
        "パス",
    ]
    vault.load(
        *({"text": "x", "facts": [{"entity": name, "field": "名前", "value": n}]} for n, name in enumerate(names))
    )
    vault("sleep")

    files = vault.names("lore")
    assert sorted(vault.meta(f"lore/{file}")["title"] for file in files) == sorted(names)
    assert all(3 < len(file.encode()) <= 255 for file in files)
    assert [vault.fact(name, "名前")[0] for name in names] == [str(n) for n in range(len(names))]
    vault("validate")


def test_f07_one_name_in_two_spellings(vault):
    decomposed = unicodedata.normalize("NFD", "locations/Crème Depot.md")
    vault.note(decomposed, "location")
    vault.tell("ada", "CRÈME DEPOT", "dock", "4")
    vault("sleep")

    assert vault.meta(decomposed)["facts"]["dock"]["value"] == "4"
    assert vault.names("lore") == []
    assert "↳ [[Crème Depot]]" in vault.chronicle
    vault.note("factions/Crème Depot.md", "faction")
    assert "duplicate" in vault("validate", code=1).out


def test_f08_unsafe_names_stay_inside_their_folder(vault, model):
    names = ["Rent 50/50", "Next: what?", "AUX", "Draft.", "../../outside", "CLAUDE"]
    text = "Seen: " + " and ".join(names) + " all cost 5."
    model.claims = lambda episode, prompt: {
        "entities": [{"name": name, "type": "item"} for name in names],
        "facts": [{"entity": name, "field": "cost", "value": "5", "quote": "all cost 5"} for name in names],
    }
    vault("remember", text)
    vault("sleep")

    assert vault.names("items") == [
        "aux-2.md",
        "claude-2.md",
        "draft.md",
        "next-what.md",
        "outside.md",
        "rent-50-50.md",
    ]
    assert [path.name for path in vault.path.parent.iterdir()] == ["vault"]


@pytest.mark.parametrize("agent", ["..\\up", "../up", "curator", "nul", "a b", ""])
def test_f08_an_unsafe_agent_id_is_refused(vault, agent):
    assert "cannot be an agent id" in vault("remember", "x", "-a", agent, code=1).err
    assert vault.inbox == []


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_links_out_of_the_vault_are_not_followed(vault, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/diary.md").write_text("---\ntype: lore\n---\nwalrus\n")
    (vault.path / "characters/diary.md").symlink_to(tmp_path / "outside/diary.md")
    (vault.path / "inbox/scout").symlink_to(tmp_path / "outside")

    assert vault.recall("walrus") == []
    assert "is a link" in vault("remember", "x", "-a", "scout", code=1).err
    assert len(list((tmp_path / "outside").iterdir())) == 1


@pytest.mark.skipif(os.name == "nt", reason="needs file modes")
def test_a_file_keeps_its_mode_and_an_untouched_one_its_time(vault):
    vault.note("lore/private.md", "lore")
    vault.note("lore/other.md", "lore", "facts: {a: 1}\n")
    (vault.path / "lore/private.md").chmod(0o600)
    before = (vault.path / "lore/other.md").stat().st_mtime_ns
    vault("remember", "About other things.", "--fact", "private", "x", "1")
    vault("sleep")

    assert (vault.path / "lore/private.md").stat().st_mode & 0o777 == 0o600
    assert (vault.path / "lore/other.md").stat().st_mtime_ns == before


def test_a_note_as_people_type_it(vault):
    header = "Type: Item\nTitle: Oven\nAliases: Stove\nTags: '#housing, finance'\n"
    header += "Facts:\n  Max Heat: 250\n  racks: [top, low]\n"
    vault.write("Items/Oven.MD", f"\n--- \n{header}relations:\n- rel: Part Of\n  target: [[Kitchen|the kitchen]]\n---")
    vault.agent("scout", "FINANCE")
    vault.tell("scout", "stove", "width", "60 cm")
    vault.tell("ada", "stove", "max heat", "275")
    vault("sleep")

    note = vault.json("get", "Stove")
    assert {fact["field"]: (fact["value"], fact["status"]) for fact in note["facts"]} == {
        "max_heat": ("275", "canon"),
        "racks": ("top, low", "canon"),
        "width": ("60 cm", "canon"),
    }
    assert [(relation["rel"], relation["ref"]) for relation in note["relations"]] == [("part_of", "[[Kitchen]]")]


def test_an_alias_does_not_follow_its_anchor_into_a_change(vault):
    facts = "facts:\n  a: &same\n    value: 1\n    status: canon\n  b: *same\n"
    vault.note("lore/pair.md", "lore", facts)
    vault.tell("ada", "pair", "a", "2")
    vault("sleep")

    assert [vault.fact("pair", field)[0] for field in "ab"] == ["2", "1"]


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("x: " + "[" * 100_000 + "\n", "nest"),
        ("x: " + "[" * 40 + "]" * 40 + "\n", "nested over 32"),
        ("a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)), "aliases repeat"),
        ("title: a\ntitle: b\n", "appears twice"),
        ("facts:\n  a: {value: 1, status: sure}\n", "`status` must be one of"),
        ("facts:\n  a: {value: 1, at: 03/04/2026}\n", "more than one day"),
        ("relations: [knows]\n", "each item of `relations`"),
    ],
    ids=lambda value: value[:12],
)
def test_validate_names_the_cause(vault, header, cause):
    vault.note("lore/odd.md", "lore", header)

    assert cause in vault("validate", code=1).out
