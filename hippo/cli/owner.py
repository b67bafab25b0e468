"""The commands by which the human has the last word."""

import sys
from dataclasses import replace
from typing import Any

import click

from hippo.cli import render
from hippo.cli.app import app, done, given, memory, pool_option, show, warn
from hippo.errors import HippoError


@app.command()
@click.argument("entity")
@click.argument("field", required=False)
@pool_option
def why(entity: str, field: str | None, pool: str | None) -> None:
    """Show where facts come from, and why they stand.

    \b
    hippo why Flat rent
    """
    facts = memory().why(entity, field, pool=pool)
    show({"facts": facts}, lambda: render.reasons(facts))


@app.command()
@click.argument("entity")
@click.argument("field")
@click.argument("value")
@pool_option
def correct(**options: Any) -> None:
    """Set a fact yourself.

    \b
    hippo correct Flat rent "925 EUR"
    """
    value = memory().correct(**options)
    done({"value": value}, f"{options['field']} is {value}, by you.")


@app.command()
@click.argument("entity")
@click.argument("field")
@click.argument("value", required=False)
@click.option("--pick", metavar="AUTHOR", help="Take this author's value.")
@pool_option
def rule(**options: Any) -> None:
    """Settle a dispute.

    \b
    hippo rule "Pennine Removals" collection_date --pick treasurer
    """
    value = memory().rule(**options)
    done({"value": value}, f"{options['field']} is {value}, by your ruling.")


@app.command()
@click.argument("agent")
@click.option("--authority", multiple=True, metavar="A,B", help="The domains in which you trust it.")
@click.option("--role", "roles", multiple=True, metavar="A,B", help="Roles, by which pools can be granted.")
@click.option("--dismiss", is_flag=True, help="Turn down its request to join.")
def approve(**options: Any) -> None:
    """Add an agent to the party, or widen its authority.

    \b
    hippo approve home-finder --authority housing
    """
    path = memory().approve(**options)
    done({"path": path}, f"{options['agent']} is in the party: {path}" if path else "Dismissed.")


@app.command()
@click.argument("entity")
@click.argument("name")
@pool_option
def rename(**options: Any) -> None:
    """Rename a note. Links, disputes and secrets follow.

    \b
    hippo rename Flat "Trnovo flat"
    """
    moved = memory().rename(**options)
    done(moved, f"It is now {moved.path}.", moved.warnings)


@app.command()
@click.argument("entity")
@click.argument("into")
@pool_option
def merge(**options: Any) -> None:
    """Merge one note into another.

    \b
    hippo merge Billie "Wilma Ostrey"
    """
    moved = memory().merge(**options)
    done(moved, f"Merged into {moved.path}.", moved.warnings)


@app.command()
def undo() -> None:
    """Take back the last sleep. Its episodes return to the inbox."""
    undone = memory().undo()
    done(undone, f"Took back {undone.run}; {undone.episodes:,} back in the inbox.")


@app.command()
@click.argument("id", metavar="ID", required=False)
@click.argument("field", required=False)
@click.option("--yes", is_flag=True, help="Do not ask first.")
@pool_option
def forget(yes: bool, **options: Any) -> None:
    """Remove an episode, a fact, an entity or a pool for good.

    \b
    hippo forget ep-01JWR7Q8S0V3D5H9K2M4N6P8QT
    hippo forget Flat rent
    hippo forget "Bo Berg"
    hippo forget --pool user-bo
    """
    opened = memory()
    if not yes:
        render.forgotten(opened.forget(**options, dry_run=True), done=False)
        try:
            click.confirm("Forget it?", err=True, abort=True)
        except click.Abort:
            raise HippoError("nothing was forgotten" + "; pass --yes" * (not sys.stdin.isatty())) from None
    result = opened.forget(**options)
    show(result, lambda: render.forgotten(result, done=True))


@app.command()
@click.option("--since", metavar="WHEN", help="As git reads it, such as '7 days ago'. 26 hours by default.")
@click.option("--range", metavar="A..B", help="These commits instead.")
@click.option("--signers", metavar="FILE", help="Also require SSH signatures by the keys in this allowed-signers file.")
def audit(**options: Any) -> int:
    """Check commits against what their actors may change.

    \b
    hippo audit --since "7 days ago"
    """
    result = memory(local=True).audit(**options)
    if given("quiet"):  # a path or a rule may name a note or a field
        result.violations = [
            replace(found, path="(hidden)", rule=found.rule.partition(":")[0]) for found in result.violations
        ]
    if result.on_trust:
        warn(f"took {result.on_trust:,} commit(s) on trust as yours; list your addresses in the config's `identities`")
    show(result, lambda: render.audit(result))
    return 1 if result.violations else 0
