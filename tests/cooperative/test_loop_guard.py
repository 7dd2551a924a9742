import time

import pytest

from spendgate import AgentCancelled, InvalidInput, LoopGuard


def test_the_third_identical_call_in_a_row_trips_it_for_good():
    guard = LoopGuard()
    for name, query in ["sa", "sa", "sb", "sa", "sa", "ra"]:
        guard.tool_call(name, {"q": query})
    guard.tool_call("search", {"q": {"a": 1, "b": 2}, "page": 1})
    guard.tool_call("search", '{"page": 1, "q": {"b": 2, "a": 1}}')
    with pytest.raises(AgentCancelled, match="guard_max_repeats"):
        guard.tool_call("search", {"page": 1, "q": {"a": 1, "b": 2}})
    with pytest.raises(AgentCancelled, match="guard_max_repeats"):
        guard.tool_call("read", "something new")


def test_arguments_that_change_in_place_are_not_repeats():
    guard, arguments = LoopGuard(), {1: b"not JSON"}
    for arguments["page"] in [1, 2, 3, 4, 4]:
        guard.tool_call("search", arguments)
    with pytest.raises(AgentCancelled):
        guard.tool_call("search", arguments)


def test_the_same_error_twice_trips_it_unless_the_tool_worked_between():
    guard = LoopGuard()
    guard.tool_failed("search", OSError("down"))
    guard.tool_succeeded("search")
    for error in (OSError("down"), OSError("slow"), ValueError("down")):
        guard.tool_failed("search", error)
    guard.tool_failed("read", OSError("down"))
    guard.tool_succeeded("read")
    with pytest.raises(AgentCancelled, match="guard_repeated_error"):
        guard.tool_failed("search", OSError("down"))


def test_fifty_turns_are_allowed_and_none_lifts_the_cap():
    capped, free = LoopGuard(), LoopGuard(max_turns=None)
    for _ in range(50):
        capped.turn()
        free.turn()
    free.turn()
    with pytest.raises(AgentCancelled, match="guard_max_turns"):
        capped.turn()


def test_a_deadline():
    short, long = LoopGuard(max_runtime_s=0.001), LoopGuard(max_runtime_s=60)
    time.sleep(0.002)
    long.checkpoint()
    with pytest.raises(AgentCancelled, match="guard_max_runtime"):
        short.checkpoint()


@pytest.mark.parametrize(
    ("limit", "value"),
    [
        ("max_repeats", 0),
        ("max_turns", "5"),
        ("max_turns", True),
        ("max_same_errors", 0),
        ("max_runtime_s", 0),
        ("max_runtime_s", float("nan")),
        ("max_runtime_s", "45m"),
    ],
)
def test_a_bad_limit_is_refused_by_name(limit, value):
    with pytest.raises(InvalidInput, match=limit):
        LoopGuard(**{limit: value})
