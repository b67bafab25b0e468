"""The package as it is installed, and its docs."""

import os
import re
import shlex
import subprocess
import sys
import zipfile

import click

import hippo
from hippo.cli import app
from tests.reference import reference
from tests.vaults import ROOT, Vault
from tests.vaults import hippo as run

PAGES = [ROOT / "README.md", *(path for path in (ROOT / "docs").glob("*.md") if path.name != "reference.md")]
DOCS = "".join(path.read_text(encoding="utf-8") for path in PAGES)


def test_a_wheel_runs_the_main_job_away_from_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")

    def python(*args):
        env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        return subprocess.run([sys.executable, *args], env=env, check=True, capture_output=True, text=True).stdout

    assert python("-c", "import hippo; print(hippo.__file__)").startswith(str(tmp_path))
    python("-m", "hippo", "init", tmp_path / "new", "--seed", "example-relocation")
    python("-m", "hippo", "-v", tmp_path / "new", "sleep")
    assert python("-m", "hippo", "-v", tmp_path / "new", "ask", "What is the rent?").startswith("940 EUR")
    assert (tmp_path / "site/hippo/web/static/hippo.css").exists()
    assert (tmp_path / "site/hippo/web/templates/home.html").exists()
    assert {".gitignore", ".obsidian/app.json", ".github/workflows/validate.yml"} <= Vault(
        tmp_path / "new"
    ).files().keys()


def test_everyday_commands_load_nothing_heavy(vault):
    script = "import sys; from hippo.cli import run; run(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    for command in ("remember", "recall", "ask"):
        done = subprocess.run(
            [sys.executable, "-c", script, "-v", vault.path, command, "x"], capture_output=True, text=True
        )

        assert "hippo.memory" in done.stderr.split()
        assert {"litellm", "git", "rich", "pydantic", "ruamel.yaml"}.isdisjoint(done.stderr.split())


def test_the_exports_exist():
    assert [getattr(hippo, name).__name__ for name in hippo.__all__] == hippo.__all__


def test_each_command_and_setting_is_documented():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "hippo").rglob("*.py"))
    example = (ROOT / ".env.example").read_text(encoding="utf-8")

    assert [name for name in app.commands if f"hippo {name}" not in DOCS] == []
    assert {name for name in re.findall(r'"(HIPPO_\w+)"', source) if f"#{name}=" not in example} == set()


def test_the_help_names_each_command_and_fits_a_screen():
    text = run("--help").out

    assert set(re.findall(r"\w+", text)) >= {name for name, command in app.commands.items() if not command.hidden}
    assert (len(text.splitlines()) <= 24, max(map(len, text.splitlines())) <= 80) == (True, True)


def test_the_reference_is_current():
    assert (ROOT / "docs/reference.md").read_text(encoding="utf-8") == reference(), "run `python -m tests.reference`"


def test_each_link_in_the_docs_leads_somewhere():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            assert not anchor or anchor in anchors(path), (page.name, anchor)


def test_each_command_in_the_docs_parses():
    lines = re.findall(r"^hippo (.*)", "".join(re.findall(r"```sh\n(.*?)```", DOCS, re.DOTALL)), re.MULTILINE)

    assert len(lines) > 30
    for line in lines:
        args, command = shlex.split(re.split(r" [|<>&]", line)[0], comments=True), app
        while command:
            _, args, _ = command.make_parser(click.Context(command)).parse_args(args)
            command = command.commands[args.pop(0)] if args else None


def test_the_readmes_first_steps_run(home, monkeypatch):
    (home / ".cursor").mkdir()
    steps = re.search(r"^hippo init .*?(?=^hippo dashboard)", DOCS, re.DOTALL | re.MULTILINE)[0]
    said = ""
    for program, *args in (shlex.split(line, comments=True) for line in steps.splitlines()):
        said += (monkeypatch.chdir(*args) or "") if program == "cd" else run(*args).out

    assert "\n900 EUR" in said
    assert "my-vault" in (home / ".cursor/mcp.json").read_text()


def test_the_python_examples_run(vault, home):
    vault.path.rename(home / "my-vault")
    examples = re.findall(r"```python\n(.*?)```", DOCS, re.DOTALL)

    assert examples
    for example in examples:
        exec(example, {})
