"""The REST API, and the guard before it."""

import httpx
import pytest
import schemathesis
from hypothesis import given, settings


@pytest.fixture
def api(app, vault):
    with app.agent(vault.token("scout")) as client:
        client.base_url = f"{app.url}/api/v1"
        yield client


def test_a_memory_from_its_first_word_to_its_deletion(api, app, vault):
    facts = [{"entity": "Flat", "field": "rent", "value": "900 EUR"}, {"entity": "Flat", "rel": "in", "target": "Graz"}]
    new = {"content": "The rent is 900 EUR.", "tags": ["home", "money"], "importance_score": 8, "facts": facts}
    made = api.post("memories", json=new)
    id, human = made.json()["id"], app.human()

    assert (made.status_code, made.json()["agent"], made.json()["importance_score"]) == (201, "scout", 8)
    assert api.get(f"memories/{id}").json() == made.json() == api.get("memories?tag=home").json()["memories"][0]
    assert [hit["id"] for hit in api.post("search", json={"query": "rent", "top_k": 1}).json()["hits"]] == [id]
    assert api.post("admin/consolidate").status_code == 403
    assert human.post("/api/v1/admin/consolidate").json()["consolidated"] == 1
    assert api.post("ask", json={"question": "What is the rent?"}).json()["text"] == "900 EUR"
    assert {node["title"] for node in api.get("graph/neighbors/Flat?depth=2").json()["nodes"]} >= {"Flat", "Graz"}
    assert api.get("notes/flat").json()["facts"][0]["value"] == "900 EUR"
    assert api.post("feedback", json={"id": "Flat", "verdict": "helpful"}).json()["episodes"] == [id]
    assert "/docs" in api.post("no/such/call").json()["error"]
    assert len(api.get("graph/tags").json()["edges"]) == 1
    assert api.delete(f"memories/{id}").status_code == 403
    assert human.delete(f"/api/v1/memories/{id}").status_code == 200
    assert (api.get(f"memories/{id}").status_code, b"900 EUR" in b"".join(vault.files().values())) == (404, False)
    assert {"rest"} == {entry["interface"] for entry in vault.json("log")["entries"]}


def test_scopes_and_pools_hold(api, app, vault):
    hidden = vault.json("remember", "The quokka is mine.", "-a", "clerk", "--pool", "clerk")["id"]
    reader = app.agent(vault.token("scout", "--scopes", "read"))

    assert reader.post("/api/v1/memories", json={"content": "x"}).status_code == 403
    assert api.get(f"memories/{hidden}").json() == {
        "error": api.get("memories/ep-0").json()["error"].replace("ep-0", hidden)
    }
    assert api.get("memories").json() == {"memories": []}
    assert api.get("memories?pool=clerk").is_client_error
    assert api.post("search", json={"query": "quokka"}).json() == {"hits": []}
    assert app.human().get(f"/api/v1/memories/{hidden}").json()["pool"] == "clerk"


def test_bad_input_is_named_and_not_quoted(api):
    reply = api.post("memories", json={"content": "hunter2", "importance_score": 11, "colour": "hunter2"})

    assert reply.status_code == 422
    assert [word in reply.text for word in ("importance_score", "colour", "hunter2")] == [True, True, False]
    assert api.post("memories", content=iter([b" " * 2**19] * 3)).status_code == 413


def test_the_link_works_once(app):
    link = app.link()
    first, second = httpx.get(link), httpx.get(link)

    assert (first.status_code, second.status_code) == (303, 401)
    assert {"HttpOnly", "SameSite=strict"} <= set(first.headers["set-cookie"].split("; "))
    assert [httpx.get(f"{app.url}{path}").status_code for path in ("/", "/login", "/api/v1/memories")] == [401] * 3


def test_other_sites_and_agents_are_kept_from_the_pages(app, vault):
    human, form = app.human(), {"text": "Planted."}

    assert "default-src 'none'" in human.get("/").headers["content-security-policy"]
    assert human.get("/", headers={"Host": "example.org"}).status_code == 421
    for headers in ({"Origin": "https://example.org"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}):
        assert human.post("/do/remember", data=form, headers=headers).status_code == 403
    assert human.post("/mcp", json={}).status_code == 401
    assert app.agent(vault.token("scout")).post("/do/remember", data=form).status_code == 401
    assert vault.inbox == []


def test_no_request_from_the_schema_gets_a_500(app, vault):
    vault.tell("scout", "Flat", "rent", "900 EUR")
    schema = schemathesis.openapi.from_url(f"{app.url}/openapi.json")
    headers = {"Authorization": f"Bearer {vault.token('scout', '--scopes', 'read,remember,curate')}"}
    operations, seen = [found.ok() for found in schema.get_all_operations()], set()

    for operation in operations:
        for mode in schemathesis.GenerationMode if operation.body or operation.query else ():

            @settings(max_examples=25)
            @given(operation.as_strategy(generation_mode=mode))
            def answers(case):
                seen.add((reply := case.call(headers=headers)).status_code)
                assert reply.status_code < 500, reply.text

            answers()

    assert len(operations) == 11
    assert seen >= {200, 201, 422}
