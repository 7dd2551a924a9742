from datetime import UTC, datetime

import jwt
import pytest

from tests.api.checks import blamed, checked_entries, claims_of, ledger, ok, problem, unix_s


def test_pyjwt_verifies_every_entry_from_the_published_keys(gate, account, agent):
    allow, deny = ok(agent.ask(idempotency_key="k")), ok(agent.ask(amount="2"), 403)
    keys = jwt.PyJWKSet.from_dict(ok(gate.http.get("/.well-known/jwks.json")))
    origin = account.owner.account().origin
    tokens = list(account.owner.entries())
    assert tokens[-2:] == [allow["receipt"], deny["receipt"]]
    for seq, token in enumerate(tokens):
        header = jwt.get_unverified_header(token)
        claims = jwt.decode(token, keys[header["kid"]], algorithms=["EdDSA"], issuer=origin)
        assert (claims["v"], claims["seq"]) == (1, seq)
        assert (header["typ"] == "spendgate-receipt+jwt") == (claims["kind"] == "decision")

    claims = claims_of(allow["receipt"])
    for name in ("decision", "reasons", "amount", "currency", "domain", "policy_version"):
        assert claims[name] == allow[name]
    assert (claims["credential_id"], claims["idempotency_key"]) == (agent.id, "k")
    assert claims["exp"] == claims["iat"] + 60 == unix_s(allow["expires_at"])
    assert "exp" not in claims_of(deny["receipt"])


def test_the_checkpoint_covers_every_entry_at_every_size(account, agent):
    for _ in range(13):
        receipt = agent.ask().json()["receipt"]
        assert checked_entries(account)[-1] == receipt


@pytest.mark.parametrize(
    ("path", "field", "cursor"),
    [
        ("/v1/credentials", "items", "cursor"),
        ("/v1/keys", "items", "cursor"),
        ("/v1/credentials/shopper/policy/versions", "items", "cursor"),
        ("/v1/decisions", "items", "cursor"),
        ("/v1/decisions?order=oldest", "items", "cursor"),
        ("/v1/decisions?outcome=deny&credential=shopper", "items", "cursor"),
        ("/v1/ledger/entries", "entries", "start"),
    ],
)
def test_pages_of_any_size_add_up_to_the_whole_list(account, agent, path, field, cursor):
    for dollars in "1234":
        account.agent().ask()
        agent.ask()
        agent.ask(amount="9")
        account.owner.change_policy("shopper", per_tx_max=dollars)

    def get(query):
        return account.call("GET", f"{path}{'&' if '?' in path else '?'}{query}")

    whole = ok(get("limit=2000"))[field]
    assert len(whole) >= 4
    for limit in (1, 3, len(whole)):
        pages = [ok(get(f"limit={limit}"))]
        while pages[-1]["next"] is not None:
            pages.append(ok(get(f"limit={limit}&{cursor}={pages[-1]['next']}")))
        assert [item for page in pages for item in page[field]] == whole
        assert all(0 < len(page[field]) <= limit for page in pages)
    assert ok(get(f"{cursor}={2**63 - 1}"))["next"] is None
    for query in ("limit=0", "limit=2001", "limit=x", f"{cursor}=-1", f"{cursor}={2**63}", "lim=1"):
        assert blamed(get(query)) == [query.partition("=")[0]]


def test_decisions_are_filtered_by_credential_outcome_and_time(account, agent, clock):
    neighbour = account.agent()
    start_s = int(clock()) + 100
    for index, (asker, amount) in enumerate([(agent, 1), (neighbour, 1), (agent, 2), (agent, 1)]):
        clock.set(start_s + index)
        asker.ask(amount=amount, memo=str(index))

    def found(**filters):
        page = ok(account.call("GET", "/v1/decisions", params=filters))
        return "".join(each["memo"] for each in page["items"])

    def at(offset_s):
        return datetime.fromtimestamp(start_s + offset_s, UTC).isoformat()

    assert (found(), found(order="oldest")) == ("3210", "0123")
    assert found(credential="shopper") == found(credential=agent.id) == "320"
    assert (found(outcome="allow"), found(outcome="deny")) == ("310", "2")
    assert (found(since=at(1)), found(until=at(1)), found(since=at(0.5))) == ("321", "0", "321")
    assert found(credential="shopper", outcome="allow", since=at(0), until=at(3)) == "0"
    assert found(since=at(3), until=at(1)) == ""
    problem(account.call("GET", "/v1/decisions?credential=nobody"), 404)
    assert blamed(account.call("GET", "/v1/decisions?since=2031-01-01T00:00:00")) == ["since"]


def test_a_decision_reads_back_as_it_was_answered(account, agent):
    deny = ok(agent.ask(amount="9", url="https://api.example.com/a/b?token=1#c"), 403)
    shown = ok(account.call("GET", f"/v1/decisions/{deny['receipt_id']}"))
    assert deny.items() <= shown.items()
    assert (shown["credential_name"], shown["path"]) == ("shopper", "/a/b")
    prefix = deny["receipt_id"].rpartition("_")[0]
    for missing in (f"{prefix}_0", f"{prefix}_999", f"{prefix}_{'9' * 30}", "x"):
        problem(account.call("GET", f"/v1/decisions/{missing}"), 404)


TEXT_PATHS = ["/v1/decisions", "/v1/keys", "/v1/account", "/v1/credentials"]


@pytest.fixture
def texts_shown(gate, account, agent):
    """Leaves five private texts. It counts how many of them a key can read."""
    agent.ask(url="https://api.example.com/private-path", memo="private memo")
    account.owner.issue_key("auditor", label="private label")
    account.owner.freeze("shopper", reason="private reason")
    account.owner.freeze(reason="private reason")
    return lambda key: sum(gate.call(key, "GET", each).text.count("private") for each in TEXT_PATHS)


def test_text_is_kept_from_the_ledger_and_from_auditors(account, texts_shown):
    assert texts_shown(account.owner_key) == 5
    assert texts_shown(account.owner.issue_key("auditor").key) == 0
    assert "private" not in str(ledger(account))


def test_erasing_removes_the_text_and_leaves_the_ledger_whole(account, texts_shown):
    before = checked_entries(account)
    erased = [seq for seq in range(len(before)) if account.owner.erase_text(seq).changed]
    assert erased == list(range(len(before) - 4, len(before)))
    assert texts_shown(account.owner_key) == 0
    assert not account.owner.erase_text(erased[0]).changed

    after = checked_entries(account)
    assert after[: len(before)] == before
    assert [claims_of(token)["of"] for token in after[len(before) :]] == erased
    for missing in (-1, len(after), 10**30):
        problem(account.call("DELETE", f"/v1/ledger/entries/{missing}/text"), 404)
