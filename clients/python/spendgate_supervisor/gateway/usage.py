"""The providers' usage fields, in one form."""

from typing import Any, NamedTuple

from spendgate_supervisor.gateway.calls import members, objects


class Usage(NamedTuple):
    """One model's part of a call. Input includes the cache's tokens, and output reasoning."""

    model: str | None = None
    """Set only where it is not the call's own model."""
    input_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0
    input_audio_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0
    output_audio_tokens: int = 0
    web_searches: int = 0


def _number(parent: dict[str, Any], name: str) -> int:
    value = parent.get(name)
    return int(value) if isinstance(value, int | float) and 0 < value < 2**40 else 0


def openai_usage(reply: dict[str, Any]) -> list[Usage]:
    """Empty if the reply does not say."""
    usage = members(reply, "usage")
    sent, made = ("prompt", "completion") if "prompt_tokens" in usage else ("input", "output")
    if not _number(usage, f"{sent}_tokens"):
        return []  # no call has no input; some proxies put zeros where they do not know
    of_input, of_output = (members(usage, f"{side}_tokens_details") for side in (sent, made))
    searches = members(members(reply, "tool_usage"), "web_search")
    searched = sum(item.get("type") == "web_search_call" for item in objects(reply, "output"))
    return [
        Usage(
            input_tokens=_number(usage, f"{sent}_tokens"),
            cache_read_tokens=_number(of_input, "cached_tokens"),
            cache_write_tokens=_number(of_input, "cache_write_tokens"),
            input_audio_tokens=_number(of_input, "audio_tokens"),
            output_tokens=_number(usage, f"{made}_tokens"),
            reasoning_tokens=_number(of_output, "reasoning_tokens"),
            output_audio_tokens=_number(of_output, "audio_tokens"),
            web_searches=_number(searches, "num_requests") if searches else searched,
        )
    ]


def anthropic_usage(usage: dict[str, Any]) -> list[Usage]:
    """The top level leaves out compactions and advisors, which only `iterations` lists."""
    parts = [_anthropic_part(each) for each in objects(usage, "iterations") or [usage]]
    if not any(part.input_tokens for part in parts):
        return []
    parts[0] = parts[0]._replace(
        reasoning_tokens=_number(members(usage, "output_tokens_details"), "thinking_tokens"),
        web_searches=_number(members(usage, "server_tool_use"), "web_search_requests"),
    )
    return parts


def _anthropic_part(usage: dict[str, Any]) -> Usage:
    read = _number(usage, "cache_read_input_tokens")
    written = _number(usage, "cache_creation_input_tokens")
    model = usage.get("model")
    return Usage(
        model=model if isinstance(model, str) else None,
        input_tokens=_number(usage, "input_tokens") + read + written,
        cache_read_tokens=read,
        cache_write_tokens=written,
        cache_write_1h_tokens=min(
            written, _number(members(usage, "cache_creation"), "ephemeral_1h_input_tokens")
        ),
        output_tokens=_number(usage, "output_tokens"),
    )
