"""The commands that bear on how long a memory lasts."""

from typing import Any

import click

from hippo.cli.app import app, done, memory, pool_option


@app.command()
@click.argument("id", metavar="ID")
@click.argument("verdict", type=click.Choice(["helpful", "wrong"], case_sensitive=False))
@click.option("--field", help="One fact of the note, and not all.")
@click.option("-a", "--agent", metavar="ID", help="Who says so. Without this, you do.")
@pool_option
def feedback(agent: str | None, **options: Any) -> None:
    """Say that an episode or a note was helpful, or wrong.

    \b
    hippo feedback Flat wrong --field rent
    """
    marked = (memory().as_agent(agent) if agent else memory()).feedback(**options)
    done(marked, f"Noted. Its strength is now {marked.strength:.2f}.")


@app.command()
@click.argument("id", metavar="ID")
@click.argument("field", required=False)
@click.option("--remove", is_flag=True, help="Unpin it.")
@pool_option
def pin(**options: Any) -> None:
    """Keep an episode, a note or a fact at full strength.

    \b
    hippo pin Flat rent
    """
    done(memory().pin(**options), "Unpinned." if options["remove"] else "Pinned. It will not fade.")


@app.command()
@click.argument("id", metavar="ID")
@click.argument("field", required=False)
@pool_option
def restore(**options: Any) -> None:
    """Bring back what has faded or expired."""
    marked = memory().restore(**options)
    done(marked, f"Restored. Its strength is now {marked.strength:.2f}.")
