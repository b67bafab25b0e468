"""`hippo secrets`."""

import sys
from typing import Any

import click

from hippo.cli.app import json_option, memory, pool_option, say, say_json, say_result


@click.group()
def secrets() -> None:
    """Keep values encrypted with age."""


@secrets.command()
@click.option("--reuse", is_flag=True, help="Use the identity that this machine has.")
@json_option
def keygen(reuse: bool, as_json: bool) -> None:
    """Make this machine's identity, and add its public key to the vault."""
    keyed = memory().keygen(reuse=reuse)
    advice = "Back it up apart from the vault: nothing else opens your secrets."
    text = f"Recipients: {', '.join(keyed.recipients)}\n  The identity is {keyed.identity_file}. {advice}"
    say_result(as_json, keyed, text, keyed.warnings)


@secrets.command()
@click.option("--add", multiple=True, metavar="KEY", help="An age or SSH public key.")
@click.option("--remove", multiple=True, metavar="KEY", help="A recipient to drop.")
@json_option
def rekey(as_json: bool, **options: Any) -> None:
    """Change the recipients, and encrypt every secret to them.

    \b
    hippo secrets rekey --add "$(cat ~/.ssh/id_ed25519.pub)"
    """
    keyed = memory().rekey(**options)
    say_result(
        as_json, keyed, f"Encrypted {keyed.reencrypted:,} file(s) to: {', '.join(keyed.recipients)}", keyed.warnings
    )


@secrets.command("set")
@click.argument("entity")
@click.argument("field")
@pool_option
@json_option
def set_(entity: str, field: str, pool: str | None, as_json: bool) -> None:
    """Store a secret, from stdin or a prompt. Give nothing to encrypt what the note holds there.

    \b
    hippo secrets set Passport number
    """
    opened = memory()
    if sys.stdin.isatty():
        value = click.prompt(f"{entity} {field}", default="", show_default=False, hide_input=True, err=True)
    else:
        value = (
            sys.stdin.buffer.read(2**20).decode("utf-8-sig", "surrogateescape").removesuffix("\n").removesuffix("\r")
        )
    warnings = opened.set_secret(entity, field, value or None, pool=pool)
    say_result(as_json, {"warnings": warnings}, "Stored, encrypted.", warnings)


@secrets.command()
@click.argument("name", metavar="[ENTITY]", required=False)
@click.argument("field", required=False)
@pool_option
@json_option
def show(name: str | None, field: str | None, pool: str | None, as_json: bool) -> None:
    """Decrypt a note's secrets, or an episode by its id. With no name, list them.

    \b
    hippo secrets show Passport number
    """
    found = memory().secrets(name, field, pool=pool)
    if as_json:
        say_json(found)
    elif len(found) == 1 and (field or name in found):
        say("".join(found.values()))
    else:
        say("\n".join(f"{key}: {value}" if name else key for key, value in found.items()) or "There are no secrets.")
