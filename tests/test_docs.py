"""The README and the docs: their examples run, and their links lead somewhere."""

import os
import re
import subprocess
from contextlib import closing

import pytest

from hippo import Memory
from hippo.cli import app
from tests.github_server import TOKEN, GitHubServer
from tests.reference import reference, written
from tests.vaults import ROOT, Vault, hippo

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXTS = {page: written() if page.name == "reference.md" else page.read_text(encoding="utf-8") for page in PAGES}
DOCS = "".join(TEXTS.values())
# These install something, download a model, or need what a test machine may lack.
NOT_RUN = re.compile(r"pipx |python3 run.py|docker |export HIPPO_EMBED_PROVIDER=|.*# in fish")
SERVES = re.compile(r"hippo .*(serve --http|dashboard)")


def examples(page):
    lines = "".join(re.findall(r"```sh\n(.*?)```", TEXTS[page], re.DOTALL)).splitlines()
    return [line for line in lines if not NOT_RUN.match(line)]


@pytest.fixture
def shell(home, programs, start, monkeypatch):
    """Runs lines as one shell would, in the example vault, with a remote, GitHub, a server and an agent app at hand."""
    hippo("init", home / "example", "--seed", "example-relocation")
    (vault := Vault(home / "example")).remote()
    vault("sleep")
    for folder in (".cursor", "code/shop"):
        (home / folder).mkdir(parents=True)
    (home / ".curlrc").write_text("fail\n")
    server, token = start(Memory(vault.path)), vault.token("scout")
    places = {
        r"https://HOST|http://127.0.0.1:4747": server.url,
        r"\$?\bTOKEN\b": token,
        r"--http \d+": "--http 0",
        r" dashboard": " dashboard --no-open --port 0",
        r"/srv/hippo": str(home),
        r"postgresql://\S+": os.environ.get("TEST_POSTGRES_URL", ""),
    }

    def run(lines):
        start, said = "", ""
        for line in lines:
            for pattern, place in places.items():
                line = re.sub(pattern, place, line)
            if line.startswith(("cd ", "export ")):
                start += f"{line}\n"
            elif SERVES.match(line):
                with subprocess.Popen(["bash", "-ec", f"{start}exec {line}"], **options) as process:
                    first = process.stdout.readline()
                    process.terminate()
                assert "http://127.0.0.1:" in first, (line, first)
            else:
                typed = TOKEN if "config set" in line else "y\n" * (" serve " not in line)
                done = subprocess.run(["bash", "-ec", start + line], input=typed, **options)
                assert done.returncode == 0, (line, done.stdout)
                said += done.stdout
        return said

    options = {"cwd": vault.path, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    with closing(GitHubServer(home / "remote.git")) as github:
        monkeypatch.setenv("HIPPO_GITHUB_API_URL", github.url)
        monkeypatch.setenv("HIPPO_GITHUB_TOKEN", TOKEN)
        yield run


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.stem)
def test_the_shell_examples_run(page, shell, home):
    is_readme = page.name == "README.md"
    said = shell(["cd ~"] * is_readme + examples(page))

    if is_readme:
        assert "\n900 EUR" in said
        assert "my-vault" in (home / ".cursor/mcp.json").read_text()


def test_each_command_and_setting_is_documented():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "hippo").rglob("*.py"))
    example = (ROOT / ".env.example").read_text(encoding="utf-8")

    assert [name for name in app.commands if f"hippo {name}" not in DOCS] == []
    assert {name for name in re.findall(r'"(HIPPO_\w+)"', source) if f"#{name}=" not in example} == set()


def test_the_reference_is_current():
    assert (ROOT / "docs/reference.md").read_text(encoding="utf-8") == reference(), "run `python -m tests.reference`"


def test_each_link_in_the_docs_leads_somewhere():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", TEXTS[page]):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            assert not anchor or anchor in anchors(path), (page.name, anchor)


def test_the_python_examples_run(vault, home):
    vault.path.rename(home / "my-vault")
    examples = re.findall(r"```python\n(.*?)```", DOCS, re.DOTALL)

    assert examples
    for example in examples:
        exec(example, {})
