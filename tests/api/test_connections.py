"""What the shortcut for `authorize_spend` must not change."""

import json
import re
import socket

import pytest

from tests.support.gates import PURCHASE


def written(key, body=PURCHASE, path="/v1/authorize_spend", *headers):
    content = json.dumps(body)
    lines = [f"POST {path} HTTP/1.1", "host: gate", f"authorization: Bearer {key}", *headers]
    return "\r\n".join([*lines, f"content-length: {len(content)}", "", content]).encode()


def statuses(gate, pieces):
    with socket.create_connection(("127.0.0.1", int(gate.url.rpartition(":")[2])), 30) as wire:
        wire.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for piece in pieces:
            wire.sendall(piece)
        return re.findall(r"HTTP/1.1 (\d+)", wire.makefile().read())


@pytest.mark.parametrize("piece_bytes", [1, 100, 10_000])
def test_pipelined_requests_are_answered_in_order(gate, agent, piece_bytes):
    agent.ask()  # so that its key is known
    requests = b"".join(
        [
            written(agent.key),
            written(agent.key, PURCHASE | {"amount": "0"}),
            written(agent.key, PURCHASE | {"amount": "2"}),
            written("sg_agent_0"),
            written(agent.key),
            written(agent.key, {}, f"/v1/credentials/{agent.id}/freeze"),
            written(agent.key, PURCHASE, "/v1/authorize_spend", "connection: close"),
        ]
    )
    pieces = [requests[at : at + piece_bytes] for at in range(0, len(requests), piece_bytes)]
    assert statuses(gate, pieces) == ["200", "422", "403", "401", "200", "200", "403"]


def test_both_ways_give_the_same_headers(gate, agent):
    long_way, shortcut = agent.ask(idempotency_key="k"), agent.ask(idempotency_key="k")
    assert dict(long_way.headers).keys() == dict(shortcut.headers).keys()
    assert long_way.json() | {"replayed": True} == shortcut.json()
