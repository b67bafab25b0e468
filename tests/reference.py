"""Writes the commands' own help into docs/reference.md: python -m tests.reference"""

import click

from hippo.cli import app
from tests.vaults import ROOT

FILE = ROOT / "docs/reference.md"


def sections(command, name, parent=None):
    context = click.Context(command, parent, name, terminal_width=100, help_option_names=[])
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for name, child in sorted(getattr(command, "commands", {}).items()):
        if not child.hidden:
            yield from sections(child, name, context)


def written():
    """The part above the commands."""
    return FILE.read_text(encoding="utf-8").partition("\n## hippo\n")[0]


def reference():
    return "\n".join([written(), *sections(app, "hippo")])


if __name__ == "__main__":
    FILE.write_text(reference(), encoding="utf-8")
