import threading

import pytest

from spendgate import AgentCancelled, LoopGuard, checkpoint
from tests.cooperative.frameworks import EVERY, IN_PROCESS, claude_agent


def tool(then=lambda: None):
    queries = []

    def search(query: str) -> str:
        """Search the web."""
        queries.append(query)
        then()
        return "Nothing found."

    return search, queries


def fail():
    raise ConnectionError("The index is down.")


@pytest.mark.parametrize("loop", EVERY)
def test_the_third_identical_call_is_not_made_and_the_gate_hears_why(loop, model, agent, account):
    model.arguments = lambda _: {"query": "the same"}
    search, queries = tool()
    with pytest.raises(AgentCancelled, match="guard_max_repeats"), agent.sdk().run("loop") as run:
        loop(search, LoopGuard())
    assert (model.calls, len(queries)) == (3, 2)
    shown = account.owner.run(run.id)
    assert (shown.status, shown.code) == ("canceled", "guard_max_repeats")


@pytest.mark.parametrize("loop", EVERY)
def test_the_same_error_twice_ends_it_with_no_gate(loop, model):
    search, queries = tool(then=fail)
    with pytest.raises(AgentCancelled, match="guard_repeated_error"):
        loop(search, LoopGuard())
    assert (model.calls, len(queries)) == (2, 2)


@pytest.mark.parametrize("loop", EVERY)
def test_a_turn_cap_is_exact(loop, model):
    with pytest.raises(AgentCancelled, match="guard_max_turns"):
        loop(tool()[0], LoopGuard(max_turns=4))
    assert model.calls == 4


@pytest.mark.parametrize("loop", EVERY)
def test_a_stop_during_a_model_call_keeps_its_tool_from_running(loop, model, agent, account):
    search, queries = tool()
    with pytest.raises(AgentCancelled, match="remote_cancel"), agent.sdk().run("loop") as run:
        model.on_call = lambda number: number == 2 and account.owner.stop_run(run.id)
        loop(search, LoopGuard())
    assert (model.calls, len(queries)) == (2, 1)


@pytest.mark.parametrize("loop", EVERY)
def test_a_pause_holds_the_next_model_call_and_a_freeze_ends_it(loop, model, agent, account):
    def pause():
        account.owner.pause_run(run.id)
        freezing.start()

    freezing = threading.Timer(0.1, account.owner.freeze)
    with pytest.raises(AgentCancelled, match="account_frozen"), agent.sdk().run("loop") as run:
        loop(tool(then=pause)[0], LoopGuard())
    freezing.join()
    assert model.calls == 1


@pytest.mark.parametrize("loop", IN_PROCESS)
def test_a_checkpoint_inside_a_tool_is_not_taken_for_its_error(loop, model, agent, account):
    search, _ = tool(then=lambda: (account.owner.stop_run(run.id), checkpoint()))
    with (
        pytest.raises(AgentCancelled, match="remote_cancel"),
        agent.sdk().run("loop") as run,
        pytest.raises(AgentCancelled),  # from the framework, and not only from the block's end
    ):
        loop(search, LoopGuard())
    assert model.calls == 1


def test_claude_is_stopped_while_it_asks_for_a_tool_that_does_not_exist(model):
    search, queries = tool()
    with pytest.raises(AgentCancelled, match="guard_max_turns"):
        claude_agent(search, LoopGuard(max_turns=2), tool_name="other")
    assert (model.calls, queries) == (2, [])


def test_a_graph_with_no_model_or_tool_is_stopped_between_nodes(model, agent, account):
    from langgraph.graph import START, StateGraph

    from spendgate.adapters.langgraph import GuardCallbacks

    steps = []

    def spin(state):
        steps.append(account.owner.freeze())
        return state

    graph = StateGraph(dict).add_node(spin).add_edge(START, "spin").add_edge("spin", "spin")
    with pytest.raises(AgentCancelled, match="account_frozen"), agent.sdk().run("loop"):
        graph.compile().invoke({}, {"callbacks": [GuardCallbacks()], "recursion_limit": 5})
    assert len(steps) == 1
