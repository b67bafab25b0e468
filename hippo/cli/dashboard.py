"""`hippo dashboard`."""

import os
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import click

from hippo.cli.app import app, given, say, settings
from hippo.errors import HippoError, NoVault

if TYPE_CHECKING:
    from hippo.web.site import Site


@app.command(cls=click.Command)
@click.option(
    "-p", "--port", default=4747, show_default=True, type=click.IntRange(0, 65535), metavar="PORT", help="On 127.0.0.1."
)
@click.option("--no-open", is_flag=True, help="Only print the sign-in link.")
@click.option("--demo", is_flag=True, help="Show a fictional vault, which is gone afterwards.")
@click.option("--mcp", "url", metavar="URL", help="Show another hippo's vault, through its MCP server.")
@click.option("--token", help="For --mcp. Else HIPPO_MCP_TOKEN.")
@click.pass_context
def dashboard(context: click.Context, port: int, no_open: bool, demo: bool, url: str | None, token: str | None) -> None:
    """See what your agents believe, and put it right. With no vault, it sets one up."""
    import threading
    import webbrowser

    from hippo.web.app import serve

    if demo and url:
        raise HippoError("give --demo or --mcp, not both")
    site = _demo(context) if demo else _site(url, token)

    def ready(address: str) -> None:
        say(f"Open this link, which works once: {(link := f'{address}/login?key={site.new_key()}')}")
        if not no_open:
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

    with suppress(KeyboardInterrupt):
        serve(site, "127.0.0.1", port, (), ready)


def _site(url: str | None, token: str | None) -> "Site":
    from hippo.memory import Memory
    from hippo.web.served import Served
    from hippo.web.site import Site

    site = Site(reopen=partial(Memory, index=not given("no_index"), dotenv=not given("no_dotenv")))
    if url:
        site.served = Served(url, token or settings().get("HIPPO_MCP_TOKEN"))
        site.served.board("frame", {})
        return site
    try:
        site.open(given("vault"), given("github"))
    except NoVault:
        if given("github"):
            raise
        site.notice = {"typed": {"folder": given("vault") and os.path.abspath(given("vault"))}}
    return site


def _demo(context: click.Context) -> "Site":
    """It uses none of this machine's settings, and so no model."""
    import tempfile

    from hippo.memory import Memory
    from hippo.web.site import Site

    folder = context.with_resource(tempfile.TemporaryDirectory(prefix="hippo-demo-", ignore_cleanup_errors=True))
    for name in [name for name in os.environ if name.startswith("HIPPO_")]:
        del os.environ[name]
    os.environ.update(HIPPO_CONFIG_DIR=f"{folder}/config", XDG_CACHE_HOME=f"{folder}/cache")
    Memory.init(f"{folder}/vault", seed="example-relocation").close()
    memory = context.with_resource(Memory(f"{folder}/vault", dotenv=False))
    memory.sleep()
    return Site(memory, is_demo=True)
