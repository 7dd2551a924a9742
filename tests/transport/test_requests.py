"""A request reaches the application whole and unambiguous, or not at all."""

import json
import socket
import struct
import subprocess

import pytest

from tests.support.tools import require
from tests.transport.serving import reply, request, rest, wait_until

BODY = b'{"amount": "0.40"}'
UPGRADE = ("connection: Upgrade, HTTP2-Settings", "upgrade: h2c", "http2-settings: AAMAAABk")
CHUNKED = b"POST / HTTP/1.1\r\ntransfer-encoding: chunked\r\n%s\r\n2\r\nab\r\n0\r\n%s\r\n"


@pytest.mark.parametrize("options", [[], ["-H", "transfer-encoding: chunked"]])
def test_curl_with_http2_keeps_its_body(served, options):
    url = f"http://127.0.0.1:{served.address[1]}/"
    curl = [require("curl", "curl"), "-sS", "--noproxy", "*", "--http2", *options]
    assert subprocess.check_output([*curl, "-d", BODY, url, url], timeout=10) == BODY * 2


@pytest.mark.parametrize("piece_bytes", [1, 7, 10_000])
def test_offers_to_upgrade_are_ignored(served, wire, piece_bytes):
    sent = (
        request("/?a=1", b"first", *UPGRADE)
        + CHUNKED % (b"connection: upgrade\r\nupgrade: websocket\r\n", b"")
        + request("/", b"last", "connection: close, upgrade", "upgrade: h2c")
    )
    for at in range(0, len(sent), piece_bytes):
        wire.sendall(sent[at : at + piece_bytes])
    assert rest(wire).count(b"HTTP/1.1 200") == 3
    assert served.app.bodies == [b"first", b"ab", b"last"]
    assert served.app.started[0]["query_string"] == b"a=1"


@pytest.mark.parametrize(
    "sent",
    [
        b"CONNECT gate:80 HTTP/1.1\r\n\r\n",
        b"nonsense\r\n\r\n",
        b"POST /release HTTP/1.1\r\n\r\n" + BODY,
    ],
    ids=["tunnel", "nonsense", "a body with no length"],
)
def test_what_is_not_http_gets_400_and_does_nothing(served, wire, sent):
    wire.sendall(sent)
    assert rest(wire).startswith(b"HTTP/1.1 400")
    served.await_connections(0)
    assert served.app.bodies == []


@pytest.mark.parametrize("count", [1, 3])
def test_a_sender_that_half_closes_gets_its_replies(served, wire, count):
    wire.sendall(request("/freeze?wait", BODY) * count)
    wire.shutdown(socket.SHUT_WR)
    with served.connect() as other:  # Once this is answered, the half-close has been seen.
        other.sendall(request())
        reply(other)
    served.proceed()
    assert rest(wire).count(BODY) == count


def test_half_a_body_and_a_half_close_do_nothing(served, wire):
    wire.sendall(request("/", BODY)[:-1])
    wire.shutdown(socket.SHUT_WR)
    assert rest(wire) == b""
    wait_until(lambda: served.app.ended)
    assert served.app.bodies == []


def test_a_whole_request_outlives_a_reset(served, wire):
    wire.sendall(request("/freeze?wait", BODY))
    wait_until(lambda: served.app.started)
    wire.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    wire.close()
    served.await_connections(0)
    served.proceed()
    wait_until(lambda: served.app.bodies == [BODY])


@pytest.mark.parametrize("name", ["Authorization", "Idempotency-Key"])
@pytest.mark.parametrize("more", [(), UPGRADE])
def test_a_repeated_header_is_refused(served, wire, name, more):
    wire.sendall(request("/freeze", BODY, f"{name}: a", f"{name.upper()}: b", *more))
    answer = reply(wire)
    problem = json.loads(answer.body)
    assert (answer.status, answer.headers["content-type"]) == (400, "application/problem+json")
    assert problem["code"] == "ambiguous_header" and name in problem["detail"]
    assert served.app.started == []
    wire.sendall(request("/", BODY, f"{name}: a", "accept: a", "accept: b"))
    assert reply(wire).body == BODY


def test_a_trailer_cannot_add_a_header(served, wire):
    wire.sendall(CHUNKED % (b"authorization: a\r\n", b"authorization: b\r\n"))
    assert reply(wire).body == b"ab"
    assert dict(served.app.started[0]["headers"])[b"authorization"] == b"a"


def test_a_sender_that_expects_100_is_told_to_continue(wire):
    wire.sendall(request("/", BODY, "expect: 100-continue").removesuffix(BODY))
    assert wire.recv(4096) == b"HTTP/1.1 100 Continue\r\n\r\n"
    wire.sendall(BODY)
    assert reply(wire).body == BODY


def test_a_reply_comes_in_one_piece_with_a_date(wire):
    for method, ending in [("POST", BODY), ("HEAD", b"\r\n\r\n")] * 20:
        wire.sendall(request("/", BODY, method=method))
        piece = wire.recv(4096)
        assert piece.startswith(b"HTTP/1.1 200 OK\r\ndate: ") and piece.endswith(ending)
