"""Limits on input, and what a caller is told when a request is wrong."""

import json

import pytest

from policy_service.gate.service import GateService
from tests.api.checks import AUTHORIZE, ask_raw, blamed, budget, claims_of, ledger, ok, problem
from tests.support.gates import POLICY, PURCHASE, Account

MAX_BODY_BYTES = 256 * 1024


@pytest.fixture(params=["authorize", "policy"])
def door(request, account, agent):
    """A way to send a raw body, and a good body. The hot route reads bodies on its own path."""
    if request.param == "authorize":
        return lambda body, **more: ask_raw(agent, body, **more), json.dumps(PURCHASE).encode()
    path = "/v1/credentials/shopper/policy"
    return (
        lambda body, **more: account.call("PUT", path, content=body, **more),
        json.dumps(POLICY).encode(),
    )


def test_a_body_may_be_256_kib_and_no_more(door):
    send, good = door
    ok(send(good.ljust(MAX_BODY_BYTES)))
    problem(send(good.ljust(MAX_BODY_BYTES + 1)), 413, "body_too_large")
    problem(send(iter([good, b" " * MAX_BODY_BYTES])), 413, "body_too_large")


def test_json_is_read_as_curl_and_editors_send_it(door):
    send, good = door
    ok(send(good, headers={"content-type": "application/x-www-form-urlencoded"}))
    ok(send(b"\xef\xbb\xbf" + good + b"\r\n"))


def test_what_is_not_one_json_object_is_refused_and_not_recorded(account, door):
    send, good = door
    size = account.size()
    for body in (good[:-1], good + good, b"a=1", b"\xff", b"[" * 100_000):
        problem(send(body), 400, "invalid_json")
    twice = problem(send(good[:-1] + b', "currency": "USD"}'), 400, "invalid_json")
    assert "'currency' appears twice" in twice["detail"]
    for body in (b"", b" \n", b"null", b"[]", b'"text"', b"1", b'{"\\ud800": 1}'):
        assert "body" in blamed(send(body)), body
    assert account.size() == size


def test_a_problem_names_every_wrong_field_up_to_a_limit(agent):
    reply = agent.ask(amount=True, currency="dollars", ammount=1)
    assert blamed(reply) == ["amount", "currency", "ammount"]
    assert len(blamed(agent.ask(**{f"extra{index}": 1 for index in range(500)}))) == 20


def test_a_url_may_be_8_kib_and_no_more(agent):
    longest = "https://api.example.com/".ljust(8192, "a")
    ok(agent.ask(url=longest))
    assert blamed(agent.ask(url=longest + "a")) == ["url"]
    assert blamed(agent.ask(url=longest[:-1] + "é")) == ["url"]


def test_a_memo_may_be_1000_characters_and_is_kept_as_it_was_written(account, agent):
    memo = "'; DROP TABLE entries; <b>\n\x1b[2J".ljust(1000, "\N{MONEY BAG}")
    assert account.owner.decision(ok(agent.ask(memo=memo))["receipt_id"]).memo == memo
    assert blamed(agent.ask(memo=memo + "a")) == ["memo"]
    for text in ("\x00", "\ud800"):
        assert blamed(ask_raw(agent, json.dumps(PURCHASE | {"memo": text}))) == ["memo"]


def test_a_list_may_have_2000_entries_and_no_more(account, agent):
    domains = [f"shop{index}.example" for index in range(2001)]
    path = "/v1/credentials/shopper/policy"
    reply = account.call("PATCH", path, json={"allowed_domains": domains})
    assert blamed(reply) == ["allowed_domains"]
    ok(account.call("PATCH", path, json={"allowed_domains": domains[:2000]}))
    assert agent.codes(url="https://shop1999.example/") == []


def test_denials_past_600_a_minute_are_unsigned_and_recorded_as_a_count(own_gate):
    account = own_gate.new_account()
    agent, neighbour = account.agent(), account.agent()
    own_gate.clock.advance(0)
    assert {agent.ask(amount="2").status_code for _ in range(600)} == {403}
    size = account.size()
    for _ in range(3):
        reply = agent.ask(amount="2")
        assert "per_tx_cap_exceeded" in problem(reply, 429, "too_many_denials")["detail"]
    assert account.size() == size
    assert agent.codes() == []
    assert neighbour.codes(amount="2") == ["per_tx_cap_exceeded"]

    own_gate.clock.advance(int(reply.headers["retry-after"]) - 1)
    problem(agent.ask(amount="2"), 429)
    own_gate.clock.advance(1)
    assert claims_of(ok(agent.ask(amount="2"), 403)["receipt"])["decision"] == "deny"

    own_gate.stop()
    own_gate.start()
    entries = ledger(Account(own_gate, account.name, account.owner_key))
    counted = [each for each in entries if each["kind"] == "denials_counted"]
    assert [(each["credential_id"], each["count"], each["by"]) for each in counted] == [
        (agent.id, 4, "gate")
    ]


def test_the_key_goes_in_a_bearer_header(gate, agent):
    for method, path in [("POST", AUTHORIZE), ("GET", "/v1/budget")]:
        for value in (agent.key, f"Basic {agent.key}", "Bearer", "Bearer clé".encode()):
            reply = gate.http.request(method, path, json=PURCHASE, headers={"authorization": value})
            problem(reply, 401, "unknown_key")
            assert reply.headers["www-authenticate"] == "Bearer"
        headers = {"authorization": f"bearer  {agent.key}"}
        ok(gate.http.request(method, path, json=PURCHASE, headers=headers))


@pytest.mark.parametrize("path", ["/v1", "/v1/authorize", f"{AUTHORIZE}/", f"{AUTHORIZE}%0A"])
def test_an_unknown_route_is_a_problem(gate, agent, path):
    problem(gate.call(agent.key, "POST", path, json=PURCHASE), 404)


@pytest.mark.parametrize(
    ("path", "methods"),
    [
        (AUTHORIZE, "POST"),
        ("/v1/credentials", "GET, POST"),
        ("/v1/credentials/shopper/policy", "GET, PATCH, PUT"),
        ("/openapi.json", "GET, HEAD"),
    ],
)
def test_a_wrong_method_is_told_the_right_ones(account, path, methods):
    reply = account.call("DELETE", path)
    problem(reply, 405)
    assert sorted(reply.headers["allow"].split(", ")) == methods.split(", ")


def test_a_change_does_not_ignore_a_query_but_a_stop_goes_through(account, agent):
    ok(account.call("POST", "/v1/account/freeze?reason=looping"))
    reply = account.call("POST", "/v1/account/unfreeze?credential=shopper")
    assert blamed(reply) == ["credential"]
    reply = account.call("PUT", "/v1/credentials/shopper/policy?expected_version=7", json=POLICY)
    assert blamed(reply) == ["expected_version"]
    assert (budget(agent)["state"], budget(agent)["policy_version"]) == ("frozen", 1)


def test_a_fault_in_the_gate_is_a_problem_that_shows_no_internals(gate, agent, monkeypatch):
    async def broken(*_):
        raise RuntimeError("an internal detail")

    monkeypatch.setattr(GateService, "authenticate", broken)
    for method, path in [("POST", AUTHORIZE), ("GET", "/v1/budget")]:
        reply = gate.call(agent.key, method, path, {"connection": "close"}, json=PURCHASE)
        assert "internal detail" not in problem(reply, 500, "internal_error")["detail"]


def test_one_credentials_large_bodies_are_spaced_out_and_then_refused(account, agent, monkeypatch):
    monkeypatch.setattr("policy_service.api.incoming._LARGE_BYTES_A_SECOND", 1)
    padded = json.dumps(PURCHASE).encode() + b" " * 5000
    ok(ask_raw(agent, padded))
    problem(ask_raw(agent, padded), 503, "overloaded")
    ok(agent.ask())
    ok(ask_raw(account.agent(), padded))
    ok(agent.call("POST", "/v1/credentials/shopper/freeze", content=padded))
    assert agent.codes() == ["credential_frozen"]
