"""A vault in a repository on GitHub, used with no clone. An operation reads one commit, and a write makes one."""

import base64
import hashlib
import random
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC
from itertools import groupby
from typing import Any, Self
from urllib.parse import quote

from hippo.errors import Conflict, HippoError, Linked, Unreachable
from hippo.settings import Settings
from hippo.store import Store, commit_message
from hippo.store.folder import Enter, is_listed
from hippo.store.git import CURATOR_IDENTITY
from hippo.store.github_api import Api, api_url, public, split_name, token_of, web_host
from hippo.store.github_cache import Cache, Snapshot, blob_id
from hippo.vault.change import CURATOR, HUMAN, Change
from hippo.vault.config import CONFIG, parse_config
from hippo.vault.times import now, parse_instant

ATTEMPTS = 30  # each round has a winner, so this many writers at once all get through
MOST_ENTRIES, MOST_BYTES = 1000, 4 * 2**20  # in one request for a tree; GitHub times out on a large one
_LINK = "120000"

Files = dict[str, bytes | None]


class GitHubStore(Store):
    is_remote = True

    def __init__(self, name: str, settings: Settings) -> None:
        (self.repo, self.branch), self.settings, url = split_name(name), settings, api_url(settings)
        self.name = self.repo + f"#{self.branch}" * (self.branch != "main")
        self._address = f"{web_host(url)}/{self.repo.lower()}#{self.branch}"
        self.api = Api(self.repo, url, token_of(settings))
        key = hashlib.sha256(f"{url} {self._address}".encode()).hexdigest()[:24]
        self.root = self.state = settings.cache_dir / f"github-{key}"
        self.cache, self.commits = Cache(self.api, self.root), []
        self._ref = f"heads/{quote(self.branch)}"
        self._snapshot = self.cache.last()  # serves until the first operation begins
        self._saved: list[tuple[Change, Callable[[str], bool]]] = []
        self._files: Files = {}  # what those changes come to
        self._is_writable = False

    @property
    def snapshot(self) -> Snapshot:
        return self._snapshot or self._follow()

    @property
    def address(self) -> str:
        return self._address

    def again(self) -> Self:
        return type(self)(self.name, self.settings)

    def begin(self, whole: bool = True) -> None:
        self._saved, self._files, self._is_writable = [], {}, False
        self._follow()

    def scan(self, endings: tuple[str, ...] = (".md",), enter: Enter | None = None) -> dict[str, str]:
        stamps = {path: id for path, id in self.snapshot.files.items() if is_listed(path, endings)}
        self.cache.prefetch(self.snapshot, stamps)
        saved = {path: data and blob_id(data) for path, data in self._files.items() if is_listed(path, endings)}
        return {path: str(stamp) for path, stamp in (stamps | saved).items() if stamp is not None}

    def names(self, folder: str) -> list[str]:
        inside = (path for path in {**self.snapshot.files, **self._files} if path.startswith(f"{folder}/"))
        return sorted({path[len(folder) + 1 :].partition("/")[0] for path in inside if self._files.get(path, 1)})

    def read(self, path: str) -> bytes | None:
        if path in self._files:
            return self._files[path]
        if self.snapshot.modes.get(path) == _LINK:
            raise Linked
        return self.cache.blob(self.snapshot.files[path]) if path in self.snapshot.files else None

    def edited_at(self, path: str) -> str:
        return now() if path in self._files or not (log := self.log(path)) else log[0][1]

    def log(self, path: str) -> list[tuple[str, str, str]]:
        """The last commits to a file, newest first: each one's id, time and run."""
        known, key = self.noted("logs"), self.snapshot.files.get(path, "")
        if key not in known:
            known[key] = [
                (item["sha"], parse_instant(item["commit"]["author"]["date"], UTC), _run(item["commit"]["message"]))
                for item in self.api.get("/commits", sha=self.snapshot.commit, path=path, per_page=100)
            ]
            self.note("logs", dict(list(known.items())[-200:]))
        return list(known[key])

    def add(self, change: Change, commit_later: bool = False) -> None:
        """A change that is to be committed later goes with the next one."""
        self.save(change)
        if not commit_later:
            self.commit()

    def save(self, change: Change, depends_on: Callable[[str], bool] = lambda path: False) -> None:
        self.check_writable()
        if change.actor == CURATOR and not self._saved:  # a model may have taken minutes
            self._follow()
        for path, edit in change.edits.items():
            if self.read(path) != edit.before:
                raise Conflict(f"{path} changed meanwhile; try again")
        self._saved.append((change, depends_on))
        self._files |= {path: edit.after for path, edit in change.edits.items()}

    def check_writable(self, actor: str = HUMAN) -> None:
        if not self._is_writable:
            about = self.api.get("")
            if about.get("private") is False and not parse_config(self.read(CONFIG)).allow_public:
                raise public(self.repo)
            self._is_writable = True

    def commit(self) -> None:
        """One that fails has written nothing."""
        saved, self._saved, self._files = self._saved, [], {}
        base = dict(self.snapshot.files) if saved else {}
        for _, run in groupby(saved, lambda item: (item[0].actor, item[0].trailers.get("Hippo-Run"))):
            changes, depends_on = zip(*run, strict=True)
            files = {path: edit.after for change in changes for path, edit in change.edits.items()}
            files = {path: data for path, data in files.items() if base.get(path) != _id(data)}
            self._commit(changes[-1], base, files, depends_on[-1])
            base = {path: id for path, id in (base | {path: _id(data) for path, data in files.items()}).items() if id}

    def _commit(self, change: Change, base: dict[str, str], files: Files, depends_on: Callable[[str], bool]) -> None:
        message, author = commit_message(change.actor, change.message, change.trailers), self._author(change.actor)
        refusals: list[str] = []
        unsure: list[str] = []  # commits whose fate a broken connection hid
        for attempt in range(ATTEMPTS) if files else ():
            head = self.snapshot
            moved = {path for path, _ in head.files.items() ^ base.items()}
            if clash := next((path for path in sorted(moved) if path in files or depends_on(path)), None):
                raise Conflict(f"{clash} changed meanwhile; try again")
            tree = self._tree(head, files)
            commit = self.api.post("/git/commits", message=message, tree=tree, parents=[head.commit], **author)
            try:
                if not (refusal := self._advance(commit)):
                    kept = {path: id for path, id in head.files.items() if path not in files}
                    kept |= {path: self.cache.put(data) for path, data in files.items() if data is not None}
                    self._snapshot = self.cache.keep(Snapshot(commit, tree, kept, head.modes))
                    self.commits.append(commit)
                    return
                refusals += [head.commit]
                if refusals.count(head.commit) > 5:  # GitHub's reads may lag, but not this long
                    raise HippoError(f"GitHub will not move the branch {self.branch} of {self.repo}: {refusal}")
            except Unreachable:
                if len(unsure := [*unsure, commit]) > 3:
                    raise
            time.sleep(random.uniform(0, min(4, 0.1 * 2**attempt)))
            if landed := self._landed(unsure):
                self.commits.append(landed)
                return
        if files:
            raise Conflict(f"{self.name} keeps changing, so nothing was written; try again")

    def _advance(self, commit: str) -> str | None:
        """Gives the refusal, which mostly means that the branch has moved. It is never forced."""
        reply = self.api.send("PATCH", f"/git/refs/{self._ref}", body={"sha": commit, "force": False}, once=True)
        if re.search("protected|rule violation|pull request|status check|signature", reply.message, re.IGNORECASE):
            advice = "let this token bypass its rules, or keep the vault on another branch with OWNER/REPO#BRANCH"
            raise HippoError(f"the branch {self.branch} of {self.repo} is protected; {advice}")
        if reply.status in (409, 422):
            return self.api.said(reply) or "no reason given"
        self.api.checked(reply)
        return None

    def _landed(self, unsure: list[str]) -> str | None:
        """Look at the branch again. Gives the one of these commits that it has, if any."""
        try:
            head = self._follow().commit
            for commit in unsure:
                if commit == head or self.api.get(f"/compare/{commit}...{head}", per_page=1)["status"] == "ahead":
                    return commit
        except Unreachable as error:
            doubt = "\nThe write may have gone through, so look before you repeat it." * bool(unsure)
            raise Unreachable(f"{error}{doubt}") from None
        return None

    def _follow(self) -> Snapshot:
        reply = self.api.send("GET", f"/git/ref/{self._ref}")
        if reply.status == 404:
            default = self.api.get("").get("default_branch")
            if default == self.branch:
                raise HippoError(f"{self.repo} is empty; make a vault with `hippo init DIR`, and push it there")
            raise HippoError(f"{self.repo} has no branch {self.branch}; name one, such as {self.repo}#{default}")
        commit = self.api.checked(reply).data["object"]["sha"]
        if not self._snapshot or self._snapshot.commit != commit:
            self._snapshot = self.cache.snapshot(commit)
        return self._snapshot

    def _tree(self, head: Snapshot, files: Files) -> str:
        tree = head.tree
        for entries in _batches(files):
            listed = [self._entry(path, head.modes.get(path, "100644"), files[path]) for path in entries]
            tree = self.api.post("/git/trees", base_tree=tree, tree=listed)
        return tree

    def _entry(self, path: str, mode: str, data: bytes | None) -> dict[str, Any]:
        entry = {"path": path, "mode": mode, "type": "blob"}
        with suppress(UnicodeDecodeError):
            if data and len(data) <= MOST_BYTES:
                return entry | {"content": data.decode()}
        if data is None:
            return entry | {"sha": None}
        return entry | {"sha": self.api.post("/git/blobs", content=base64.b64encode(data).decode(), encoding="base64")}

    def _author(self, actor: str) -> dict[str, Any]:
        """The audit knows the human by their address. An agent commits as the token's owner."""
        config = parse_config(self.read(CONFIG))
        own = (config.human, config.identities[0]) if actor == HUMAN and config.identities else None
        who = CURATOR_IDENTITY if actor == CURATOR else own
        return {"author": {"name": who[0], "email": who[1]}} if who else {}


def _id(data: bytes | None) -> str | None:
    return None if data is None else blob_id(data)


def _run(message: str) -> str:
    return "".join(re.findall(r"(?m)^Hippo-Run: (\S+)", message)[:1])


def _batches(files: Files) -> Iterator[list[str]]:
    batch, size = list[str](), 0
    for path, data in files.items():
        if batch and (len(batch) == MOST_ENTRIES or size + len(data or b"") > MOST_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(path)
        size += len(data or b"")
    yield batch
