"""What a client can read by address."""

from typing import Any
from urllib.parse import parse_qs, unquote

import orjson

from hippo.errors import Invalid
from hippo.mcp.calls import Caller
from hippo.memory import party, views
from hippo.memory.boards import board
from hippo.memory.tools import Tools
from hippo.vault.document import as_count

HANDBOOK, ENTITY = "hippo://handbook", "hippo://entity/"
_DASHBOARD = "hippo://dashboard/"


def read(caller: Caller, uri: str) -> tuple[str, str]:
    """Its text and media type."""
    caller.require("read")
    if uri == HANDBOOK:
        return caller.reader.session.read("handbook", party.current_handbook), "text/markdown"
    if uri.startswith(ENTITY):
        return Tools(caller.reader).get(unquote(uri.removeprefix(ENTITY))), "text/yaml"
    path, _, query = uri.removeprefix(_DASHBOARD).partition("?")
    options = {key: values[-1] for key, values in parse_qs(query).items()}
    view = _view(caller, path.split("/", 1) if uri.startswith(_DASHBOARD) else [], options)
    return orjson.dumps(view).decode(), "application/json"


def _view(caller: Caller, path: list[str], options: dict[str, str]) -> Any:
    memory = caller.reader.via("dashboard", logs_reads=path != ["overview"])
    match path:
        case ["whoami"]:
            return {"agent": caller.memory.agent, "scopes": caller.scopes}
        case ["overview"]:
            return {key: value for key, value in vars(memory.status()).items() if key != "path"}
        case ["page", name]:
            return board(memory, name, options)
        case ["catalog"]:
            return {"entities": memory.session.read(None, views.catalog)}
        case ["graph"]:
            return memory.session.read(None, views.graph)
        case ["entity", slug]:
            return memory.get(unquote(slug))
        case ["chronicle", month]:
            return memory.session.read("chronicle", views.month, month)
        case ["search"]:
            limit = min(100, as_count(options.get("limit"), "limit", 10, least=1))
            return {"hits": memory.recall(options.get("q", ""), limit=limit)}
    raise Invalid(f"there is no such resource; try {HANDBOOK} or {ENTITY}NAME")
