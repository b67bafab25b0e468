"""The `hippo` group, and what its commands share."""

import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import click

from hippo.errors import HippoError

if TYPE_CHECKING:
    from hippo.memory import Memory
    from hippo.settings import Settings

pool_option = click.option("--pool", metavar="NAME", help="Work in this pool. A search covers the shared memory too.")

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_GROUPS = {
    "Start": "init connect dashboard doctor config",
    "Every day": "remember recall ask get sleep status",
    "Put right": "why correct rule rename merge undo forget",
    "Keep in view": "pin feedback restore digest",
    "Agents": "serve token approve pool",
    "Safety": "secrets audit log",
    "Elsewhere": "sync schedule import export",
    "Upkeep": "validate fmt handbook index migrate",
}


def _note_json(context: click.Context, parameter: click.Parameter, is_given: bool) -> None:
    context.meta["json"] = is_given or context.meta.get("json")


class _Reporting(click.Command):
    """A command that takes --json."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        about = "Print the result as JSON."
        self.params.append(click.Option(["--json"], is_flag=True, expose_value=False, callback=_note_json, help=about))


class _Group(_Reporting, click.Group):
    command_class = _Reporting


class _Hippo(click.Group):
    command_class, group_class = _Reporting, _Group

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands, each with its own --help"):
            formatter.write_dl([(title, names.replace(" ", ", ")) for title, names in _GROUPS.items()])


@click.group(cls=_Hippo, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option("-v", "--vault", metavar="DIR", help="The vault. Else HIPPO_VAULT, else the working folder.")
@click.option("--github", metavar="OWNER/REPO", help="A vault on GitHub. Else HIPPO_GITHUB_REPO.")
@click.option("-q", "--quiet", is_flag=True, help="For logs: print no memory text from a sleep or check.")
@click.option("--no-index", is_flag=True, help="Search in memory and write no cache.")
@click.option("--no-dotenv", is_flag=True, help="Do not read .env in the working folder.")
@click.version_option(package_name="hippo", prog_name="hippo")
@click.pass_context
def app(context: click.Context, /, **options: Any) -> None:
    """One memory for all your agents. Try `hippo dashboard --demo`."""
    context.ensure_object(dict).update(options)


def given(option: str) -> Any:
    """One of the options before the command."""
    return click.get_current_context().obj[option]


def settings() -> "Settings":
    from hippo.settings import Settings

    return Settings(dotenv=not given("no_dotenv"))


def memory(local: bool = False) -> "Memory":
    """The vault that the options before the command name. With `local`, HIPPO_GITHUB_REPO does not count."""
    from hippo.memory import Memory
    from hippo.memory.access import usual_folder

    path = given("vault")
    if local:
        refuse_github()
        path = path or usual_folder(settings())
    opened = Memory(path, github=given("github"), index=not given("no_index"), dotenv=not given("no_dotenv"))
    return click.get_current_context().with_resource(opened).via("cli")


def refuse_github() -> None:
    if given("github"):
        raise HippoError(f"`{click.get_current_context().info_name}` works in a folder; leave out --github")


def has_subcommand() -> bool:
    return bool(click.get_current_context().invoked_subcommand)


def say(text: str = "", color: str | None = None, err: bool = False) -> None:
    """Print a line. Control characters in what agents wrote must not drive the terminal."""
    click.secho(_CONTROL.sub("\ufffd", text), fg=color, err=err)


def warn(*texts: object) -> None:
    for text in texts:
        say(f"! {text}", "yellow", err=True)


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("json"))


def say_json(result: Any) -> None:
    import orjson

    click.echo(orjson.dumps(result, default=lambda record: record._asdict(), option=orjson.OPT_INDENT_2).decode())


def show(result: Any, plain: str | Callable[[], object]) -> None:
    """The result as JSON if that was asked for. Else `plain` is the text, or prints it."""
    if wants_json():
        say_json(result)
    elif callable(plain):
        plain()
    elif plain:
        say(plain)


def done(result: Any, text: str, warnings: Iterable[str] = ()) -> None:
    warn(*warnings)
    show(result, f"✓ {text}")


def show_counts(**counts: int) -> None:
    show(counts, ", ".join(f"{count:,} {name}" for name, count in counts.items()))
