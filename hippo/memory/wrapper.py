"""Any agent function, with recall before it and storing after."""

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hippo.memory import Memory


def wrap(memory: "Memory", agent: Callable[..., Any]) -> Callable[..., Any]:
    parameter = [*inspect.signature(agent).parameters.values()][1:2]
    default = next((p.default for p in parameter if isinstance(p.default, str)), "")

    def plain(message: str, system_prompt: str = default, *args: Any, user: str | None = None, **options: Any) -> Any:
        reply = agent(message, memory.before(message, system_prompt, user=user), *args, **options)
        memory.after(message, _text(reply), user=user)
        return reply

    async def awaited(
        message: str, system_prompt: str = default, *args: Any, user: str | None = None, **options: Any
    ) -> Any:
        reply = await agent(message, await memory.abefore(message, system_prompt, user=user), *args, **options)
        await memory.aafter(message, _text(reply), user=user)
        return reply

    return functools.wraps(agent)(awaited if inspect.iscoroutinefunction(agent) else plain)


def _text(reply: object) -> str:
    """Of a stream or another object, nothing: the message is still stored."""
    return reply if isinstance(reply, str) else ""
