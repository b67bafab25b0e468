"""The `hippo` group, and what its commands share."""

import dataclasses
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from hippo.memory import Memory

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
pool_option = click.option("--pool", metavar="NAME", help="Use this pool too, and not only the shared memory.")

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option("-v", "--vault", metavar="DIR", help="The vault. Else HIPPO_VAULT, else the working folder.")
@click.option("--no-index", is_flag=True, help="Search in memory and write no cache.")
@click.option("--no-dotenv", is_flag=True, help="Do not read .env in the working folder.")
@click.version_option(package_name="hippo", prog_name="hippo")
def app(vault: str | None, no_index: bool, no_dotenv: bool) -> None:
    """One memory for all your agents: Markdown notes in git.

    \b
    hippo init my-vault && cd my-vault
    hippo remember "The rent is 900 EUR." --fact Flat rent "900 EUR"
    hippo sleep
    hippo ask "What is the rent?"
    """


def memory() -> "Memory":
    """The vault that the options before the command name."""
    from hippo.memory import Memory

    context = click.get_current_context()
    options = context.find_root().params
    return context.with_resource(
        Memory(options["vault"], index=not options["no_index"], dotenv=not options["no_dotenv"])
    )


def say(text: str = "", color: str | None = None, err: bool = False) -> None:
    """Print a line. Control characters in what agents wrote must not drive the terminal."""
    click.secho(_CONTROL.sub("\ufffd", text), fg=color, err=err)


def warn(text: str) -> None:
    say(f"! {text}", "yellow", err=True)


def say_json(result: Any) -> None:
    import orjson

    click.echo(orjson.dumps(result, default=_plain, option=orjson.OPT_INDENT_2).decode())


def say_result(as_json: bool, result: Any, text: str, warnings: Iterable[str] = ()) -> None:
    for warning in warnings:
        warn(warning)
    if as_json:
        say_json(result)
    else:
        say(f"✓ {text}")


def without_none(record: Any) -> dict[str, Any]:
    return {key: value for key, value in dataclasses.asdict(record).items() if value is not None}


def _plain(record: Any) -> Any:
    return record._asdict()
