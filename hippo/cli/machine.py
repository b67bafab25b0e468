"""The commands for this machine's settings and health."""

import sys

import click

from hippo.cli.app import app, done, memory, say, settings, show, wants_json, warn


@app.command()
def doctor() -> int:
    """Check the vault, git, key, model, index and clients. Exits with 1 if one needs mending."""
    from hippo.connect.doctor import examine

    checks = []
    for check in examine(memory):
        checks.append(check)
        if not wants_json():
            say(f"{'✓' if check.ok else '✗'} {check.name}: {check.detail}", None if check.ok else "red")
    show({"checks": checks}, "")
    return int(not all(check.ok for check in checks))


@app.group()
def config() -> None:
    """Show and change this machine's settings. A NAME is such as llm.provider, or HIPPO_LLM_PROVIDER."""


def _names(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    from hippo.connect.machine import SHORT_NAMES

    return [name for name in SHORT_NAMES if name.startswith(start)]


@config.command("list")
def list_() -> None:
    """List every setting, with where its value comes from. Keys are hidden."""
    from hippo.connect.machine import SHORT_NAMES, shown

    current = settings()
    found = [shown(current, name) for name in SHORT_NAMES]
    show(
        {"settings": found},
        "\n".join(f"{one.name:<21}" + (f"{one.value}  ({one.source})" if one.value else "-") for one in found),
    )


@config.command()
@click.argument("name", shell_complete=_names)
def get(name: str) -> int:
    """Print one setting. Exits with 1 if it is not set."""
    from hippo.connect.machine import shown

    found = shown(settings(), name)
    show(found, found.value or "")
    return int(not found.value)


@config.command("set")
@click.argument("name", shell_complete=_names)
@click.argument("value", required=False)
def set_(name: str, value: str | None) -> None:
    """Save a setting; an empty VALUE removes it. With none, it is read from stdin or a hidden prompt.

    \b
    hippo config set llm.provider anthropic
    hippo config set llm.api_key
    """
    from hippo.connect.machine import save, shown

    shown(settings(), name)
    if value is None:
        value = click.prompt(name, hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.read()
    file = save(settings(), name, value.strip())
    if (now := shown(settings(), name)).source not in (None, str(file)):
        warn(f"{now.name} is also set in {now.source}, which comes first")
    done(now, f"{'Saved' if value.strip() else 'Removed'} {now.name} in {file}.")
