"""What Claude Code's hooks add to its context: a briefing at the start, and recall on each prompt."""

import orjson

from hippo.errors import Invalid
from hippo.memory import Memory

AGENT = "claude-code"
BUDGET = 1000  # tokens; Claude Code takes 10,000 characters at most


def respond(memory: Memory, event: bytes) -> dict[str, dict[str, str]] | None:
    try:
        fields = orjson.loads(event)
        name, prompt = fields["hook_event_name"], str(fields.get("prompt") or "")
    except (ValueError, KeyError, TypeError):
        raise Invalid("this is run by Claude Code, with an event on stdin; see `hippo connect --hooks`") from None
    agent = memory.as_agent(AGENT)
    context = agent.digest(budget=BUDGET) if name == "SessionStart" else agent.before(prompt, budget=BUDGET)
    return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}} if context else None
