"""The package as it is installed."""

import os
import re
import subprocess
import sys
import zipfile

import hippo
from hippo.cli import app
from tests.vaults import ROOT, Vault
from tests.vaults import hippo as run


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


def test_the_help_names_each_command_and_fits_a_screen():
    text = run("--help").out

    assert set(re.findall(r"\w+", text)) >= {name for name, command in app.commands.items() if not command.hidden}
    assert (len(text.splitlines()) <= 24, max(map(len, text.splitlines())) <= 80) == (True, True)
