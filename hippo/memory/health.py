"""Checks on a vault and this machine's settings. Each says what it found, or raises with how to mend it."""

from hippo.errors import BadAnswer, HippoError
from hippo.memory import Memory
from hippo.memory.access import Vault
from hippo.memory.overdue import last_sleep, trouble
from hippo.memory.status import problems
from hippo.memory.sync import refuse_if_public
from hippo.models import Model
from hippo.settings import Settings
from hippo.store.remote import Remote
from hippo.vault.names import counted


def files(vault: Vault) -> str:
    waiting = vault.count_waiting()
    if found := problems(vault.index):
        raise HippoError(f"{counted(len(found), 'problem')}, such as {found[0]}. `hippo validate` lists them")
    return vault.store.name + f"; `hippo sleep` files {counted(waiting, 'waiting episode')}" * bool(waiting)


def git(vault: Vault) -> str:
    store = vault.store
    if store.is_remote:
        store.check_writable()
        return f"GitHub serves {store.name}"
    if not store.git:
        raise HippoError("the vault is not a git repository, so it has no history; run `git init` in it")
    store.check_writable()
    if not (remote := Remote.of(store.git)):
        return "no remote, so nothing is backed up; `git remote add origin URL` adds one"
    remote.fetch()
    refuse_if_public(vault, remote)
    return f"{remote.name} answers"


def key(vault: Vault) -> str:
    keys = vault.keys
    if not vault.config.recipients:
        return "none, so secrets are refused; `hippo secrets keygen` makes one"
    if not keys.file.exists():
        return f"secrets can be stored but not read here; to read them, put your identity at {keys.file}"
    if keys.open(keys.seal(b"probe")) != b"probe":
        raise HippoError(f"{keys.file} is not one of this vault's keys; run `hippo secrets keygen --reuse`")
    return str(keys.file)


def model(vault: Vault) -> str:
    return probe(vault.settings)


def probe(settings: Settings) -> str:
    """One call of a few tokens."""
    if not (configured := Model.configured(settings)):
        return "none, so the built-in rules curate; `hippo config set llm.provider ollama` sets one"
    shape = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
    try:
        configured.ask("Answer in JSON.", '{"say": {"ok": true}}', shape | {"additionalProperties": False})
    except BadAnswer as error:
        raise HippoError(f"{configured.name} cannot give JSON ({error}); set another HIPPO_LLM_MODEL") from None
    return f"{configured.name} answers"


def index(vault: Vault) -> str:
    vault.index.refresh()
    if vault.index.one("pragma quick_check") != "ok":
        raise HippoError(f"it is damaged; delete {vault.settings.cache_dir}, which is only a cache")
    if vault.cached and not vault.index.rows("pragma database_list")[0][2]:
        raise HippoError(f"{vault.settings.cache_dir} cannot be written, so each search is slow; set XDG_CACHE_HOME")
    if shared := vault.index.shared:
        shared.publish(vault.index)
    texts = counted(vault.index.texts.one("select count(*) from texts"), "text") + " in PostgreSQL" * bool(shared)
    if not vault.vectors:
        return f"{texts}, by keywords"
    vault.vectors.embedder.embed(["probe"], patient=False)
    left = len(vault.vectors.missing())
    return f"{texts}, with {vault.vectors.embedder.name}" + f"; `hippo index` embeds the last {left:,}" * bool(left)


def sleep(vault: Vault) -> str:
    vault.index.refresh()
    if problem := trouble(vault):
        raise HippoError(problem)
    return f"the last was on {last[:10]}" if (last := last_sleep(vault)) else "none yet"


CHECKS = {"vault": files, "git": git, "key": key, "model": model, "index": index, "sleep": sleep}


def check(memory: Memory, name: str) -> str:
    return memory.session.read(None, CHECKS[name])
