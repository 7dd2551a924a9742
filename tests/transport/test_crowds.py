"""Many connections at once, and a stop among them."""

import asyncio
import socket
import threading
from collections import Counter
from contextlib import ExitStack

import pytest

from policy_service.api.transport import admission
from policy_service.api.transport.server import HttpServer
from policy_service.runtime import run_loop
from tests.transport.serving import Echo, reply, request, rest, wait_until


@pytest.fixture
def crowd(served, monkeypatch):
    monkeypatch.setattr(admission, "REQUESTS_A_TURN", 2)
    with ExitStack() as stack:
        wires = [stack.enter_context(served.connect()) for _ in range(100)]
        served.await_connections(len(wires))
        yield wires


def send_at_once(served, wires, requests, half_close=False):
    """The loop is kept waiting meanwhile, so that it finds them all in one turn."""
    waiting, sent = threading.Event(), threading.Event()
    served.call(lambda: (waiting.set(), sent.wait(10)))
    waiting.wait(10)
    for wire, each in zip(wires, requests, strict=True):
        wire.sendall(each)
        if half_close:
            wire.shutdown(socket.SHUT_WR)
    sent.set()


@pytest.mark.parametrize(
    "urgent", [request("/freeze?why=1"), request("/%66reeze"), request("/readyz", method="GET")]
)
def test_a_stop_or_a_probe_goes_ahead_of_a_crowd(served, crowd, urgent):
    send_at_once(served, crowd, [request()] * 99 + [urgent])
    assert [reply(wire).status for wire in crowd] == [200] * 100
    assert any(scope["path"] != "/" for scope in served.app.started[:10])


def test_a_crowd_waits_for_a_stop_but_not_for_ever(served, crowd, monkeypatch):
    monkeypatch.setattr(admission, "LONGEST_HOLD_S", 0.2)
    send_at_once(served, crowd, [request()] * 99 + [request("/freeze?wait")])
    assert [reply(wire).status for wire in crowd[:-1]] == [200] * 99
    assert any(scope.get("held_too_long") for scope in served.app.started)


def test_only_the_request_that_was_held_too_long_is_marked(served, crowd, monkeypatch):
    monkeypatch.setattr(admission, "LONGEST_HOLD_S", -1)
    send_at_once(served, crowd, [request()] * 100)
    assert [reply(wire).status for wire in crowd] == [200] * 100
    marks = Counter(scope.get("held_too_long") for scope in served.app.started)
    assert marks[True] > 50 and marks[None] > 2
    for wire in crowd:
        wire.sendall(request())
        reply(wire)
    assert not any("held_too_long" in scope for scope in served.app.started[100:])


def test_a_held_request_is_answered_after_a_half_close(served, crowd):
    send_at_once(served, crowd, [request("/", b"whole")] * 100, half_close=True)
    assert all(rest(wire).endswith(b"whole") for wire in crowd)


def test_a_held_request_is_answered_in_a_drain(served, crowd):
    send_at_once(served, crowd, [request("/", b"whole")] * 99 + [request("/freeze?wait")])
    wait_until(lambda: served.app.started)
    served.end()
    assert all(rest(wire).endswith(b"whole") for wire in crowd[:-1])


def test_servers_on_one_listener_share_a_burst_of_connections():
    async def shares(listener):
        until = asyncio.Event()
        servers = [HttpServer(Echo(), [(listener.dup(), None)], bool) for _ in range(2)]
        async with asyncio.timeout(10), asyncio.TaskGroup() as serving:
            for server in servers:
                serving.create_task(server.serve(until, lambda: None))
            while sum(counts := [len(server.connections) for server in servers]) < 64:
                await asyncio.sleep(0.002)
            until.set()
        return counts

    with socket.create_server(("127.0.0.1", 0), backlog=128) as listener, ExitStack() as stack:
        for _ in range(64):
            stack.enter_context(socket.create_connection(listener.getsockname()))
        assert min(run_loop(shares(listener))) >= 16


def test_large_requests_and_stops_in_a_crowd_are_all_answered(served, crowd):
    send_at_once(served, crowd, [request("/", b"x" * 5000), request("/freeze")] * 50)
    assert [reply(wire).status for wire in crowd] == [200] * 100
    # Only a turn's share of the stops starts at once, and they go before what was held.
    assert [scope["path"] for scope in served.app.started[-40:]] == ["/"] * 40
