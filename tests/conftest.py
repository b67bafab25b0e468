import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from hippo import Memory
from hippo.web.site import Site
from tests import emulator, web
from tests.github_server import TOKEN, GitHubServer
from tests.mcp_client import Stdio
from tests.model_server import ModelServer
from tests.vaults import HIPPO, OnGitHub, Vault, program

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def isolate(patch, home):
    """Nothing of the real user's is read or written."""
    for name in list(os.environ):
        if (
            name.startswith(("HIPPO_", "GIT_", "GITHUB_", "XDG_", "CLAUDE_", "CODEX_", "CLINE_", "GEMINI_"))
            or name.upper().endswith(("_API_KEY", "_PROXY"))
            or name in ("EMAIL", "APPDATA", "LOCALAPPDATA")
        ):
            patch.delenv(name)
    (home / "gitconfig").write_text("[user]\nname = Ada\nemail = ada@example.org\n")
    patch.setenv("HOME", str(home))
    patch.setenv("USERPROFILE", str(home))
    patch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
    patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    patch.chdir(home)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    isolate(monkeypatch, home)
    return home


@pytest.fixture(scope="session")
def blank(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        isolate(patch, tmp_path_factory.mktemp("home"))
        return Memory.init(tmp_path_factory.mktemp("blank") / "vault", human="ada").path


@pytest.fixture
def vault(blank, tmp_path):
    """A new vault whose human is `ada`."""
    return Vault(shutil.copytree(blank, tmp_path / "vault"))


@pytest.fixture
def serve(vault):
    """Starts `hippo serve` with these arguments, and gives a client."""
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(Stdio([*HIPPO, "-v", vault.path, "serve", *args], **options))


@pytest.fixture
def start():
    """Starts the web app, on a `Site` made of these arguments."""
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(web.running(Site(*args, **options)))


@pytest.fixture
def app(vault, start):
    return start(Memory(vault.path))


@pytest.fixture
def github(vault, monkeypatch):
    """The vault as ada/vault, on a loopback server. `local` is a clone of it."""
    server = GitHubServer(vault.remote())
    vault.git("push", "-q", "origin", "main")
    monkeypatch.setenv("HIPPO_GITHUB_API_URL", server.url)
    monkeypatch.setenv("HIPPO_GITHUB_TOKEN", TOKEN)
    yield OnGitHub("ada/vault", vault, server)
    server.close()


@pytest.fixture(scope="session")
def emulator_url(tmp_path_factory):
    with emulator.running(tmp_path_factory.mktemp("emulator")) as url:
        yield url


@pytest.fixture
def emulated(vault, emulator_url, monkeypatch):
    monkeypatch.setenv("HIPPO_GITHUB_API_URL", emulator_url)
    monkeypatch.setenv("GITHUB_TOKEN", emulator.TOKEN)
    return OnGitHub(emulator.upload(emulator_url, vault.files()), vault)


@pytest.fixture
def postgres(monkeypatch):
    if not (url := os.environ.get("TEST_POSTGRES_URL")):
        pytest.skip("needs TEST_POSTGRES_URL, a database with pgvector")
    monkeypatch.setenv("HIPPO_INDEX_URL", url)
    return url


@pytest.fixture(params=["sqlite", "postgres"])
def each_index(request):
    if request.param == "postgres":
        request.getfixturevalue("postgres")


@pytest.fixture
def keyed(vault):
    vault("secrets", "keygen")
    return vault


@pytest.fixture
def model(monkeypatch):
    server = ModelServer()
    monkeypatch.setenv("HIPPO_LLM_PROVIDER", "openai-compatible")
    monkeypatch.setenv("HIPPO_LLM_MODEL", "scripted")
    monkeypatch.setenv("HIPPO_LLM_BASE_URL", server.url)
    yield server
    server.close()


@pytest.fixture
def programs(home, monkeypatch):
    """Stand-ins that come first on the path, so that no real scheduler or installer is reached."""
    (folder := home / "bin").mkdir()
    listing = '[ -f "$HOME/table" ] || { echo "no crontab for ada" >&2; exit 1; }; cat "$HOME/table"'
    program(folder, "crontab", f'if [ "$1" = -l ]; then {listing}; else cat > "$HOME/table"; fi')
    for name in ("systemctl", "launchctl", "pip"):
        program(folder, name, f'echo {name} "$@" >> "$HOME/calls"')
    monkeypatch.setenv("PATH", os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]]))
    return folder
