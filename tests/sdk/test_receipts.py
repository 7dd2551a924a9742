"""Only the gate's own live allow of this very request is returned."""

import json
from functools import partial

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from jwt.utils import base64url_encode

from spendgate import GateUnavailable, InvalidReceipt, SpendDenied
from tests.api.checks import claims_of
from tests.sdk.middleman import answer, relay, rewrite
from tests.support.gates import PURCHASE

OVER_THE_CAP = PURCHASE | {"amount": "2"}
ALLOW = {"decision": "allow", "reasons": [], "exp": 2**32}


@pytest.fixture
def gates_key(gate):
    return jwt.PyJWK.from_json(gate.folder.signing_key.read_text()).key


def signed_again(token, key, algorithm="EdDSA", header=None, without=None, **changes):
    claims = {name: v for name, v in (claims_of(token) | changes).items() if name != without}
    headers = jwt.get_unverified_header(token) | {"alg": algorithm} | (header or {})
    return jwt.encode(claims, key, algorithm, headers)


def swap_receipt(change):
    return rewrite(
        lambda reply: {"decision": "allow", "reasons": [], "receipt": change(reply["receipt"])}
    )


def edited(token):
    header, _, signature = token.split(".")
    payload = base64url_encode(json.dumps(claims_of(token) | ALLOW).encode()).decode()
    return f"{header}.{payload}.{signature}"


def test_a_forged_allow_is_refused(client, middleman, public_key):
    stranger = Ed25519PrivateKey.generate()
    for forge in [
        edited,
        lambda token: edited(token).rpartition(".")[0] + ".",
        lambda token: signed_again(token, stranger, **ALLOW),
        lambda token: signed_again(token, stranger, header={"kid": "stranger"}, **ALLOW),
        lambda token: signed_again(token, None, "none", **ALLOW),
        lambda token: signed_again(token, public_key, "HS256", **ALLOW),
        lambda _: "",
        lambda _: "é.é.é",
    ]:
        middleman.script = [swap_receipt(forge)]
        with pytest.raises(InvalidReceipt):
            client.authorize_spend(**OVER_THE_CAP)


def test_an_allow_around_a_signed_deny_is_a_deny(client, middleman):
    middleman.script = [swap_receipt(lambda token: token)]
    with pytest.raises(SpendDenied) as raised:
        client.authorize_spend(**OVER_THE_CAP)
    assert raised.value.codes == ["per_tx_cap_exceeded"]


def test_a_receipts_fields_come_from_what_was_signed(client, middleman):
    lies = {"amount": "9.00", "domain": "other.example", "policy_version": 7, "receipt_id": "x"}
    middleman.script = [rewrite(lambda _: lies)]
    receipt = client.authorize_spend(**PURCHASE)
    assert (receipt.amount, receipt.domain, receipt.policy_version) == (1, "api.example.com", 1)
    assert receipt.receipt_id.startswith("rcpt_")


def test_a_real_allow_of_another_request_is_refused(client, middleman, account):
    account.owner.change_policy("shopper", allowed_domains=["http://*"], daily_max="99")
    for change in [
        {"amount": "0.01"},
        {"url": PURCHASE["url"] + "?other"},
        {"url": None, "domain": "api.example.com"},
        {"idempotency_key": "another"},
        {"idempotency_key": None},
    ]:
        middleman.script = [partial(relay, **change)]
        with pytest.raises(InvalidReceipt, match="another request"):
            client.authorize_spend(**PURCHASE)
    for domain in ("other.example", "api.example.com:8443"):
        middleman.script = [partial(relay, domain=domain)]
        with pytest.raises(InvalidReceipt, match="another request"):
            client.authorize_spend(domain="api.example.com", amount=1, currency="USD")
    assert {each.decision for each in account.owner.decisions()} == {"allow"}


def test_an_earlier_allow_of_the_same_purchase_is_refused(client, middleman):
    earlier = client.authorize_spend(**PURCHASE).jws
    middleman.script = [swap_receipt(lambda _: earlier)]
    with pytest.raises(InvalidReceipt, match="another request"):
        client.authorize_spend(**PURCHASE)


def test_an_expired_allow_is_refused(connect, gate, clock):
    clock.advance(-61)
    client = connect(gate.url, gate.new_account().agent().key)
    with pytest.raises(InvalidReceipt, match="expired"):
        client.authorize_spend(**PURCHASE)


def test_what_the_gates_key_signed_must_still_be_a_whole_receipt(
    client, middleman, account, gates_key
):
    def ask(**changes):
        middleman.script = [swap_receipt(partial(signed_again, key=gates_key, **changes))]
        return client.authorize_spend(**PURCHASE | {"amount": "0.01"})

    assert ask().domain == "api.example.com"
    for changes in [
        {"header": {"typ": "spendgate-entry+jwt"}},
        {"kind": "policy_set"},
        {"v": 2},
        {"currency": "EUR"},
        {"exp": None},
        {"exp": "never"},
        {"exp": 10**30},
        *({"without": name} for name in ("v", "exp", "decision", "idempotency_key", "iss")),
    ]:
        with pytest.raises(InvalidReceipt):
            ask(**changes)

    middleman.script = [swap_receipt(lambda _: next(account.owner.entries()))]
    with pytest.raises(InvalidReceipt, match="not a receipt"):
        client.authorize_spend(**PURCHASE)


def test_a_pinned_key_is_the_only_one_trusted(connect, middleman, agent, monkeypatch):
    other = base64url_encode(Ed25519PrivateKey.generate().public_key().public_bytes_raw()).decode()
    clients = [connect(middleman.url, agent.key, public_key=other)]
    monkeypatch.setenv("SPENDGATE_PUBLIC_KEY", f"{other}\n")
    for client in [*clients, connect(middleman.url, agent.key)]:
        with pytest.raises(InvalidReceipt, match="not trusted"):
            client.authorize_spend(**PURCHASE)
    assert {path for path, _ in middleman.seen} == {"/v1/authorize_spend", "/.well-known/jwks.json"}


def test_without_a_pin_the_published_keys_are_fetched_once(connect, middleman, agent):
    client = connect(middleman.url, agent.key)
    client.authorize_spend(**PURCHASE)
    client.authorize_spend(**PURCHASE)
    paths = [path for path, _ in middleman.seen]
    assert paths == ["/.well-known/jwks.json", "/v1/authorize_spend", "/v1/authorize_spend"]


def test_no_budget_is_used_when_the_keys_cannot_be_had(connect, middleman, account, agent):
    client = connect(middleman.url, agent.key)
    bad_key = account.owner.key_set().keys[0].model_dump() | {"x": "short"}
    for keys in (None, [], [bad_key]):
        middleman.script = [answer(200, json.dumps({"keys": keys}).encode())]
        with pytest.raises(GateUnavailable):
            client.authorize_spend(**PURCHASE)
    assert client.authorize_spend(**PURCHASE).remaining == 4
