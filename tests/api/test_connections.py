"""The gate on raw connections. tests/transport has the cases that need no gate."""

import json
import re
import socket
import subprocess

import pytest

from tests.support.gates import PURCHASE
from tests.support.tools import require


def written(key, body=PURCHASE, path="/v1/authorize_spend", *headers):
    content = json.dumps(body)
    lines = [f"POST {path} HTTP/1.1", "host: gate", f"authorization: Bearer {key}", *headers]
    return "\r\n".join([*lines, f"content-length: {len(content)}", "", content]).encode()


def statuses(gate, pieces):
    with socket.create_connection(("127.0.0.1", int(gate.url.rpartition(":")[2])), 30) as wire:
        wire.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for piece in pieces:
            wire.sendall(piece)
        wire.shutdown(socket.SHUT_WR)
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


def test_a_freeze_counts_when_its_sender_half_closes(gate, account, agent):
    unused_key = account.call("POST", "/v1/keys", json={"role": "responder"}).json()["key"]
    assert statuses(gate, [written(unused_key, {}, "/v1/account/freeze")]) == ["200"]
    assert agent.codes() == ["account_frozen"]


@pytest.mark.parametrize("path", ["/v1/authorize_spend", "/v1/check_spend", "/mcp", "/console"])
def test_two_keys_are_refused_on_every_route(gate, agent, path):
    twice = written(agent.key, PURCHASE, path, f"authorization: Bearer {agent.key}")
    assert statuses(gate, [twice]) == ["400"]


def test_a_partial_release_by_curl_with_http2_stays_partial(gate, account, agent):
    url = f"{gate.url}/v1/decisions/{agent.ask().json()['receipt_id']}/release"
    curl = [require("curl", "curl"), "-sS", "--noproxy", "*", "--http2", url]
    sent = ["-H", f"authorization: Bearer {account.owner_key}", "-d", '{"amount": "0.40"}']
    assert json.loads(subprocess.check_output([*curl, *sent], timeout=30))["amount"] == "0.40"
