"""A nightly sleep, as a job of this machine's own scheduler."""

import hashlib
import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hippo.connect.machine import env_line
from hippo.connect.setup import command
from hippo.errors import HippoError, Invalid
from hippo.files import replace_file
from hippo.memory import Memory
from hippo.memory.overdue import note_schedule


@dataclass(frozen=True)
class Scheduled:
    scheduler: str
    at: str
    log: str


class Job:
    """Each scheduler runs the same script, which sets all that a bare environment lacks."""

    def __init__(self, memory: Memory, name: str | None = None) -> None:
        self.memory = memory
        self.name = name or f"hippo-sleep-{hashlib.sha256(memory.name.encode()).hexdigest()[:8]}"
        self.home = (memory.settings.config_dir / "jobs" / self.name).resolve()
        self.script, self.log = self.home / "sleep.sh", self.home / "last.log"
        self.units = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser() / "systemd/user"
        self.timer = self.units / f"{self.name}.timer"
        self.plist = Path(f"~/Library/LaunchAgents/{self.name}.plist").expanduser()

    def show(self) -> Scheduled | None:
        if self.plist.exists():
            when = plistlib.loads(self.plist.read_bytes())["StartCalendarInterval"]
            return self._scheduled("launchd", when["Hour"], when["Minute"])
        if self.timer.exists() and (match := re.search(r"(\d+):(\d+)", self.timer.read_text(encoding="utf-8"))):
            return self._scheduled("systemd", *match.groups())
        own = [line.split() for line in _crontab() if self._is_own(line) and not line.startswith("#")]
        return self._scheduled("cron", own[0][1], own[0][0]) if own else None

    def install(self, at: str, scheduler: str | None) -> Scheduled:
        if not (match := re.fullmatch(r"([01]?\d|2[0-3])[:.]([0-5]\d)", at.strip())):
            raise Invalid(f"cannot read {at!r} as a time of day; write it like 03:30")
        hour, minute, scheduler = int(match[1]), int(match[2]), scheduler or _usual()
        if not shutil.which(program := {"cron": "crontab", "systemd": "systemctl", "launchd": "launchctl"}[scheduler]):
            raise HippoError(
                f"this machine has no {program}; use `hippo serve --sleep-every 24h`, or another scheduler"
            )
        if not f"{self.script}".isprintable():
            raise Invalid("the path of HIPPO_CONFIG_DIR holds a control character; choose another")
        self.remove()
        self._write_script()
        try:
            {"cron": self._cron, "systemd": self._systemd, "launchd": self._launchd}[scheduler](hour, minute)
        except HippoError:
            self.remove()
            raise
        note_schedule(self.memory.session.vault.store, is_on=True)
        return self._scheduled(scheduler, hour, minute)

    def remove(self) -> bool:
        """Whether there was one."""
        had = self.show() is not None
        if self.plist.exists():
            _run("launchctl", "bootout", f"gui/{os.getuid()}/{self.name}", may_fail=True)
            self.plist.unlink()
        if self.timer.exists():
            _run("systemctl", "--user", "disable", "--now", self.timer.name, may_fail=True)
            for unit in self.units.glob(f"{self.name}.*"):
                unit.unlink()
            _run("systemctl", "--user", "daemon-reload", may_fail=True)
        if any(map(self._is_own, lines := _crontab())):
            _set_crontab([line for line in lines if not self._is_own(line)])
        shutil.rmtree(self.home, ignore_errors=True)
        note_schedule(self.memory.session.vault.store, is_on=False)
        return had

    def stranded(self) -> list["Job"]:
        """The jobs of vaults that have been moved or deleted."""
        vaults = self.home.parent.glob("*/vault")
        return [Job(self.memory, file.parent.name) for file in vaults if not os.path.isdir(file.read_bytes())]

    def _scheduled(self, scheduler: str, hour: Any, minute: Any) -> Scheduled:
        return Scheduled(scheduler, f"{hour:0>2}:{minute:0>2}", str(self.log))

    def _write_script(self) -> None:
        """The job keeps the settings that only this shell or its `.env` has, or it would curate with no model."""
        settings = self.memory.settings
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        replace_file(self.home / ".env", "".join(map(env_line, settings.passing().items())).encode())
        if not self.memory.github:
            replace_file(self.home / "vault", bytes(self.memory.path))
        found = (Path(path).parent for name in ("git", "ssh", "gpg", "gh") if (path := shutil.which(name)))
        env = {"PATH": os.pathsep.join(dict.fromkeys([*map(str, found), "/usr/local/bin", "/usr/bin", "/bin"]))}
        env |= {"HOME": str(Path.home()), "HIPPO_CONFIG_DIR": str(settings.config_dir.resolve())}
        env |= {"XDG_CACHE_HOME": str(settings.cache_dir.parent.resolve())}
        env |= {name: os.environ[name] for name in ("XDG_CONFIG_HOME", "SSH_AUTH_SOCK") if os.environ.get(name)}
        sleep = shlex.join([*(part for part in command(self.memory) if part != "--no-dotenv"), "--quiet", "sleep"])
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in env.items())
        script = f"#!/bin/sh\n{exports}cd {shlex.quote(str(self.home))} || exit\nexec {sleep} >last.log 2>&1\n"
        replace_file(self.script, script.encode(), new_mode=0o700)

    def _is_own(self, line: str) -> bool:
        return line.endswith(f"# {self.name}")

    def _cron(self, hour: int, minute: int) -> None:
        script = shlex.quote(str(self.script)).replace("%", r"\%")  # to cron, a bare % ends the command
        _set_crontab([*_crontab(), f"{minute} {hour} * * * /bin/sh {script} # {self.name}"])

    def _systemd(self, hour: int, minute: int) -> None:
        script = re.sub(r'([\\"])', r"\\\1", str(self.script)).replace("%", "%%").replace("$", "$$")
        about = "[Unit]\nDescription=hippo's nightly sleep\n\n"
        service = f'{about}[Service]\nType=oneshot\nExecStart=/bin/sh "{script}"\n'
        timer = f"{about}[Timer]\nOnCalendar=*-*-* {hour:02}:{minute:02}:00\nPersistent=true\n\n"
        replace_file(self.timer.with_suffix(".service"), service.encode(), new_mode=0o644)
        replace_file(self.timer, f"{timer}[Install]\nWantedBy=timers.target\n".encode(), new_mode=0o644)
        _run("systemctl", "--user", "daemon-reload")
        _run("systemctl", "--user", "enable", "--now", self.timer.name)

    def _launchd(self, hour: int, minute: int) -> None:
        job = {"Label": self.name, "ProgramArguments": ["/bin/sh", str(self.script)]}
        when = {"StartCalendarInterval": {"Hour": hour, "Minute": minute}}
        replace_file(self.plist, plistlib.dumps(job | when), new_mode=0o644)
        _run("launchctl", "bootstrap", f"gui/{os.getuid()}", str(self.plist))


def _usual() -> str:
    """Unlike cron, the other two make up for a night on which the machine slept too."""
    if sys.platform == "darwin":
        return "launchd"
    has_session = shutil.which("systemctl") and _run("systemctl", "--user", "show-environment", may_fail=True)
    return "systemd" if has_session else "cron"


def _crontab() -> list[str]:
    """One that cannot be read is never taken for empty, and so never overwritten."""
    try:
        return _run("crontab", "-l").splitlines() if shutil.which("crontab") else []
    except HippoError as error:
        if re.search("no crontab|No such file", str(error), re.IGNORECASE):
            return []
        raise


def _set_crontab(lines: list[str]) -> None:
    _run("crontab", "-", stdin="".join(f"{line}\n" for line in lines))


def _run(*args: str, stdin: str = "", may_fail: bool = False) -> str:
    try:
        options: dict[str, Any] = {"encoding": "utf-8", "errors": "surrogateescape", "timeout": 60}
        done = subprocess.run(args, input=stdin, capture_output=True, env=os.environ | {"LC_ALL": "C"}, **options)
    except (OSError, subprocess.TimeoutExpired) as error:
        done = subprocess.CompletedProcess(args, 1, "", str(error))
    if done.returncode and not may_fail:
        raise HippoError(f"`{shlex.join(args)}` failed: {done.stderr.strip()}; mend that, or choose another --with")
    return "" if done.returncode else str(done.stdout)
