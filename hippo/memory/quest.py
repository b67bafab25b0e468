"""An agent's direct change to a quest."""

from collections.abc import Mapping
from typing import Any

from hippo.curate.quests import STEERING
from hippo.errors import Invalid, Refused
from hippo.memory.access import Vault
from hippo.memory.get import find, find_to_change
from hippo.memory.party import refuse_credentials
from hippo.vault.change import Change
from hippo.vault.document import as_choice, as_texts, present
from hippo.vault.names import link, name_key
from hippo.vault.quest import STATUSES, Clock, is_clock_line, objectives, read_clocks, with_clock, with_objective
from hippo.vault.times import local_day, now, parse_instant

_STEPS = {"add": None, "complete": True, "reopen": False}


def update_quest(vault: Vault, /, quest: str, *, pool: str | None = None, **wanted: Any) -> dict[str, Any]:
    """Set a quest's `status`, `deadline` or `owner`; `add`, `complete` or `reopen` objectives; set a `clock`.

    The deadline or owner `none` removes it.
    """
    if unknown := wanted.keys() - {*STEERING, *_STEPS, "clock"}:
        raise Invalid(f"a quest has no `{min(unknown)}`; use {', '.join([*STEERING, *_STEPS])} or clock")
    fields, clock = {key: wanted.get(key) for key in STEERING}, wanted.get("clock")
    if fields["status"]:
        fields["status"] = as_choice(fields["status"], "status", STATUSES, "")
    shelf, card = find_to_change(vault, quest, pool)
    note, author = shelf.note(card.path), vault.agent or vault.config.human
    if note.type != "quest":
        raise Invalid(f"{card.title} is a note of type {note.type}, and no quest; report on it with `remember`")
    if note.body.broken:
        raise Invalid(f"{note.path} has a region marker without its partner; the human must mend it")
    meta, regions, changes = dict(note.meta), {"objectives": note.body.region("objectives")}, []
    for key, value in present(**fields).items():
        if key != "status" and value.lower() == "none":
            changes += [f"no {key}"] if meta.pop(key, None) else []
            continue
        value = _day(vault, value) if key == "deadline" else _owner(vault, value) if key == "owner" else value
        if value != note.text(key):
            meta[key] = value
            changes.append(f"{key} → {value}")
    for key, done in _STEPS.items():
        for text in as_texts(wanted.get(key), key):
            old = objectives(regions["objectives"])
            regions["objectives"] = with_objective(regions["objectives"], text, done)
            for step in (step for step in objectives(regions["objectives"]) if step not in old):
                verb = "completed" if step.done else "reopened" if (step.text, True) in old else "added"
                changes.append(f"{verb}: {step.text}")
    if clock and not (clock.get("name") or "").strip():
        raise Invalid("`clock` needs a `name`")
    if clock:
        moved = _moved(vault, note.clocks, clock)
        meta["clocks"] = with_clock(meta.get("clocks"), moved.name, present(**moved._asdict()))
        typed = [line for line in note.body.region("clocks").split("\n") if line and not is_clock_line(line)]
        regions["clocks"] = "\n".join([*(clock.line for clock in read_clocks(meta["clocks"])), *typed])
        changes += [f"clock {moved.name} {moved.filled}/{moved.segments}"] if moved not in note.clocks else []
    if changes:
        refuse_credentials(*changes)
        change = Change(vault.actor(author), f"quest({note.slug}): {'; '.join(changes)[:200]}")
        written = note.document.write(meta | {"updated": now(), "updated_by": author}, note.body.with_regions(regions))
        change.put(note.path, note.document.source, written)
        try:
            vault.save(change)
        except Refused as error:
            raise Refused(f"{error}; report it with `remember`, or ask the human for the quest") from None
        vault.store.commit()
    return {"quest": link(note.slug), "changes": changes}


def _day(vault: Vault, text: str) -> str:
    return local_day(parse_instant(text, vault.config.zone), vault.config.zone)


def _owner(vault: Vault, name: str) -> str:
    return link(vault.config.human if vault.config.is_human(name) else find(vault, name, None)[1].slug)


def _moved(vault: Vault, clocks: tuple[Clock, ...], given: Mapping[str, Any]) -> Clock:
    name = " ".join(given["name"].split())
    old = next((clock for clock in clocks if name_key(clock.name) == name_key(name)), Clock(name))
    segments = given.get("segments") or old.segments
    filled = (old.filled if given.get("filled") is None else given["filled"]) + (given.get("tick") or 0)
    deadline = _day(vault, given["deadline"]) if given.get("deadline") else old.deadline
    return Clock(old.name, segments, max(0, min(segments, filled)), deadline)
