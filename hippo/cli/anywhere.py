"""The commands that keep a vault up to date, across machines and overnight."""

import click

from hippo.cli.app import app, done, given, has_subcommand, memory, show, show_counts
from hippo.vault.names import counted


@app.command()
@click.option(
    "--keep",
    type=click.Choice(["mine", "theirs", "both"], case_sensitive=False),
    help="Where you changed the same text on two machines, keep this.",
)
def sync(keep: str | None) -> None:
    """Commit waiting episodes and your edits, then pull and push."""
    result = memory().sync(keep=keep)
    if given("quiet"):
        show_counts(
            episodes=result.episodes, edits=len(result.edits), pulled=result.pulled, warnings=len(result.warnings)
        )
        return
    made = " and ".join(
        counted(n, noun) for noun, n in (("episode", result.episodes), ("edit", len(result.edits))) if n
    )
    text = f"Committed {made}. " * bool(made) + f"Pulled {counted(result.pulled, 'commit')}. " * bool(result.pulled)
    text += (
        "In step with the remote." if result.has_remote else "There is no remote; `git remote add origin URL` adds one."
    )
    done(result, text, result.warnings)


@app.group(invoke_without_command=True)
def schedule() -> None:
    """Show, install or remove this machine's nightly sleep.

    \b
    hippo schedule install --at 03:30
    """
    if not has_subcommand():
        click.get_current_context().invoke(show_)


@schedule.command("show")
def show_() -> None:
    """Show when it runs."""
    from hippo.connect.schedule import Job

    job = Job(memory()).show()
    when = job and f"{job.scheduler} runs `hippo sleep` each day at {job.at}. Its last output is in {job.log}"
    show({"job": job}, when or "No sleep is scheduled on this machine. `hippo schedule install` adds one.")


@schedule.command()
@click.option("--at", default="03:30", show_default=True, metavar="HH:MM", help="By this machine's clock.")
@click.option("--with", "scheduler", type=click.Choice(["cron", "systemd", "launchd"]), help="Else the usual one here.")
def install(at: str, scheduler: str | None) -> None:
    """Have it run each day, with the settings that are in force now."""
    from hippo.connect.schedule import Job

    job = Job(memory()).install(at, scheduler)
    done({"job": job}, f"{job.scheduler} will run `hippo sleep` each day at {job.at}.")


@schedule.command()
def remove() -> None:
    """Take it out again, and any whose vault has been moved or deleted."""
    from hippo.connect.schedule import Job

    job = Job(memory())
    had = sum(one.remove() for one in (job, *job.stranded())) > 0
    done({"removed": had}, "The nightly sleep is removed." if had else "None was scheduled.")
