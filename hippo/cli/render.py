"""Results as people read them."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from hippo.cli.app import say, warn
from hippo.vault.names import counted

if TYPE_CHECKING:
    from hippo.curate.desk import Learned
    from hippo.memory.ask import Answer
    from hippo.memory.audit import Audit
    from hippo.memory.forget import Forgotten
    from hippo.memory.get import Entity
    from hippo.memory.report import Report
    from hippo.memory.status import Status
    from hippo.search.recall import Hit

MOST_LINES = 40
_SIGNS = {"new": "+", "created": "+", "added": "+", "disputed": "⚠", "removed": "-", "ignored": "·", "outdated": "·"}
_SIGNS["echoed"] = "·"
_NO_MODEL = (
    "No model is set, so the built-in rules took only plainly stated facts. To have a model read everything, set "
    "HIPPO_LLM_PROVIDER (ollama, lmstudio, anthropic, …) and run `hippo sleep --redo`."
)


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal; elsewhere a line now and then."""
    if not sys.stderr.isatty():
        shown = time.monotonic()

        def line(done: int, total: int) -> None:
            nonlocal shown
            if done < total and time.monotonic() - shown > 2:
                shown = time.monotonic()
                say(f"{title}: {done:,} of {total:,}", err=True)

        yield line
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn

    columns = (SpinnerColumn(), *Progress.get_default_columns()[:2], MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def report(result: Report) -> None:
    if result.diff:
        say(result.diff + "\n")
    for line in result.learned[:MOST_LINES]:
        say(_learned(line), "yellow" if line.outcome == "disputed" else None)
    if len(result.learned) > MOST_LINES:
        say(f"  and {len(result.learned) - MOST_LINES:,} more")
    done = {"episode": result.consolidated, "reread episode": result.redone, "ruling": result.rulings}
    parts = [
        counted(count, noun)
        for noun, count in (done | {"summary": result.summaries, "theme": result.themes}).items()
        if count
    ]
    verb = "Filed" if result.diff is None else "Dry run; would file"
    left = f" {result.remaining:,} still in the inbox." if result.remaining else ""
    say(f"✓ {verb} {', '.join(parts)}.{left}" if parts else f"✓ No episode filed.{left}", "green")
    if result.faded:
        say(f"  {counted(result.faded, 'episode')} faded. The review lists them, and recall still finds them.")
    if result.commits:
        say(f"  Committed {result.commits[-1][:7]}{' and pushed' if result.pushed else ''}.")
    usage = result.usage
    if result.curator != "rules":
        cost = "cost unknown" if usage.cost is None else f"cost ${usage.cost:.4f}"
        tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
        say(f"  {result.curator}: {counted(usage.calls, 'call')}, {tokens}, {cost if usage.calls else 'no cost'}.")
    else:
        say(click.wrap_text(_NO_MODEL, 100, "  ", "  "))


def _learned(line: Learned) -> str:
    sign = _SIGNS.get(line.outcome, "~")
    if line.outcome == "new":
        return f"{sign} {line.entity}: new {line.status} note"
    notes = dict.fromkeys(filter(None, ["" if line.outcome == "created" else line.outcome, line.status, line.by]))
    return f"{sign} {line.entity} · {line.field} = {_short(line.value, 80) or '(none)'}  ({', '.join(notes)})"


def troubles(result: Report) -> None:
    warn(*result.warnings[:MOST_LINES])
    if result.sealed:
        warn(f"{counted(len(result.sealed), 'secret episode')} can be read only with the identity, and no remote model")
    for problem in result.failed[:MOST_LINES]:
        say(f"✗ {problem.path}: {problem.message}", "red", err=True)
    if max(len(result.warnings), len(result.failed)) > MOST_LINES:
        warn("there are more; `hippo validate` and _hippo/review.md list them")


def hits(found: list[Hit]) -> None:
    if not found:
        say("Nothing found.", err=True)
    for hit in found:
        source = f"{hit.at[:10]} · {hit.agent} · {hit.id}" if hit.at else f"{hit.type} · {hit.path}"
        say(" · ".join(filter(None, [source, hit.kind, hit.status, hit.archived])), "cyan")
        say("".join(f"  {line}\n" for line in hit.text.split("\n")))


def answer(result: Answer) -> None:
    say("Memory does not know. `hippo recall` searches everything." if result.text is None else result.text)
    for source in result.sources:
        origin = source.get("episode") or f"{source['title']} · {source['field']}"
        say(f"  {origin} ({_provenance(source)})", "cyan")
        if "quote" in source:
            say(f"  “{_short(source['quote'], 200)}”")
        for line in _sides(source):
            say(line)


def entity(note: Entity) -> None:
    say(f"{note.title} · {note.type} · {note.path}", "cyan")
    aliases = [alias for alias in note.aliases if alias != note.title]
    heading = {"also": ", ".join(aliases), "tags": ", ".join(note.tags), "status": note.status}
    heading |= {"owner": note.owner, "deadline": note.deadline}
    facts = []
    for fact in note.facts:
        life = "pinned" if fact.get("pinned") else fact.get("archived") or f"strength {fact['strength']:.2f}"
        facts.append(f"{fact['field']}: {fact['value']}  ({_provenance(fact)}; {life})")
        facts += _sides(fact)
        facts += [f"  was {old['value']}  ({_provenance(old)})" for old in reversed(fact.get("was", [])[-5:])]
    blocks = [
        [f"{key}: {value}" for key, value in heading.items() if value],
        [note.summary],
        facts,
        [f"[{'x' if step['done'] else ' '}] {step['text']}" for step in note.objectives or ()],
        [f"⏱ {clock['name']} {clock['filled']}/{clock['segments']}" for clock in note.clocks or ()],
        [f"{'→' if r['dir'] == 'out' else '←'} {r['rel']} {r['title']}" for r in note.relations],
        [f"⚠ {dispute}" for dispute in note.disputes],
        [note.notes],
    ]
    say("\n\n".join(text for block in blocks if (text := "\n".join(block))))


def status(result: Status) -> None:
    say(f"{result.campaign or 'A vault'} · {result.path}", "cyan")
    lines = {
        "notes": _tally(result.notes),
        "facts": _tally(result.facts),
        "episodes": f"{result.chronicled:,} in the chronicle, {result.waiting:,} waiting",
        "disputes": f"{result.disputes:,} open" + "; see _hippo/review.md, and `hippo rule`" * bool(result.disputes),
        "curator": "built-in rules (no model is set)" if result.curator == "rules" else result.curator,
        "last sleep": result.last_sleep or "never",
    }
    for key, value in lines.items() if result.campaign else ():
        say(f"{key:<11}{value}")
    if result.sleep_trouble:
        warn(result.sleep_trouble)
    if result.problems:
        warn(f"{result.problems[0]}" + "\n  `hippo validate` lists the rest." * (len(result.problems) > 1))


def validation(result: Status) -> None:
    counts = [counted(sum(result.notes.values()), "note"), counted(result.disputes, "open dispute")]
    counts += [f"{result.chronicled:,} chronicled and {counted(result.waiting, 'waiting episode')}"]
    say(f"Format version {result.version}" + (f": {', '.join(counts)}." if result.campaign else "."))
    for problem in result.problems:
        say(f"✗ {problem}", "red")
    if not result.problems:
        say("✓ No problems.", "green")


def _tally(counts: dict[str, int]) -> str:
    parts = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    return f"{sum(counts.values()):,}" + (f" ({parts})" if parts else "")


def _sides(fact: dict[str, Any]) -> list[str]:
    return [f"  {side['by']} says {_short(side['value'], 200)}" for side in fact.get("sides", ())]


def _provenance(fact: dict[str, Any]) -> str:
    return ", ".join(filter(None, [fact.get("status"), fact.get("by"), fact.get("at", "")[:10]]))


def _short(text: str, most: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else line[: most - 1] + "…"


def reasons(facts: list[dict[str, Any]]) -> None:
    if not facts:
        say("It has no facts.")
    for fact in facts:
        say(f"{fact['field']}: {fact['value']}  ({_provenance(fact)})", "cyan")
        lines = {
            "quote": fact.get("quote") and f"“{_short(fact['quote'], 300)}”",
            "episodes": " ".join(fact.get("src", ())),
            "commit": fact.get("commit", "")[:7] or "none yet",
            "rule": fact.get("rule"),
        }
        for key, text in lines.items():
            if text:
                say(f"  {key:<9}{text}")
        for old in reversed(fact.get("was", [])):
            say(f"  was      {old['value']}  ({_provenance(old)})")
        for claim in fact.get("claims", ()):
            if claim["outcome"] in ("ignored", "disputed") and claim["value"] != fact["value"]:
                say(f"  {claim['outcome']:<9}{claim['value']}  ({_provenance(claim)})")


def forgotten(result: Forgotten, done: bool) -> None:
    parts = {"removes": result.removed, "shortens": result.shortened, "deletes the sealed text of": result.unsealed}
    effect = [f"{verb} {counted(len(ids), 'episode')}" for verb, ids in parts.items() if ids]
    if not done:
        say(f"Forgetting {result.what} {', '.join([*effect, 'changes these files:'])}", err=True)
        say("".join(f"  {path}\n" for path in result.files[:MOST_LINES]), err=True)
        return
    say(f"✓ Forgot {result.what}." + (f" That {' and '.join(effect)}." if effect else ""), "green")
    if result.returned:
        say(f"  The earlier value stands again: {result.returned}")
    for path in result.still_in:
        warn(f"{path} still names it")
    if result.purge:
        commits = ", ".join(commit[:7] for commit in result.commits[:10])
        say(f"  git's history still holds it{commits and f', from {commits} on'}.")
        say(f"  {result.purge}")


def audit(result: Audit) -> None:
    for found in result.violations:
        say(f"✗ {found.commit[:7]} {' '.join(found.path.splitlines())}: {found.rule}", "red")
    sign = "" if result.violations else "✓ "
    say(f"{sign}{result.commits:,} commit(s) audited, {len(result.violations):,} violation(s).")


def log(entries: list[dict[str, Any]]) -> None:
    for entry in entries:
        ids = " ".join(entry["ids"][:3]) + f" and {len(entry['ids']) - 3} more" * (len(entry["ids"]) > 3)
        operation = entry["operation"] + " (failed)" * entry["failed"]
        say(f"{entry['at'][:19]}Z  {entry['actor']:<14} {entry['interface']:<9} {operation:<10} {ids}".rstrip())
