"""What `import` reads: hippo's own JSON Lines, Markdown, the reference MCP memory server's file, and mem0's JSON."""

import codecs
import hashlib
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any

import orjson

from hippo.errors import Invalid
from hippo.memory.digest import BEGIN, END
from hippo.memory.turns import ASSISTANT, pool_of
from hippo.vault.config import Config
from hippo.vault.credentials import REDACTED, credentials, masked
from hippo.vault.document import Document, as_text, decode, lowered, parse_document, present
from hippo.vault.episode import MAX_FACTS, MAX_FIELD, MAX_NAME
from hippo.vault.markdown import CODE, by_heading, sections
from hippo.vault.note import split_tags
from hippo.vault.redaction import is_distinctive, spellings
from hippo.vault.times import instant, parse_instant

MAX_JSON_BYTES = 256 * 2**20  # of one JSON document, or one line of an export
MAX_PAGE_BYTES = 16 * 2**20

Row = tuple[str, Mapping[str, Any] | Invalid]  # where it came from, and an episode's fields or what is wrong there

_TOO_LARGE = f"the JSON is over {MAX_JSON_BYTES >> 20} MB; export it in parts"
_OBSERVATION = re.compile(r"^[-*] +\[(?![ xX-]\])([^\[\]()\n]+)\] +(.+)", re.MULTILINE)
_RELATION = re.compile(r"^[-*] ++\"?([\w -]{1,40}?)\"? +\[\[([^\[\]\n|#]+)[^\[\]\n]*\]\](?: *\(.*\))? *$", re.MULTILINE)
_TYPES = {"character": "person people user contact", "faction": "organization organisation company team"}
_TYPES |= {"location": "location place city", "item": "item product tool software"}


def from_path(path: Path, config: Config) -> Iterator[Row]:
    if path.is_dir():
        if not (pages := sorted(_pages(path))):
            raise Invalid(f"{path} has no Markdown file; give a folder of notes, or one file")
        for page in pages:
            yield from _markdown(page, page.relative_to(path).as_posix(), config)
    elif path.suffix.lower() in (".md", ".markdown"):
        yield from _markdown(path, path.name, config)
    else:
        with path.open("rb") as file:
            yield from from_lines(iter(lambda: file.readline(MAX_JSON_BYTES + 1), b""), config)


def from_lines(lines: Iterable[bytes] | Iterable[Mapping[str, Any]], config: Config) -> Iterator[Row]:
    split = (re.split(rb"\r(?!\n)", line) if isinstance(line, bytes) and b"\r" in line else [line] for line in lines)
    rest, is_first = enumerate(chain.from_iterable(split), 1), True
    for number, line in rest:
        place = f"line {number}"
        if isinstance(line, bytes) and len(line) > MAX_JSON_BYTES:
            yield place, Invalid(_TOO_LARGE)
            return
        if isinstance(line, bytes) and not (line := line.removeprefix(codecs.BOM_UTF8).strip()):
            continue
        try:
            record = _json(line, (more for _, more in rest) if is_first else ()) if isinstance(line, bytes) else line
            for n, item in enumerate(items := _items(record), 1):
                place = f"item {n}" if len(items) > 1 else place
                yield from ((place, fields) for fields in _episodes(item, config))
        except Invalid as error:
            yield f"line {number + error.line - 1}" if error.line > 1 else place, error
        is_first = False


def _json(line: bytes, rest: Iterable[Any]) -> Any:
    """A first line that only opens a bracket starts one document."""
    data = bytearray(line)
    if line.endswith((b"{", b"[", b",")):
        for part in rest:
            if len(data) + len(part) > MAX_JSON_BYTES:
                raise Invalid(_TOO_LARGE)
            data += b"\n" + part.removesuffix(b"\n")
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError as error:
        raise Invalid(f"not JSON ({error.msg}); put one object on each line, in UTF-8", error.lineno) from None


def _items(record: Any) -> list[Any]:
    if isinstance(record, Mapping) and (fields := lowered(record)).keys().isdisjoint(("text", "memory", "entitytype")):
        lists = [
            fields[key] for key in ("results", "memories", "entities", "relations") if isinstance(fields.get(key), list)
        ]
        return list(chain(*lists)) if lists else [record]
    return record if isinstance(record, list) else [record]


def _episodes(item: Any, config: Config) -> Iterator[Mapping[str, Any]]:
    if not isinstance(item, Mapping):
        raise Invalid('not a JSON object; put one such as {"text": "…"} on each line')
    fields = lowered(item)
    if "text" in fields:
        yield fields
    elif "memory" in fields:
        yield _mem0(fields, config)
    elif "entitytype" in fields:
        name, kind = as_text(fields.get("name"), "name"), as_text(fields["entitytype"], "entityType") or "thing"
        if not name:
            raise Invalid("an entity has no `name`; add it")
        fact = present(entity=name, field="kind", value=kind, type=_type(kind, config))
        yield _once(f"{name} is of the kind {kind}.", facts=[fact])
        said = fields.get("observations") or []
        for text in (as_text(one, "observations") for one in (said if isinstance(said, list) else [said])):
            yield from [_once(f"{name}: {text}", about=[name])] * bool(text)
    elif "relationtype" in fields:
        entity, rel, target = (as_text(fields.get(key), key) for key in ("from", "relationtype", "to"))
        yield _once(
            f"{entity} {rel.replace('_', ' ')} {target}.", facts=[{"entity": entity, "rel": rel, "target": target}]
        )
    elif fields.get("relationship"):  # from mem0's graph
        entity, rel = (as_text(fields.get(key), key) for key in ("source", "relationship"))
        yield _once(
            f"{entity} {rel.replace('_', ' ')} {as_text(fields.get('target') or fields.get('destination'), 'target')}."
        )
    else:
        yield fields


def _mem0(fields: dict[str, Any], config: Config) -> Mapping[str, Any]:
    """Each of its users gets their own pool, as with `user=`, unless that is this vault's human."""
    user = as_text(fields.get("user_id"), "user_id")
    return present(
        text=fields["memory"],
        agent=ASSISTANT,
        ref=f"mem0:{fields.get('id') or ''}:{_ref(str(fields['memory']))[-12:]}",  # it rewrites a memory under its id
        at=fields.get("updated_at") or fields.get("created_at"),
        expires=fields.get("expiration_date"),
        tags=fields.get("categories"),
        pool=None if not user or user.lower() == config.human else pool_of(user),
        **{key: fields.get(key) for key in ("metadata", "agent_id", "run_id")},
    )


def _pages(root: Path) -> Iterator[Path]:
    for folder, inside, names in os.walk(root):
        inside[:] = [name for name in inside if (name[0] != "." or name == ".claude") and name != "node_modules"]
        paths = (Path(folder, name) for name in names if name.lower().endswith((".md", ".markdown")) and name[0] != ".")
        yield from (path for path in paths if not path.is_symlink())


def _markdown(file: Path, name: str, config: Config) -> Iterator[Row]:
    """A section is an episode. Observations and relations, as basic-memory writes them, are its facts."""
    try:
        if (stat := file.stat()).st_size > MAX_PAGE_BYTES:
            raise Invalid(f"the file is over {MAX_PAGE_BYTES >> 20} MB; split it")
        document = Document({}, decode(data := file.read_bytes()))
    except Invalid as error:
        yield name, error
        return
    title, tags, kind, at = file.stem, tuple[str, ...](), "", instant(datetime.fromtimestamp(stat.st_mtime, UTC))
    try:
        document = parse_document(data)
    except Invalid as error:
        warnings.warn(f"{name}:{error.line}: its frontmatter is kept as text: {error}", stacklevel=2)
    meta, own = {key.lower(): value for key, value in document.meta.items()}, document.meta
    with suppress(Invalid):  # what cannot be read stays among the properties
        title, tags = as_text(meta.get("title"), "title") or title, split_tags(meta.get("tags"))
        own = {key: value for key, value in own.items() if key.lower() not in ("title", "tags")}
        kind = as_text(meta.get("type"), "type")
    try:
        if dated := meta.get("modified") or meta.get("created") or meta.get("date"):
            at = parse_instant(as_text(dated, "date"), config.zone)
    except Invalid as error:
        warnings.warn(f"{name}: it is dated by the file's own time: {error}", stacklevel=2)
    subject = present(entity=title[:MAX_NAME], type=_type(kind, config))
    for n, (text, whole) in enumerate(_parts(document.body, title, bool(own))):
        found = credentials(whole)
        repeats = spellings(filter(is_distinctive, found))
        prose, shown = (repeats.sub(REDACTED, masked(part)) for part in (re.sub(CODE, "", text), whole))
        facts = [{"field": field, "value": value.strip(), "add": True} for field, value in _OBSERVATION.findall(prose)]
        facts += [{"rel": rel, "target": target} for rel, target in _RELATION.findall(prose)]
        facts = [subject | fact for fact in facts if len(str(fact.get("field"))) <= MAX_FIELD][:MAX_FACTS]
        common, ref = {"at": at, "about": [title], "tags": tags, "source": name}, _ref(f"{name}\n{text}")
        yield name, common | present(text=shown, ref=ref, facts=facts, properties=None if n else own)
        if found:  # its lines alone are encrypted, so that the rest can still be found
            unchanged = set(shown.split("\n"))
            lines = "\n".join(line for line in whole.split("\n") if line not in unchanged)
            yield name, common | {"text": lines, "ref": f"{ref}:secret", "secret": True}


def _parts(body: str, title: str, has_properties: bool) -> list[tuple[str, str]]:
    """Each section, alone and with the headings next to it that have no text of their own."""
    body = re.sub(rf"(?s){BEGIN}(?:(?!{BEGIN}).)*?{END}", "", body).strip()  # a digest only repeats this memory
    parts, waiting = list[tuple[str, str]](), list[str]()
    for section in by_heading(body):
        for _, text in sections(section.strip()):
            waiting.append(text)
            if not re.fullmatch(r"#+ .*", text):
                parts.append((text, "\n\n".join(waiting)))
                waiting = []
    if not parts:
        return [(title, "\n\n".join(waiting) or title)] if waiting or has_properties else []
    return [*parts[:-1], (parts[-1][0], "\n\n".join([parts[-1][1], *waiting]))]


def _type(foreign: str, config: Config) -> str:
    own = next((name for name, words in _TYPES.items() if foreign.lower() in words.split()), foreign.lower())
    return own if own in config.types.keys() - {"party"} else ""


def _once(text: str, **fields: Any) -> Mapping[str, Any]:
    return {"text": text, "ref": _ref(text)} | fields


def _ref(text: str) -> str:
    return "import:" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]
