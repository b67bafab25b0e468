"""The index's tables."""

VERSION = 7  # raise it when the same files would give other rows

# Every table starts with the path of the file that its rows came from. `entity` is a folded slug.
TABLES = {
    "problems": "path, line, message",
    "notes": "path, pool, entity, slug, type, title, id, status, readable, tidy, outdated, summary, updated, editor",
    "names": "path, pool, name, rank",  # with no rank: one word of a longer name
    "facts": "path, pool, field, value, status, author, at, sources",
    "links": "path, pool, rel, target",
    "disputes": "path, pool, entity, field, open, ruling",
    "episodes": "path, pool, id, key, at, waiting, has_facts, secret, kind",
    "forgotten": "path, pool, id, key",
    "readings": "path, pool, episode, curator, run, read, data",
    "claims": "path, pool, entity, episode, read, field, said, data",  # `said` is set for a report of a value
    "texts": "path, pool, type, id, text, ref, agent, at, also, tags, digest",
}
LOOKUPS = [
    "files (stem)",
    "texts (pool, at, id) where type = 'episode'",
    "texts (pool, type) where type != 'episode'",
    "claims (episode)",
    "notes (pool, type)",
    "notes (pool, entity)",
    "names (pool, name)",
    "links (target)",
    "disputes (entity)",
    "episodes (id)",
    "episodes (key)",
    "episodes (pool, at) where waiting",
    "forgotten (key)",
    "forgotten (id)",
    "readings (episode)",
    "readings (read)",
    "claims (entity)",
]
