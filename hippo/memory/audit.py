"""Checking past commits against what their actors were allowed at the time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from hippo.errors import HippoError, Invalid
from hippo.memory.access import StrPath, Vault
from hippo.policy import Before, check
from hippo.store.history import Commit, FileChange, History
from hippo.store.merge import Merge
from hippo.vault.change import AGENT, BOOTSTRAP, CURATOR, HUMAN, Edit
from hippo.vault.config import CONFIG, Config, parse_config
from hippo.vault.credentials import masked
from hippo.vault.episode import Episode
from hippo.vault.memo import parsing_once

WHOLE = "(commit)"  # the path of a violation that is not about one file


@dataclass(frozen=True)
class Finding:
    commit: str
    path: str
    rule: str


@dataclass
class Audit:
    commits: int = 0
    on_trust: int = 0  # taken for the human's only because the config lists no identities
    violations: list[Finding] = field(default_factory=list)


def audit(vault: Vault, *, since: str | None = None, range: str | None = None, signers: StrPath | None = None) -> Audit:
    """Check commits, by default those of the last 26 hours, against what their actors were allowed."""
    signers = Path(signers).expanduser() if signers else None
    vault.only_human("audit the vault")
    if since and range:
        raise Invalid("give --since or --range, not both")
    if vault.store.is_remote:
        raise HippoError("the audit reads git's whole history; clone the vault, and run it there")
    if not (git := vault.store.git):
        raise HippoError("this vault is not a git repository, so it has no history to audit")
    if signers and not signers.is_file():
        raise HippoError(f"{signers} does not exist; give a file in the format of ssh-keygen's allowed signers")
    if not git.head():
        return Audit()
    with History(git) as history, parsing_once():
        commits = history.commits(range) if range else history.since(since or "26 hours ago")
        if any(not commit.parents for commit in commits) and git.ask("rev-parse", "--is-shallow-repository") == "true":
            raise HippoError("this clone lacks the history to audit; run `git fetch --unshallow`")
        signed = history.signers(commits, str(signers.resolve())) if signers and commits else None
        auditor, changes = _Auditor(vault, history, signed), history.changes(commits)
        for commit in commits:
            found = dict.fromkeys(auditor.violations(commit, changes.get(commit.id, [])))
            auditor.result.violations += [Finding(commit.id, masked(path), rule) for path, rule in found]
    auditor.result.commits = len(commits)
    return auditor.result


class _Auditor:
    def __init__(self, vault: Vault, history: History, signed: dict[str, str] | None) -> None:
        self.vault, self.history, self.signed, self.result = vault, history, signed, Audit()
        self.config, self.refresh = cache(parse_config), cache(vault.index.refresh)

    def violations(self, commit: Commit, changes: list[FileChange]) -> Iterator[tuple[str, str]]:
        actor, *others = {trailer.strip() for trailer in commit.actors} or {HUMAN}
        base = commit.parents[0] if commit.parents else commit.id
        try:
            config = self.config(self.history.blob(f"{base}:{CONFIG}"))
        except Invalid:
            config = None
        if others:
            yield WHOLE, "conflicting Hippo-Actor trailers"
        elif actor not in (HUMAN, BOOTSTRAP, CURATOR) and not actor.startswith(AGENT):
            yield WHOLE, "unknown Hippo-Actor trailer"
        elif self.signed is not None and (rule := _signature(commit, actor, self.signed, config or self.vault.config)):
            yield WHOLE, rule
        elif actor in (HUMAN, BOOTSTRAP):  # the human must be able to mend a broken config
            identities = (config or self.vault.config).identities
            self.result.on_trust += bool(changes and not identities and self.signed is None)
            if identities and commit.email not in identities:
                yield from ((change.path, "not from one of the human's git identities") for change in changes)
        elif config is None or config.version_problem:
            yield WHOLE, "could not be audited (unreadable vault config?)"
        elif actor == CURATOR and changes and (found := self.as_a_join(commit, config)) is not None:
            yield from found
        else:
            # A file that a merge resolved is listed once for each parent, and must do right by both.
            for side in (changes, changes[::-1]) if len(commit.parents) > 1 else (changes,):
                yield from self.judged(actor, config, base, side)

    def judged(self, actor: str, config: Config, base: str, changes: list[FileChange]) -> list[tuple[str, str]]:
        before = Before(config, lambda path: self.history.blob(f"{base}:{path}"), self.is_chronicled)
        edits = {c.path: Edit(self.blob(c.before), self.blob(c.after)) for c in changes if c.is_regular}
        return [(c.path, "not a regular file") for c in changes if not c.is_regular] + [*check(actor, edits, before)]

    def as_a_join(self, commit: Commit, config: Config) -> list[tuple[str, str]] | None:
        """A sync's merge answers for what it adds to the joining of its parents. Either side may win a tie."""
        if len(commit.parents) != 2:
            return None
        merge, found = Merge(self.history, *commit.parents), None
        for ours_first in (False, True):
            if (join := merge.join(config, ours_first=ours_first)).clashes:
                return None
            tree = merge.tree(join.files)
            own = self.judged(CURATOR, config, tree, self.history.between(tree, commit.id))
            if not (found := [violation for violation in own if found is None or violation in found]):
                break
        return found

    def blob(self, id: str) -> bytes | None:
        return (self.history.blob(id) or b"") if id.strip("0") else None

    def is_chronicled(self, pool: str, episode: Episode) -> bool:
        """A repeat is retired with no new entry. Nothing was lost if the vault has it today."""
        self.refresh()
        return self.vault.is_chronicled(pool, episode, waiting=True)


def _signature(commit: Commit, actor: str, signed: dict[str, str], config: Config) -> str | None:
    """The human's key may sign for anyone. Any other signs only for the actor that is its principal."""
    if commit.id not in signed:
        return "not signed by a listed signer"
    humans = config.identities or (commit.email,)
    return None if signed[commit.id].lower() in (actor, HUMAN, *humans) else "signed by another actor's key"
