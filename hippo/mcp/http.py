"""Streamable HTTP, stateless. Every request needs a token, and acts as that token's agent."""

import socket
from collections.abc import Callable, Sequence

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from hippo.errors import HippoError
from hippo.mcp.calls import Caller
from hippo.mcp.server import build
from hippo.mcp.tokens import Tokens
from hippo.memory import Memory

MAX_BODY = 2**20
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")


def application(memory: Memory, names: Sequence[str]) -> ASGIApp:
    """`names` are what clients may call this machine, besides loopback."""
    hosts = [f"{name.lower()}{port}" for name in (*_LOOPBACK, *names) for port in ("", ":*")]
    origins = [f"{scheme}://{host}" for scheme in ("http", "https") for host in hosts]
    inner = build(lambda context: context.request.scope["hippo.caller"]).streamable_http_app(
        json_response=True,
        stateless_http=True,
        max_request_body_size=MAX_BODY,
        transport_security=TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins),
    )
    tokens = Tokens(memory)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        app: ASGIApp = inner
        if scope["type"] == "http":
            request = Request(scope)
            scheme, _, token = request.headers.get("authorization", "").partition(" ")
            grant = tokens.find(token.strip()) if scheme.lower() == "bearer" else None
            if grant is None:
                advice = "send `Authorization: Bearer TOKEN`; the human gets one with `hippo token create AGENT`"
                app = JSONResponse({"error": advice}, 401, {"WWW-Authenticate": "Bearer"})
            elif any(agent.lower() != grant.agent for agent in request.query_params.getlist("agent")):
                app = JSONResponse({"error": f"this token is {grant.agent}'s; leave out ?agent="}, 403)
            else:
                try:
                    scope["hippo.caller"] = Caller(memory.as_agent(grant.agent), grant.scopes)
                except HippoError as error:
                    app = JSONResponse({"error": str(error)}, 403)
        await app(scope, receive, send)

    return guarded


def serve_http(memory: Memory, host: str, port: int, names: Sequence[str], ready: Callable[[str], None]) -> None:
    is_six = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_six else socket.AF_INET)
    except OSError as error:
        raise HippoError(f"cannot listen on {host}:{port} ({error.strerror}); choose another port or address") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    name = f"[{host}]" if is_six else host
    config = uvicorn.Config(application(memory, [*names, name]), log_level="warning", ws="none", lifespan="on")
    ready(f"http://{name}:{listener.getsockname()[1]}/mcp")
    uvicorn.Server(config).run([listener])
