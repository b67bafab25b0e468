"""`hippo secrets`."""

import sys
from typing import Any

import click

from hippo.cli.app import app, done, memory, pool_option, show


@app.group()
def secrets() -> None:
    """Keep values encrypted with age."""


@secrets.command()
@click.option("--reuse", is_flag=True, help="Use the identity that this machine has.")
def keygen(reuse: bool) -> None:
    """Make this machine's identity, and add its public key to the vault."""
    keyed = memory().keygen(reuse=reuse)
    advice = "Back it up apart from the vault: nothing else opens your secrets."
    text = f"Recipients: {', '.join(keyed.recipients)}\n  The identity is {keyed.identity_file}. {advice}"
    done(keyed, text, keyed.warnings)


@secrets.command()
@click.option("--add", multiple=True, metavar="KEY", help="An age or SSH public key.")
@click.option("--remove", multiple=True, metavar="KEY", help="A recipient to drop.")
def rekey(**options: Any) -> None:
    """Change the recipients, and encrypt every secret to them.

    \b
    hippo secrets rekey --add "$(cat ~/.ssh/id_ed25519.pub)"
    """
    keyed = memory().rekey(**options)
    done(keyed, f"Encrypted {keyed.reencrypted:,} file(s) to: {', '.join(keyed.recipients)}", keyed.warnings)


@secrets.command("set")
@click.argument("entity")
@click.argument("field")
@pool_option
def set_(entity: str, field: str, pool: str | None) -> None:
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
    done({"warnings": warnings}, "Stored, encrypted.", warnings)


@secrets.command("show")
@click.argument("name", metavar="[ENTITY]", required=False)
@click.argument("field", required=False)
@pool_option
def show_(name: str | None, field: str | None, pool: str | None) -> None:
    """Decrypt a note's secrets, or an episode by its id. With no name, list them.

    \b
    hippo secrets show Passport number
    """
    found = memory().secrets(name, field, pool=pool)
    is_bare = len(found) == 1 and (field or name in found)
    lines = (value if is_bare else f"{key}: {value}" if name else key for key, value in found.items())
    show(found, "\n".join(lines) or "There are no secrets.")
