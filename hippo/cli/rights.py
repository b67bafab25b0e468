"""The commands for moving memory in and out, and for who may see it and who did."""

import sys
from typing import Any

import click

from hippo.cli import render
from hippo.cli.app import app, done, has_subcommand, memory, show, warn


@app.command("import")
@click.argument("source", metavar="PATH", type=click.Path(exists=True, allow_dash=True))
@click.option("-a", "--agent", metavar="ID", help="Store it all as this agent's.")
@click.option("--pool", metavar="NAME", help="Keep it all in this pool. With '', in the shared memory.")
def import_(source: str, **options: Any) -> None:
    """Take in JSON Lines, an export, Markdown, or another tool's memory.

    Each line has `text`, and any of agent, at, kind, about, ref, facts, tags, importance and pool. It also reads a
    folder of Markdown, the reference MCP memory server's file, and mem0's JSON. Importing again adds nothing.

    \b
    hippo import episodes.jsonl
    hippo import ~/basic-memory
    """
    result = memory().import_episodes(sys.stdin.buffer if source == "-" else source, **options)
    if result.unknown_keys:
        warn(f"these keys are kept, but mean nothing to hippo: {', '.join(result.unknown_keys)}")
    skipped = f", skipped {result.skipped:,} that the vault has already" if result.skipped else ""
    pools = f"\n  Some are in pools, which `--pool NAME` searches: {', '.join(result.pools[:10])}" * bool(result.pools)
    text = f"Imported {result.imported:,}{skipped}. `hippo sleep` files those that wait.{pools}"
    done(result, text, result.warnings)


@app.command()
@click.argument("file", default="-")
@click.option("--pool", metavar="NAME", help="Only this pool.")
@click.option("-a", "--agent", metavar="ID", help="Only what this author said.")
@click.option("--entity", metavar="NAME", help="Only this note, and the episodes that speak of it.")
def export(file: str, **options: Any) -> None:
    """Write the memory as JSON Lines, to FILE or stdout. `import` restores it.

    \b
    hippo export ~/bo.jsonl --pool user-bo
    """
    count = memory().export(sys.stdout.buffer if file == "-" else file, **options)
    if file != "-":
        done({"episodes": count, "path": file}, f"Wrote {count:,} episode(s) and their notes to {file}.")


@app.group(invoke_without_command=True)
def pool() -> None:
    """List the pools, or say who may use one.

    \b
    hippo pool grant shop coder role:reviewer --write
    """
    if not has_subcommand():
        click.get_current_context().invoke(list_)


@pool.command("list")
def list_() -> None:
    """List each pool, with its members and size."""
    found = memory().pools()
    lines = (f"{one.name}: {one.episodes:,} episode(s), {one.notes:,} note(s); {_members(one)}" for one in found)
    show({"pools": found}, "\n".join(lines) or "No pools. `hippo remember --pool NAME` makes one.")


@pool.command()
@click.argument("name")
@click.argument("who", nargs=-1, required=True)
@click.option("--write", is_flag=True, help="Let them write too.")
def grant(name: str, who: tuple[str, ...], write: bool) -> None:
    """Let agents, or each with a role (role:NAME), read a pool."""
    found = memory().grant(name, *who, access="write" if write else "read")
    done(found, f"{found.name}: {_members(found)}")


@pool.command()
@click.argument("name")
@click.argument("who", nargs=-1, required=True)
def revoke(name: str, who: tuple[str, ...]) -> None:
    """Take agents or roles off a pool."""
    found = memory().grant(name, *who, access=None)
    done(found, f"{found.name}: {_members(found)}")


def _members(found: Any) -> str:
    readers = f"; read by {', '.join(found.readers)}" * bool(found.readers)
    return f"written by {', '.join(['you', *found.writers])}{readers}"


@app.group(invoke_without_command=True)
@click.option("--since", metavar="WHEN", help="A date, or `7 days ago`.")
@click.option("-a", "--agent", metavar="ID", help="Only this actor's.")
@click.option("--limit", default=50, show_default=True, metavar="N", help="The last this many.")
def log(**options: Any) -> None:
    """Show who read and wrote what on this machine."""
    if not has_subcommand():
        entries = memory().log(**options)
        show({"entries": entries}, lambda: render.log(entries))


@log.command()
def verify() -> int:
    """Find the first broken link in the log. Exits with 1 if there is one."""
    result = memory().verify_log()
    holds = f"✓ {result.entries:,} entries hold, against {result.anchors:,} sleep commit(s)."
    show(result, f"✗ {result.broken}" if result.broken else holds)
    return int(bool(result.broken))
