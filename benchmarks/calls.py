"""Each call of the library, MCP and HTTP, in milliseconds, for `benchmarks.everything`."""

import json
import os
import re
import subprocess
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from statistics import median

import httpx

from benchmarks import data
from benchmarks.harness import HIPPO, hippo
from benchmarks.search import p50, questions
from hippo import Memory
from hippo.web.pages import PAGES
from tests.mcp_client import Stdio
from tests.web import Upstream

RUNS = 5  # of a page; a call is made for each question


def peak(pid):
    return f"{int(re.search('VmHWM:(.*)kB', Path(f'/proc/{pid}/status').read_text())[1]) >> 10} MB"


def load(file, size, notes):
    data.write_lines(file, [*(rows := list(data.episodes(size, notes, seed=3))), *data.affairs(max(2, size // 500))])
    return questions(rows, notes, 100)


def library(vault, asked, names):
    with Memory(vault, agent="scout") as memory:
        calls = {"recall": asked, "ask": asked, "get": names, "neighbors": names, "before": asked, "remember": asked}
        calls |= {"after": asked[:20]}
        yield from ((name, p50(getattr(memory, name), given)) for name, given in calls.items())
        yield "feedback", p50(lambda name: memory.feedback(name, "helpful"), names[:2] * RUNS)
        yield "peak", peak("self")


def mcp(vault, asked, names):
    with Stdio([HIPPO, "-v", vault, "serve", "--agent", "scout"]) as client:

        def call(tool, key, **more):
            def made(value):
                text, failed = client.call(tool, ({key: value} if key else {}) | more)
                assert not failed, text

            return made

        yield "recall", p50(call("recall", "query"), asked)
        yield "ask_canon", p50(call("ask_canon", "question"), asked)
        yield from ((tool, p50(call(tool, "entity"), names)) for tool in ("get", "neighbors"))
        yield from ((tool, p50(call(tool, None), range(RUNS))) for tool in ("briefing", "onboard"))
        yield "remember", p50(call("remember", "text"), asked[::-1])
        yield "update_quest", p50(call("update_quest", "add", quest="Plan 0"), [[name] for name in names[:RUNS]])
        yield "peak", peak(client.process.pid)


@contextmanager
def dashboard(vault, upstream):
    command = [HIPPO, "-v", vault, "dashboard", "--no-open", "--port", "0"]
    env = os.environ | {"HIPPO_PROXY_BASE_URL": upstream.url}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            link = process.stdout.readline().split()[-1]
            with httpx.Client(base_url=link.partition("/login")[0], timeout=60) as client:
                client.get(link)
                yield client, process.pid
        finally:
            process.terminate()


def http(vault, asked, names):
    def first_token(url, question):
        body = {"stream": True, "messages": [{"role": "user", "content": f"{question} ({next(turns)})"}]}
        upstream.go.clear()
        with client.stream("POST", f"{url}/chat/completions", json=body, headers=token) as reply:
            next(chunks := reply.raise_for_status().iter_bytes())
            yield
            upstream.go.set()
            list(chunks)

    def to_first_token(url):
        times = []
        for question in asked:
            times.append(p50(next, [turn := first_token(url, question)]))
            list(turn)
        return median(times)

    def get(path):
        return client.get(path).raise_for_status()

    def post(path, key):
        return lambda value: client.post(f"/api/v1/{path}", json={key: value}, headers=token).raise_for_status()

    made, turns = hippo("-v", vault, "token", "create", "scout", "--json").output, count()
    token = {"Authorization": f"Bearer {json.loads(made)['token']}"}
    with closing(Upstream()) as upstream, dashboard(vault, upstream) as (client, pid):
        with Memory(vault, agent="scout") as memory:
            pairs = [(p50(post("search", "query"), [one]), p50(memory.recall, [one])) for one in asked]
        yield "search", median(rest for rest, _ in pairs)
        yield "search, less the library's in turn with it", median(rest - own for rest, own in pairs)
        yield "ask", p50(post("ask", "question"), asked)
        yield "notes", p50(get, [f"/api/v1/notes/{name}" for name in names])
        yield "graph/neighbors", p50(get, [f"/api/v1/graph/neighbors/{name}" for name in names])
        yield "graph/tags", p50(get, ["/api/v1/graph/tags"] * RUNS)
        yield "GET memories", p50(get, ["/api/v1/memories"] * RUNS)
        yield "POST memories", p50(post("memories", "content"), [f"Asked: {question}" for question in asked])
        yield "the proxy, added to the first token", to_first_token("/proxy/openai") - to_first_token(upstream.url)
        paths = {name: [f"/{name}"] * RUNS for name in ("", *PAGES, "audit")}
        paths |= {"search": [f"/search?q={one}" for one in asked[:RUNS]]}
        for name, given in (paths | {"records/NAME": [f"/records/{name}" for name in names[:RUNS]]}).items():
            times = []
            for path in given:  # each after a write, which empties the caches
                post("memories", "content")(f"Turn {next(turns)}.")
                times.append(p50(get, [path]))
            yield f"page /{name}", median(times)
        yield "peak", peak(pid)
