"""Renaming a note, and merging two. Links, claims, disputes and secrets follow."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote

from hippo.curate.amend import Amendment
from hippo.curate.desk import NOTES, Desk
from hippo.curate.draft import Draft
from hippo.errors import HippoError, Invalid
from hippo.memory.access import Vault
from hippo.memory.get import find_to_change
from hippo.memory.pages import save_pages
from hippo.vault import yaml_text
from hippo.vault.catalog import Card
from hippo.vault.change import Change, Edit
from hippo.vault.chronicle import Claim, Entry, Logged, Reading, amend_day
from hippo.vault.credentials import credentials
from hippo.vault.dispute import dispute_name
from hippo.vault.document import as_texts, decode, encode, present
from hippo.vault.episode import MAX_NAME, Episode
from hippo.vault.fact import SECRET, own_keys
from hippo.vault.names import LINK, fold, free_name, link, name_key, slugify, unlink
from hippo.vault.note import KEYS, Note, parse_note
from hippo.vault.precedence import WHOLE_OPS
from hippo.vault.quest import objectives, with_objective
from hippo.vault.redaction import in_texts, plain
from hippo.vault.values import same_value


@dataclass(frozen=True)
class Moved:
    path: str
    files: list[str]
    warnings: list[str] = field(default_factory=list)


def rename(vault: Vault, entity: str, name: str, *, pool: str | None = None) -> Moved:
    """Give a note a new name. Links, disputes and secrets follow, and the old name stays as an alias."""
    vault.only_human("rename a note")
    if not 0 < len(title := " ".join(name.split())) <= MAX_NAME:
        raise Invalid(f"the new name must have 1 to {MAX_NAME} characters")
    if credentials(title):
        raise Invalid("the new name holds a credential; choose another")
    with vault.store.exclusive():
        desk, card = _find(vault, entity, pool)
        if others := [other for other in desk.shelf.catalog.find(title) if other != card]:
            raise HippoError(f"{others[0].path} has that name; use `hippo merge` if they are the same thing")
        slug = card.slug if slugify(title) == fold(card.slug) else free_name(slugify(title), desk)
        change = vault.change(f"rename({vault.config.human}): {card.slug} to {slug}")
        path = _move(desk, change, card, slug, title)
        return _save(vault, desk, change, path, card.slug)


def merge(vault: Vault, entity: str, into: str, *, pool: str | None = None) -> Moved:
    """Make two notes one. Facts that differ are weighed by the precedence rules."""
    vault.only_human("merge notes")
    with vault.store.exclusive():
        (desk, card), (other_desk, target) = _find(vault, entity, pool), _find(vault, into, pool)
        if card == target or desk.shelf.pool != other_desk.shelf.pool:
            raise Invalid("a merge takes two different notes of one pool")
        if card.type == "quest" != target.type:
            raise Invalid(f"{card.title} is a quest, and would stop being one; merge {target.title} into it instead")
        change = vault.change(f"merge({vault.config.human}): {card.slug} into {target.slug}")
        source, joined = desk.open(card.path), desk.open(target.path)
        both = {name: (fact, joined.facts[name]) for name, fact in source.facts.items() if name in joined.facts}
        _merge(desk, change, source, joined)
        desk.warnings += [
            f"both had a {name}, and that of {(target if same_value(now.value, ours.value) else card).title} stands"
            for name, (theirs, ours) in both.items()
            if (now := joined.facts.get(name)) and now.status != "disputed" and not now.items
            if not same_value(theirs.value, ours.value)
        ]
        return _save(vault, desk, change, target.path, card.slug)


def _find(vault: Vault, entity: str, pool: str | None) -> tuple[Desk, Card]:
    shelf, card = find_to_change(vault, entity, pool)
    if card.type == "party":
        raise HippoError(f"{card.path} is named by its agent's id; approve the agent under its new id instead")
    return vault.desk(shelf.pool), card


def _save(vault: Vault, desk: Desk, change: Change, path: str, old: str) -> Moved:
    vault.save(change)
    save_pages(vault, desk.shelf.pool, change)
    moved = not desk.shelf.index.one("select 1 from notes where pool = ? and entity = ?", desk.shelf.pool, fold(old))
    pages = [
        page
        for page, data in desk.shelf.files("page")
        if moved and _relinked(text := data.decode(errors="replace"), old, "") != text
    ]
    warnings = [f"{page} links to {link(old)}; hippo does not write your other pages" for page in pages]
    return Moved(path, list(change.edits), desk.warnings + warnings)


def _relinked(text: str, old: str, new: str) -> str:
    def follow(match: re.Match[str]) -> str:
        is_ours = fold(unlink(match[0].replace("\\|", "|"))) == fold(old)
        return link(new + "".join(re.findall(r"\\?[#|].*", match[1])[:1])) if is_ours else match[0]

    parts = re.split(r"(^```.*?^```|`[^`\n]+`)", text, flags=re.MULTILINE | re.DOTALL)  # code is not links
    markdown = re.compile(rf"(?<=[(/])(?:{re.escape(old)}|{re.escape(quote(old))})(?=\.md[)#])")
    return "".join(part if n % 2 else markdown.sub(quote(new), LINK.sub(follow, part)) for n, part in enumerate(parts))


class _Relabelling(Amendment):
    """An episode's own words stay as they were said; the old name lives on as an alias."""

    def __init__(self, desk: Desk, change: Change, old: str, new: str) -> None:
        super().__init__(desk, change)
        self.old, self.new = old, new

    def slug(self, slug: str) -> str:
        return self.new if fold(slug) == fold(self.old) else slug

    def text(self, text: str) -> str:
        return _relinked(text, self.old, self.new)

    def entry(self, episode: Episode, touched: list[str]) -> Entry:
        return episode, list(dict.fromkeys(map(self.slug, touched)))

    def claim(self, claim: Claim, reading: Reading) -> Claim:
        value = self.slug(str(claim.value)) if claim.op in ("link", "unlink") else in_texts(claim.value, self.text)
        return claim._replace(entity=self.slug(claim.entity), value=value, detail=in_texts(claim.detail, self.text))

    def reading(self, reading: Reading) -> Reading:
        return reading._replace(claims=tuple(self.claim(claim, reading) for claim in reading.claims))

    def finish(self) -> None:
        """The drafts are written under the old name first, so that one pass then relabels all."""
        self.desk.finish(self.change)
        name = fold(plain(self.old.encode()))
        files = dict(self.shelf.files("chronicle", "note", "dispute"))
        files |= {path: edit.after for path, edit in self.change.edits.items() if edit.after and path.endswith(".md")}
        for path, data in files.items():
            before, after = self.change.edits.get(path, (data, data))
            if after is None or name not in fold(plain(data)):
                continue
            if self.config.locate(path).role == "chronicle":
                after = amend_day(path, data, self.config, self.entry, self.reading)
            else:
                after = encode(new, like=data) if (new := self.text(decode(data))) != decode(data) else data
            self.change.edits.pop(path, None)
            self.change.put(path, before, after)

    def move(self, path: str, target: str) -> None:
        data = self.shelf.index.store.read(path)
        before, after = self.change.edits.pop(path, Edit(data, data))
        self.change.put(target, None if target != path else before, after)
        if target != path:
            self.change.put(path, before, None)


def _move(desk: Desk, change: Change, card: Card, slug: str, title: str) -> str:
    draft, relabelling = desk.open(card.path), _Relabelling(desk, change, card.slug, slug)
    draft.meta |= {"title": title, "aliases": list(dict.fromkeys([title, *_names(draft.note)]))}
    secrets = {name: fact for name, fact in draft.facts.items() if fact.is_secret}
    relabelling.finish()
    path = f"{card.path.rpartition('/')[0]}/{slug}.md" if slug != card.slug else card.path
    relabelling.move(card.path, path)
    for name, fact in secrets.items() if slug != card.slug else ():
        desk.safe.publish(slug, name, fact, change, may_remove=True)
        desk.safe.publish(card.slug, name, None, change, may_remove=True)
    if secrets and (edit := change.edits.get(path)) and edit.after:
        document = parse_note(path, edit.after, desk.config).document
        pattern = re.compile(rf"{SECRET}[^/#]+/")
        facts = {key: _pointing(raw, pattern, slug) for key, raw in document.meta["facts"].items()}
        change.put(path, edit.before, document.write(document.meta | {"facts": facts}, document.body))
    for dispute in desk.shelf.disputes_on(card.slug) if slug != card.slug else ():
        name = free_name(dispute_name(slug, dispute.field), desk)
        relabelling.move(dispute.path, f"{dispute.path.rpartition('/')[0]}/{name}.md")
    return path


def _pointing(raw: object, pattern: re.Pattern[str], slug: str) -> object:
    if isinstance(raw, dict):
        return {key: _pointing(part, pattern, slug) for key, part in raw.items()}
    return pattern.sub(lambda _: f"{SECRET}{slug}/", raw) if isinstance(raw, str) and pattern.match(raw) else raw


def _names(note: Note) -> list[str]:
    names = [note.title, *note.aliases]
    return names + ([] if name_key(note.slug) in map(name_key, names) else [note.slug])


def _merge(desk: Desk, change: Change, source: Draft, target: Draft) -> None:
    """The two logs become one. Where both notes have a value, the precedence rules decide, or open a dispute."""
    relabelling = _Relabelling(desk, change, source.slug, target.slug)
    theirs, ours = source.facts, target.facts
    relabelling.delete(source)
    for logged in source.log:
        (target.notice if logged in source.noticed else target.file)(logged)
    for name in source.fields:
        wholes = any(claim.op in WHOLE_OPS for claim, _ in target.fields[name])  # these would win just by being last
        first, second = ours.get(name), theirs.get(name)
        if first and second and (wholes or source.standings[name].rivals):
            first, second = sorted((first, second), key=lambda fact: fact.at or "")
        elif not wholes or target.hand.agree(target.standings[name].fact, first or second):
            continue
        desk.put(target, "found" if first or second else "edit", name, first or second)
        for part in second.parts if first and second and second.status != "retconned" else ():
            op, rank = "add" if second and second.items else "set", desk.rank(part.by, target)
            claim = Claim(target.slug, op, name, part.value, rank=rank, detail=present(src=part.src) or None)
            desk.log(target, Logged(claim, desk.reading(NOTES, "", part.by or desk.config.human, part.at or desk.now)))
    target.is_touched = True
    own = {name_key(source.slug), name_key(target.slug)}
    target.relations = {
        key: relation for key, relation in (source.relations | target.relations).items() if key[1] not in own
    }
    _merge_text(source, target)
    relabelling.finish()


def _merge_text(source: Draft, target: Draft) -> None:
    """Nothing that the person wrote is lost: what has no place in the frontmatter goes into the prose."""
    note, meta = source.note, target.meta
    meta["aliases"] = list(dict.fromkeys([*as_texts(meta.get("aliases"), "aliases"), *_names(note)]))
    meta["tags"] = list(dict.fromkeys([*target.tags, *source.tags]))
    taken = {*KEYS} - {"id", "pinned", "status", "owner", "deadline", "clocks"}
    rest = {key: value for key, value in note.meta.items() if key not in taken and meta.setdefault(key, value) != value}
    for step in objectives(source.region("objectives")):
        target.regions["objectives"] = with_objective(target.region("objectives"), step.text, step.done or None)
    loose = [line for line in source.region("objectives").split("\n") if line.strip() and not objectives(line)]
    comments = [
        f"`{line}`"
        for line in note.document.header.split("\n")
        if re.search(r"(?:^|\s)#", line) and line not in target.note.document.header
    ]
    for name, raw in (note.meta.get("facts") or {}).items():
        rest |= {f"{name}.{key}": part for key, part in own_keys(raw).items()}
    prose = note.body.prose.strip().removeprefix("## Notes").strip()
    parts = [prose, *source.typed(note.body.regions), *loose, yaml_text.dump(rest).strip(), *comments]
    target.prose = "\n".join(filter(None, parts))
    if not target.region("summary") and source.region("summary"):
        target.regions["summary"] = source.region("summary").split("\n")[0]
