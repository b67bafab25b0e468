"""The commands that give agents the memory."""

import re
import sys
from typing import Any

import click

from hippo.cli.app import app, done, memory, say, say_json, show, wants_json, warn
from hippo.errors import HippoError


class Duration(click.ParamType[float]):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        match = re.fullmatch(r"(\d+(?:\.\d+)?) *([smhd])[a-z]*", str(value).strip().lower())
        if not match or not float(match[1]):
            self.fail("write it like 30s, 15m, 6h or 1d.", param, ctx)
        return float(match[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[match[2]]


@app.command(cls=click.Command)
@click.option("-a", "--agent", metavar="ID", help="Act as this agent, and no other. Else HIPPO_AGENT.")
@click.option("--http", "port", type=click.IntRange(0, 65535), metavar="PORT", help="Serve HTTP, with tokens.")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Listen here, and not only on loopback.")
@click.option("--name", "names", multiple=True, metavar="HOST", help="A name that clients reach this machine by.")
@click.option("--sleep-every", type=Duration(), metavar="6h", help="Sleep this often.")
@click.option("--sleep-after", type=click.IntRange(1), metavar="N", help="Sleep when this many episodes wait.")
@click.option("--sync-every", type=Duration(), metavar="30s", help="Sync with the remote this often.")
def serve(agent: str | None, port: int | None, host: str, names: tuple[str, ...], **upkeep: Any) -> None:
    """Run the MCP server over stdio, or over HTTP with the REST API and the proxy.

    \b
    hippo serve --agent home-finder
    hippo serve --http 8765 --sleep-after 50 --sync-every 30s
    """
    from hippo.memory.keeper import Keeper

    opened = memory()
    if port is None and agent is None:
        agent = opened.settings.get("HIPPO_AGENT")
    served = (opened if agent is None else opened.as_agent(agent)).via("mcp")

    def ready(url: str) -> None:
        from hippo.mcp.tokens import Tokens
        from hippo.web.guard import LOOPBACK

        say(f"Serving {opened.name} at {url}/mcp, and its REST API as {url}/docs describes", err=True)
        if not Tokens(opened).all():
            warn("No agent can connect yet. Run `hippo token create AGENT` for this vault; no restart is needed.")
        if host not in LOOPBACK:
            warn("This is plain HTTP. Beyond a trusted network, put a TLS proxy in front of it.")

    with Keeper(opened, warn, **upkeep).running():
        if port is None:
            from hippo.mcp.server import serve_stdio

            serve_stdio(served)
        else:
            from hippo.web.app import serve as serve_http
            from hippo.web.site import Site

            serve_http(Site(served), host, port, names, ready)


@app.group()
def token() -> None:
    """Manage the tokens that agents need over HTTP."""


@token.command()
@click.argument("agent")
@click.option("--scopes", default="read,remember,quest", show_default=True, help="Those, and curate.")
def create(agent: str, scopes: str) -> None:
    """Make a token for an agent. It is shown only now."""
    from hippo.mcp.tokens import Tokens

    secret, grant = Tokens(memory()).create(agent, tuple(dict.fromkeys(scopes.lower().replace(",", " ").split())))
    show({"token": secret} | vars(grant), secret)
    if not wants_json():
        say(f"✓ Token {grant.id} for {grant.agent}. Send it as `Authorization: Bearer …`. It is not kept.", err=True)


@token.command("list")
def list_() -> None:
    """List this vault's tokens."""
    from hippo.mcp.tokens import Tokens

    grants = Tokens(memory()).all()
    lines = (f"{grant.id}  {grant.created[:10]}  {grant.agent}  {','.join(grant.scopes)}" for grant in grants)
    show({"tokens": grants}, "\n".join(lines) or "No tokens. `hippo token create AGENT` makes one.")


@token.command()
@click.argument("name", metavar="ID_OR_AGENT")
def revoke(name: str) -> None:
    """End one token, or all of an agent's, at once."""
    from hippo.mcp.tokens import Tokens

    ids = [grant.id for grant in Tokens(memory()).revoke(name)]
    done({"revoked": ids}, f"Revoked {', '.join(ids)}.")


def _clients(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    from hippo.connect.clients import clients

    return [name for name in clients() if name.startswith(start)]


@app.command()
@click.argument("client", required=False, shell_complete=_clients)
@click.option("--hooks", is_flag=True, help="In Claude Code, also brief at the start and recall on each prompt.")
@click.option("--remove", is_flag=True, help="Take hippo out again.")
@click.option("--dry-run", is_flag=True, help="Only list what would change.")
def connect(client: str | None, hooks: bool, remove: bool, dry_run: bool) -> int:
    """Add this vault to one agent app, or to all that are installed.

    CLIENT is claude-code, claude-desktop, cursor, windsurf, cline, codex or gemini-cli.
    """
    from hippo.connect import setup

    found, opened = setup.chosen(client), None if remove else memory()
    if hooks and all(one.id != "claude-code" for one in found):
        raise HippoError("--hooks is for Claude Code; run `hippo connect claude-code --hooks`")
    results = [setup.connect(opened, one, hooks, dry_run) for one in found]
    if opened and opened.github and not opened.settings.is_saved("HIPPO_GITHUB_TOKEN"):
        warn("Apps do not see this shell's token. Save one for them with `hippo config set github.token`.")
    lines, verb = [], "would change {}." if dry_run else "changed {}. Restart it."
    for one, result in zip(found, results, strict=True):
        if result.error:
            say(f"✗ {one.title}: {result.error}", err=True)
        else:
            same = "not connected." if remove else "connected already."
            lines.append(f"✓ {one.title}: {verb.format(', '.join(result.changed)) if result.changed else same}")
    show({"clients": results}, "\n".join(lines))
    return int(any(result.error for result in results))


@app.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False))
@click.option("--budget", default=600, show_default=True, metavar="TOKENS", help="Its size at most.")
@click.option("--remove", is_flag=True, help="Take it out of FILE.")
def digest(file: str | None, budget: int, remove: bool) -> None:
    """Show what matters now, or keep it in a marked region of FILE, which each sleep refreshes.

    \b
    hippo digest ~/code/shop/CLAUDE.md
    """
    if file:
        path = memory().keep_digest(file, budget=budget, remove=remove)
        kept = f"{path} now has a digest, which each sleep refreshes. Whoever can read that file can read it."
        done({"path": str(path)}, f"{path} has no digest now." if remove else kept)
    elif remove:
        raise HippoError("name the file to take the digest out of")
    else:
        text = memory().digest(budget=budget)
        show({"text": text}, text.rstrip())


@app.command(cls=click.Command, hidden=True)
def hook() -> None:
    """Answer one of Claude Code's hooks, whose event is on stdin."""
    from hippo.connect.hook import respond

    if output := respond(memory(), sys.stdin.buffer.read()):
        say_json(output)
