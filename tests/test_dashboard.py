"""The pages, in Chromium."""

import shutil
import subprocess
from contextlib import closing

import httpx
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from hippo import Memory
from hippo.web.pages import PAGES
from hippo.web.served import Served
from hippo.web.zero import STEPS
from tests.github_server import TOKEN
from tests.model_server import Reply
from tests.test_model_curator import last_word
from tests.test_semantic import EmbeddingServer
from tests.vaults import HIPPO, Vault, git, hippo

ALL = ["", *PAGES, "audit?check=1", "search?q=rent%3F"]


@pytest.fixture
def page():
    """It fails the test if a script fails, the policy blocks something, or anything is asked of another host."""
    if not (chromium := shutil.which("google-chrome") or shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.route(
            lambda url: "//127.0.0.1:" not in url, lambda route: faults.append(route.request.url) or route.abort()
        )
        yield page
        assert faults == []


@pytest.fixture
def example(tmp_path):
    hippo("init", tmp_path / "example", "--seed", "example-relocation")
    (vault := Vault(tmp_path / "example"))("sleep")
    return vault


def press(page, name, then):
    page.get_by_role("button", name=name).first.click()
    expect(page.locator(".notice")).to_contain_text(then, timeout=30_000)


def test_session_zero_from_nothing_to_a_first_sleep(page, start, home, model, programs, monkeypatch):
    for name in ("PROVIDER", "MODEL", "BASE_URL"):
        monkeypatch.delenv(f"HIPPO_LLM_{name}")
    model.claims = last_word
    git(home, "init", "-q", "--bare", "-b", "main", "backup.git")
    (home / ".cursor").mkdir()
    page.goto(start().link())

    page.get_by_label("Your first name").fill("Ada")
    press(page, "Make or open the vault", "Your vault is")
    page.get_by_label("Its id").fill("home-finder")
    page.get_by_label("housing").check()
    press(page, "Add the agent", "is in the party")
    page.get_by_role("link", name="Go on").click()
    press(page, "Make a key", "Back it up")
    page.get_by_label("Provider").select_option("openai-compatible")
    page.get_by_label("Model", exact=True).fill("scripted")
    page.get_by_label("Address").fill(model.url)
    page.get_by_label("API key").fill("the-key")
    press(page, "Test and save", "is saved")
    page.get_by_label("The repository's address").fill(str(home / "backup.git"))
    press(page, "Push to it", "Pushed")
    for box in page.get_by_role("checkbox").all():
        box.set_checked(box.get_attribute("value") == "cursor")
    press(page, "Connect them", "Restart Cursor")
    press(page, "Schedule it", "each day at 03:30")
    page.get_by_role("link", name="Skip", exact=True).click()
    page.get_by_label("Remember something").fill("Flat rent €900")
    press(page, "Remember", "Remembered")
    press(page, "Sleep now", "Filed 1 episode")

    expect(page.get_by_role("main")).to_contain_text("€900")
    assert hippo("ask", "What is the rent?").out.startswith("€900")
    assert "Flat" in git(home / "backup.git", "grep", "-h", "Flat", "main")
    assert "hippo" in (home / ".cursor/mcp.json").read_text()
    assert (home / ".config/hippocampus/env").stat().st_mode & 0o777 == 0o600


def test_session_zero_opens_a_vault_on_github_or_another_server(start, app, vault, github, monkeypatch):
    vault.tell("scout", "Flat", "rent", "900 EUR")
    vault("sleep")
    monkeypatch.delenv("HIPPO_GITHUB_TOKEN")
    forms = {"mcp": {"url": app.url, "token": vault.token("scout")}, "github": {"repo": "ada/vault", "token": TOKEN}}

    for step, form in forms.items():
        human = start().human()
        assert "Not done" in human.post(f"/setup/{step}", data=form | {"token": "wrong"}).text
        assert "Not done" not in human.post(f"/setup/{step}", data=form).text
        assert "900 EUR" in human.get("/records/flat").text
    assert hippo("ask", "What is the rent?").out.startswith("900 EUR")


def test_session_zero_saves_an_embedding_model_once_it_has_answered(app, monkeypatch):
    with closing(EmbeddingServer()) as server:
        monkeypatch.setenv("HIPPO_EMBED_BASE_URL", server.url)
        app.site.open()
        human, server.is_up = app.human(), False
        assert "Not done" in human.post("/setup/meaning", data={"provider": "ollama", "model": "8-0"}).text
        hippo("config", "get", "embed.model", code=1)
        server.is_up = True
        assert "by meaning too" in human.post("/setup/meaning", data={"provider": "ollama", "model": "8-0"}).text
        assert hippo("config", "get", "embed.model").out == "8-0\n"


def test_a_model_is_looked_for_and_a_failing_one_is_not_saved(app, model, monkeypatch, home):
    monkeypatch.setattr("hippo.web.zero.SERVERS", {"ollama": model.url})
    human = app.human()
    human.headers["Referer"] = f"{app.url}/setup/model"

    assert "Found ollama, with scripted." in human.post("/setup/look").text
    model.reply = lambda prompt, request: Reply("No.", status=401)
    form = {"provider": "openai-compatible", "model": "scripted", "url": model.url, "key": "the-key"}
    assert ["failed" in (text := human.post("/setup/model", data=form).text), "the-key" in text] == [True, False]
    assert not (home / ".config/hippocampus/env").exists()


def test_a_morning(page, start, example):
    app = start(Memory(example.path))
    page.goto(app.link())

    press(page, "treasurer is right", "Settled")
    assert example.fact("Pennine Removals", "collection_date") == ("2027-02-22", "canon", "player")

    page.wait_for_load_state()
    page.keyboard.press("/")
    page.keyboard.type("What is the rent?\n")
    expect(page.locator(".answer")).to_contain_text("940 EUR")
    page.locator(".answer").get_by_role("link").first.click()
    (rent := page.locator("#rent")).get_by_text("Correct").click()
    rent.get_by_role("textbox").fill("950 EUR")
    press(page, "Save", "Rent is now 950 EUR")
    rent.get_by_text("History").click()
    expect(rent.locator(".history")).to_contain_text("940 EUR")
    page.locator("#heating").get_by_role("button", name="Pin").click()
    expect(page.locator("#heating")).to_contain_text("pinned")
    page.locator("#deposit").get_by_role("link", name="Forget").click()
    press(page, "Forget it", "Forgotten")
    assert (example.ask("What is the rent?"), "deposit" in example.facts("Trnovo flat")) == ("950 EUR", False)

    page.get_by_role("link", name="Goals").click()
    page.get_by_role("checkbox", name="Sign the lease").click()
    expect(page.get_by_role("checkbox", name="Sign the lease")).to_be_checked()
    assert example.json("audit")["violations"] == []


def test_merging_sleeping_and_undoing(app, vault):
    vault.tell("scout", "Flat", "rent", "900 EUR")
    vault.tell("scout", "Home", "floor", "third")
    human = app.human()

    assert "Filed 2 episodes" in human.post("/do/sleep").text
    assert "2 episodes back in the inbox" in human.post("/do/undo").text
    human.post("/do/sleep")
    assert human.post("/do/merge", data={"entity": "home", "into": "Flat"}).url.path == "/records/flat"
    assert sorted(vault.facts("Flat")) == ["floor", "rent"]
    assert "failed" in human.post("/do/merge", data={"entity": "flat", "into": "Nowhere"}).text


def test_the_map_zooms_and_a_click_opens_a_note(page, start, example):
    app = start(Memory(example.path))
    page.goto(app.link())
    page.goto(f"{app.url}/map?name=biscuit")
    page.wait_for_function("() => window.graph && graph.zoom() != 1")
    page.evaluate("() => { graph.cooldownTicks(0) }")
    box, zoom = page.locator("#map canvas").bounding_box(), page.evaluate("() => graph.zoom()")

    def point():
        at = page.evaluate(
            "() => graph.graph2ScreenCoords(...graph.graphData().nodes.slice(0, 1).flatMap(n => [n.x, n.y]))"
        )
        page.mouse.move(box["x"] + at["x"], box["y"] + at["y"])

    point()
    page.mouse.wheel(0, 100)
    page.wait_for_function("zoom => graph.zoom() < zoom", arg=zoom)
    page.wait_for_function("() => pointed?.id == 'biscuit'")
    page.mouse.down()
    page.mouse.up()
    page.wait_for_url("**/records/biscuit")


def test_hostile_text_stays_text_and_secrets_are_masked(page, app, keyed):
    markup = "<img src=x onerror=alert(1)><script>alert(2)</script>\"'><b id=planted>"
    prose = f"{markup} ![a](https://example.org/a.png) [b](javascript:alert(3)) [[Flat|{markup}]]"
    keyed.note("items/box.md", "item", f"title: {markup!r}\n".replace("\\'", "''"), prose)
    keyed.tell("scout", "Flat", "rent", markup)
    keyed.tell("clerk", "Flat", "rent", prose)
    keyed("secrets", "set", "Box", "code", stdin="swordfish")
    keyed("sleep")
    keyed("remember", prose)
    keyed("remember", "The safe opens with swordfish.", "--secret")
    page.goto(app.link())

    shown = set()
    for name in [*ALL, "records/box", "records/flat", "search?q=onerror", "forget?target=box", f"records/{markup}"]:
        page.goto(f"{app.url}/{name}")
        assert page.locator("#planted, main img, main script:not([src]), [href^=javascript]").count() == 0, name
        assert "swordfish" not in page.content()
        shown |= {name} if markup in page.get_by_role("main").inner_text() else set()
    assert shown >= {"", "inbox", "records", "timeline", "records/box", "records/flat", "search?q=onerror"}


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 380)])
def test_each_page_is_accessible_and_fits(page, start, example, scheme, width, monkeypatch):
    monkeypatch.setattr("hippo.connect.schedule.Job.show", lambda job: None)
    app, axe, found = start(Memory(example.path)), Axe(), []
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(app.link())

    for name in [*ALL, "records/trnovo-flat", "forget?target=biscuit", *(f"setup/{step}" for step in STEPS)]:
        assert page.goto(f"{app.url}/{name}").ok, name
        violations = axe.run(page).response["violations"]
        found += [
            (name, one["id"], one["nodes"][0]["html"]) for one in violations if one["impact"] in ("serious", "critical")
        ]
        assert page.evaluate("() => document.documentElement.scrollWidth") <= width, name
    assert found == []


def test_the_api_docs_load_from_the_app(page, app):
    page.goto(f"{app.url}/docs")

    expect(page.get_by_text("/api/v1/search")).to_be_visible()


def test_an_empty_vault_and_refreshes_that_are_not_logged(app, vault):
    human = app.human()

    assert [name for name in ALL if human.get(f"/{name}").status_code != 200] == []
    assert [entry["operation"] for entry in vault.json("log")["entries"]] == ["recall"] * 2  # the two searches
    assert [human.get(path).status_code for path in ("/nope", "/records/nope", "/records?page=x")] == [404, 404, 422]


def test_a_vault_on_github(github, start):
    github.tell("scout", "Flat", "rent", "900 EUR")
    human = start(Memory(github=github.name)).human()

    assert "Filed 1 episode" in human.post("/do/sleep").text
    human.post("/do/correct", data={"entity": "flat", "field": "rent", "value": "950 EUR"})
    assert [name for name in [*ALL, "records/flat"] if human.get(f"/{name}").status_code != 200] == []
    assert github.ask("What is the rent?") == "950 EUR"


def test_another_hippos_vault_is_seen_as_the_tokens_agent(app, vault, start):
    vault.tell("scout", "Flat", "rent", "900 EUR")
    vault("remember", "The quokka is mine.", "-a", "clerk", "--pool", "clerk")
    vault("sleep")
    human = start(served=Served(app.url, vault.token("scout"))).human()

    assert "900 EUR" in human.get("/records/flat").text
    assert "Remembered" in human.post("/do/remember", data={"text": "Seen from afar."}).text
    assert "own machine" in human.post("/do/correct", data={"entity": "flat", "field": "rent", "value": "1"}).text
    assert [name for name in ["", *PAGES] if human.get(f"/{name}").status_code != 200] == []
    seen = "".join(human.get(f"/{name}{query}").text for name in ["", *PAGES] for query in ("", "?pool=clerk&q=mine"))
    assert ("quokka" in seen, vault.recall("afar")[0]["agent"]) == (False, "scout")


def test_the_command_prints_a_link_to_a_demo_that_leaves_nothing(home):
    command = [*HIPPO, "dashboard", "--demo", "--no-open", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            text = httpx.Client(follow_redirects=True).get(process.stdout.readline().split()[-1]).text
        finally:
            process.terminate()

    assert "Trnovo flat" in text
    assert [path.name for path in home.iterdir()] == ["gitconfig"]
