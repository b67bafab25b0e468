"""The commands for this machine's settings and health."""

import sys
from typing import TYPE_CHECKING

import click

from hippo.cli.app import json_option, memory, say, say_json, say_result, warn

if TYPE_CHECKING:
    from hippo.settings import Settings


@click.command()
@json_option
def doctor(as_json: bool) -> int:
    """Check the vault, git, key, model, index and clients. Exits with 1 if one needs mending."""
    from hippo.connect.doctor import examine

    checks = []
    for check in examine(memory):
        checks.append(check)
        if not as_json:
            say(f"{'✓' if check.ok else '✗'} {check.name}: {check.detail}", None if check.ok else "red")
    if as_json:
        say_json({"checks": checks})
    return int(not all(check.ok for check in checks))


@click.group()
def config() -> None:
    """Show and change this machine's settings. A NAME is such as llm.provider, or HIPPO_LLM_PROVIDER."""


def _settings() -> "Settings":
    from hippo.settings import Settings

    return Settings(dotenv=not click.get_current_context().find_root().params["no_dotenv"])


def _names(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    from hippo.connect.machine import SHORT_NAMES

    return [name for name in SHORT_NAMES if name.startswith(start)]


@config.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List every setting, with where its value comes from. Keys are hidden."""
    from hippo.connect.machine import SHORT_NAMES, shown

    settings = _settings()
    found = [shown(settings, name) for name in SHORT_NAMES]
    if as_json:
        say_json({"settings": found})
    else:
        say("\n".join(f"{one.name:<21}" + (f"{one.value}  ({one.source})" if one.value else "-") for one in found))


@config.command()
@click.argument("name", shell_complete=_names)
@json_option
def get(name: str, as_json: bool) -> int:
    """Print one setting. Exits with 1 if it is not set."""
    from hippo.connect.machine import shown

    found = shown(_settings(), name)
    if as_json:
        say_json(found)
    elif found.value:
        say(found.value)
    return int(not found.value)


@config.command("set")
@click.argument("name", shell_complete=_names)
@click.argument("value", required=False)
@json_option
def set_(name: str, value: str | None, as_json: bool) -> None:
    """Save a setting; an empty VALUE removes it. With none, it is read from stdin or a hidden prompt.

    \b
    hippo config set llm.provider anthropic
    hippo config set llm.api_key
    """
    from hippo.connect.machine import save, shown

    shown(_settings(), name)
    if value is None:
        value = click.prompt(name, hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.read()
    file = save(_settings(), name, value.strip())
    if (now := shown(_settings(), name)).source not in (None, str(file)):
        warn(f"{now.name} is also set in {now.source}, which comes first")
    say_result(as_json, now, f"{'Saved' if value.strip() else 'Removed'} {now.name} in {file}.")


COMMANDS = [doctor, config]
