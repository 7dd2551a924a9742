"""A crowd of connections, all asking at once."""

import socket
from collections import Counter
from contextlib import ExitStack

from tests.api.test_connections import written


def test_a_crowd_gets_decisions_or_refusals_and_a_stop_gets_through(own_gate, monkeypatch):
    monkeypatch.setattr("policy_service.api.transport.admission.LONGEST_HOLD_S", -1)
    monkeypatch.setattr("policy_service.api.transport.admission.REQUESTS_A_TURN", 2)
    account = own_gate.first_account()
    agent = account.agent(daily_max_minor=10**6)
    agent.ask()
    size, address = account.size(), ("127.0.0.1", int(own_gate.url.rpartition(":")[2]))
    with ExitStack() as stack:
        *crowd, phone = (
            stack.enter_context(socket.create_connection(address, 30)) for _ in range(300)
        )
        account.size()  # by now they are all accepted
        for wire in crowd:
            wire.sendall(written(agent.key))
        phone.sendall(written(account.owner_key, {}, "/v1/account/freeze"))
        assert phone.recv(4096).startswith(b"HTTP/1.1 200")
        replies = [wire.recv(4096) for wire in crowd]
    statuses = Counter(reply.split()[1] for reply in replies)
    assert statuses[b"503"] and statuses.keys() <= {b"200", b"403", b"503"}
    assert all(b"retry-after: 1" in reply for reply in replies if b" 503 " in reply[:16])
    assert account.size() == size + 1 + len(crowd) - statuses[b"503"]
