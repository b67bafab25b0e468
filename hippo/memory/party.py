"""An agent's place in the vault, and asking for one."""

from collections.abc import Mapping

from hippo.errors import Invalid
from hippo.memory.access import Vault
from hippo.memory.pages import handbook
from hippo.memory.pools import listed
from hippo.vault.change import AGENT, Change
from hippo.vault.credentials import masked
from hippo.vault.document import new_document, parse_document, present
from hippo.vault.episode import ulid
from hippo.vault.handbook import quest_line
from hippo.vault.markdown import inline
from hippo.vault.times import now


def current_handbook(vault: Vault) -> str:
    vault.index.refresh()
    return parse_document(handbook(vault.shelf())).body


def is_member(vault: Vault, agent: str) -> bool:
    """Whether an agent has a party note."""
    vault.index.refresh()
    return agent.lower() in vault.shelf().party


def onboard(vault: Vault) -> str:
    guide, shelf, agent = current_handbook(vault), vault.shelf(), str(vault.agent)
    if member := shelf.party.get(agent):
        own = "\n".join(quest_line(quest) for quest in shelf.open_quests() if member.may_edit(quest))
        standing = (
            f"You are a member of the party.\n\n- Lane: {inline(member.text('lane')) or '(none)'}\n"
            f"- Authority: {inline(', '.join(member.authority)) or '(none)'}\n\n## Your quests\n\n{own or '(none)'}"
        )
    else:
        asked = (
            "Your request to join waits for the human."
            if shelf.introductions(agent)
            else "Call `introduce` to ask to join."
        )
        standing = f"You are not in the party yet. You may remember and recall, and your facts are rumors. {asked}"
    if names := [pool.name for pool in listed(vault, 0, 20)]:
        standing += f"\n\nYou may also search these pools, by passing one as `pool`: {', '.join(names)}."
    return f"# You are `{agent}`\n\n{standing}\n\nUse this server's tools where the handbook names commands.\n\n{guide}"


def introduce(vault: Vault, title: str, about: str, details: Mapping[str, str | None]) -> str:
    agent, title = str(vault.agent), " ".join(title.split())
    if is_member(vault, agent):
        return f"{agent} is already a member of the party."
    if not title:
        raise Invalid("`title` is blank; give the name that you go by")
    refuse_credentials(title, about, *filter(None, details.values()))
    change = Change(AGENT + agent, f"introduce({agent}): {title}")
    for path in vault.shelf().introductions(agent):
        change.put(path, vault.store.read(path), None)
    meta = present(type="introduction", agent=agent, title=title, **details, at=now())
    path = f"{vault.config.folder('inbox')}/{agent}/_introduction-{ulid().lower()}.md"
    change.put(path, None, new_document(meta, f"{about.strip()}\n"))
    vault.commit(change)
    return f"Your request to join is pending, until the human runs `hippo approve {agent}`. You can remember meanwhile."


def refuse_credentials(*texts: str) -> None:
    if any(masked(text) != text for text in texts):
        raise Invalid("that holds what looks like a credential; leave it out, or remember it as a secret")
