"""How much recall finds, and what each signal is worth: python -m benchmarks.recall FILE:TOP... [--leave-out]

A FILE is JSON, or gzipped JSON: {"stores": [{"episodes": [{"key", "agent", "at", "text"}],
"questions": [{"text", "evidence": [keys]}]}]}. The figure is the share of the evidence among the first TOP hits.
"""

import gzip
import json
import os
import sys
from statistics import mean
from unittest.mock import patch

from benchmarks.harness import scratch
from hippo import Memory

WITHOUT = {
    "other forms of a word": {"rank.FORM": 0},
    "phrases": {"rank.PHRASE": 0},
    "words in one sentence": {"rank.SENTENCE": 0},
    "a text's subject": {"rank.SUBJECT": 0},
    "conversation": {"rank.CONVERSATIONS": 0},
    "authors": {"rank.AUTHOR": 1},
    "dates": {"rank.period": lambda *_: None},
    "times, for `when`": {"rank.TELLS_WHEN": 1},
    "turns that only ask": {"rank.ONLY_ASKS": 1},
    "the second round": {"rank.SEEDS": 0},
}
WITHOUT_MEANING = {
    "whole vectors": {"semantic.WHOLE": 0},
    "token vectors": {"semantic.TOKENS": 0},
    "likeness to the best": {"semantic.LIKE_THE_BEST": 0},
}


def load(path, folder):
    with (gzip.open if path.endswith(".gz") else open)(path, "rt", encoding="utf-8") as file:
        stores = json.load(file)["stores"]
    for n, store in enumerate(stores):
        memory = Memory.init(folder / f"{os.path.basename(path)}-{n}")
        memory.import_episodes(
            {"ref": e["key"], "agent": e["agent"], "at": e["at"], "text": e["text"]} for e in store["episodes"]
        )
        memory.sleep()
        yield memory, store["questions"]


def found(stores, top):
    return mean(
        len({hit.ref for hit in memory.recall(q["text"], limit=top, types=["episode"])} & set(q["evidence"]))
        / len(set(q["evidence"]))
        for memory, questions in stores
        for q in questions
    )


if __name__ == "__main__":
    embedding = {name: value for name, value in os.environ.items() if name.startswith("HIPPO_EMBED_")}
    with scratch() as folder:
        os.environ.update(embedding)
        given = [argument.rsplit(":", 1) for argument in sys.argv[1:] if not argument.startswith("--")]
        sets = [(list(load(path, folder)), int(top)) for path, top in given]
        trials = (WITHOUT_MEANING if embedding else WITHOUT) if "--leave-out" in sys.argv else {}
        for name, values in ({"nothing": {}} | trials).items():
            patches = [patch(f"hippo.search.{target}", value) for target, value in values.items()]
            for one in patches:
                one.start()
            print(f"without {name}:", *(f"{found(*one):.3f}" for one in sets), flush=True)
            patch.stopall()
