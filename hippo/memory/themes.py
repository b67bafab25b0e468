"""Keeping one pool's theme notes in step with its episodes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import orjson

from hippo.curate.fading import IS_FADED
from hippo.curate.themes import clusters, representative
from hippo.errors import Invalid
from hippo.search.shelf import Shelf
from hippo.search.strengths import Strengths
from hippo.search.tables import own_tags
from hippo.vault.change import Change
from hippo.vault.config import CHATTER
from hippo.vault.episode import REPLY
from hippo.vault.names import fold, free_name, slugify
from hippo.vault.theme import Theme, Told, basis_of, parse_theme

WINDOW = 500  # a new theme is looked for among this many of the latest episodes that gave no fact
MOST_NEW = 10  # in one sleep
MOST_SHOWN = 30  # episodes of one theme that a summary is made from

Summarise = Callable[[dict[str, dict[str, Any]]], dict[str, str]]  # sheets to summaries, both by path

_TOLD = """select episodes.id, day, episodes.agent, text, tags from episodes cross join texts
    on texts.type = 'episode' and (texts.pool, texts.at, texts.id) = (episodes.pool, episodes.at, episodes.id)"""


class Themes:
    def __init__(self, shelf: Shelf) -> None:
        self.shelf, self.index, self.pool = shelf, shelf.index, shelf.pool
        self.strengths = Strengths.of(shelf.index, shelf.pool)

    def grow(self, change: Change, run: str, summarise: Summarise | None) -> int:
        """With what the episodes of a sleep have in common with each other, and with earlier ones. Counts the new."""
        latest = f"""{_TOLD} where episodes.pool = ? and not waiting and not has_claims and sort != '{CHATTER}'
            and not exists (select 1 from cites where target = episodes.id and source is null) and not {IS_FADED}
            order by episodes.at desc limit {WINDOW}"""
        loose = [told for told in self._told(latest, self.pool)[::-1] if REPLY not in told.tags]
        self.strengths.traces(told.id for told in loose)
        loose = [told for told in loose if self.strengths.traces([told.id])[0].kind != CHATTER]
        paths = dict(self.index.rows("select key, path from themes where pool = ?", self.pool))
        grown, taken = list[tuple[Theme, list[Told]]](), set[str]()
        fresh = set(self.index.column("select episode from readings where pool = ? and run = ?", self.pool, run))
        for cluster in clusters(loose, fresh, paths):
            if cluster.key in paths:
                theme = self._theme(paths[cluster.key])
                grown.append((theme, self._cited([*theme.episodes, *(told.id for told in cluster.episodes)])))
            elif len(taken) < MOST_NEW:
                name = f"theme-{slugify(cluster.title)}"
                while (name := free_name(name, self.shelf)) in taken:
                    name += "-2"
                taken.add(name)
                path = f"{self.shelf.config.folder('themes', self.pool)}/{name}.md"
                grown.append((Theme(path, cluster.title, cluster.key), cluster.episodes))
        sheets = {theme.path: self._sheet(theme, episodes) for theme, episodes in grown}
        summaries = summarise(sheets) if summarise and sheets else {}
        for theme, episodes in grown:
            self._put(change, theme, episodes, summaries.get(theme.path))
        return len(taken)

    def mend(self, change: Change, faded: Sequence[str] = ()) -> None:
        """Take out of each theme what was forgotten, redacted or undone, and out of its summary what has `faded`."""
        for path in self.index.column("select path from themes where pool = ?", self.pool):
            theme = self._theme(path)
            episodes = self._cited(theme.episodes)
            if is_intact := basis_of(episodes) == theme.basis:
                if not set(faded).isdisjoint(theme.episodes):
                    self._put(change, theme, episodes, None)
                continue
            said = fold(" ".join(" ".join((told.text, *told.tags)) for told in episodes))
            is_intact = len(episodes) > 2 and all(word in said for word in fold(theme.title).replace(":", "").split())
            if is_intact or theme.prose:
                self._put(change, theme, episodes, None)
            else:
                change.put(path, theme.document.source, None)

    def _put(self, change: Change, theme: Theme, episodes: list[Told], summary: str | None) -> None:
        lines = [summary] if summary else representative(self._current(episodes))
        with suppress(Invalid):
            change.put(theme.path, theme.document.source or None, theme.write(episodes, lines))

    def _sheet(self, theme: Theme, episodes: list[Told]) -> dict[str, Any]:
        return {"name": theme.title, "reports": [f"{t.day} {t.agent}: {t.text[:400]}" for t in self._current(episodes)]}

    def _current(self, episodes: list[Told]) -> list[Told]:
        self.strengths.traces(told.id for told in episodes)
        return [told for told in episodes if not self.strengths.archived([told.id])][-MOST_SHOWN:]

    def _theme(self, path: str) -> Theme:
        return self.shelf.load(path, lambda path, data, _: parse_theme(path, data))

    def _cited(self, ids: Sequence[str]) -> list[Told]:
        among = "episodes.id in (select value from json_each(?)) and +episodes.pool = ? and not waiting"
        return self._told(f"{_TOLD} where {among} order by episodes.at, 1", orjson.dumps(ids).decode(), self.pool)

    def _told(self, sql: str, *args: str) -> list[Told]:
        rows = self.index.rows(sql, *args)
        return [Told(id, day, agent, text, tuple(own_tags(tags))) for id, day, agent, text, tags in rows]
