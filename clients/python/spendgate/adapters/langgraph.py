"""For LangGraph: `graph.invoke(state, {"callbacks": [GuardCallbacks()]})`."""

from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import ToolMessage
from langgraph.errors import GraphBubbleUp

from spendgate import LoopGuard


class GuardCallbacks(BaseCallbackHandler):
    """A checkpoint and the guard, before each node, model call and tool.

    An async graph calls these on a thread, so one class serves both kinds.
    """

    raise_error = True

    def __init__(self, guard: LoopGuard | None = None) -> None:
        self.guard = guard or LoopGuard()
        self._running_tools: dict[object, str] = {}

    def on_chain_start(self, *_: Any, **event: Any) -> None:
        if (event.get("metadata") or {}).get("langgraph_node", "") == event.get("name"):
            self.guard.checkpoint()

    def on_llm_start(self, *_: Any, **__: Any) -> None:
        self.guard.checkpoint()
        self.guard.turn()

    def on_chat_model_start(self, *_: Any, **__: Any) -> None:
        self.on_llm_start()

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, **event: Any) -> None:
        self.guard.checkpoint()
        self.guard.tool_call(serialized["name"], event.get("inputs") or input_str)
        self._running_tools[event["run_id"]] = serialized["name"]

    def on_tool_end(self, output: Any, **event: Any) -> None:
        name = self._running_tools.pop(event["run_id"])
        if isinstance(output, ToolMessage) and output.status == "error":
            self.guard.tool_failed(name, str(output.content))
        else:
            self.guard.tool_succeeded(name)

    def on_tool_error(self, error: BaseException, **event: Any) -> None:
        name = self._running_tools.pop(event["run_id"])
        # An interrupt for a person's answer travels as an exception, and is no failure.
        if isinstance(error, Exception) and not isinstance(error, GraphBubbleUp):
            self.guard.tool_failed(name, error)
