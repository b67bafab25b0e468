"""Bringing a vault that the original tool made up to this one. Its notes need nothing."""

import re
from dataclasses import dataclass

from hippo.memory.access import Vault
from hippo.memory.template import template
from hippo.vault.change import HUMAN, Change

_WORKFLOWS = ".github/workflows"
_NPM_CALL = re.compile(rb"\b(?:npx(?: +(?:-y|--yes))?|pnpm dlx|bunx) +@mehrad77/hippocampus(?:@[\w.^~-]+)?")
_PIPX_CALL = b"pipx run --spec '${{ vars.HIPPO_SOURCE }}' hippo"


@dataclass(frozen=True)
class Migration:
    changed: list[str]
    by_hand: list[str]  # workflows that use the npm package in a way that hippo cannot rewrite


def migrate(vault: Vault, *, dry_run: bool = False) -> Migration:
    """Have the vault's workflows call this hippo."""
    vault.only_human("migrate the vault")
    change, by_hand = Change(HUMAN, "chore(migrate): run this hippo in the workflows"), []
    for path in (f"{_WORKFLOWS}/{name}" for name in vault.store.names(_WORKFLOWS) if name.endswith((".yml", ".yaml"))):
        before = vault.store.read(path) or b""
        if b"@mehrad77/hippocampus" in before:
            after = template().get(path) or _NPM_CALL.sub(_PIPX_CALL, before)
            change.put(path, before, after)
            by_hand += [path] if b"@mehrad77/hippocampus" in after else []
    if f"{_WORKFLOWS}/validate.yml" in change.edits and vault.store.read(audit := f"{_WORKFLOWS}/audit.yml") is None:
        change.put(audit, None, template()[audit])  # the original's one workflow also audited
    if change.edits and not dry_run:
        vault.store.save(change)
        vault.store.commit()
    return Migration(list(change.edits), by_hand)
