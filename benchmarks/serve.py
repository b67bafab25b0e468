"""What the MCP server costs over stdio, beside a bare one with one tool: python -m benchmarks.serve"""

import re
import sys
import time
from pathlib import Path
from statistics import median, quantiles

from benchmarks.harness import HIPPO, scratch
from benchmarks.search import build, questions
from tests.mcp_client import Stdio

BARE = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("bare")
@server.tool()
def echo(text: str) -> str:
    return text
server.run()"""


def ready(command):
    start = time.perf_counter()
    with Stdio(command) as client:
        client.request("tools/list")
        return time.perf_counter() - start


def milliseconds(client, tool, **arguments):
    start = time.perf_counter()
    text, failed = client.call(tool, arguments)
    if failed:
        raise SystemExit(text)
    return 1000 * (time.perf_counter() - start)


def show(name, times):
    print(f"{name}: p50 {median(times):.1f} ms, p95 {quantiles(times, n=20)[-1]:.1f} ms")


def measure(vault, asked):
    bare, ours = [sys.executable, "-c", BARE], [HIPPO, "-v", vault, "serve", "--agent", "scout"]
    starts = [(ready(bare), ready(ours)) for _ in range(7)]
    print("ready: bare {:.2f} s, hippo {:.2f} s".format(*map(median, zip(*starts, strict=True))))
    with Stdio(bare) as client:
        show("bare echo", [milliseconds(client, "echo", text=question) for question in asked])
    with Stdio(ours) as client:
        show("recall", [milliseconds(client, "recall", query=question) for question in asked])
        show("ask_canon", [milliseconds(client, "ask_canon", question=question) for question in asked[:100]])
        turns = [
            (milliseconds(client, "remember", text=f"Asked: {question}"), milliseconds(client, "recall", query=other))
            for question, other in zip(asked, reversed(asked), strict=True)
        ]
        for name, times in zip(("remember", "recall just after a write"), zip(*turns, strict=True), strict=True):
            show(name, times)
        status = Path(f"/proc/{client.process.pid}/status").read_text()
        print(f"peak {int(re.search('VmHWM:(.*)kB', status)[1]) >> 10} MB")


if __name__ == "__main__":
    with scratch() as folder:
        vault, rows = build(folder, 10_000, 1000)
        measure(vault, questions(rows, 1000))
