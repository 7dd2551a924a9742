"""For the Claude Agent SDK: `ClaudeAgentOptions(hooks=guard_hooks(guard))`."""

from typing import Any

from claude_agent_sdk import HookJSONOutput, HookMatcher
from claude_agent_sdk.types import SyncHookJSONOutput

from spendgate import AgentCancelled, LoopGuard

# The SDK's HookEvent type leaves out PostToolBatch, which alone follows a call of an unknown tool.
_BEFORE_A_MODEL_CALL = ("UserPromptSubmit", "PostToolBatch")
_LONGEST_PAUSE_S = 7 * 24 * 3600  # a pause waits inside a hook, which by default gets a minute


def guard_hooks(guard: LoopGuard | None = None) -> dict[Any, list[HookMatcher]]:
    """A checkpoint and the guard, before each model call and each tool.

    The agent is another process, so a hook cannot raise: it ends the query. The end of the run's
    block then raises `AgentCancelled`. Without a run, call `guard.check()` after the query.
    """
    guard = guard or LoopGuard()

    async def hook(event: Any, *_: object) -> HookJSONOutput:
        name = event["hook_event_name"]
        try:
            if name in _BEFORE_A_MODEL_CALL:
                await guard.checkpoint_async()
                guard.turn()
            elif name == "PreToolUse":
                await guard.checkpoint_async()
                guard.tool_call(event["tool_name"], event["tool_input"])
            elif name == "PostToolUse":
                guard.tool_succeeded(event["tool_name"])
            else:
                guard.tool_failed(event["tool_name"], event["error"])
        except AgentCancelled as stop:
            return _ending_the_query(name, str(stop))
        return {}

    return {
        name: [HookMatcher(hooks=[hook], timeout=_LONGEST_PAUSE_S, on_failure="block")]
        for name in (*_BEFORE_A_MODEL_CALL, "PreToolUse", "PostToolUse", "PostToolUseFailure")
    }


def _ending_the_query(event_name: str, reason: str) -> SyncHookJSONOutput:
    output: SyncHookJSONOutput = {"continue_": False, "stopReason": reason}
    if event_name == "PreToolUse":
        output["hookSpecificOutput"] = {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        }
    return output
