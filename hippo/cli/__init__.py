"""The command line. Commands parse, call `Memory` and render; they hold no rules."""

import gc
import io
import re
import sys
import warnings

import click

from hippo.cli import agents, anywhere, daily, dashboard, machine, owner, rights, secrets, strength, upkeep  # noqa: F401
from hippo.cli.app import app, warn
from hippo.errors import HippoError, ModelUnavailable, Public, Unreachable


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    gc.set_threshold(100_000, 50)  # a big sleep makes millions of records, and no cycles to collect
    code = run(sys.argv[1:])
    gc.freeze()  # the last collection would take a tenth of a short command's time
    sys.exit(code)


def run(args: list[str]) -> int:
    """The exit code. Every error is 1, since 2 means that a sleep left failed episodes."""
    options: dict[str, object] = {}  # the group puts its own here
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: None if options.get("quiet") else warn(message)
            return int(app.main(args, "hippo", obj=options, standalone_mode=False, windows_expand_args=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "hippo"
        click.echo(f"✗ {error.format_message()} See `{command} --help`.", err=True)
    except (HippoError, click.ClickException) as error:
        click.echo(f"✗ {_for_a_log(error) if options.get('quiet') else error}", err=True)
    except click.Abort:
        click.echo("✗ stopped", err=True)
    return 1


def _for_a_log(error: Exception) -> str:
    """Other errors may name a note, and what a model's server says may quote an episode."""
    if isinstance(error, Public | Unreachable | ModelUnavailable):
        return re.sub(r" \(.*\)", "", str(error).partition("\n")[0])
    return f"hippo failed ({type(error).__name__}); run it without --quiet to see why"
