"""Running the installed `hippo` as a user does, apart from the user's own settings."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

HIPPO = Path(sys.executable).with_name("hippo")


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        for name in [name for name in os.environ if name.startswith("HIPPO_")]:
            del os.environ[name]
        os.environ.setdefault("HF_HOME", os.path.expanduser("~/.cache/huggingface"))
        os.environ.update(XDG_CACHE_HOME=f"{folder}/cache", HIPPO_CONFIG_DIR=f"{folder}/config")
        yield Path(folder)


def timed(*command, env=None):
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdout=output, stderr=output, env=os.environ | (env or {}), cwd=tempfile.gettempdir()
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        text = output.read().decode()
    if status:
        raise SystemExit(f"{command} failed:\n{text[-2000:]}")
    return Run(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), text)


def hippo(*args, env=None):
    return timed(HIPPO, *args, env=env)
