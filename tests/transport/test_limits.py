"""Clients that are slow, silent or endless, or that never read."""

import select
import socket
from contextlib import suppress

import pytest

from tests.transport.serving import is_closed, reply, request, wait_until

GET = b"GET / HTTP/1.1\r\nhost: gate\r\n\r\n"
POST = b"POST / HTTP/1.1\r\nhost: gate\r\n"


@pytest.mark.parametrize(
    ("start", "drip"),
    [
        (b"", b""),
        (b"POST /v1/auth", b""),
        (POST + b"x-slow: ", b"a"),
        (POST + b"content-length: 9999\r\n\r\n", b" "),
        (GET, b"\r\n"),
        (GET + POST, b""),
    ],
    ids=["silent", "half a line", "slow head", "slow body", "blank lines", "half a second one"],
)
def test_a_slow_request_is_closed(served, shorten, start, drip):
    shorten("REQUEST_LIMIT_S")
    with served.connect() as wire:
        with suppress(ConnectionError):
            wire.sendall(start)
            for _ in range(250):
                if is_closed(wire):
                    break
                wire.sendall(drip)
        assert is_closed(wire)


@pytest.mark.parametrize(
    ("start", "more"),
    [
        (b"GET /", b"a"),
        (POST, b"x-more: a\r\n"),
        (POST + b"content-length: 99999999999\r\n\r\n", b" "),
        (POST + b"transfer-encoding: chunked\r\n\r\n", b"ff\r\n" + b" " * 255 + b"\r\n"),
        (b"", b"\r\n"),
        (b"", GET),
    ],
    ids=["path", "head", "body", "chunks", "blank lines", "pipeline"],
)
def test_an_endless_request_is_closed(served, wire, start, more):
    wire.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 65536)
    wire.sendall(start)
    with pytest.raises(ConnectionError):
        for _ in range(256):  # 16 MiB
            wire.sendall(more * (65536 // len(more)))
    assert served.app.bodies == []


def test_a_short_pipeline_is_answered_and_may_then_lie_idle(shorten, wire):
    shorten("REQUEST_LIMIT_S")
    wire.sendall(GET * 65)
    replies = b""
    while replies.count(b"200 OK") < 65:
        replies += wire.recv(65536) or pytest.fail("it was closed")
    assert not select.select([wire], [], [], 0.2)[0]


def test_a_long_pipeline_is_closed(wire):
    wire.sendall(GET * 66)
    with suppress(ConnectionError):
        assert wire.recv(65536) == b""


def test_only_a_connection_with_nothing_to_answer_is_idle(served, shorten, wire):
    shorten("IDLE_LIMIT_S")
    wire.sendall(request("/?wait"))
    assert not select.select([wire], [], [], 0.2)[0]
    served.proceed()
    assert reply(wire).status == 200
    wait_until(lambda: is_closed(wire))


@pytest.mark.parametrize(
    "sent",
    [
        request("/zeros/1000000"),
        request("/zeros/1000000", b"", "connection: close"),
        request("/zeros/90000"),
        request("/endless"),
        request("/endless") + GET,
    ],
    ids=["a long reply", "a last reply", "a short remainder", "a stream", "a stream in a pipeline"],
)
def test_a_client_that_never_reads_is_dropped(served, shorten, wire, sent):
    shorten("UNREAD_LIMIT_S")
    wire.sendall(sent)
    wait_until(lambda: served.app.ended)
    served.await_connections(0)


def test_replies_do_not_pile_up_for_a_client_that_asks_and_never_reads(served, shorten, wire):
    shorten("UNREAD_LIMIT_S")
    wire.sendall(request("/zeros/1000000") * 50)
    wait_until(lambda: served.app.ended)
    served.await_connections(0)
    assert len(served.app.started) == 2


def test_a_client_that_reads_slowly_gets_all(monkeypatch, wire):
    monkeypatch.setattr("policy_service.api.transport.connection.UNREAD_LIMIT_S", 0.3)
    wire.sendall(request("/zeros/600000", b"", "connection: close"))
    received = b""
    while piece := wire.recv(8192):
        received += piece
        select.select([], [], [], 0.008)
    assert received.endswith(bytes(600_000))
