"""A relation that ends."""

import pytest

from hippo import Memory


def says(vault, agent, target, day, **more):
    fact = {"entity": "Tom", "rel": "works_at", "target": target} | more
    vault.load({"text": f"News of Tom and {target}.", "agent": agent, "at": f"2026-01-{day:02}", "facts": [fact]})
    return [line["outcome"] for line in vault.json("sleep")["learned"] if line["field"]]


def employers(vault):
    return [relation["title"] for relation in vault.json("get", "Tom")["relations"]]


@pytest.mark.parametrize(
    ("first", "second", "outcome"),
    [("scout", "scout", "removed"), ("scout", "ada", "removed"), ("scout", "expert", "removed")]
    + [(first, "rival", "ignored") for first in ("scout", "expert", "ada")]
    + [("ada", "expert", "ignored")],
)
def test_its_author_or_one_of_higher_rank_ends_it(vault, first, second, outcome):
    vault.agent("expert", "lore")
    says(vault, first, "Mill", 1)

    assert says(vault, second, "Mill", 2, remove=True) == [outcome]
    assert employers(vault) == ["Mill"] * (outcome == "ignored")
    assert ("[[mill]]" in vault.read("lore/tom.md")) == (outcome == "ignored")
    vault("audit")


def test_the_past_keeps_it_and_undo_and_forget_bring_it_back(vault):
    says(vault, "scout", "Mill", 1)
    says(vault, "scout", "Forge", 10)
    says(vault, "scout", "Mill", 10, remove=True)

    assert vault.ask("Where does Tom work?") == "Forge"
    assert vault.ask("Where does Tom work?", "--as-of", "2026-01-05") == "Mill"
    vault("undo")
    assert sorted(employers(vault)) == ["Forge", "Mill"]
    vault("sleep")
    vault("rename", "Mill", "Old Mill")
    assert employers(vault) == ["Forge"]
    ending = next(said for said in Memory(vault.path).episodes() if "Mill" in said.text)
    vault("forget", ending.id, "--yes")
    assert sorted(employers(vault)) == ["Forge", "Old Mill"]


def test_a_late_report_neither_ends_nor_revives_it_and_an_unknown_target_gets_no_note(vault):
    says(vault, "scout", "Mill", 5)

    assert says(vault, "scout", "Mill", 2, remove=True) == ["outdated"]
    assert says(vault, "scout", "Mill", 9, remove=True) == ["removed"]
    assert says(vault, "scout", "Mill", 7) == ["outdated"]
    assert says(vault, "scout", "Nowhere", 9, remove=True) == ["ignored"]
    assert (employers(vault), vault.names("lore")) == ([], ["mill.md", "tom.md"])


def test_its_end_travels_by_sync_and_by_export(vault, tmp_path):
    says(vault, "scout", "Mill", 1)
    vault.remote()
    vault("sync")
    other = vault.clone()
    says(other, "scout", "Forge", 3)
    vault.git("remote", "rename", "origin", "away")
    vault.git("remote", "set-url", "away", tmp_path / "gone")
    vault.load({"text": "Tom left.", "agent": "scout", "facts": [LEFT]})
    vault("sleep", "--no-push")
    vault.git("remote", "set-url", "away", tmp_path / "remote.git")
    vault("sync")
    vault("export", tmp_path / "part.jsonl", "--agent", "scout")

    assert employers(vault) == ["Forge"]
    with Memory.init(tmp_path / "new", human="ada") as new:
        new.import_episodes(tmp_path / "part.jsonl")
        assert [relation["title"] for relation in new.get("Tom").relations] == ["Forge"]


LEFT = {"entity": "Tom", "rel": "works_at", "target": "Mill", "remove": True}


@pytest.mark.parametrize(("text", "left"), [("Tom no longer works at Mill.", []), ("Maybe Tom left Mill.", ["Mill"])])
def test_a_model_ends_one_that_is_plainly_over(vault, model, text, left):
    says(vault, "scout", "Mill", 1)
    vault("remember", "-a", "scout", text)
    claim = {"entity": "Tom", "rel": "works_at", "target": "Mill", "change": "remove", "quote": text}
    model.claims = lambda *_: {"relations": [claim]}
    vault("sleep")

    assert employers(vault) == left
