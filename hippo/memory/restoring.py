"""Reading an export back. Filed episodes return to the chronicle with their readings, so no model reads them again."""

import base64
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date
from itertools import groupby
from operator import itemgetter
from typing import Any

from hippo.curate.draft import relations_in
from hippo.errors import Invalid
from hippo.memory.access import Vault
from hippo.memory.export import FORMAT
from hippo.memory.pages import save_pages
from hippo.memory.remember import Imported
from hippo.memory.template import template
from hippo.store.folder import is_listed
from hippo.vault import yaml_text
from hippo.vault.change import Change
from hippo.vault.chronicle import Reading, appended, day_path, read_reading, write_entry, write_reading, write_tombstone
from hippo.vault.config import CONFIG, SHARED, Config, edit_config, parse_config, pool_name
from hippo.vault.document import decode
from hippo.vault.episode import checked_episode
from hippo.vault.names import fold, link, stem
from hippo.vault.sealed import is_ciphertext, secret_values
from hippo.vault.three_way import Joiner


def restore(vault: Vault, lines: Iterable[tuple[str, Mapping[str, Any]]]) -> Imported:
    """All or nothing. What the vault has already stays, and a note that both have is joined."""
    vault.only_human("restore an export")
    vault.store.check_writable()
    with vault.store.exclusive():
        vault.index.refresh()
        with vault.trial() as (trial, store):
            restoring = _Restoring(trial)
            for place, line in lines:
                try:
                    restoring.take(line)
                except (Invalid, KeyError, TypeError, ValueError, AttributeError) as error:
                    reason = error if isinstance(error, Invalid) else "it is not as `hippo export` wrote it"
                    raise Invalid(f"nothing was imported, since\n{place}: {reason}") from None
            restoring.finish()
            change = vault.change(f"import({vault.config.human}): restore an export")
            for path, data in store.files.items():
                change.put(path, vault.store.read(path), data)
        vault.save(change)
        vault.open().index.refresh()
        save_pages(vault, SHARED, change)
    return Imported(restoring.imported, restoring.skipped, [], sorted(restoring.pools - {SHARED}), restoring.warnings)


class _Restoring:
    def __init__(self, trial: Vault) -> None:
        self.vault, self.read = trial, trial.store.read
        self.is_fresh = not trial.index.one("select 1 from episodes")
        self.imported = self.skipped = 0
        self.warnings: list[str] = []
        self.pools: set[str] = set()
        self.files: dict[str, bytes] = {}
        self.days: dict[str, list[str]] = defaultdict(list)
        self.entities: set[tuple[str, str]] = set()
        self.claimed, self.seen = set[tuple[str, str]](), set[tuple[str, str]]()  # by new episodes, and by known ones
        self.decisions: list[tuple[str, str, Reading]] = []  # the readings of no episode, with their pool and day
        self.outlived: set[str] = set()  # pools of which this vault has since forgotten something
        self.source: Config | None = None

    def take(self, line: Mapping[str, Any]) -> None:
        pool, config = pool_name(line.get("pool")), self.vault.config
        if FORMAT in line:
            self._settings(line)
        elif "file" in line:
            self._file(
                line["file"], line["content"].encode() if "content" in line else base64.b64decode(line["base64"])
            )
        elif "text" in line:
            self._episode(pool, line)
        else:
            day = date.fromisoformat(line["day"])
            path = f"{config.folder('chronicle', pool)}/{day:%Y/%m}/{day}.md"
            blocks = [write_tombstone(*tombstone) for tombstone in line.get("forgotten", ())]
            blocks += [f"{line['remarks']}\n"] if "remarks" in line else []
            if "reading" in line:
                self.decisions.append((pool, path, reading := read_reading(line["reading"])))
                self._check(pool, reading.run)
            held = decode(self.read(path) or b"")
            self.days[path] += [block for block in blocks if block not in held]

    def _settings(self, line: Mapping[str, Any]) -> None:
        """A vault with no episode yet takes the export's settings. Any other only gains the types that it lacks."""
        if line[FORMAT] != 1:
            raise Invalid("a newer hippo wrote this export; upgrade this one")
        self.source, own = parse_config(line["config"].encode() or None), self.vault.config
        raw = {key.lower(): value for key, value in yaml_text.load(decode(line["config"].encode())).items()}
        values = {f"types.{name}": raw["types"][name] for name in raw.get("types", {}) if name not in own.types}
        if self.is_fresh:
            kept = ("identities", "allow_public", "version", *(["secrets"] if own.recipients else []))
            values = {key: value for key, value in raw.items() if key not in kept}
        elif self.source.folders != own.folders or self.source.human != own.human:
            raise Invalid("it is from a vault with another `human` or other `folders`; import it into a new vault")
        if own.recipients and set(self.source.recipients) - set(own.recipients):
            self.warnings.append("its secrets open only with the exporting vault's key, until `hippo secrets rekey`")
        old = yaml_text.load(decode(before)) if (before := self.read(CONFIG)) else {}
        if before and (values := {key: value for key, value in values.items() if old.get(key) != value}):
            self._save({CONFIG: edit_config(before, values)})

    def _file(self, path: str, data: bytes) -> None:
        if not is_listed(path, ("",)) or path == CONFIG or "" in path.split("/") or {"\\", ":"} & set(path):
            raise Invalid("the file's path is not one inside a vault")
        place, held = self.vault.config.locate(path), self.read(path)
        if place.role == "note":
            cards = self.vault.shelf(place.pool).catalog.with_slug(fold(stem(path)))
            path, held = (cards[0].path, self.read(cards[0].path)) if cards else (path, None)
            self.entities.add((place.pool, fold(stem(path))))
        joiner = Joiner(self.vault.config, _one_after_the_other, "mine", ours_first=True)
        if held in (None, data) or held == _TEMPLATE.get(path):
            self.files[path] = data
        elif place.role == "marks":
            self.files[path] = joiner.lines(None, held, data) or b""
        elif place.role in ("note", "dispute", "theme") and place.type != "party":
            self.files[path] = joiner.document(None, held or b"", data)
        elif place.role != "secret":
            self.warnings.append(f"{path} differs from the export's, and was left as it is")

    def _episode(self, pool: str, line: Mapping[str, Any]) -> None:
        config, shelf = self.vault.config, self.vault.shelf(pool)
        episode = checked_episode(line, config)
        known = self.vault.index.one("select 1 from episodes where id = ? and pool = ?", episode.id, pool)
        if known or shelf.holds(episode, waiting=True) or shelf.hides(episode.id):
            self._check(pool, episode.key)
            self.seen |= {(pool, fold(str(slug))) for slug in line.get("touched", ())}
            self.skipped += 1
            return
        self.imported += 1
        self.pools.add(pool)
        if "readings" in line:
            blocks = [self._reading(pool, read_reading(reading)) for reading in line["readings"]]
            entry = write_entry(episode, [str(slug) for slug in line["touched"]], config.zone)
            self.days[day_path(config, pool, episode.at)] += [entry, *blocks]
        elif not is_ciphertext(episode.text) and (episode.secret or secret_values(episode, lambda fact: False)):
            raise Invalid("a waiting episode holds a secret in the clear; sleep in the old vault, and export again")
        else:
            path = episode.free_path(config, pool, lambda path: path in self.files or self.read(path) is not None)
            self.files[path] = episode.write()

    def _check(self, pool: str, key: str) -> None:
        if self.vault.index.one("select 1 from forgotten where key = ? and pool = ?", key, pool):
            self.outlived.add(pool)

    def _reading(self, pool: str, reading: Reading) -> str:
        self.claimed |= (named := {(pool, fold(claim.entity)) for claim in reading.claims})
        self.entities |= named
        return write_reading(reading)

    def _is_renamed(self, pool: str, slug: str) -> bool:
        catalog = self.vault.shelf(pool).catalog
        return (pool, fold(slug)) in self.seen and not catalog.with_slug(fold(slug)) and bool(catalog.find(slug))

    def _leave_out(self) -> None:
        """Any note or decision of an export may hold what was forgotten since, so then only episodes are taken."""
        taken = "".join(map("".join, self.days.values())) if self.outlived else ""
        for path in list(self.files):
            place, name = self.vault.config.locate(path), fold(stem(path))
            if place.role == "note":
                is_needed = (place.pool, name) in self.claimed and self.read(path) is None
            else:
                is_needed = place.role == "inbox" or (place.role == "secret" and stem(path) in taken)
            if not is_needed and (place.pool in self.outlived or self._is_renamed(place.pool, name)):
                del self.files[path]
        for pool, path, reading in self.decisions:
            claims = tuple(claim for claim in reading.claims if not self._is_renamed(pool, claim.entity))
            if claims and pool not in self.outlived:
                block = self._reading(pool, reading._replace(claims=claims))
                self.days[path] += [block] if block.encode() not in (self.read(path) or b"") else []
        if self.outlived:
            self.warnings.append("it holds what you have since forgotten, so only its missing episodes were taken")

    def finish(self) -> None:
        if self.source is None:
            raise Invalid("the export's first line is missing")
        self._leave_out()
        self._refold(trusts_log=False)  # so that this vault's own hand edits are in the log
        days = {path: appended(self.read(path), path, blocks) for path, blocks in self.days.items() if blocks}
        self._save(days | self.files)
        self._refold(trusts_log=True)

    def _refold(self, trusts_log: bool) -> None:
        change = self.vault.change("")
        for pool, names in groupby(sorted(self.entities), itemgetter(0)):
            desk = self.vault.desk(pool)
            desk.trusts_log = trusts_log
            for card in (card for _, slug in names for card in desk.shelf.catalog.find(link(slug))):
                with suppress(Invalid):
                    draft = desk.open(card.path)
                    is_bare = trusts_log and not draft.note.meta.get("updated")  # as in the export of one agent
                    for relation in relations_in(draft.log).values() if is_bare else ():
                        draft.relate(relation)
            desk.finish(change)
        self._save({path: edit.after for path, edit in change.edits.items()})

    def _save(self, files: Mapping[str, bytes | None]) -> None:
        change = Change("", "")
        for path, data in files.items():
            change.put(path, self.read(path), data)
        self.vault.store.save(change)
        self.vault.open().index.refresh()


_TEMPLATE = template()


def _one_after_the_other(base: bytes, ours: bytes, theirs: bytes) -> bytes:
    own = set(ours.split(b"\n"))
    return ours.rstrip(b"\n") + b"\n" + b"".join(b"\n%s\n" % line for line in theirs.split(b"\n") if line not in own)
