"""Session Zero: setting hippo up, a step at a time, by the same calls that the commands make."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
from fastapi import APIRouter, Request, Response
from starlette.responses import RedirectResponse

from hippo.connect import machine, setup
from hippo.connect.clients import clients
from hippo.connect.schedule import Job
from hippo.errors import HippoError, Invalid, Missing
from hippo.memory import Memory, health
from hippo.memory.sync import set_remote
from hippo.settings import SERVERS, Settings
from hippo.web.actions import Action, Done, Form, approve, perform
from hippo.web.html import page
from hippo.web.pages import board
from hippo.web.served import Served
from hippo.web.site import Site, site_of

STEPS = ("vault", "agents", "key", "model", "git", "clients", "schedule", "meaning", "done")

router = APIRouter(prefix="/setup")


@router.get("")
def start() -> Response:
    return RedirectResponse("/setup/vault", 303)


@router.get("/{step}")
def show(request: Request, step: str) -> Response:
    site = site_of(request)
    if step not in STEPS or site.is_demo:
        raise Missing("there is no such step" if not site.is_demo else "the demo needs no setting up")
    if not site.memory and step != "vault":
        return start()
    data = {"step": step, "steps": STEPS, "following": STEPS[min(STEPS.index(step) + 1, len(STEPS) - 1)]}
    found = _SHOWN[step](site.own) if step in _SHOWN else board(request, "agents") if step == "agents" else {}
    return page(request, "setup", found | data)


@router.post("/{name}")
async def do(request: Request, name: str) -> Response:
    return await perform(request, None if site_of(request).is_demo else _ACTIONS.get(name))


def _save(site: Site, values: dict[str, str]) -> str:
    """Gives a warning about those that something else overrides."""
    settings = site.memory.settings if site.memory else Settings()
    for name, value in values.items():
        machine.save(settings, name, value)
    overridden = (machine.shown(settings, name) for name in values)
    return "\n".join(
        f"{one.name} is also set in {one.source}, which comes first."
        for one in overridden
        if one.source in ("the shell", ".env")
    )


def _create(site: Site, form: Form) -> Done:
    if not form["folder"]:
        raise Invalid("name a folder for the vault")
    folder = Path(form["folder"]).expanduser().resolve()
    if not (folder / "_hippo").is_dir():
        options: dict[str, Any] = {key: form[key] or None for key in ("human", "timezone")}
        Memory.init(folder, adopt=bool(form["adopt"]), campaign=folder.name, **options).close()
    site.open(str(folder))
    return Done(f"Your vault is {folder}.", "/setup/agents", _save(site, {"vault": str(folder), "github.repo": ""}))


def _github(site: Site, form: Form) -> Done:
    warning = _save(site, {"github.token": form["token"]} if form["token"] else {})
    site.open(github=form["repo"] or "?")
    return Done(f"Your vault is {form['repo']}.", "/setup/agents", warning + _save(site, {"github.repo": form["repo"]}))


def _mcp(site: Site, form: Form) -> Done:
    (served := Served(form["url"], form["token"])).board("frame", {})
    site.memory, site.served = None, served
    return Done(f"This shows {served.name} until you stop it. `hippo dashboard --mcp URL` does so again.", "/")


def _key(site: Site, form: Form) -> Done:
    keyed = site.own.keygen(reuse=bool(form["reuse"]))
    advice = "Back it up apart from the vault: nothing else opens your secrets."
    return Done(f"Your key is {keyed.identity_file}. {advice}", "/setup/model", "\n".join(keyed.warnings))


def _look(site: Site, form: Form) -> Done:
    for provider, url in SERVERS.items():
        with suppress(httpx.HTTPError, ValueError, KeyError, TypeError):
            listed = httpx.get(f"{url}/models", timeout=2, trust_env=False).json()["data"] if url else []
            if models := [str(model["id"]) for model in listed if "embed" not in model["id"]]:
                query = httpx.QueryParams(provider=provider, model=models[0])
                return Done(f"Found {provider}, with {', '.join(models[:8])}.", f"/setup/model?{query}")
    raise HippoError("neither Ollama nor LM Studio offers a model on this machine; start one, or use a hosted model")


def _model(site: Site, form: Form) -> Done:
    """It is saved only once it has answered. A key is never kept for another server than the one it was given for."""
    values = {"llm.provider": form["provider"], "llm.model": form["model"], "llm.base_url": form["url"]}
    old = site.own.settings
    is_same = all((old.get(machine.variable(name)) or "") == values[name] for name in ("llm.provider", "llm.base_url"))
    values |= {"llm.api_key": form["key"]} if form["key"] or not is_same else {}
    answer = health.probe(old.having({machine.variable(name): value for name, value in values.items()}))
    warning = _save(site, values)
    site.open()
    return Done(f"{answer}, and is saved.", "/setup/git", warning)


def _git(site: Site, form: Form) -> Done:
    site.own.session.write(None, set_remote, form["url"])
    synced = site.own.sync()
    return Done("Pushed. Each sleep pushes again.", "/setup/clients", "\n".join(synced.warnings))


def _clients(site: Site, form: Form) -> Done:
    if not (chosen := [client for id, client in clients().items() if id in form["clients"].split(",")]):
        raise Invalid("tick an app, or skip this step")
    results = [setup.connect(site.own, client, hooks=False, dry_run=False) for client in chosen]
    if errors := [result.error for result in results if result.error]:
        raise HippoError("; ".join(errors))
    return Done(f"Connected. Restart {', '.join(client.title for client in chosen)}.", "/setup/schedule")


def _schedule(site: Site, form: Form) -> Done:
    job = Job(site.own).install(form["at"], None)
    return Done(f"{job.scheduler} will run a sleep each day at {job.at}.", "/setup/meaning")


def _meaning(site: Site, form: Form) -> Done:
    from hippo.embeddings import embedder

    values = {"embed.provider": form["provider"], "embed.model": form["model"]}
    embedder(site.own.settings.having({machine.variable(name): value for name, value in values.items()})).embed(
        ["probe"]
    )
    warning = _save(site, values)
    site.open()
    return Done(
        f"Recall now goes by meaning too, with {site.own.index()['embedded']:,} texts embedded.", "/setup/done", warning
    )


def _state(memory: Memory, name: str) -> dict[str, Any]:
    try:
        return {"state": health.check(memory, name)}
    except HippoError as error:
        return {"state": str(error)}


def _settings(*names: str) -> Callable[[Memory], dict[str, Any]]:
    return lambda memory: {
        "saved": {name.partition(".")[2]: machine.shown(memory.settings, name).value or "" for name in names}
    }


_SHOWN: dict[str, Callable[[Memory], dict[str, Any]]] = {
    "key": lambda memory: _state(memory, "key") | {"has_identity": memory.settings.identity_file.exists()},
    "model": _settings("llm.provider", "llm.model", "llm.base_url", "llm.api_key"),
    "git": lambda memory: _state(memory, "git"),
    "clients": lambda memory: {
        "clients": clients().values(),
        "command": [*setup.command(memory), "serve", "--agent", "YOUR-AGENT"],
    },
    "schedule": lambda memory: {"job": Job(memory).show()},
    "meaning": _settings("embed.provider", "embed.model"),
}
_ACTIONS: dict[str, Action] = {
    action.__name__.lstrip("_"): action
    for action in (_create, _github, _mcp, approve, _key, _look, _model, _git, _clients, _schedule, _meaning)
}
