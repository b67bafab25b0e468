"""The dashboard's pages."""

from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, RedirectResponse

from hippo.errors import Conflict, Invalid, Missing, ModelUnavailable, Refused, Unreachable
from hippo.memory import boards
from hippo.store import Occupied
from hippo.web.html import page
from hippo.web.site import site_of

PAGES = ("goals", "disputes", "inbox", "records", "map", "timeline", "agents", "search", "pools", "sleeps")
_STATUSES = {
    Missing: 404,
    Refused: 403,
    Invalid: 422,
    Conflict: 409,
    Occupied: 409,
    ModelUnavailable: 503,
    Unreachable: 503,
}

router = APIRouter()


def board(request: Request, name: str, /, **more: str) -> dict[str, Any]:
    site, asked = site_of(request), dict(request.query_params) | more
    if site.served:
        return site.served.board(name, asked)
    return boards.board(site.own.via("dashboard", logs_reads=name == "search"), name, asked)


@router.get("/")
def home(request: Request) -> Response:
    site = site_of(request)
    return (
        page(request, "home", board(request, "home")) if site.memory or site.served else RedirectResponse("/setup", 303)
    )


@router.get("/docs")
def docs(request: Request) -> Response:
    return Response(_DOCS, media_type="text/html")


@router.get("/records/{name:path}")
def entity(request: Request, name: str) -> Response:
    data, memory = board(request, "entity", name=name), site_of(request).memory
    file = memory.path / data["note"]["path"] if memory and not memory.github else None
    return page(request, "entity", data | {"obsidian": file and f"obsidian://open?path={quote(str(file), safe='')}"})


@router.get("/forget")
def forgetting(request: Request, target: str = "", field: str = "", pool: str = "") -> Response:
    plan = site_of(request).own.forget(target or None, field or None, pool=pool or None, dry_run=True)
    return page(request, "forget", board(request, "frame") | {"plan": plan})


@router.get("/audit")
def audit(request: Request, check: bool = False) -> Response:
    memory = site_of(request).own
    found = (
        {"log": memory.verify_log(), "audit": None if memory.github else memory.audit(since="7 days ago")}
        if check
        else {}
    )
    return page(request, "audit", board(request, "frame") | {"entries": memory.log(limit=100)[::-1]} | found)


@router.get("/{name}")
def other(request: Request, name: str) -> Response:
    if name not in PAGES:
        raise Missing("there is no such page")
    return page(request, name, board(request, name))


async def failure(request: Request, error: Exception) -> Response:
    status, message = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 400), str(error)
    headers = None
    if isinstance(error, HTTPException):
        status, message, headers = (
            error.status_code,
            error.detail + "; /docs lists the calls" * (error.status_code == 404),
            error.headers,
        )
    elif isinstance(error, RequestValidationError):  # which would quote the input, and that may be a secret
        issues = (
            f"`{'.'.join(map(str, issue['loc'][1:4])) or 'body'}`: {issue['msg']}" for issue in error.errors()[:3]
        )
        status, message = 422, "; ".join(issues)
    message = message.encode(errors="replace").decode()
    if request.url.path.startswith(("/api/", "/proxy/", "/static/", "/favicon")):
        return JSONResponse({"error": message}, status, headers)
    return page(request, "failure", {"message": message}, status)


_DOCS = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>hippo's API</title><link rel="icon" href="/static/hippo.svg">
<link rel="stylesheet" href="/static/swagger/swagger-ui.css"><div id="api"></div>
<script src="/static/swagger/swagger-ui-bundle.js"></script><script src="/static/hippo.js"></script></html>"""
