"""Requests that are slow, silent or endless."""

import select
import socket
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from policy_service.api import protocol

HEALTH = b"GET /healthz HTTP/1.1\r\nhost: gate\r\n\r\n"
POST = b"POST /v1/authorize_spend HTTP/1.1\r\nhost: gate\r\nauthorization: Bearer KEY\r\n"


@pytest.fixture
def connection(gate):
    with socket.create_connection(("127.0.0.1", urlsplit(gate.url).port), timeout=5) as opened:
        yield opened


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(protocol, "REQUEST_TIME_LIMIT_S", 0.1)


def is_closed(connection):
    with suppress(ConnectionError):
        while select.select([connection], [], [], 0.02)[0]:
            if not connection.recv(65536):
                return True
        return False
    return True


@pytest.mark.parametrize(
    ("start", "drip"),
    [
        (b"", b""),
        (b"POST /v1/auth", b""),
        (POST + b"x-slow: ", b"a"),
        (POST + b"content-length: 9999\r\n\r\n", b" "),
        (HEALTH, b"\r\n"),
        (HEALTH + POST, b""),
    ],
    ids=["silent", "half a line", "slow head", "slow body", "blank lines", "half a second one"],
)
def test_a_slow_request_is_closed(agent, impatient, connection, start, drip):
    with suppress(ConnectionError):
        connection.sendall(start.replace(b"KEY", agent.key.encode()))
        for _ in range(250):
            if is_closed(connection):
                break
            connection.sendall(drip)
    assert is_closed(connection)


@pytest.mark.parametrize(
    ("start", "more"),
    [
        (b"GET /", b"a"),
        (POST, b"x-more: a\r\n"),
        (POST + b"content-length: 99999999999\r\n\r\n", b" "),
        (POST + b"transfer-encoding: chunked\r\n\r\n", b"ff\r\n" + b" " * 255 + b"\r\n"),
        (b"", b"\r\n"),
        (b"", HEALTH),
    ],
    ids=["path", "head", "body", "chunks", "blank lines", "pipeline"],
)
def test_an_endless_request_is_closed(agent, connection, start, more):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 65536)
    connection.sendall(start.replace(b"KEY", agent.key.encode()))
    with pytest.raises(ConnectionError):
        for _ in range(256):  # 16 MiB
            connection.sendall(more * (65536 // len(more)))
    assert agent.codes() == []


def test_a_short_pipeline_is_answered_and_may_then_lie_idle(impatient, connection):
    for _ in range(2):
        connection.sendall(HEALTH * 8)
        replies = b""
        while replies.count(b'"ok"') < 8:
            replies += connection.recv(65536) or pytest.fail("it was closed")
        assert not select.select([connection], [], [], 0.2)[0]


def test_a_long_pipeline_is_closed(connection):
    connection.sendall(HEALTH * 200)
    with suppress(ConnectionError):
        assert connection.recv(65536) == b""
