"""Every feature through every interface, in one table: python -m benchmarks.everything [EPISODES…]"""

import subprocess
import sys
from collections import defaultdict
from contextlib import closing
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from statistics import median

from benchmarks import data
from benchmarks.harness import hippo, scratch, timed

RUNS = 5  # of a command


def shown(runs):
    return f"{1000 * median(run.seconds for run in runs):,.0f} ms, {max(run.megabytes for run in runs):.0f} MB"


def git(*args):
    subprocess.run(["git", *args], check=True)


def called(name, *args):
    return list((globals().get(name) or getattr(import_module("benchmarks.calls"), name))(*args))


def apart(name, *args):
    """This process stays small, since a command's peak memory counts that of the one which started it."""
    with get_context("spawn").Pool(1) as pool:
        return pool.apply(called, (name, *args))


def loading(vault):
    hippo("init", vault)
    hippo("-v", vault, "approve", "scout")
    for command in (("import", vault.parent / "lines"), ("sleep",), ("index",), ("export", vault.parent / "export")):
        yield f"{command[0]}, of everything", shown([hippo("-v", vault, *command)])


def commands(vault, asked, names):
    yield '(`python -c "import click"`)', shown([timed(sys.executable, "-c", "import click") for _ in range(RUNS)])
    jobs = {"recall": lambda n: [asked[n]], "ask": lambda n: [asked[n]], "get": lambda n: [names[n]]}
    jobs |= {"why": lambda n: [names[n]], "status": lambda n: [], "digest": lambda n: [], "log": lambda n: []}
    jobs |= {"correct": lambda n: [names[n], "rent", f"{n} EUR"], "pin": lambda n: [names[n]]}
    jobs |= {"remember": lambda n: [asked[n]], "validate": lambda n: []}
    jobs |= {"rename": lambda n: [names[5], f"Renamed {n}"], "feedback": lambda n: [names[0], "helpful"]}
    for command, arguments in jobs.items():
        yield command, shown([hippo("-v", vault, command, *arguments(n)) for n in range(RUNS)])
    hippo("-v", vault, "sleep")
    nights = []
    for seed in range(4, 4 + RUNS):
        hippo("-v", vault, "import", data.write_lines(vault.parent / "day", data.episodes(25, 10, seed=seed)))
        nights.append(hippo("-v", vault, "sleep"))
    yield "sleep, of 25 episodes", shown(nights)
    yield "undo", shown([hippo("-v", vault, "undo") for _ in range(3)])
    hippo("-v", vault, "sleep")
    once = [("rule", names[1], "vote", "--pick", "scout"), ("merge", names[6], names[7]), ("forget", names[9], "--yes")]
    for command in (*once, ("audit", "--range", "HEAD~3..HEAD"), ("fmt",)):
        yield command[0], shown([hippo("-v", vault, *command)])
    hippo("-v", vault, "secrets", "keygen")
    yield (
        "remember --secret",
        shown([hippo("-v", vault, "remember", "x", "--secret", "--fact", names[8], "pin", "4471")]),
    )
    yield "sleep, of that secret", shown([hippo("-v", vault, "sleep")])
    yield "secrets show", shown([hippo("-v", vault, "secrets", "show", names[8])])


def elsewhere(vault, asked):
    """The remote is a folder, and GitHub a server on loopback, whose own time counts too."""
    from tests.github_server import TOKEN, GitHubServer

    git("init", "-q", "--bare", "-b", "main", bare := vault.parent / "remote.git")
    git("-C", vault, "remote", "add", "origin", bare)
    hippo("-v", vault, "sync")
    git("clone", "-q", bare, other := vault.parent / "clone")
    syncs = [hippo("-v", vault, "remember", one) and hippo("-v", vault, "sync") for one in asked[:RUNS]]
    yield "CLI", "sync, of an episode", shown(syncs)
    for seed, (folder, *options) in enumerate([(other,), (vault, "--no-git")], 20):
        hippo("-v", folder, "import", data.write_lines(vault.parent / "day", data.episodes(25, 10, seed=seed)))
        hippo("-v", folder, "sleep", *options)
    yield "CLI", "sync, after two machines slept", shown([hippo("-v", vault, "sync")])
    with closing(GitHubServer(bare)) as server:
        remote = partial(
            hippo, "--github", "ada/vault", env={"HIPPO_GITHUB_API_URL": server.url, "GITHUB_TOKEN": TOKEN}
        )
        yield "GitHub", "the first recall", shown([remote("recall", asked[0])])
        for command in ("recall", "remember"):
            yield "GitHub", command, shown([remote(command, one) for one in asked[:RUNS]])
        yield "GitHub", "the first sleep, which checks every note", shown([remote("sleep")])
        yield "GitHub", "sleep, of an episode", shown([remote("remember", asked[-1]) and remote("sleep")])


def measure(folder, size):
    vault, names = folder / "vault", data.names(size // 10)[:10]
    asked = apart("load", folder / "lines", size, size // 10)
    yield from (("CLI", *row) for row in loading(vault))
    for name in ("Library", "MCP", "HTTP"):
        yield from ((name, *row) for row in apart(name.lower(), vault, asked, names))
    hippo("-v", vault, "sleep")
    yield from (("CLI", *row) for row in commands(vault, asked, names))
    yield from apart("elsewhere", vault, asked)


def main(sizes):
    table = defaultdict(list)
    for size in sizes:
        with scratch() as folder:
            for interface, job, value in measure(folder, size):
                table[interface, job].append(value if isinstance(value, str) else f"{value:,.1f} ms")
                print(f"{size:,} {interface} {job}: {table[interface, job][-1]}", file=sys.stderr)
    print("| Through | Job |", " | ".join(f"{size:,}" for size in sizes), "|\n|" + " --- |" * (2 + len(sizes)))
    for key in sorted(table, key=lambda key: ("CLI", "Library", "MCP", "HTTP", "GitHub").index(key[0])):
        print("|", " | ".join([*key, *table[key]]), "|")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [100, 10_000, 100_000])
