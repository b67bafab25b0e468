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


def test_an_agent_does_not_end_what_the_human_has_confirmed_and_the_review_says_that_it_tried(vault):
    says(vault, "scout", "Mill", 1)
    says(vault, "ada", "Mill", 2)

    assert says(vault, "scout", "Mill", 3, remove=True) == ["ignored"]
    assert "**works_at** is no longer mill (scout)" in vault.read("_hippo/review.md")
    assert "--relation" in vault("correct", "Tom", "works_at", "Forge", code=1).err
    vault("remember", "He left.", "--relation", "Tom", "works_at", "Mill", "--remove")
    vault("sleep")
    assert (employers(vault), "no longer" in vault.read("_hippo/review.md")) == ([], False)


def test_nor_what_the_human_has_said_on_another_machine(vault):
    says(vault, "scout", "Mill", 1)
    vault.remote()
    vault("sync")
    other = vault.clone()
    vault.load({"text": "Tom left.", "agent": "scout", "facts": [LEFT]})
    vault("sleep", "--no-push")
    says(other, "ada", "Mill", 3)
    vault("sync")

    assert employers(vault) == ["Mill"]
    vault("audit")


@pytest.mark.parametrize(
    ("rel", "question", "answer"),
    [
        ("manages", "Who manages Bo?", "Al"),
        ("manages", "Who does Bo manage?", "Cy"),
        ("manages", "Who manages Al?", None),
        ("manages", "Who does Cy manage?", None),
        ("manages", "Who is managed by Bo?", "Cy"),
        ("managed_by", "Who manages Bo?", "Cy"),
        ("depends_on", "What depends on Bo?", "Al"),
        ("depends_on", "What does Bo depend on?", "Cy"),
        ("member_of", "Who is a member of Bo?", "Al"),
        ("located_in", "Where is Bo located?", "Cy"),
        ("landlord", "Who is the landlord of Bo?", "Cy"),
        ("landlord_of", "Who is Cy's landlord?", "Bo"),
    ],
)
def test_ask_minds_its_direction(vault, rel, question, answer):
    vault("remember", "Noted.", "--relation", "Al", rel, "Bo", "--relation", "Bo", rel, "Cy")
    vault("sleep")

    assert vault.ask(question) == answer


def test_it_is_a_rumor_until_it_is_confirmed(vault):
    statuses = []
    for day, agent in enumerate(("scout", "scout", "rival"), 1):
        says(vault, agent, "Mill", day)
        statuses += [
            vault.json("ask", question)["status"] for question in ("Where does Tom work?", "Who works at Mill?")
        ]

    assert statuses == ["rumor"] * 4 + ["canon"] * 2
