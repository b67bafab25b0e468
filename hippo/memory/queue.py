"""The episodes that a sleep takes, in order and in batches."""

from collections.abc import Iterator
from typing import NamedTuple

from hippo.curate import rules
from hippo.curate.filing import is_settled
from hippo.errors import Invalid, Problem
from hippo.search.shelf import Shelf
from hippo.vault.chronicle import parse_day
from hippo.vault.config import REVIEW
from hippo.vault.episode import REPLY, Episode, parse_episode, path_id, ulid
from hippo.vault.review import parse_review
from hippo.vault.sealed import is_ciphertext
from hippo.vault.times import now

MOST_EPISODES = 50_000  # in one save, which rewrites each note that they touch
MOST_CHARACTERS = 24_000  # in one call to a model


class Item(NamedTuple):
    path: str
    episode: Episode
    data: bytes | None = None  # of its inbox file; None for a chronicled one
    is_repeat: bool = False  # the chronicle has it already
    opened: Episode | None = None  # what a sealed one says


def deferred(shelf: Shelf) -> set[str]:
    """The paths that failed, or stayed sealed, in the last sleep."""
    return set(parse_review(shelf.index.store.read(shelf.config.root(shelf.pool) + REVIEW))[1])


def waiting_paths(shelf: Shelf) -> list[str]:
    """By time. Those that were deferred go last, so that they never hold up the rest."""
    order = "select path from episodes where pool = ? and waiting order by at, iif(length(id) = 29, id, ''), path"
    return sorted(shelf.index.column(order, shelf.pool), key=deferred(shelf).__contains__)


def waiting(shelf: Shelf, paths: list[str], failed: list[Problem]) -> Iterator[Item]:
    moment, ids, keys = now(), set(), set()
    for path in paths:
        try:
            if (data := shelf.index.store.read(path)) is None:
                continue
            episode = parse_episode(path, data, shelf.config, moment)
            if episode.secret and not is_ciphertext(episode.text):
                continue  # it came after the inbox was sealed
        except Invalid as error:
            failed.append(Problem(path, error.line, str(error)))
            continue
        texts = shelf.texts(episode.id)
        # An id made from the path comes again whenever a writer reuses a file name.
        named = episode.id != path_id(path)
        same = (episode.text in texts and (named or episode.at == moment)) or (named and shelf.hides(episode.id))
        is_repeat = same or episode.key in keys or bool(shelf.holds(episode))
        if not is_repeat and (texts or episode.id in ids or shelf.hides(episode.id)):
            episode = episode._replace(id=f"ep-{ulid()}")
        ids.add(episode.id)
        keys.add(episode.key)
        yield Item(path, episode, data, is_repeat)


def chronicled(shelf: Shelf, curator: str) -> list[Item]:
    """Those that `curator` may read better: a model any that it has not read, the rules only their own."""
    last = "(select curator from readings where episode = id and readings.pool = episodes.pool order by read desc)"
    wanted = f"{last} = ?" if curator == rules.NAME else f"{last} is not ?"
    rows = f"select path, id from episodes where pool = ? and not waiting and not has_facts and not secret and {wanted}"
    ids = set(shelf.index.rows(rows, shelf.pool, curator))
    items = [
        Item(path, episode)
        for path in sorted({path for path, _ in ids})
        for episode in shelf.load(path, parse_day).episodes
        if (path, episode.id) in ids and REPLY not in episode.tags and not is_settled(shelf, episode.id)
    ]
    return sorted(items, key=lambda item: item.episode.at)


def needs_model(item: Item) -> bool:
    return not item.is_repeat and not (item.opened or item.episode).facts and REPLY not in item.episode.tags


def batches(items: Iterator[Item], size: int | None) -> Iterator[list[Item]]:
    """`size` is how many episodes a model reads at once. Those that need none ride along."""
    batch: list[Item] = []
    asked = characters = 0
    for item in items:
        length = len(item.episode.text) if size and needs_model(item) else 0
        if len(batch) == MOST_EPISODES or (
            asked and length and (asked == size or characters + length > MOST_CHARACTERS)
        ):
            yield batch
            batch, asked, characters = [], 0, 0
        batch.append(item)
        asked, characters = asked + bool(length), characters + length
    if batch:
        yield batch
