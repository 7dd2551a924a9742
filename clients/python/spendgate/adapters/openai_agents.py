"""For the OpenAI Agents SDK: `Runner.run(agent, task, hooks=GuardHooks())`."""

from typing import Any
from uuid import uuid4

from agents import RunContextWrapper, RunHooks, Tool, default_tool_error_function

from spendgate import LoopGuard


class GuardHooks(RunHooks[Any]):
    """A checkpoint and the guard, before each model call and each local tool."""

    def __init__(self, guard: LoopGuard | None = None) -> None:
        self.guard = guard or LoopGuard()

    async def on_llm_start(self, *_: Any, **__: Any) -> None:
        await self.guard.checkpoint_async()
        self.guard.turn()

    async def on_tool_start(self, context: RunContextWrapper[Any], agent: Any, tool: Tool) -> None:
        await self.guard.checkpoint_async()
        # Only function tools show their arguments. Without them, any two calls would look alike.
        self.guard.tool_call(tool.name, getattr(context, "tool_arguments", uuid4()))

    async def on_tool_end(
        self, context: RunContextWrapper[Any], agent: Any, tool: Tool, result: object
    ) -> None:
        # Hooks never see a tool's exception, only the fixed text that the model gets instead.
        if isinstance(result, str) and result == default_tool_error_function(context, Exception()):
            self.guard.tool_failed(tool.name, result)
        else:
            self.guard.tool_succeeded(tool.name)
