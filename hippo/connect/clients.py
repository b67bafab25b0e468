"""The agent apps that hippo knows, and where each keeps the user's own MCP servers."""

import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple


class Client(NamedTuple):
    id: str  # also its agent's id
    title: str
    program: str
    homes: list[Path]  # folders that show it to be installed
    files: list[Path]  # one for each of those; the first is where a new installation looks
    is_typed: bool = False  # whether its entries say `"type": "stdio"`

    @property
    def is_installed(self) -> bool:
        return any(home.is_dir() for home in self.homes) or bool(self.program and shutil.which(self.program))

    @property
    def configs(self) -> list[Path]:
        return [file for home, file in zip(self.homes, self.files, strict=True) if home.is_dir()] or self.files[:1]


def claude_folder() -> Path:
    return _folder("CLAUDE_CONFIG_DIR", "~/.claude")


def clients() -> dict[str, Client]:
    home, xdg = Path.home(), _folder("XDG_CONFIG_HOME", "~/.config")
    roaming = _folder("APPDATA", "~/AppData/Roaming") if sys.platform == "win32" else xdg
    apps = home / "Library/Application Support" if sys.platform == "darwin" else roaming
    store = sorted(_folder("LOCALAPPDATA", "~/AppData/Local").glob("Packages/Claude_*/LocalCache/Roaming/Claude"))
    editors = [apps / name / "User/globalStorage/saoudrizwan.claude-dev" for name in ("Code", "Cursor", "VSCodium")]

    def client(id: str, title: str, program: str, name: str, *homes: Path, is_typed: bool = False) -> Client:
        return Client(id, title, program, list(homes), [folder / name for folder in homes], is_typed)

    cline = _folder("CLINE_DATA_DIR", "~/.cline/data")
    known = [
        Client(
            "claude-code",
            "Claude Code",
            "claude",
            [claude_folder()],
            [_folder("CLAUDE_CONFIG_DIR", "~") / ".claude.json"],
            True,
        ),
        client("claude-desktop", "Claude Desktop", "", "claude_desktop_config.json", apps / "Claude", *store),
        client("cursor", "Cursor", "cursor", "mcp.json", home / ".cursor", is_typed=True),
        client("windsurf", "Windsurf", "windsurf", "mcp_config.json", home / ".codeium/windsurf", roaming / "devin"),
        client("cline", "Cline", "cline", "settings/cline_mcp_settings.json", cline, *editors),
        client("codex", "Codex", "codex", "config.toml", _folder("CODEX_HOME", "~/.codex")),
        client("gemini-cli", "Gemini CLI", "gemini", "settings.json", _folder("GEMINI_CLI_HOME", "~") / ".gemini"),
    ]
    return {client.id: client for client in known}


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()
