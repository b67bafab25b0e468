"""Driving hippo as a user does, and reading its files with a YAML library that is not hippo's own."""

import io
import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from ruamel.yaml import YAML

from hippo.cli import run

HIPPO = [sys.executable, "-m", "hippo"]
ROOT = Path(__file__).parent.parent


class Result(NamedTuple):
    code: int
    out: str
    err: str


def hippo(*args, code=0, stdin=""):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()))):
        result = Result(run([str(arg) for arg in args]), out.getvalue(), err.getvalue())
    assert result.code == code, result
    return result


def git(folder, *args, check=True):
    done = subprocess.run(["git", "-C", folder, *map(str, args)], capture_output=True, encoding="utf-8")
    assert not (check and done.returncode), done.stderr
    return done.stdout.strip()


def frontmatter(text):
    """Every scalar is text here, as it was spelled."""
    return YAML(typ="base", pure=True).load(text.replace("\r\n", "\n").split("---\n")[1])


class Vault:
    def __init__(self, path):
        self.path = Path(path)

    def __call__(self, *args, code=0, stdin=""):
        return hippo("-v", self.path, *args, code=code, stdin=stdin)

    def json(self, *args, code=0):
        return json.loads(self(*args, "--json", code=code).out)

    def git(self, *args, check=True):
        return git(self.path, *args, check=check)

    def write(self, path, content):
        (self.path / path).parent.mkdir(parents=True, exist_ok=True)
        (self.path / path).write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, path):
        return (self.path / path).read_bytes().decode()

    def edit(self, path, old, new):
        assert old in self.read(path), self.read(path)
        self.write(path, self.read(path).replace(old, new, 1))

    def note(self, path, type, header="", body=""):
        self.write(path, f"---\ntype: {type}\n{header}---\n{body}")

    def agent(self, id, *authority):
        self.note(f"party/{id}.md", "party", f"authority: [{', '.join(authority)}]\n")

    def meta(self, path):
        return frontmatter(self.read(path))

    def tell(self, agent, entity, field, value, at=None):
        text = f"For {entity}, {field} came to {value}."
        return self.json("remember", text, "-a", agent, "--fact", entity, field, value, *(["--at", at] if at else []))

    def load(self, *rows):
        (lines := self.path.parent / "lines.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return self.json("import", lines)

    def token(self, agent, *options):
        return self.json("token", "create", agent, *options)["token"]

    def facts(self, name):
        return {fact["field"]: fact for fact in self.json("get", name)["facts"]}

    def fact(self, name, field):
        fact = self.facts(name)[field]
        return fact["value"], fact["status"], fact["by"]

    def ask(self, question, *options):
        return self.json("ask", question, *options)["text"]

    def recall(self, query, *options):
        return self.json("recall", query, *options)["hits"]

    def names(self, folder):
        found = (self.path / folder).rglob("*.md")
        return sorted(path.relative_to(self.path / folder).as_posix() for path in found if path.name != "README.md")

    @property
    def inbox(self):
        return self.names("inbox")

    @property
    def chronicle(self):
        return "".join(self.read(f"chronicle/{name}") for name in self.names("chronicle"))

    def files(self):
        paths = (path.relative_to(self.path) for path in self.path.rglob("*") if path.is_file())
        return {
            path.as_posix(): (self.path / path).read_bytes()
            for path in paths
            if path.parts[0] not in (".git", ".hippo")
        }

    def commit(self, message="by hand", *options):
        self.git("add", "-A")
        self.git("commit", "-qm", message, *options)

    def holding(self, text):
        """Where text lies: in which files, of the vault, its git folder and the caches, and whether in a git object."""
        paths = [path for root in (self.path, Path.home()) for path in root.rglob("*") if path.is_file()]
        paths = [path for path in paths if not path.is_relative_to(self.path / ".git/logs")]  # the history's subjects

        def has(data):  # a few digits turn up in hashes by chance
            return text.encode() in (re.sub(rb"[0-9a-f]{16,}", b"", data) if text.isdigit() else data)

        found = [path.name for path in paths if has(path.read_bytes()) or has(path.name.encode())]
        objects = subprocess.run(
            ["git", "-C", self.path, "cat-file", "--batch-all-objects", "--batch"], capture_output=True
        )
        return found + ["history"] * has(objects.stdout)

    def purge(self, steps):
        """Run the command that hippo printed."""
        command = next(line for line in steps.split("\n") if "filter-repo" in line)
        env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        subprocess.run(shlex.split(command), cwd=self.path, env=env, check=True, capture_output=True)

    def remote(self):
        git(self.path.parent, "init", "-q", "--bare", "-b", "main", bare := self.path.parent / "remote.git")
        self.git("remote", "add", "origin", bare)
        return bare

    def clone(self, name="clone"):
        git(self.path.parent, "clone", "-q", self.git("remote", "get-url", "origin"), name)
        return Vault(self.path.parent / name)


class OnGitHub(Vault):
    def __init__(self, name, local, server=None):
        super().__init__(local.path)
        self.name, self.local, self.server = name, local, server

    def __call__(self, *args, code=0, stdin=""):
        return hippo("--github", self.name, *args, code=code, stdin=stdin)


def program(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
