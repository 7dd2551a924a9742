"""The cases in which a connection under TLS ends differently."""

import socket
import ssl

import pytest
import trustme

from tests.transport.serving import LOOPS, Served, reply, request, wait_until

AUTHORITY = trustme.CA()


@pytest.fixture(params=LOOPS)
def served(request):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    AUTHORITY.issue_cert("gate").configure_cert(context)
    with Served(request.param, context) as running:
        yield running


@pytest.fixture
def wire(served):
    context = ssl.create_default_context()
    AUTHORITY.configure_trust(context)
    with context.wrap_socket(served.connect(), server_hostname="gate") as opened:
        yield opened


def test_a_failed_handshake_harms_no_other_connection(served, wire):
    with served.connect() as plain:
        plain.sendall(request())
        assert not plain.recv(4096).startswith(b"HTTP")
    wire.sendall(request("/", b"secret"))
    assert reply(wire).body == b"secret"
    assert served.app.started[0]["scheme"] == "https"


def test_a_whole_request_outlives_a_half_close(served, wire):
    wire.sendall(request("/freeze?wait", b"whole"))
    wire.shutdown(socket.SHUT_WR)
    wait_until(lambda: served.app.started)
    served.await_connections(0)
    served.proceed()
    wait_until(lambda: served.app.bodies == [b"whole"])


@pytest.mark.parametrize("target", ["/zeros/1000000", "/endless"])
def test_a_client_that_never_reads_is_dropped(served, shorten, wire, target):
    shorten("UNREAD_LIMIT_S")
    shorten("IDLE_LIMIT_S")
    wire.sendall(request(target))
    wait_until(lambda: served.app.ended)
    served.await_connections(0)
