"""What each actor may change. One pure function guards every write, and audits past commits."""

from typing import NamedTuple

from hippo.policy.agent import AgentJudge
from hippo.policy.curator import CuratorJudge
from hippo.policy.judge import Before
from hippo.vault.change import AGENT, BOOTSTRAP, CURATOR, HUMAN, Edit
from hippo.vault.config import CONFIG, Config

__all__ = ["Before", "Violation", "check", "grants_rights"]


class Violation(NamedTuple):
    path: str
    rule: str


def check(actor: str, edits: dict[str, Edit], before: Before) -> list[Violation]:
    if actor in (HUMAN, BOOTSTRAP):
        return []
    judge = CuratorJudge(edits, before) if actor == CURATOR else AgentJudge(edits, before, actor.removeprefix(AGENT))
    violations = []
    for path, edit in edits.items():
        if "\\" in path or any(part in ("", ".", "..") for part in path.split("/")):
            violations.append(Violation(path, "path not normalized"))
        else:
            violations += [Violation(path, rule) for rule in judge.rules(path, before.config.locate(path), edit)]
    return violations


def grants_rights(config: Config, path: str) -> bool:
    """Whether a file has a say in what others may do."""
    place = config.locate(path)
    return path == CONFIG or place.role == "pool" or place.type == "party"
