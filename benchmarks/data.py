"""Seeded, made-up episodes."""

import json
import random
from datetime import UTC, datetime, timedelta
from itertools import accumulate

SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
FIELDS = ["rent", "phone", "colour", "manager", "weight", "address", "supplier", "price", "room", "size"]
AGENTS = ["scout", "clerk", "planner", "treasurer", "coder"]


def word(rng, syllables):
    return "".join(rng.choices(SYLLABLES, k=syllables))


def names(count, seed=0):
    rng, found = random.Random(seed), {}
    while len(found) < count:
        found[f"{word(rng, 3).title()} {word(rng, 3).title()}"] = None
    return list(found)


def episodes(count, entities, seed=1, per_day=40):
    """A third carry facts, a third state one plainly, and a third are chatter that names something."""
    rng, known = random.Random(seed), names(entities)
    vocabulary = [word(rng, rng.randint(1, 4)) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))
    for n in range(count):
        name, field, value = known[n % entities], rng.choice(FIELDS), f"{rng.randint(1, 999)} {word(rng, 2)}"
        chatter = " ".join(rng.choices(vocabulary, cum_weights=weights, k=rng.randint(8, 30))).capitalize() + "."
        at = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(days=n / per_day)
        row = {"agent": AGENTS[n % entities % len(AGENTS)], "at": at.isoformat(), "ref": f"{seed}-{n}"}
        style = rng.randrange(3)
        if style == 0:
            fact = {"entity": name, "field": field, "value": value}
            yield row | {"text": f"{chatter} For {name} the {field} came to {value}.", "facts": [fact]}
        else:
            yield row | {"text": f"{chatter} {name}'s {field} is {value}." if style == 1 else f"Met {name}. {chatter}"}


def affairs(count):
    """That many quests, and as many disputes."""
    for n, name in enumerate(names(count)):
        steps = {"objective": f"Call {name}", "deadline": f"2030-01-{n % 28 + 1:02}", "owner": "scout"}
        facts = [{"entity": f"Plan {n}", "type": "quest", "field": key, "value": step} for key, step in steps.items()]
        yield {"text": f"Plan {n} is on.", "facts": facts}
        for agent in AGENTS[:2]:
            yield {"text": f"{name} votes {agent}.", "agent": agent, "facts": [(name, "vote", agent)]}


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
