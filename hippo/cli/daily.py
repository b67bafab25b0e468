"""The commands of the main job: remember, sleep, recall."""

import dataclasses
import sys
from typing import Any

import click

from hippo.cli import render
from hippo.cli.app import app, done, given, memory, pool_option, show, show_counts, warn

Triples = tuple[tuple[str, str, str], ...]


@app.command()
@click.argument("text", nargs=-1, required=True)
@click.option("-a", "--agent", metavar="ID", help="Who reports it. Without this, you do.")
@click.option(
    "-k", "--kind", default="fact", help="fact (the default), observation, decision, task, preference, how-to…"
)
@click.option("--fact", "facts", nargs=3, multiple=True, metavar="ENTITY FIELD VALUE", help="A fact that it states.")
@click.option(
    "--relation", "relations", nargs=3, multiple=True, metavar="ENTITY REL TARGET", help="One that it states."
)
@click.option("--add", is_flag=True, help="Add each value to its field, and replace nothing.")
@click.option("--remove", is_flag=True, help="Take each value out of its field, and end each relation.")
@click.option("--type", metavar="TYPE", help="Of a note that a fact makes: character, quest… Else lore.")
@click.option("--about", multiple=True, metavar="NAME", help="A note that it concerns.")
@click.option("--at", metavar="WHEN", help="When it happened, if not now: a date, or `2 days ago`.")
@click.option("--ref", help="Your own id for it. The same ref from the same agent is stored once.")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="A word to find it by.")
@click.option("--importance", type=float, metavar="0-10", help="How much it matters.")
@click.option("--confidence", type=float, metavar="0-1", help="How sure its author is.")
@click.option("--expires", metavar="WHEN", help="When it stops being so: a date, or `in 3 days`.")
@click.option("--secret", is_flag=True, help="Encrypt it before it is written.")
@click.option("--pool", metavar="NAME", help="Keep it in this pool, apart from the shared memory.")
def remember(text: tuple[str, ...], facts: Triples, relations: Triples, **options: Any) -> None:
    """Put an episode in the inbox. With TEXT as -, read it from stdin.

    \b
    hippo remember -a home-finder "The rent is 900 EUR." --fact Flat rent "900 EUR"
    """
    if (facts or relations) and len(text) > 1 and " " in text[0] and " " not in text[-1]:
        raise click.UsageError("a word is left over after the quoted text; put quotes around a VALUE that has spaces.")
    said = sys.stdin.buffer.read(2**20).decode("utf-8-sig", "surrogateescape") if text == ("-",) else " ".join(text)
    each = {key: options.pop(key) for key in ("type", "add", "remove")}
    claims = [{"entity": entity, "field": field, "value": value} | each for entity, field, value in facts]
    claims += [{"entity": entity, "rel": rel, "target": target} | each for entity, rel, target in relations]
    stored = memory().remember(said, facts=claims, **options)
    warn(*[f"made the new pool {options['pool']}"] * stored.new_pool)
    verb = "Remembered" if stored.new else "Already remembered"
    done(stored, f"{verb} as {stored.id} in {stored.path}{', encrypted' * stored.secret}")


@app.command()
@click.option("--limit", type=int, metavar="N", help="Take at most this many episodes.")
@click.option("--dry-run", is_flag=True, help="Show the diff and write nothing.")
@click.option("--redo", is_flag=True, help="Also have this curator reread the chronicle.")
@click.option("--no-git", is_flag=True, help="Do not pull, commit or push.")
@click.option("--no-push", is_flag=True, help="Commit, but do not push.")
def sleep(limit: int | None, dry_run: bool, redo: bool, no_git: bool, no_push: bool) -> int:
    """Curate the inbox into notes, then commit and push.

    Exits with 2 if some episodes failed and stay in the inbox.

    \b
    HIPPO_LLM_PROVIDER=anthropic hippo sleep --dry-run
    """
    with render.progress("Sleeping") as progress:
        report = memory().sleep(
            limit=limit, dry_run=dry_run, redo=redo, git=not no_git, push=not no_push, progress=progress
        )
    if given("quiet"):
        counts = {"filed": report.consolidated, "failed": len(report.failed), "waiting": report.remaining}
        show_counts(**counts, warnings=len(report.warnings), calls=report.usage.calls)
    else:
        show(report, lambda: render.report(report))
        render.troubles(report)
    return 2 if report.failed else 0


@app.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", default=10, metavar="N", help="At most this many hits; 10 by default.")
@click.option("--type", "types", multiple=True, metavar="TYPE", help="Only episode, page, or a type of note.")
@click.option("--since", metavar="WHEN", help="Only episodes from then on: a date, or `7 days ago`.")
@click.option("--until", metavar="WHEN", help="Only episodes up to then.")
@click.option("-a", "--agent", "agents", multiple=True, metavar="ID", help="Only what this author said.")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only what has this tag.")
@click.option("--kind", "kinds", multiple=True, metavar="KIND", help="Only knowledge, event, preference, how-to…")
@click.option("--budget", type=int, metavar="TOKENS", help="Shorten the hits to about this many tokens in all.")
@pool_option
def recall(query: tuple[str, ...], **options: Any) -> None:
    """Search notes, episodes and other pages.

    \b
    hippo recall "boiler repair" --since "30 days ago"
    """
    hits = memory().recall(" ".join(query), **options)
    show({"hits": list(map(_without_none, hits))}, lambda: render.hits(hits))


@app.command()
@click.argument("question", nargs=-1, required=True)
@click.option("--as-of", metavar="WHEN", help="Give what was so at this time.")
@pool_option
def ask(question: tuple[str, ...], as_of: str | None, pool: str | None) -> None:
    """Answer a question from a fact or a quoted sentence, with no model.

    \b
    hippo ask "What is the rent?"
    """
    answer = memory().ask(" ".join(question), as_of=as_of, pool=pool)
    show(answer, lambda: render.answer(answer))


@app.command()
@click.argument("name", nargs=-1, required=True)
@pool_option
def get(name: tuple[str, ...], pool: str | None) -> None:
    """Show one note, by name or alias.

    \b
    hippo get "the flat"
    """
    entity = memory().get(" ".join(name), pool=pool)
    show(_without_none(entity), lambda: render.entity(entity))


def _without_none(record: Any) -> dict[str, Any]:
    return {key: value for key, value in dataclasses.asdict(record).items() if value is not None}
