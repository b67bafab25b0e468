"""What a sleep costs: python -m benchmarks.sleep [calls] [bulk] [night]"""

import os
import re
import sys
import time
from statistics import median

from benchmarks.data import episodes, names, write_lines
from benchmarks.harness import hippo, scratch
from tests.model_server import ModelServer


def scripted_model():
    """It reads the generated statements perfectly, so the figures are hippo's and not a model's."""

    def claims(episode, prompt):
        stated = re.finditer(r"(\w+ \w+)'s (\w+) is ([^.]+)", episode["text"])
        return {"facts": [{"quote": m[0], "entity": m[1], "field": m[2], "value": m[3]} for m in stated]}

    server = ModelServer()
    server.claims = claims
    return server, {"HIPPO_LLM_PROVIDER": "openai-compatible", "HIPPO_LLM_BASE_URL": server.url}


def statements(known, value):
    return [{"agent": "scout", "text": f"{name}'s rent is {value} EUR."} for name in known]


def calls():
    """The worst case for summaries: each episode is about a note of its own."""
    server, env = scripted_model()
    with scratch() as folder:
        hippo("init", vault := folder / "vault")
        hippo("-v", vault, "import", write_lines(folder / "in.jsonl", statements(names(200), 900)))
        done = hippo("-v", vault, "sleep", env=env).output
        print(f"200 episodes: {len(server.requests) / 200:.3f} calls each. {re.search('Filed.*', done)[0]}")


def bulk():
    first = None
    for count in (10_000, 100_000):
        with scratch() as folder:
            hippo("init", vault := folder / "vault")
            lines = write_lines(folder / "in.jsonl", episodes(count, count // 10))
            runs = [hippo("-v", vault, "import", lines), hippo("-v", vault, "sleep")]
            total = sum(run.seconds for run in runs)
            first = first or total
            print(
                f"{count:,} episodes on {count // 10:,} notes: import {runs[0].seconds:.1f} s + sleep "
                f"{runs[1].seconds:.1f} s = {total:.1f} s ({total / first:.1f}x), "
                f"peak {max(run.megabytes for run in runs):.0f} MB"
            )


def night():
    from hippo import Memory

    with scratch() as folder:
        hippo("init", vault := folder / "vault")
        known = names(10_000)
        hippo("-v", vault, "import", write_lines(folder / "in.jsonl", statements(known, 900)))
        print(f"making 10,000 notes: {hippo('-v', vault, 'sleep').seconds:.1f} s")

        def sleep(n, *options):
            hippo("-v", vault, "import", write_lines(folder / "in.jsonl", statements(known[n::400], 901 + n)))
            return hippo(*options, "-v", vault, "sleep").seconds

        print(f"25 episodes, rules, whole command: {median(sleep(n) for n in range(5)):.2f} s")
        print(f"25 episodes, rules, no cache: {sleep(5, '--no-index'):.2f} s")
        server, env = scripted_model()
        os.environ.update(env)
        times = []
        with Memory(vault) as memory:
            for n in range(6, 12):
                memory.import_episodes(statements(known[n::400], 901 + n))
                start = time.perf_counter()
                memory.sleep()
                times.append(time.perf_counter() - start)
        print(
            f"25 episodes, instant model, litellm loaded: {median(times[1:]):.2f} s; {len(server.requests) // 6} calls"
        )


if __name__ == "__main__":
    for benchmark in (calls, bulk, night):
        if benchmark.__name__ in sys.argv or len(sys.argv) == 1:
            benchmark()
