"""Ending, the process's limits, and what the transport assumes of uvicorn."""

import ast
import asyncio
import inspect

import pytest
import uvicorn
from uvicorn.protocols.http import httptools_impl
from uvicorn.server import ServerState

from policy_service import runtime
from policy_service.api.transport import server, uvicorn_protocol
from tests.transport.serving import Echo, is_closed, reply, request, wait_until


def test_a_drain_answers_what_has_begun_and_closes_the_rest(served, wire):
    with served.connect() as idle:
        wire.sendall(request("/?wait", b"begun"))
        served.await_connections(2)
        wait_until(lambda: served.app.started)
        served.end()
        wait_until(lambda: is_closed(idle))
    assert served.listener.fileno() == -1
    served.proceed()
    answer = reply(wire)
    assert (answer.body, answer.headers["connection"]) == (b"begun", "close")
    served.thread.join(5)
    assert not served.thread.is_alive()


def test_a_drain_has_an_end(served, wire, monkeypatch):
    monkeypatch.setattr(server, "DRAIN_S", 0.05)
    wire.sendall(request("/?wait"))
    wait_until(lambda: served.app.started)
    served.end()
    served.thread.join(5)
    assert not served.thread.is_alive() and served.app.ended and is_closed(wire)


@pytest.mark.parametrize(
    ("soft", "hard", "most_allowed", "raised"),
    [(1024, 524_288, 524_288, [524_288]), (256, None, 10_240, [8192]), (None, None, 10_240, [])],
    ids=["Linux", "macOS", "no limit"],
)
def test_the_file_limit_is_raised(monkeypatch, soft, hard, most_allowed, raised):
    resource = pytest.importorskip("resource")
    soft, hard, accepted = soft or resource.RLIM_INFINITY, hard or resource.RLIM_INFINITY, []

    def set_limit(_, limits):
        if not 0 < limits[0] <= most_allowed or limits[1] != hard:
            raise ValueError("current limit exceeds maximum limit")
        accepted.append(limits[0])

    monkeypatch.setattr(resource, "getrlimit", lambda _: (soft, hard))
    monkeypatch.setattr(resource, "setrlimit", set_limit)
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr("gc.set_threshold", lambda _: None)
    runtime.tune_for_serving()
    assert accepted == raised


UVICORNS_METHODS = {
    "_start_asgi_task": ["self", "cycle", "app"],
    "connection_lost": ["self", "exc"],
    "data_received": ["self", "data"],
    "on_headers_complete": ["self"],
    "on_message_begin": ["self"],
    "on_message_complete": ["self"],
    "on_response_complete": ["self"],
    "send_400_response": ["self", "msg"],
    "shutdown": ["self"],
}
UVICORNS_ATTRIBUTES = {
    "app",
    "cycle",
    "flow",
    "headers",
    "parser",
    "pipeline",
    "scope",
    "transport",
    "url",
}
CYCLES_ATTRIBUTES = {"disconnected", "message_event", "more_body", "scope"}


def attributes_of(name, source):
    nodes = ast.walk(ast.parse(inspect.getsource(source)))
    return {n.attr for n in nodes if isinstance(n, ast.Attribute) and ast.unparse(n.value) == name}


def test_uvicorn_still_has_the_private_names_that_we_use():
    base = httptools_impl.HttpToolsProtocol
    for name, parameters in UVICORNS_METHODS.items():
        assert list(inspect.signature(getattr(base, name)).parameters) == parameters
    assert attributes_of("self", base) >= UVICORNS_ATTRIBUTES
    assert attributes_of("self", httptools_impl.RequestResponseCycle) >= CYCLES_ATTRIBUTES
    assert vars(ServerState()).keys() >= {"default_headers", "tasks"}


def test_the_lists_of_private_names_are_complete_and_ours_do_not_clash():
    loop = asyncio.new_event_loop()
    config = uvicorn.Config(Echo(), log_config=None, ws="none")
    theirs = set(dir(httptools_impl.HttpToolsProtocol(config, ServerState(), {}, loop)))
    loop.close()
    ours = uvicorn_protocol.UvicornProtocol
    used = attributes_of("self", ours) | {name for name in vars(ours) if name[:2] != "__"}
    assert used & theirs <= UVICORNS_METHODS.keys() | UVICORNS_ATTRIBUTES
    assert attributes_of("cycle", ours) == CYCLES_ATTRIBUTES
