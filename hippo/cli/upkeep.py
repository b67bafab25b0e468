"""The commands that make a vault and keep it in order."""

import shlex
from typing import Any

import click

from hippo.cli import render
from hippo.cli.app import app, done, given, memory, refuse_github, show, show_counts, warn


@app.command()
@click.argument("folder", metavar="DIR")
@click.option("--seed", metavar="NAME_OR_PATH", help="Start from these files, such as example-relocation.")
@click.option("--adopt", is_flag=True, help="DIR is an Obsidian vault: add hippo, and change none of its notes.")
@click.option("--campaign", metavar="NAME", help="What this vault is about.")
@click.option("--human", metavar="ID", help="Your own id.")
@click.option("--timezone", metavar="ZONE", help="Such as Europe/Lisbon.")
@click.option("--domains", metavar="A,B", help="The areas that agents can have authority over.")
def init(folder: str, domains: str | None, **options: Any) -> None:
    """Make a vault, with a git repository.

    \b
    hippo init my-vault --human ada --timezone Europe/London
    """
    from hippo.memory import Memory

    refuse_github()
    path = Memory.init(folder, domains=None if domains is None else domains.split(","), **options).path
    first = "hippo sleep" if options["seed"] else 'hippo remember "The rent is 900 EUR." --fact Flat rent "900 EUR"'
    steps = f"  cd {shlex.quote(folder)}\n  {first}\n  hippo connect    # gives your agent apps this memory"
    done({"path": str(path)}, f"{'Added hippo to' if options['adopt'] else 'Made a vault in'} {path}. Next:\n{steps}")


@app.command()
def status() -> None:
    """Show what the vault holds and what waits."""
    result = memory().status()
    show(result, lambda: render.status(result))


@app.command()
def validate() -> int:
    """Check every file. Exits with 1 if any has a problem."""
    result = memory().status()
    if given("quiet"):
        show_counts(notes=sum(result.notes.values()), problems=len(result.problems))
    else:
        show(result, lambda: render.validation(result))
    return 1 if result.problems else 0


@app.command()
def fmt() -> None:
    """Put frontmatter in order and regenerate each note's regions."""
    result = memory().fmt()
    warn(*result.warnings, *result.problems)
    show(result, "\n".join(f"✓ {path}" for path in result.changed) or "✓ Nothing to change.")


@app.command()
def handbook() -> None:
    """Regenerate the handbook that agents read."""
    path = memory().handbook()
    done({"path": path}, f"{path} is up to date.")


@app.command()
@click.option("--dry-run", is_flag=True, help="Only list what would change.")
def migrate(dry_run: bool) -> None:
    """Bring a vault of the original tool's up to this one."""
    result = memory().migrate(dry_run=dry_run)
    warn(*(f"{path} still uses the npm package; edit it to install hippo with pip" for path in result.by_hand))
    lines = "".join(f"✓ {'Would update' if dry_run else 'Updated'} {path}\n" for path in result.changed)
    advice = "On GitHub, set the repository variable HIPPO_SOURCE to where pip installs hippo from."
    show(result, lines + advice if lines else "✓ Nothing to migrate.")


@app.command()
def index() -> None:
    """Rebuild the search index, with embeddings if they are set up."""
    with render.progress("Indexing") as progress:
        counts = memory().index(progress)
    done(counts, "Indexed {texts:,} texts in {files:,} files, and embedded {embedded:,}.".format(**counts))
