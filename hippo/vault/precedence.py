"""The precedence rules. A field's value is a pure fold of `Standing.apply` over its claims, in the log's order."""

from collections.abc import Iterable
from datetime import UTC

from hippo.vault.chronicle import AUTHORITY, HUMAN_RANK, STRANGER, Claim, Logged, Reading
from hippo.vault.fact import SHOWN_HISTORY, SHOWN_SOURCES, Fact, joined, read_fact
from hippo.vault.values import canonical, same_value, shown

WHOLE_OPS = ("edit", "found", "ruling")  # these carry a whole fact, and are not up for judgement
FACT_OPS = ("set", "add", "remove", *WHOLE_OPS)

_NEVER = "~"

# Each outcome, and the rule behind it in the person's words.
RULES = {
    "created": "the first report",
    "confirmed": "a report of the same value",
    "echoed": "an agent said again what it had just recalled, which confirms nothing",
    "promoted": "confirmed by a trusted reporter, or by enough different ones",
    "updated": "the same author's newer report replaces their older one",
    "overruled": "the human, or an agent with authority, outranks the earlier author",
    "succeeded": "the earlier value had expired",
    "added": "one more thing in the field",
    "removed": "taken out of the field",
    "outdated": "older than what the same author has said since",
    "ignored": "the value's author outranks this one",
    "disputed": "the authors disagree and the rules cannot decide",
    "ruled": "the human settled a dispute",
    "edited": "the human set it by hand",
    "found": "it stood in the note before the log knew of it",
}


class Standing:
    """What the claims so far make of one field."""

    def __init__(self, log: Iterable[Logged] = ()) -> None:
        self._fact: Fact | None = None  # without `was`
        self.history: list[Fact] = []
        self.rivals: list[Fact] = []  # the sides of an open dispute
        self.basis: Logged | None = None  # the claim that gave the value
        self.rule = ""  # how it came to stand
        self._ranks: dict[str | None, int] = {}
        self._latest: dict[str | None, str] = {}
        self._until = _NEVER  # when the value expires
        self._exact = False  # whether the claim in hand compares letter for letter
        self._overruled: Iterable[str] = ()  # episodes that the human had seen before deciding, and then undid
        for logged in log:
            self.apply(logged)

    @property
    def fact(self) -> Fact | None:
        return self._fact and self._fact._replace(was=tuple(self.history[-SHOWN_HISTORY:]))

    def apply(self, logged: Logged) -> str:
        """Take in one more claim, and say what came of it."""
        claim, reading = logged
        self._exact = _is_exact(claim)
        if claim.op in WHOLE_OPS:
            outcome = self._take(logged)
        elif claim.detail and claim.detail.get("echo") and self.holds(claim):
            return "echoed"
        else:
            status = "canon" if claim.rank > STRANGER or reading.threshold <= 1 else "rumor"
            sources = (reading.episode,) if reading.episode else tuple((claim.detail or {}).get("src", ()))
            report = Fact(claim.value, status, reading.by, reading.at, sources, keywords=claim.keywords)
            outcome = self._weigh(report, claim, reading)
            self._latest[reading.by] = max(reading.at, self._latest.get(reading.by, ""))
            self._ranks[reading.by] = claim.rank
        until = (claim.detail or {}).get("expires", _NEVER) if claim.op == "set" else _NEVER
        if outcome in ("confirmed", "promoted"):
            self._until = max(self._until, until)
        elif outcome not in ("outdated", "ignored", "disputed"):
            self.basis, self.rule, self._until = logged, outcome, until
        return outcome

    def holds(self, claim: Claim) -> bool:
        parts = (self._fact, *self._fact.items) if self._fact and self._fact.status != "retconned" else ()
        return any(same_value(part.value, claim.value, _is_exact(claim)) for part in parts)

    def _take(self, logged: Logged) -> str:
        claim = logged.claim
        fact = read_fact(claim.detail, claim.field, UTC)
        if claim.op == "found" and fact:
            self.history = list(fact.was)
        elif self._fact and not (fact and same_value(fact.value, self._fact.value)):
            self._retire(self._fact)
        self._fact, self.rivals = fact and fact._replace(was=()), []
        self._overruled = (claim.detail or {}).get("over", ())
        if fact:
            self._ranks[fact.by] = claim.rank
            self._latest[fact.by] = max(fact.at or "", self._latest.get(fact.by, ""))
        return {"edit": "edited", "found": "found", "ruling": "ruled"}[claim.op]

    def _weigh(self, report: Fact, claim: Claim, reading: Reading) -> str:
        held, op, rank, threshold = self._fact, claim.op, claim.rank, reading.threshold
        late = _is_before(reading, self._latest.get(report.by, ""))
        if reading.episode in self._overruled and not (op != "remove" and self.holds(claim)):
            return "ignored"
        if op == "remove":
            return self._remove(report, rank)
        if held is None or held.status == "retconned":
            return self._outdate(report) if late else self._replace(report, "created")
        if held.status == "disputed":
            if rank == HUMAN_RANK and not late:
                return self._replace(report, "ruled")
            return self._outdate(report) if late else self._dispute(held, report)
        if same_value(held.value, report.value, self._exact):
            self._fact = _confirmed(held, report, rank, threshold)
            return "confirmed" if self._fact.status == held.status else "promoted"
        if op == "add":
            return self._add(held, report, rank, threshold)
        if late:
            return self._outdate(report)
        if self._until < reading.at:
            return self._replace(report, "succeeded")
        holder = max(self._rank(part.by) for part in held.parts)
        alone = all(part.by == report.by for part in held.parts)
        if rank == HUMAN_RANK:
            return self._replace(report, "updated" if holder == HUMAN_RANK else "overruled")
        if alone and _is_before(reading, held.at or ""):  # someone else has confirmed the value since
            return self._outdate(report)
        if alone:
            return self._replace(report if rank > STRANGER else report._replace(status=held.status), "updated")
        if (rank, holder) == (AUTHORITY, STRANGER):
            return self._replace(report, "overruled")
        if (rank, holder) == (STRANGER, AUTHORITY):
            return "ignored"
        return self._dispute(held, report)

    def _rank(self, author: str | None) -> int:
        return HUMAN_RANK if author is None else self._ranks.get(author, STRANGER)

    def _replace(self, report: Fact, outcome: str) -> str:
        held = self._fact
        if held and same_value(held.value, report.value, self._exact):
            report = report._replace(src=_merged(held.src, report.src)[-SHOWN_SOURCES:])
        elif held:
            self._retire(held)
        self._fact = report._replace(keywords=report.keywords or held.keywords) if held else report
        self.rivals = []
        return outcome

    def _retire(self, fact: Fact) -> None:
        self.history.append(Fact(fact.value, by=fact.by, at=fact.at))

    def _outdate(self, report: Fact) -> str:
        self._retire(report)
        self.history.sort(key=lambda old: old.at or "")
        return "outdated"

    def _dispute(self, held: Fact, report: Fact) -> str:
        self.rivals = self.rivals or [held]
        self.rivals.append(report)
        self._fact = held._replace(status="disputed")
        return "disputed"

    def _add(self, held: Fact, report: Fact, rank: int, threshold: int) -> str:
        items, part = list(held.parts), report._replace(keywords=())
        position = _position(held.items, report, self._exact)
        if position is None:
            items.append(part)
        else:
            items[position] = _confirmed(items[position], part, rank, threshold)
        self._hold(items, _merged(held.keywords, report.keywords))
        return "added" if position is None else "confirmed"

    def _remove(self, report: Fact, rank: int) -> str:
        held = self._fact
        position = _position(held.parts, report, self._exact) if held else None
        if held is None or position is None:
            return "ignored"
        items = list(held.parts)
        item = items.pop(position)
        if item.by == report.by and (report.at or "") < (item.at or ""):
            return "outdated"
        if rank < HUMAN_RANK and (held.status == "disputed" or (item.by != report.by and rank <= self._rank(item.by))):
            return "ignored"
        self._retire(item)
        self._hold(items, held.keywords)
        self.rivals = []
        return "removed"

    def _hold(self, items: list[Fact], keywords: tuple[str, ...]) -> None:
        """Several things as one fact, which is as sure as the least sure of them."""
        if len(items) < 2:
            self._fact = items[0]._replace(keywords=keywords) if items else None
            return
        self._fact = Fact(
            joined(tuple(items)),
            "canon" if all(item.status == "canon" for item in items) else "rumor",
            max(items, key=lambda item: self._rank(item.by)).by,
            max(item.at or "" for item in items) or None,
            _merged(*(item.src for item in items[-SHOWN_SOURCES:]))[-SHOWN_SOURCES:],
            items=tuple(items),
            keywords=keywords,
        )


def standing_at(log: Iterable[Logged], moment: str) -> Standing:
    """A field as it stood at a past time, by when each thing was said and not by when it was read."""
    standing = Standing()
    for claim, reading in log:
        whole = read_fact(claim.detail, claim.field, UTC) if claim.op in WHOLE_OPS else None
        if whole and (whole.at or "") > moment:
            whole = next((old for old in reversed(whole.was) if (old.at or "") <= moment), None)
            if whole:
                standing.apply(Logged(claim._replace(detail=whole.to_yaml()), reading))
        elif whole or reading.at <= moment:
            standing.apply(Logged(claim, reading))
    return standing


def _is_exact(claim: Claim) -> bool:
    """The claim says so itself, so that a log folds the same whatever a later hippo takes for code."""
    return bool(claim.detail and claim.detail.get("exact"))


def _is_before(reading: Reading, at: str) -> bool:
    """A report dated in the future, such as by an appointment's own time, does not outdate one of today."""
    return reading.at < at and not reading.at <= reading.read < at


def _confirmed(held: Fact, report: Fact, rank: int, threshold: int) -> Fact:
    reporters = _merged(held.seen_by or (held.by or "human",), (report.by or "human",))
    sure = held.status == "canon" or rank > STRANGER or len(reporters) >= threshold
    return held._replace(
        status="canon" if sure else "rumor",
        value=report.value if rank == HUMAN_RANK and not held.items else held.value,
        by=report.by if rank == HUMAN_RANK else held.by,
        at=max(held.at or "", report.at or ""),
        src=_merged(held.src, report.src)[-SHOWN_SOURCES:],
        seen_by=() if sure else reporters,
        keywords=held.keywords or report.keywords,
    )


def _position(items: tuple[Fact, ...], report: Fact, exact: bool) -> int | None:
    key = str.split if exact else canonical
    wanted = key(shown(report.value))
    return next((n for n, item in enumerate(items) if key(shown(item.value)) == wanted), None)


def _merged(*groups: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item for group in groups for item in group))
