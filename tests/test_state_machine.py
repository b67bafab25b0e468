"""Any order of remember, edit, sleep, undo and forget."""

import re
import shutil
import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from hippo import Memory
from tests.vaults import Vault


def test_nothing_is_lost_doubled_or_misattributed(blank):
    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.folder = tempfile.TemporaryDirectory()
            self.vault = Vault(shutil.copytree(blank, Path(self.folder.name, "vault")))
            self.memory = Memory(self.vault.path)
            self.said = {}  # id -> author, entity and value, which no other report has
            self.runs = []  # the ids that each sleep filed
            self.edits = {}  # value -> entity
            self.prose, self.forgotten, self.count = {}, [], 0

        def teardown(self):
            assert self.memory.audit().violations == []
            assert Memory(self.vault.path, index=False).status() == self.memory.status()
            self.memory.close()
            self.folder.cleanup()

        def fresh(self):
            self.count += 1
            return f"v{self.count}_x"

        @property
        def filed(self):
            return [id for run in self.runs for id in run if id in self.said]

        @rule(author=st.sampled_from(["ada", "scout", "rival"]), entity=st.sampled_from("ab"), sleep=st.booleans())
        def remember(self, author, entity, sleep):
            fact = {"entity": f"Box{entity}", "field": "size", "value": self.fresh()}
            stored = self.memory.remember(f"Measured {fact['value']}.", agent=author, facts=[fact])
            self.said[stored.id] = author, f"box{entity}", fact["value"]
            if sleep:
                self.sleep()

        @precondition(lambda self: self.vault.names("lore"))
        @rule(data=st.data(), in_prose=st.booleans())
        def edit(self, data, in_prose):
            path = "lore/" + data.draw(st.sampled_from(self.vault.names("lore")))
            value, text = self.fresh(), self.vault.read(path)
            if in_prose or "value:" not in text:
                self.vault.write(path, f"{text}{value}\n")
                self.prose[value] = path
            else:
                self.vault.write(path, re.sub(r"value: \w+", f"value: {value}", text, count=1))
                self.edits[value] = path[5:-3]
                assert self.vault.fact(path[5:-3], "size") == (value, "canon", "ada")

        @precondition(lambda self: len(self.filed) < len(self.said))
        @rule()
        def sleep(self):
            waiting = [id for id in self.said if id not in self.filed]
            report = self.memory.sleep()
            assert (report.consolidated, report.failed, report.warnings) == (len(waiting), [], [])
            self.runs.append(waiting)

        @precondition(lambda self: self.runs and set(self.runs[-1]) & self.said.keys())
        @rule()
        def undo(self):
            assert self.memory.undo().episodes == len(set(self.runs.pop()) & self.said.keys())

        @precondition(lambda self: self.said)
        @rule(data=st.data())
        def forget(self, data):
            id = list(self.said)[data.draw(st.integers(0, len(self.said) - 1))]
            self.memory.forget(id)
            self.forgotten.append(self.said.pop(id)[2])

        @invariant()
        def each_episode_is_in_one_place(self):
            hits = self.memory.recall("measured", limit=100, types=["episode"])
            assert sorted((hit.id, hit.path.startswith("chronicle")) for hit in hits) == sorted(
                (id, id in self.filed) for id in self.said
            )
            everything = b"".join(self.vault.files().values()).decode()
            assert [value for value in self.forgotten if value in everything] == []
            assert all(value in self.vault.read(path) for value, path in self.prose.items())

        @invariant()
        def each_fact_is_what_its_author_said(self):
            authors = {value: (author, entity) for id, (author, entity, value) in self.said.items() if id in self.filed}
            authors |= {value: ("ada", entity) for value, entity in self.edits.items()}
            for entity in {entity for _, entity in authors.values()}:
                (fact,) = self.memory.get(entity).facts
                assert authors[fact["value"]] == (fact["by"], entity)
                assert (fact["by"] == "ada") == (("ada", entity) in authors.values())
            for name in self.vault.names("lore"):
                note = self.memory.get(name[:-3])
                assert bool(note.facts) == any(entity == name[:-3] for _, entity in authors.values())
                if not self.edits:
                    assert bool(note.disputes) == any(fact["status"] == "disputed" for fact in note.facts)

    run_state_machine_as_test(Machine, settings=settings(max_examples=25, stateful_step_count=16))
