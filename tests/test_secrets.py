"""A secret never lies in the clear."""

import json
import os
import shutil
import subprocess

import pyrage
import pytest

from hippo import HippoError, Memory
from tests.model_server import Reply

CODE = "plum-4471-otter"
TOKEN = "ghp_" + "a1B2" * 9


def identity(home):
    return home / ".config/hippocampus/age-identity.txt"


@pytest.fixture
def away(monkeypatch, tmp_path):
    """Call it to be a machine that has no identity, as CI is."""
    return lambda: monkeypatch.setenv("HIPPO_AGE_IDENTITY_FILE", str(tmp_path / "other-key"))


def secret(vault, agent, value, *options):
    return vault.json("remember", f"It is {value}.", "-a", agent, "--secret", "--fact", "Gate", "code", value, *options)


def show(vault, *names):
    return vault("secrets", "show", *names).out.removesuffix("\n")


def test_keygen_never_overwrites_an_identity(keyed, home):
    key = identity(home).read_text()

    assert "--reuse" in keyed("secrets", "keygen", code=1).err
    keyed("secrets", "keygen", "--reuse")
    assert identity(home).read_text() == key
    assert os.name == "nt" or identity(home).stat().st_mode & 0o777 == 0o600
    assert f"recipient: {pyrage.x25519.Identity.from_str(key.strip()).to_public()}" in keyed.read("_hippo/config.yaml")
    assert keyed.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    "args",
    [
        [CODE, "--secret"],
        [CODE, "--fact", "Passport", "number", CODE],
        [CODE, "--fact", "Bank", "Password", CODE],
        [f"Use {TOKEN} to push."],
        ["x", "--tag", TOKEN],
        [f"The wifi password is  {CODE}."],
        [f"**Password:** {CODE}"],
        [f"The password for the router is {CODE}"],
        [f"redis://:{CODE}@db.example:6379"],
        ["x", "--fact", "Router", "wifi_password", CODE],
        [f"See postgres://app:{CODE}@db.example/app"],
        ["-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaA\n-----END OPENSSH PRIVATE KEY-----".join("  ")],
        [f"The wifi password has been changed to {CODE}!"],
        [f"curl -s -u admin:{CODE} https://shop.example/api"],
        [f"mysql -u root -p{CODE} shop"],
        [f"deploy --password {CODE}"],
        [f"| API key | {CODE} |"],
        ["Tom's passport no. is 533380006."],
        ["x", "--fact", "Lily", "passport number", CODE],
        ["The password is Tr0ub.4dor(3x"],
    ],
    ids=range(20),
)
def test_with_no_key_a_secret_is_refused(vault, args):
    error = vault("remember", *args, code=1).err

    assert ("hippo secrets keygen" in error, CODE in error, TOKEN in error, vault.inbox) == (True, False, False, [])


@pytest.mark.parametrize(
    "text",
    [
        "The password is in the drawer.",
        "Commit 3f786850e387550fdab836ed7e6dc881de23001b.",
        "Use postgres://user:password@host",
        "sk-learn",
        "password: z.string().min(8)",
        "curl -u admin:$PASSWORD host, then mysql -u root -p shop_2024",
        "Renew the passport: 2031-04-01.",
        "echo $API_KEY | base64",
        "| password | varchar(255) |",
        "docker run --name mysql -p3306:3306, then find /var/lib/mysql -type f -print0",
        "curl x | docker run --user www-data:1000100, and curl -u user:password host",
        "| Password | Owner | Rotated |",
        "The API key is 40-char hex, and the password is 1Password-managed.",
        "password: https://vault.example.com/item/12 or http://example.com:8080?u=me@home.org",
    ],
)
def test_ordinary_text_is_no_credential(vault, text):
    assert not vault.json("remember", text)["secret"]


def test_a_number_on_another_type_is_no_secret(vault):
    vault.note("lore/bus.md", "lore")
    vault.tell("ada", "bus", "number", "42")
    vault("sleep")

    assert vault.ask("What is the bus number?") == "42"


def test_f30_a_planted_secret_is_nowhere(keyed, model, monkeypatch):
    """Not in a file, a file name, a git object, the cache, any output, or a request that leaves the machine."""
    monkeypatch.setenv("HIPPO_LLM_MODEL", "big:cloud")
    outputs = [
        keyed("remember", "--secret", f"Gate code is {CODE}"),
        keyed("remember", f"The safe opens with {CODE}.", "--secret", "--fact", "Safe", "code", CODE, "--tag", CODE),
        keyed("remember", f"It is {CODE}.", "--fact", "Bank", "password", CODE, "--fact", "Bank", "branch", "Leeds"),
        keyed("remember", f"Push with {TOKEN}."),
        keyed("secrets", "set", "Passport", "number", stdin=CODE),
    ]
    assert keyed.holding(CODE) + keyed.holding(TOKEN) == []
    keyed.write("inbox/scout/flagged.md", f"---\nsecret: true\n---\nBy hand: {CODE}")
    keyed.write("inbox/scout/token.md", f"By hand: {TOKEN}")
    keyed.write("inbox/scout/repeat.md", f"The bank still takes {CODE.replace('-', ' ')}.")
    commands = ["sleep --dry-run", "sleep --json", "sleep --redo", "fmt", "status", "validate", "audit", "get Safe"]
    commands += ["why Bank", "ask safe code", "recall code gate bank push hand", "secrets show", "undo", "sleep"]
    outputs += [keyed(*command.split()) for command in commands]

    assert model.requests
    for planted in (CODE, CODE.replace("-", " "), TOKEN):
        assert keyed.holding(planted) == []
        assert planted not in repr(outputs) + json.dumps(model.requests)
    assert [show(keyed, *name.split()) for name in ("Safe code", "Bank password", "Passport number")] == [CODE] * 3
    assert keyed.fact("Bank", "branch")[0] == "Leeds"


@pytest.mark.skipif(not shutil.which("age"), reason="age is not installed")
def test_age_itself_opens_the_files(keyed, home):
    stored = secret(keyed, "ada", CODE)
    keyed("sleep")

    def opened(path):
        return subprocess.run(
            ["age", "-d", "-i", identity(home), keyed.path / path], capture_output=True, check=True
        ).stdout

    assert keyed.meta("lore/gate.md")["facts"]["code"]["value"] == "secret://gate/code"
    assert opened("secrets/gate/code.age") == CODE.encode()
    assert opened(f"secrets/_episodes/{stored['id']}.age").endswith(f"It is {CODE}.\n".encode())


def test_facts_are_filed_with_the_public_key_alone_and_free_text_waits(keyed, away, monkeypatch):
    away()
    with_facts, free = secret(keyed, "scout", CODE), keyed.json("remember", "--secret", f"Shed's code is {CODE}.")

    report = keyed.json("sleep")

    assert (report["consolidated"], report["failed"], report["sealed"]) == (1, [], [free["path"]])
    assert free["path"] in keyed.read("_hippo/review.md")
    assert keyed.json("sleep")["commits"] == []
    assert "no identity" in keyed("secrets", "show", "Gate", code=1).err
    monkeypatch.delenv("HIPPO_AGE_IDENTITY_FILE")
    assert show(keyed, free["id"]) == f"Shed's code is {CODE}."
    keyed("sleep")
    assert [show(keyed, name, "code") for name in ("Gate", "Shed")] == [CODE, CODE]
    assert [show(keyed, one["id"]) for one in (with_facts, free)] == [f"It is {CODE}.", f"Shed's code is {CODE}."]
    assert (keyed.ask("What is the gate code?"), keyed.holding(CODE)) == ("🔒 secret", [])
    keyed("audit")


@pytest.mark.parametrize(
    ("name", "allowed", "read"), [("small", False, True), ("big:cloud", False, False), ("big:cloud", True, True)]
)
def test_only_a_model_on_this_machine_reads_one_unless_the_config_allows(
    keyed, model, monkeypatch, name, allowed, read
):
    monkeypatch.setenv("HIPPO_LLM_MODEL", name)
    keyed.edit("_hippo/config.yaml", "remote_models: false", f"remote_models: {allowed}")
    keyed("remember", "--secret", text := f"The gate opens with {CODE}")
    claim = {"entity": "gate", "field": "code", "value": CODE, "quote": text, "keywords": [CODE]}
    model.claims = lambda *_: {"facts": [claim, claim | {"entity": CODE, "value": "gate"}]}
    keyed("sleep")

    assert (CODE in json.dumps(model.requests), keyed.names("lore")) == (read, ["gate.md"] * read)
    assert keyed.holding(CODE) == []


@pytest.mark.parametrize(
    ("second", "value", "has_key", "status", "shown"),
    [
        ("scout", "new-9", False, "rumor", "new-9"),
        ("ada", "new-9", False, "canon", "new-9"),
        ("rival", "new-9", True, "disputed", CODE),
        ("rival", CODE, False, "disputed", CODE),
        ("rival", CODE, True, "canon", CODE),
    ],
)
def test_an_overwrite_obeys_precedence(keyed, away, monkeypatch, second, value, has_key, status, shown):
    if not has_key:
        away()
    secret(keyed, "scout", CODE)
    keyed("sleep")
    secret(keyed, second, value)
    keyed("sleep")
    monkeypatch.delenv("HIPPO_AGE_IDENTITY_FILE", raising=False)

    assert (keyed.fact("Gate", "code")[1], keyed.json("secrets", "show", "Gate")["code"]) == (status, shown)
    keyed("audit")


def test_a_dispute_on_a_secret_is_settled_by_picking(keyed):
    keyed("secrets", "set", "Gate", "code", stdin=f"{CODE}\n")
    assert keyed.json("remember", "x", "-a", "scout", "--fact", "Gate", "code", "new-9")["secret"]
    keyed("sleep")

    assert keyed.json("secrets", "show", "Gate") == {"code": CODE, "code (scout)": "new-9"}
    assert "secrets set" in keyed("rule", "Gate", "code", "typed-1", code=1).err
    keyed("rule", "Gate", "code", "--pick", "scout")
    assert (show(keyed, "Gate", "code"), keyed.fact("Gate", "code")[1:]) == ("new-9", ("canon", "ada"))
    assert keyed.holding("new-9") == []


def test_a_value_found_to_be_secret_goes_from_everywhere_and_its_commit_is_named(keyed, model):
    keyed.note("items/visa.md", "item")
    first = keyed.json("remember", "The visa has X4471 9920\nAB on it.", "--fact", "visa", "marking", "x4471-9920-ab")
    keyed("remember", "x", "--fact", "visa", "a", "1", "--fact", "visa", "b", "2", "--fact", "visa", "c", "3")
    keyed("sleep")
    leak = keyed.git("log", "--reverse", "--format=%h", "-S4471").split()[0]
    assert "4471" in keyed.json("get", "visa")["summary"]
    second = keyed.json("remember", text := "The visa's own is X44719920AB, valid for a year.")
    model.claims = lambda *_: {"facts": [{"entity": "visa", "field": "number", "value": "X44719920AB", "quote": text}]}

    warning = keyed("sleep").err

    assert f"committed in the clear, in {leak}" in warning
    assert keyed.holding("9920") == ["history"]
    assert "> The visa's own is [redacted], valid for a year." in keyed.chronicle
    assert (show(keyed, "visa", "number"), show(keyed, second["id"])) == ("X44719920AB", text)
    assert show(keyed, first["id"]) == "The visa has X4471 9920\nAB on it."
    assert keyed.fact("visa", "marking") == ("[redacted]", "canon", "ada")
    keyed("audit")
    keyed.purge(warning)
    assert keyed.holding("9920") == []
    keyed("validate")


def test_a_common_value_goes_only_from_its_own_notes_story(keyed):
    keyed.tell("scout", "Gate", "code", "1234")
    keyed.tell("scout", "Flat", "rent", "1234")
    keyed("sleep")
    secret(keyed, "rival", "1234")
    keyed("sleep")

    assert ("code came to [redacted]" in keyed.chronicle, "rent came to 1234" in keyed.chronicle) == (True, True)
    assert (keyed.fact("Gate", "code"), keyed.fact("Flat", "rent")[0]) == (("🔒 secret", "canon", "scout"), "1234")
    keyed("audit")


def test_a_secret_that_an_agent_committed_is_sealed_and_reported(keyed):
    keyed.write("inbox/cloud/a.md", f"Push with {TOKEN}.")
    keyed.commit("remember\n\nHippo-Actor: agent:cloud")
    leak = keyed.git("rev-parse", "--short=7", "HEAD")

    assert leak in keyed("sleep").err
    assert keyed.holding(TOKEN) == ["history"]
    keyed("audit")


@pytest.mark.parametrize("episode", ["---\nsecret: true\n---\nIt is X99.", "Bank's password is X99."])
def test_with_no_key_a_secret_in_the_inbox_goes_no_further(vault, episode):
    vault.write("inbox/scout/a.md", episode)

    assert "secrets keygen" in vault("sleep", code=2).err
    assert [path for path, data in vault.files().items() if b"X99" in data] == ["inbox/scout/a.md"]
    assert "X99" not in vault.git("log", "-p")


def test_a_secret_typed_into_a_note_is_never_committed_and_can_be_sealed(keyed):
    keyed.note("items/visa.md", "item", f"facts: {{number: {CODE}, password: other-1}}\n")
    keyed.tell("ada", "visa", "colour", "red")
    keyed("fmt")
    keyed("sleep", code=2)
    keyed("correct", "visa", "size", "1", code=1)

    assert "hippo secrets set visa number" in keyed("validate", code=1).out
    assert (keyed.holding(CODE), CODE in keyed("get", "visa").out) == (["visa.md"], False)
    keyed("secrets", "set", "visa", "number")
    keyed("sleep")
    assert (keyed.json("secrets", "show", "visa"), keyed.holding(CODE)) == ({"number": CODE, "password": "other-1"}, [])


def test_a_secret_of_the_original_tools_is_kept_and_weighed(keyed, home):
    key = pyrage.x25519.Identity.from_str(identity(home).read_text().strip())
    keyed.write("secrets/gate/code.age", pyrage.encrypt(CODE.encode(), [key.to_public()], armored=True))
    keyed.note("items/gate.md", "item", "facts:\n  code: {value: 'secret://gate/code', status: rumor, by: scout}\n")
    stored = secret(keyed, "scout", "new-9")
    keyed("sleep")
    assert show(keyed, "gate", "code") == "new-9"
    keyed("forget", stored["id"], "--yes")

    assert show(keyed, "gate", "code") == CODE


def test_changing_the_recipients_encrypts_everything_again(keyed, away, monkeypatch):
    secret(keyed, "scout", CODE)
    keyed("sleep")
    waiting = secret(keyed, "scout", "new-9")
    (first,) = keyed.json("secrets", "rekey")["recipients"]
    away()
    assert "rekey" in keyed("secrets", "keygen").err
    assert "secrets rekey" in keyed("validate", code=1).out
    assert "does not open" in keyed("secrets", "show", "Gate", code=1).err
    with monkeypatch.context() as patch:
        patch.delenv("HIPPO_AGE_IDENTITY_FILE")
        keyed("secrets", "rekey", "--remove", first)
        assert "does not open" in keyed("secrets", "show", "Gate", code=1).err

    assert (show(keyed, "Gate", "code"), show(keyed, waiting["id"])) == (CODE, "It is new-9.")
    keyed("sleep")
    assert (show(keyed, "Gate", "code"), keyed.fact("Gate", "code")[2]) == ("new-9", "scout")
    keyed("validate")


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is not installed")
def test_an_ssh_key_can_be_a_recipient(keyed, away, tmp_path):
    keyed("secrets", "set", "Gate", "code", stdin=CODE)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "other-key"], check=True)
    keyed("secrets", "rekey", "--add", (tmp_path / "other-key.pub").read_text())
    away()

    assert show(keyed, "Gate", "code") == CODE


def test_a_private_key_is_no_recipient_and_is_not_echoed(keyed, home):
    error = keyed("secrets", "rekey", "--add", identity(home).read_text(), code=1).err

    assert ("not a public key" in error, "AGE-SECRET" in error + keyed.read("_hippo/config.yaml")) == (True, False)


def test_an_agent_cannot_read_or_borrow_a_secret(keyed):
    keyed("secrets", "set", "Gate", "code", stdin=CODE)
    agent = Memory(keyed.path, agent="scout")

    with pytest.raises(HippoError, match="only the human"):
        agent.secrets("Gate")
    with pytest.raises(HippoError, match="cannot start with"):
        agent.remember("x", facts=[{"entity": "Mine", "field": "x", "value": "secret://gate/code"}])
    with pytest.raises(HippoError, match="part of a name"):
        agent.remember("x", secret=True, facts=[{"entity": f"Gate {CODE}", "field": "x", "value": CODE}])


def test_f31_errors_show_no_token_or_key(vault, model, monkeypatch):
    monkeypatch.setenv("HIPPO_LLM_API_KEY", CODE)
    model.reply = lambda *_: Reply(f"no model for {CODE} or {TOKEN}", status=404)
    vault("remember", "x")
    outputs = [vault("sleep", code=1)]
    monkeypatch.delenv("HIPPO_LLM_PROVIDER")
    monkeypatch.delenv("HIPPO_LLM_MODEL")
    for address in (f"//{CODE}@", f"//ada:{CODE}@", "//"):
        vault.git("config", "remote.origin.url", model.url.replace("//", address) + f"/vault.git?token={CODE}")
        outputs.append(vault("sleep", code=1))

    assert "could not push" in outputs[-1].err
    assert [planted for planted in (CODE, TOKEN) if planted in repr(outputs) + repr(vault.files())] == []


def test_a_stored_secret_is_not_repeated_by_a_correction_or_in_a_pool(keyed):
    keyed("secrets", "set", "Gate", "code", stdin=CODE)
    keyed("correct", "Gate", "hint", CODE, code=1)
    keyed("remember", f"The gate is {CODE}", "--pool", "den")
    keyed("sleep")

    assert keyed.holding(CODE) == []


def test_the_purge_follows_a_rename(keyed):
    keyed.tell("ada", "Locker", "code", CODE)
    keyed("sleep")
    keyed("rename", "Locker", "Cabinet")
    keyed.purge(keyed("secrets", "set", "Cabinet", "code").err)

    assert keyed.holding(CODE) == []
