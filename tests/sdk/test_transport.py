"""Whatever the network does, a payment counts once and no failure is an allow."""

import json
import socket

import pytest

from spendgate import GateUnavailable, SpendDenied
from tests.sdk.middleman import (
    Middleman,
    answer,
    bad_gateway,
    cut_reply_short,
    hang_up,
    lose_reply,
    stall,
)
from tests.support.gates import PURCHASE


@pytest.mark.parametrize("fault", [hang_up, lose_reply, cut_reply_short, bad_gateway])
def test_retries_repeat_one_request_which_counts_once(client, middleman, account, fault):
    middleman.script = [fault, fault]
    receipt = client.authorize_spend(**PURCHASE)
    assert middleman.seen == middleman.seen[:1] * 3
    assert [each.receipt for each in account.owner.decisions()] == [receipt.jws]


@pytest.mark.parametrize("retries", [0, 2])
def test_retries_end_and_what_was_allowed_stays_counted(
    connect, middleman, agent, public_key, retries
):
    client = connect(middleman.url, agent.key, public_key=public_key, retries=retries)
    middleman.script = [lose_reply] * (retries + 1)
    with pytest.raises(GateUnavailable):
        client.authorize_spend(**PURCHASE)
    assert len(middleman.seen) == retries + 1
    assert client.authorize_spend(**PURCHASE).remaining == 3


def test_a_freeze_between_two_attempts_denies_the_payment(client, middleman, account):
    def lose_reply_and_freeze(exchange):
        lose_reply(exchange)
        account.owner.freeze()

    middleman.script = [lose_reply_and_freeze]
    with pytest.raises(SpendDenied, match="account_frozen"):
        client.authorize_spend(**PURCHASE)


def test_an_answer_that_is_not_a_gates_is_no_allow(client, middleman):
    for step in [
        answer(200, b'{"decision": "allow"}'),
        answer(200, b"true"),
        answer(200, b""),
        answer(200, b"\xff\xfe"),
        answer(200, b"[" * 100_000),
        answer(200, b"<h1>Sign in to the Wi-Fi</h1>", "text/html"),
        answer(200, b"not gzip", **{"content-encoding": "gzip"}),
        answer(403, b"Forbidden", "text/plain"),
        answer(404, json.dumps({"title": "Not Found"}).encode(), "application/problem+json"),
        answer(500, b""),
        lambda exchange: exchange.wfile.write(b"220 mail ready\r\n\r\n"),
    ]:
        middleman.script = [step] * 3
        with pytest.raises(GateUnavailable, match=middleman.url):
            client.authorize_spend(**PURCHASE)


def test_a_redirect_is_not_followed(client, middleman, gate):
    with Middleman(gate) as elsewhere:
        for status in (301, 302, 307, 308):
            middleman.script = [answer(status, b"", location=f"{elsewhere.url}/v1/authorize_spend")]
            with pytest.raises(GateUnavailable, match=f"HTTP {status}"):
                client.authorize_spend(**PURCHASE)
        assert elsewhere.seen == []


def test_a_proxy_in_the_environment_does_not_see_a_local_gates_key(
    connect, gate, agent, middleman, monkeypatch
):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", middleman.url)
    assert connect(gate.url, agent.key).authorize_spend(**PURCHASE).amount == 1
    assert middleman.seen == []


def test_a_gate_that_is_down_is_unavailable(connect):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        client = connect(f"http://127.0.0.1:{unused.getsockname()[1]}", "sg_agent_key", retries=0)
        with pytest.raises(GateUnavailable):
            client.authorize_spend(**PURCHASE)


@pytest.mark.parametrize(
    ("start", "drip"),
    [
        pytest.param(b"", b"", id="silence"),
        pytest.param(b"HTTP/1.1 200 OK\r\nx-slow: ", b"a", id="trickling headers"),
        pytest.param(b"HTTP/1.1 200 OK\r\ncontent-length: 9999\r\n\r\n", b" ", id="trickling body"),
        pytest.param(b"", b"HTTP/1.1 102 Processing\r\n\r\n", id="endless interim replies"),
    ],
)
def test_the_time_out_covers_the_whole_answer(connect, middleman, agent, public_key, start, drip):
    client = connect(middleman.url, agent.key, public_key=public_key, timeout_s=0.2, retries=0)
    middleman.script = [stall(start, drip)]
    with pytest.raises(GateUnavailable, match=r"no full answer within 0\.2 s"):
        client.authorize_spend(**PURCHASE)


def test_each_attempt_has_the_whole_time_out(connect, middleman, agent, public_key):
    client = connect(middleman.url, agent.key, public_key=public_key, timeout_s=0.5)
    client.budget()  # so that the stalled attempt is on a connection that is being reused
    middleman.script = [stall(b"HTTP/1.1 200 OK\r\nx-slow: ", b"a")]
    assert client.authorize_spend(**PURCHASE).remaining == 4
