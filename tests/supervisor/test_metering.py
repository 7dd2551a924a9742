import ssl
import threading
from decimal import Decimal

import anthropic
import httpx2
import openai
import pytest
import trustme

from tests.supervisor.supervised import HELLO, eventually
from tests.support.providers import CUT, Provider, chat, chat_stream, event
from tests.support.shared import DATA, public_json


def recording(name, newline=b"\n"):
    if name.endswith(".json"):
        return public_json(f"providers/{name}")
    public_json("providers/expected.json")
    content = (DATA / "providers" / name).read_bytes().replace(b"\n", newline)
    return [content[start : start + 97] for start in range(0, len(content), 97)]


def ask_as(name, run):
    stream = name.endswith(".sse")
    if name.startswith("anthropic"):
        reply = run.anthropic.messages.create(
            model="claude-sonnet-5", max_tokens=1000, messages=HELLO, stream=stream
        )
    elif "chat" in name:
        reply = run.chat("gpt-5", stream=stream)
    elif "responses" in name:
        background = "background" in name
        reply = run.openai.responses.create(
            model="gpt-5", input="Hi", stream=stream, background=background
        )
    else:
        reply = run.openai.embeddings.create(model="text-embedding-3-small", input="Hi")
    return list(reply) if stream else reply


def last_call(run, turn):
    return eventually(lambda: run.logged("model_call")[turn - 1 :])[0]


def test_every_recording_is_counted(supervised, provider):
    run, costs = supervised(), {}
    cases = [
        (name, expected, newline)
        for name, expected in public_json("providers/expected.json").items()
        for newline in (b"\n", b"\r\n")
    ]
    for turn, (name, expected, newline) in enumerate(cases, 1):
        provider.answer = recording(name, newline)
        assert ask_as(name, run)
        counted = last_call(run, turn)
        expected = expected or {"input_tokens": None, "output_tokens": None}
        assert {field: counted[field] for field in expected} == expected, name
        assert not counted["estimated"]
        costs[name] = counted["cost_usd"]
    assert Decimal(costs["anthropic_compaction.json"]) == Decimal("0.209637")
    # The advisor's tokens are at its own model's rates.
    assert Decimal(costs["anthropic_stream_advisor.sse"]) * 10**6 == (
        2411 * 2 + 145 * 10 + 2543 * 5 + 18 * 25
    )
    assert [call["tool"] for call in run.logged("tool_call")] == ["get_capital"] * 4
    assert "2 model calls could not be metered" in run.finish().err


def test_usage_fields_as_each_provider_means_them(supervised, provider):
    run = supervised()
    usage = {"input_tokens": 2, "cache_creation_input_tokens": 47119, "output_tokens": 4}
    provider.answer = [
        event({"type": "message_start", "message": {"usage": usage}}),
        event({"type": "message_delta", "delta": {}, "usage": usage | {"output_tokens": 64}}),
        event({"type": "message_stop"}),
    ]
    ask_as("anthropic.sse", run)  # R3

    provider.answer = chat(2006, 300, model="cached", cached_tokens=1920)
    run.chat("cached")  # R4

    usage = {"input_tokens": 23000, "output_tokens": 1000}
    compaction = {"type": "compaction", "input_tokens": 180000, "output_tokens": 3500}
    provider.answer = {"usage": usage | {"iterations": [compaction, usage]}}
    ask_as("anthropic.json", run)  # R5

    for tier in ("default", "priority"):
        provider.answer = chat(1000, 1000, model="gpt-5") | {"service_tier": tier}
        run.chat("gpt-5")
    provider.answer = chat(10, 0, model="cached", cached_tokens=50)  # more cached than sent
    run.chat("cached")

    assert run.finish().code == 0
    calls = run.logged("model_call")
    tokens = [(call["input_tokens"], call["output_tokens"]) for call in calls]
    assert tokens[:3] == [(47121, 64), (2006, 300), (203000, 4500)]
    micros = [Decimal(call["cost_usd"]) * 10**6 for call in calls]
    assert micros[1] == 86 * 2 + 1920 // 2 + 300 * 8
    assert (micros[4], micros[5]) == (2 * micros[3], 20)


def test_streams(supervised, provider, tmp_path):
    run, go_on = supervised("--max-cost-usd", 10), threading.Event()
    text, finish, usage, done = chat_stream(completion=2000)

    # The first event arrives while the provider holds the rest. Then the client hangs up (R6).
    provider.answer = [text, finish, go_on, usage, done]
    with run.chat(stream=True) as stream:
        assert next(stream).choices[0].delta.content == "Hello"
    go_on.set()
    assert Decimal(last_call(run, 1)["cost_usd"]) == Decimal("0.2")
    assert provider.asked[0].body["stream_options"] == {"include_usage": True}

    assert all(chunk.choices for chunk in run.chat(stream=True))
    assert list(run.chat(stream=True, stream_options={"include_usage": True}))[-1].usage

    for turn, parts in enumerate(([text, CUT], [text]), 4):
        provider.answer = parts
        with pytest.raises(openai.APIError, match="cut short"):
            list(run.chat(stream=True, max_tokens=3000))
        charged = last_call(run, turn)
        assert (Decimal(charged["cost_usd"]), charged["estimated"]) == (Decimal("0.3"), True)
    provider.answer = [event({"type": "message_start", "message": {"usage": {"input_tokens": 9}}})]
    with pytest.raises(anthropic.APIError, match="cut short"):
        ask_as("anthropic.sse", run)
    assert last_call(run, 6)["output_tokens"] == 1000

    # The command ends while a call is in flight, and its usage never comes.
    provider.answer = [text, never := threading.Event()]
    next(run.chat(stream=True, max_tokens=1000))
    run.process.terminate()
    said = run.ended().err
    never.set()
    assert "4 model calls gave no usage" in said and "Traceback" not in said
    assert "rivate" not in said + (tmp_path / "log-0.jsonl").read_text()


def test_requests_and_errors_pass_unchanged(supervised, provider):
    run = supervised(
        ANTHROPIC_API_URL=f"{provider.url}/team/",
        OPENAI_API_BASE=provider.url.replace("http:", "https:"),
        all_proxy=provider.url.replace("http:", "unknown:"),
    )
    provider.answer = (400, {"error": {"message": "No."}}, ("x-request-id", "req_1"))
    with pytest.raises(openai.BadRequestError) as raised:
        run.chat(extra_query={"a": "b c"}, extra_headers={"x-mine": "1"})
    assert raised.value.request_id == "req_1"
    (asked,) = provider.asked
    assert (asked.path, asked.body) == (
        "/v1/chat/completions?a=b+c",
        {"model": "stand-in", "messages": HELLO},
    )
    assert (asked.headers["authorization"], asked.headers["x-mine"]) == ("Bearer sk-private", "1")
    assert last_call(run, 1)["input_tokens"] == 0

    provider.answer = {"data": []}
    run.openai.models.list()
    run.anthropic.messages.count_tokens(model="stand-in", messages=HELLO)
    url = run.environment["ANTHROPIC_API_URL"]
    httpx2.post(f"{url}/messages", json={"model": "stand-in"}, trust_env=False)
    paths = [asked.path for asked in provider.asked[1:]]
    assert paths == ["/v1/models", "/v1/messages/count_tokens", "/team/v1/messages"]
    proxied = httpx2.get(f"{run.environment['OPENAI_API_BASE']}/models", trust_env=False)
    assert "proxy or certificate variables" in proxied.text
    stranger = httpx2.URL(url).copy_with(path="/v1/messages")
    assert httpx2.post(stranger, json={}, trust_env=False).status_code == 404

    provider.answer = (307, {}, ("location", f"{provider.url}/elsewhere"))
    with pytest.raises(openai.BadRequestError, match="redirects"):
        run.chat()
    assert "3 model calls," in run.finish().err


def test_calls_over_tls(supervised, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    secure = Provider()
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    url = secure.url.replace("http:", "https:")
    with secure:
        run = supervised(
            *("--max-cost-usd", 1),
            OPENAI_BASE_URL=f"{url}/v1",
            ANTHROPIC_BASE_URL=url.replace("127.0.0.1", "localhost"),  # not in the certificate
            SSL_CERT_FILE=tmp_path / "ca.pem",
            no_proxy="*",
        )
        assert run.chat().choices
        secure.answer = chat_stream(completion=7)
        assert list(run.chat(stream=True))
        last_call(run, 2)
        with pytest.raises(anthropic.InternalServerError, match="ConnectError"):
            run.anthropic.with_options(max_retries=0).messages.create(
                model="stand-in", max_tokens=100, messages=HELLO
            )
        run.finish()
    assert [asked.headers["authorization"] for asked in secure.asked] == ["Bearer sk-private"] * 2
    assert [call["output_tokens"] for call in run.logged("model_call")] == [5, 7, 0]


def test_a_proxy_s_timeout_is_charged_and_an_overload_is_not(supervised, provider):
    run, statuses = supervised("--max-cost-usd", 1), iter([503, 504, 200])
    provider.answer = lambda _: (next(statuses), chat(), ("retry-after-ms", "1"))
    run.chat(max_tokens=100)
    run.finish()
    assert [call["output_tokens"] for call in run.logged("model_call")] == [0, 100, 5]
