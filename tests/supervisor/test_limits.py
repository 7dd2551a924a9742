import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anthropic
import openai
import pytest

from spendgate import AgentCancelled, LoopGuard
from spendgate_supervisor.gateway.calls import read_call
from tests.cli.running import invoke
from tests.supervisor.supervised import HELLO
from tests.supervisor.test_metering import ask_as, recording
from tests.support.providers import chat

BLOCK = ("--on-limit", "block")


def refusal(ask):
    try:
        ask()
    except (openai.APIStatusError, anthropic.APIStatusError) as error:
        assert error.response.request.headers["x-stainless-retry-count"] == "0"  # R8
        return error.response.json()["error"]["code"]
    return None


def ten_at_once(run, **options):
    assert run.openai
    with ThreadPoolExecutor(10) as pool:
        return list(pool.map(refusal, [lambda: run.chat(**options)] * 10))


def slowly(completion):
    def answer(asked):
        time.sleep(0.05)  # so that calls overlap
        return chat(completion=min(completion, asked.body.get("max_completion_tokens", 10**9)))

    return answer


@pytest.mark.parametrize(("used", "passed"), [(3000, 3), (700, 10)])
def test_parallel_calls_share_a_cost_limit(supervised, provider, used, passed):  # R7
    provider.answer = slowly(used)
    run = supervised("--max-cost-usd", 1, *BLOCK)
    codes = ten_at_once(run, max_completion_tokens=3000)
    assert codes.count(None) == len(provider.asked) == passed
    assert set(codes) <= {None, "guard_max_cost_usd"}
    ran = run.finish()
    assert ran.code == 0
    assert f"{used * passed / 10000:.2f} USD." in ran.err


def test_the_call_limit_is_exact(supervised, provider):
    provider.answer = slowly(5)
    run = supervised("--max-model-calls", 4, *BLOCK)
    assert ten_at_once(run).count("guard_max_model_calls") == 6
    assert refusal(lambda: ask_as("anthropic.json", run)) == "guard_max_model_calls"
    assert len(provider.asked) == 4


@pytest.mark.parametrize(
    ("limit", "most", "used"),
    [("cost-usd", 2, 20000), ("output-tokens", 20000, 20000), ("total-tokens", 5000, 5000)],
)
def test_a_call_with_no_cap_gets_one_that_fits(supervised, provider, limit, most, used):
    provider.answer = slowly(10**6)
    run = supervised(f"--max-{limit}", most, *BLOCK)
    assert f"guard_max_{limit.replace('-', '_')}" in ten_at_once(run)
    caps = [asked.body["max_completion_tokens"] for asked in provider.asked]
    for_input = 100 if limit == "total-tokens" else 0
    assert used - for_input <= sum(caps) <= used - for_input // 10 and max(caps) <= 16384


def test_unseen_input_runs_alone_and_trips_the_limit_that_it_passes(supervised, provider):
    provider.answer = lambda _: time.sleep(0.1) or chat(prompt=6000)
    run = supervised("--max-input-tokens", 5000, "--allow-overshoot", *BLOCK)
    image = {"type": "image_url", "image_url": {"url": "https://example.com/cat.png"}}
    ten_at_once(run, extra_body={"messages": [{"role": "user", "content": [image]}]})
    assert len(provider.asked) == 1
    assert "It used 6,000 input tokens of 5,000" in run.finish().err


def test_by_default_unseen_input_cannot_pass_a_limit(supervised, provider):
    usage = {"input_tokens": 10, "output_tokens": 1000}
    thought = {"type": "reasoning", "id": "rs_1", "summary": []}
    provider.answer = {"id": "resp_1", "output": [thought], "usage": usage}
    run = supervised("--max-input-tokens", 5000, *BLOCK)

    def ask(**options):
        options = {"model": "gpt-5", "input": "Hi"} | options
        return refusal(lambda: run.openai.responses.create(**options))

    assert ask() is None
    # What this run has seen has a known size, far below the context window.
    assert ask(previous_response_id="resp_1") is ask(input=[thought]) is None
    assert ask(tools=[{"type": "web_search"}]) == "unbounded_call"
    assert ask(input=[thought] * 5) == "guard_max_input_tokens"
    assert len(provider.asked) == 3
    assert "does not show. --allow-overshoot" in run.finish().err


def content(*parts):
    return {"messages": [{"role": "user", "content": list(parts)}]}


@pytest.mark.parametrize(
    ("fields", "unseen", "unbounded"),
    [
        (content({"type": "tool_result", "content": [{"type": "image"}]}), True, False),
        (content({"type": "tool_use", "input": {"type": "file"}}), False, False),
        ({"messages": [{"role": "assistant", "audio": {"id": "audio_1"}}]}, True, False),
        ({"context_management": {"edits": [{"type": "clear_thinking_20251015"}]}}, False, False),
        ({"context_management": {"edits": [{"type": "compact_20260112"}]}}, True, True),
        ({"context_management": [{"type": "compaction"}]}, True, True),
        ({"tools": [{"type": "bash_20250124"}, {"type": "shell"}]}, True, False),
        ({"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]}, True, True),
        ({"tools": [{"type": "not_invented_yet"}]}, True, True),
        ({"web_search_options": {}}, True, True),
    ],
)
def test_what_a_request_s_size_does_not_show(fields, unseen, unbounded):
    call = read_call("POST", "/messages", json.dumps({"model": "m"} | fields).encode())
    assert (call.open_ended, bool(call.unbounded_by)) == (unseen, unbounded)


def test_what_cannot_be_metered_is_refused_and_the_run_goes_on(supervised, provider):
    run = supervised("--max-cost-usd", 1, "--allow-model", "stand-*", "--allow-model", "gpt-5")
    client = run.openai
    for ask in (
        lambda: ask_as("responses_background", run),
        lambda: client.images.generate(prompt="A cat"),
        lambda: client.batches.create(
            completion_window="24h", endpoint="/v1/responses", input_file_id="file-1"
        ),
        lambda: client.models.list(extra_headers={"upgrade": "websocket"}),
    ):
        assert refusal(ask) == "unmetered_call"
    assert refusal(lambda: run.chat("stand-alone")) == "unpriced_model"
    assert refusal(lambda: run.chat(max_tokens=-1)) == "invalid_request"
    assert not provider.asked
    assert run.chat().choices

    advisor = {"type": "advisor_20260301", "name": "advisor", "model": "claude-opus-4-8"}
    with pytest.raises(anthropic.APIError):
        run.anthropic.messages.create(
            model="stand-in", max_tokens=1, messages=HELLO, tools=[advisor]
        )
    ran = run.ended()
    assert (ran.code, len(provider.asked)) == (124, 1)
    assert "claude-opus-4-8 is not allowed" in ran.err and "no price for stand-alone" in ran.err


def test_a_repeat_too_many_never_reaches_the_agent(supervised, provider):
    run = supervised("--max-repeats", 2, *BLOCK)
    for arguments in ('{"country":"UK"}', '{"country":"France"}', '{ "country": "UK" }'):
        provider.answer = chat(tool=("get_capital", arguments))
        run.chat()
    block = {"type": "tool_use", "id": "1", "name": "get_capital", "input": {"country": "UK"}}
    provider.answer = {"content": [block], "usage": {"input_tokens": 1}}
    ask_as("anthropic.json", run)
    provider.answer = recording("openai_chat_stream_tool_call.sse")
    with pytest.raises(openai.APIError, match="3 times in a row"):
        list(run.chat(stream=True))
    run.finish()
    assert [call["repeats"] for call in run.logged("tool_call")] == [1, 1, 1, 2, 3]
    assert run.logged("model_call")[-1]["input_tokens"] == 53


@pytest.mark.parametrize("most", [1, 3])
def test_the_supervisor_and_a_loop_guard_trip_at_the_same_repeat(supervised, provider, most):
    run, guard = supervised("--max-repeats", most, *BLOCK), LoopGuard(max_repeats=most)
    provider.answer = chat(tool=("look", "{}"))
    for _ in range(most):
        run.chat()
        guard.tool_call("look", "{}")
    with pytest.raises(openai.APIError, match="in a row"):
        run.chat()
    with pytest.raises(AgentCancelled, match="guard_max_repeats"):
        guard.tool_call("look", "{}")
    run.finish()


@pytest.mark.parametrize("framework", ["openai_agents", "langgraph"])
def test_the_gateway_stops_a_looping_framework(supervised, provider, framework):
    def call_the_tool(asked):
        if asked.path.endswith("/chat/completions"):
            return chat(tool=("look", "{}"))
        call = {"type": "function_call", "name": "look", "arguments": "{}"}
        usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
        output = [call | {"call_id": f"call_{len(provider.asked)}"}]
        return {"id": "resp_1", "output": output, "usage": usage}

    provider.answer = call_the_tool
    run = supervised(
        *("--max-repeats", 3, "--max-cost-usd", 5),
        command=[sys.executable, str(Path(__file__).with_name("looping.py")), framework],
        OPENAI_API_KEY="sk-private",
        OPENAI_AGENTS_DISABLE_TRACING=1,
        LANGSMITH_TRACING="false",
    )
    ran = run.ended()
    assert (ran.code, ran.out.split(), len(provider.asked)) == (124, ["looked"] * 3, 4), ran.err
    assert run.logged("end")[0]["code"] == "guard_max_repeats"


@pytest.mark.parametrize(
    ("flags", "policy", "words"),
    [
        (["--max-runtime", "45"], "{}", "--max-runtime: must be a number with s, m or h"),
        (["--max-cost-usd", "nan"], "{}", "--max-cost-usd: must be digits"),
        (["--max-model-calls", "-1"], "{}", "--max-model-calls:"),
        (["--agent", ""], "{}", "--agent:"),
        (["--remote-control"], "{}", "Set SPENDGATE_AGENT_KEY"),
        ([], '{"max_runtime": null}', "max_runtime: is null"),
        ([], "max_cost: 1", "run.yaml: max_cost: is not a known field"),
        ([], "\ufeffprices:\r\n  mine: {input_mtok: 1}\r\n", "mine.output_mtok: is required"),
    ],
)
def test_bad_limits_start_nothing(tmp_path, flags, policy, words):
    (tmp_path / "run.yaml").write_text(policy)
    ran = invoke("run", "--policy", tmp_path / "run.yaml", *flags, "--", "touch", tmp_path / "ran")
    assert (ran.code, (tmp_path / "ran").exists()) == (2, False)
    assert words in ran.err
