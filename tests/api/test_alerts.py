import asyncio
import ssl
import time
from collections import Counter
from ipaddress import ip_address, ip_network

import pytest
import trustme
from standardwebhooks import Webhook, WebhookVerificationError

from policy_service.gate.alerts import webhooks
from policy_service.settings import Settings
from spendgate import RequestRefused
from tests.api.checks import claims_of
from tests.support.gates import ProcessGate, ThreadGate
from tests.support.receiver import Receiver, eventually

LOOPBACK = (ip_network("127.0.0.1"),)


@pytest.fixture(scope="module")
def shared_gate(tmp_path_factory, new_database):
    with ThreadGate(tmp_path_factory.mktemp("alerts"), Settings(LOOPBACK), new_database()) as gate:
        yield gate


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def destination(account, receiver):
    added = account.owner.add_alert_destination(receiver.url)
    yield added
    account.owner.remove_alert_destination(added.destination_id)


def raised(account):
    return [each.type for each in account.owner.alert_deliveries()][::-1]


def settled(account):
    return eventually(lambda: all(d.state != "pending" for d in account.owner.alert_deliveries()))


def test_each_event_arrives_once_and_verifies(account, receiver, destination):
    agent = account.agent("shopper", per_tx_max_minor=200, approval_above="1")
    agent.ask(amount="2", memo="private words")
    for _ in range(50):
        agent.ask()
    account.owner.freeze(reason="private words")
    account.owner.unfreeze()
    account.owner.freeze("shopper")
    account.owner.revoke("shopper")
    account.owner.revoke_key(agent.key_id)
    expected = [
        "approval.requested",
        "budget.warning",
        "budget.exhausted",
        "account.frozen",
        "account.unfrozen",
        "credential.frozen",
        "credential.revoked",
        "key.revoked",
    ]
    assert raised(account) == expected
    settled(account)
    events = [Webhook(destination.secret).verify(body, head) for head, body in receiver.accepted]
    assert Counter(event["type"] for event in events) == Counter(expected)
    (warning,) = [event["data"] for event in events if event["type"] == "budget.warning"]
    assert warning["message"] == "shopper has passed 80% of the daily cap: 4.00 USD of 5.00 USD."
    assert "private words" not in str(events)
    headers, body = receiver.accepted[0]
    with pytest.raises(WebhookVerificationError):
        Webhook(destination.secret).verify(body + b" ", headers)
    ledger = str([claims_of(entry) for entry in account.owner.entries()])
    assert "127.0.0.1" not in ledger and destination.secret not in ledger


@pytest.mark.parametrize(
    ("purchase", "expected"),
    [
        ({"amount": "0.9"}, ["budget.warning", "budget.exhausted"]),
        ({"amount": "9"}, ["denials.repeated"]),
        ({"url": "https://other.example"}, ["denials.repeated"]),
    ],
)
def test_a_storm_of_denials_makes_one_alert(account, destination, purchase, expected):
    agent = account.agent()
    for _ in range(60):
        agent.ask(**purchase)
    assert raised(account) == expected


def test_one_dear_purchase_does_not_silence_a_budget(account, destination):
    agent = account.agent("shopper", per_tx_max_minor=500)
    for amount in ("0.01", "5", "5", "3.99", "1", "5"):
        agent.ask(amount=amount)
    assert [each.message for each in account.owner.alert_deliveries()][::-1] == [
        "shopper was denied a purchase that does not fit the daily cap: 0.01 USD of 5.00 USD.",
        "shopper has passed 80% of the daily cap: 4.00 USD of 5.00 USD.",
        "shopper has reached the daily cap: 5.00 USD of 5.00 USD.",
    ]


def test_a_slow_receiver_has_the_whole_time_to_answer(receiver, monkeypatch):
    monkeypatch.setattr(webhooks, "TIMEOUT_S", 2.5)
    webhooks._tls()

    class Slowly(receiver.RequestHandlerClass):
        def send_response(self, *args):
            time.sleep(1.3)
            super().send_response(*args)

    receiver.RequestHandlerClass = Slowly
    asyncio.run(webhooks.send(receiver.url, webhooks.new_secret(), "msg_1", b"{}", 0, LOOPBACK))
    assert receiver.events() == [{}]


def test_an_error_in_one_look_does_not_end_delivery(account, receiver, destination, monkeypatch):
    def fail(*_):
        monkeypatch.undo()
        raise RuntimeError("unforeseen")

    monkeypatch.setattr("policy_service.store.alerts.destinations_with_due", fail)
    account.owner.freeze()
    eventually(receiver.events, within_s=8)


def test_a_budget_alerts_again_in_its_next_window(account, destination, clock):
    account.owner.set_account_policy(currency="USD", limits=[{"window": "2h", "max_count": 2}])
    agents = account.agent(), account.agent()
    for _ in range(2):
        for agent in agents * 2:
            agent.ask()
        clock.advance(3 * 3600)
    assert raised(account) == ["budget.exhausted"] * 2


def test_slack_gets_plain_text(account, receiver):
    added = account.owner.add_alert_destination(receiver.url, "slack")
    account.owner.send_test_alert(added.destination_id)
    (message,) = eventually(receiver.events)
    assert message["text"].endswith("Alerts will arrive here.") and message["mrkdwn"] is False


@pytest.mark.parametrize("status", [503, 307])
def test_a_receiver_that_is_down_gets_it_later(account, receiver, destination, clock, status):
    receiver.status = status
    clock.advance(0)
    account.owner.freeze()
    for attempts, pause_s in enumerate([2, 10, 30], 1):

        def waiting(pause_s=pause_s):
            (delivery,) = account.owner.alert_deliveries()
            return delivery.next_attempt_at.timestamp() == int(clock()) + pause_s and delivery

        delivery = eventually(waiting)
        assert (delivery.attempts, delivery.last_error) == (attempts, f"it answered HTTP {status}")
        receiver.status = 200 if attempts == 3 else status
        clock.advance(pause_s)
    settled(account)
    assert [each.state for each in account.owner.alert_deliveries()] == ["delivered"]
    assert len({(path, headers["webhook-id"]) for path, headers in receiver.attempts}) == 1


def test_none_is_lost_over_a_sigkill(tmp_path, receiver):
    receiver.status = 503
    with ProcessGate(tmp_path / "gate", "--alerts-allow", "127.0.0.1") as gate:
        owner = gate.first_account().owner
        owner.add_alert_destination(receiver.url)
        for _ in range(10):
            owner.freeze()
            owner.unfreeze()
        gate.kill()
        gate.stop()
        receiver.status = 200
        gate.start()
        eventually(lambda: len({headers["webhook-id"] for headers, _ in receiver.accepted}) == 20)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::1]"])
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_by_default_a_private_destination_is_refused(own_gate, receiver, scheme, host):
    with pytest.raises(RequestRefused, match="--alerts-allow"):
        own_gate.first_account().owner.add_alert_destination(
            f"{scheme}://{host}:{receiver.server_port}/"
        )


@pytest.mark.parametrize(
    "address",
    [
        "10.0.0.1",
        "100.64.0.1",
        "169.254.1.1",
        "224.0.0.1",
        "0.0.0.0",
        "fd00::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
        "2002:a00:1::",
    ],
)
def test_addresses_that_are_not_public(address):
    with pytest.raises(ValueError, match="public"):
        webhooks.check_address(ip_address(address), "https", ())


def test_the_resolved_address_is_checked_and_the_certificate_is_held_to_the_name(monkeypatch):
    authority, serving, trusting = (
        trustme.CA(),
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
        ssl.create_default_context(),
    )
    authority.issue_cert("localhost").configure_cert(serving)
    authority.configure_trust(trusting)
    monkeypatch.setattr(webhooks, "_tls", lambda: trusting)
    with Receiver(serving) as receiver:

        def send(host, allowed):
            url = f"https://{host}:{receiver.server_port}/secret-path"
            asyncio.run(webhooks.send(url, webhooks.new_secret(), "msg_1", b"{}", 0, allowed))

        with pytest.raises(webhooks.NotDelivered, match="not on the public internet"):
            send("localhost", ())
        with pytest.raises(webhooks.NotDelivered, match="CERTIFICATE_VERIFY_FAILED") as refused:
            send("127.0.0.1", LOOPBACK)
        assert (receiver.attempts, "secret-path" in str(refused.value)) == ([], False)
        send("localhost", LOOPBACK)
        assert receiver.attempts[0][1]["host"] == f"localhost:{receiver.server_port}"
