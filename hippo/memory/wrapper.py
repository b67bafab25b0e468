"""Any agent function, with recall before it and storing after."""

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from hippo.errors import Invalid

if TYPE_CHECKING:
    from hippo.memory import Memory


def wrap(memory: "Memory", agent: Callable[..., Any]) -> Callable[..., Any]:
    """The message is its first parameter, and the prompt is `system_prompt` or else the second."""
    signature = inspect.signature(agent)
    names = [
        name for name, one in signature.parameters.items() if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
    ]
    names = [name for name in names if name not in ("self", "cls", "user")]
    if len(names) < 2:
        raise Invalid("the function to wrap needs parameters for the message and the system prompt; add them")
    message, prompt = names[0], "system_prompt" if "system_prompt" in names else names[1]

    def bind(args: tuple[Any, ...], options: dict[str, Any]) -> tuple[inspect.BoundArguments, str | None]:
        user = None if "user" in signature.parameters else options.pop("user", None)
        call = signature.bind_partial(*args, **options)
        call.apply_defaults()
        call.arguments.setdefault(prompt, "")
        return call, call.arguments.get("user", user)

    def plain(*args: Any, **options: Any) -> Any:
        call, user = bind(args, options)
        call.arguments[prompt] = memory.before(call.arguments[message], call.arguments[prompt], user=user)
        reply = agent(*call.args, **call.kwargs)
        memory.after(call.arguments[message], _text(reply), user=user)
        return reply

    async def awaited(*args: Any, **options: Any) -> Any:
        call, user = bind(args, options)
        call.arguments[prompt] = await memory.abefore(call.arguments[message], call.arguments[prompt], user=user)
        reply = await agent(*call.args, **call.kwargs)
        await memory.aafter(call.arguments[message], _text(reply), user=user)
        return reply

    is_async = any(map(inspect.iscoroutinefunction, (agent, type(agent).__call__)))
    return functools.wraps(agent)(awaited if is_async else plain)


def _text(reply: object) -> str:
    """Of a stream or another object, nothing: the message is still stored."""
    return reply if isinstance(reply, str) else ""
