"""MCP clients that share no code with the server: one on the wire, and one that skips the transport."""

import json
import subprocess
import tempfile

from ruamel.yaml import YAML

from hippo import HippoError, Memory
from hippo.mcp import calls

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


class Client:
    def __call__(self, tool, /, **arguments):
        text, failed = self.call(tool, arguments)
        assert not failed, text
        if tool in ("onboard", "introduce"):
            return text
        return json.loads(text) if tool.startswith("sleep_") else YAML(typ="safe", pure=True).load(text)

    def error(self, tool, /, **arguments):
        text, failed = self.call(tool, arguments)
        assert failed, text
        return text


class Direct(Client):
    """Each call opens the vault anew, as after a restart."""

    def __init__(self, vault, agent=None):
        self.path, self.agent = vault.path, agent

    def call(self, tool, arguments):
        try:
            with Memory(self.path, agent=self.agent) as memory:
                return calls.call(calls.Caller(memory), tool, arguments), False
        except HippoError as error:
            return str(error), True


class Stdio(Client):
    def __init__(self, command, **options):
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log, **options
        )
        self.hello = self.request("initialize", **HELLO)
        self.send({"method": "notifications/initialized"})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        rest = self.process.communicate(timeout=20)[0]
        self.log.close()
        assert (rest, self.process.returncode) == (b"", 0)

    @property
    def stderr(self):
        self.log.seek(0)
        return self.log.read().decode()

    def send(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message, ensure_ascii=False).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method, **params):
        self.send({"id": 1, "method": method, "params": params})
        line = self.process.stdout.readline()
        assert line, self.stderr
        reply = json.loads(line)
        return reply.get("result", reply)

    def call(self, tool, arguments):
        result = self.request("tools/call", name=tool, arguments=arguments)
        (block,) = result["content"]
        return block["text"], result.get("isError", False)
