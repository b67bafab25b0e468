"""What an audit costs: python -m benchmarks.audit"""

import subprocess
import sys

from benchmarks.data import names
from benchmarks.harness import hippo, scratch
from benchmarks.sleep import statements
from hippo import Memory


def git(vault, *args):
    return subprocess.run(
        ["git", "-C", vault, "-c", "gc.auto=0", *args], check=True, capture_output=True, text=True
    ).stdout


def audit(sleeps):
    """Of 1,000 commits, `sleeps` are the curator's, each filing the agents' commits before it and one more episode."""
    with scratch() as folder, Memory.init(vault := folder / "vault") as memory:
        known = names(10_000)
        memory.import_episodes(statements(known, 900))
        memory.sleep()
        start = git(vault, "rev-parse", "HEAD").strip()
        for n in range(1000):
            path = memory.remember(f"{known[n * 7]}'s rent is {n} EUR.", agent="scout").path
            if (n + 1) % (1000 // sleeps):
                git(vault, "add", path)
                git(vault, "commit", "-qm", "remember(scout)\n\nHippo-Actor: agent:scout")
            else:
                memory.sleep()
        git(vault, "gc", "-q")
        run = hippo("-v", vault, "audit", "--range", f"{start}..HEAD")
        print(f"{sleeps} of them sleeps: {run.seconds:.1f} s, {run.megabytes:.0f} MB. {run.output.strip()}")


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or [100]):
        audit(count)
