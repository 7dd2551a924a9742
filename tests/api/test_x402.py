"""x402 terms at the API: their value, their faults, assets and settlements."""

from base64 import b64encode

import pytest
from x402.mechanisms.evm.default_assets import DEFAULT_ASSETS as EVM_ASSETS
from x402.mechanisms.evm.v1.constants import V1_NETWORK_CHAIN_IDS
from x402.mechanisms.svm.constants import V1_TO_V2_NETWORK_MAP
from x402.mechanisms.svm.default_assets import DEFAULT_ASSETS as SOLANA_ASSETS

from policy_service.rules.tokens import V1_NETWORKS
from spendgate import RequestRefused, SpendDenied
from tests.api.checks import DAY_S, blamed, budget, claims_of, ledger, ok, problem
from tests.support.shared import DATA, public_json
from tests.support.terms import TERMS, offer

TOKEN = {"network": "eip155:56", "asset": "0x" + "aB" * 20}
SOLANA = {
    "network": "solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp",
    "asset": "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v",
    "payTo": "2" * 44,
}


def judged(agent, version=2, **changes):
    reply = agent.ask(**offer(version, **changes)).json()
    return reply["amount"], [reason["code"] for reason in reply["reasons"]]


def test_the_built_in_table_is_the_official_sdks(account):
    official = {
        (network, entry["asset"].lower(), entry["decimals"], "USD")
        for network, entries in (EVM_ASSETS | SOLANA_ASSETS).items()
        for entry in entries
    }
    ours = account.owner.assets()
    assert {(a.network, a.asset.lower(), a.decimals, a.currency) for a in ours} == official
    names = {name: f"eip155:{chain}" for name, chain in V1_NETWORK_CHAIN_IDS.items()}
    for disputed in ("story", "educhain", "skale-base-sepolia"):
        assert names.pop(disputed) not in EVM_ASSETS
    assert names | V1_TO_V2_NETWORK_MAP == V1_NETWORKS


@pytest.mark.parametrize(
    ("changes", "amount", "codes"),
    [
        ({}, "0.01", []),
        ({"amount": "0"}, "0.000001", []),
        ({"asset": TERMS["asset"].lower()}, "0.01", []),
        ({"scheme": "upto", "amount": "1000000"}, "1.00", []),
        ({"scheme": "upto", "amount": "5000000"}, "5.00", ["per_tx_cap_exceeded"]),
        (
            {"amount": "1000000000", "extra": {"decimals": 12}},
            "1000.00",
            ["per_tx_cap_exceeded", "daily_cap_exceeded"],
        ),
        ({"amount": "9" * 78}, f"{'9' * 72}.999999", ["per_tx_cap_exceeded", "daily_cap_exceeded"]),
        (SOLANA, "0.01", []),
        (SOLANA | {"asset": SOLANA["asset"].lower()}, None, ["unknown_asset"]),
        (TOKEN, None, ["unknown_asset"]),
        ({"network": "eip155:84532"}, None, ["unknown_asset"]),
        ({"network": "base"}, None, ["unknown_asset"]),
        ({"scheme": "batch-settlement"}, None, ["unsupported_scheme"]),
        ({"scheme": "Exact"}, None, ["unsupported_scheme"]),
        ({"amount": "", "maxAmountRequired": "1"}, None, ["invalid_terms"]),
        *[
            ({"amount": bad}, None, ["invalid_terms"])
            for bad in ("-1", "0.01", "1e3", "0x10", "1_0", " 1", "1\n", "١٢", "9" * 79, 1, None)
        ],
        *[({"payTo": bad}, "0.01", ["invalid_terms"]) for bad in ("vitalik.eth", "", None, [])],
        *[
            ({"maxTimeoutSeconds": bad}, "0.01", ["invalid_terms"])
            for bad in (0, -1, "60", True, 1.5, None, 10**30)
        ],
        ({"maxTimeoutSeconds": 8 * DAY_S}, "0.01", []),
        ({"maxTimeoutSeconds": 8 * DAY_S + 1}, "0.01", ["validity_too_long"]),
    ],
)
def test_terms_are_judged_by_the_gates_own_table(agent, changes, amount, codes):
    assert judged(agent, **changes) == (amount, codes)
    assert budget(agent)["spent"] == ("0.00" if codes else amount)


def test_the_version_picks_the_price_field_and_the_networks_name(agent):
    both = {"amount": "1", "maxAmountRequired": "500000"}
    assert judged(agent, 1, network="base", **both) == ("0.50", [])
    assert judged(agent, 2, **both) == ("0.000001", [])
    assert judged(agent, 1, network="base") == (None, ["invalid_terms"])


def test_a_policy_can_shorten_or_lengthen_validity(account):
    assert judged(account.agent(max_validity_s=299))[1] == ["validity_too_long"]
    assert judged(account.agent(max_validity_s=30 * DAY_S), maxTimeoutSeconds=30 * DAY_S)[1] == []


def test_the_url_that_answered_is_judged_and_not_the_declared_one(agent):
    asked = offer(resource="https://api.example.com/search")
    assert agent.codes(url="https://other.example/", **asked) == ["domain_not_allowed"]


def test_the_receipt_binds_the_terms_and_marks_a_testnet(account, agent):
    sepolia = {"network": "base-sepolia", "asset": "0x036CbD53842c5426634e7929541eC2318f3dCF7e"}
    asked = offer(1, maxAmountRequired="250000", description="kept out", **sepolia)
    claims = claims_of(ok(agent.ask(**asked))["receipt"])
    assert claims["x402"] == {
        "version": 1,
        "scheme": "exact",
        **sepolia,
        "atomic_amount": "250000",
        "pay_to": TERMS["payTo"],
        "valid_for_s": 300,
    }
    assert claims["token"] == {"network": "eip155:84532", "decimals": 6, "testnet": True}
    assert "kept out" not in str(claims)
    assert next(account.owner.decisions()).testnet
    assert budget(agent)["spent"] == "0.25"


def test_terms_do_not_mix_with_a_stated_price(agent):
    assert blamed(agent.ask(**offer() | {"amount": "0.01"})) == ["amount"]
    assert blamed(agent.ask(**offer() | {"url": None, "domain": "api.example.com"})) == ["domain"]
    for version in (0, 3, "2", True):
        assert blamed(agent.ask(**offer(version))) == ["x402.version"]


def test_a_retry_must_carry_the_same_terms(agent):
    ok(agent.ask(idempotency_key="k", **offer()))
    assert ok(agent.ask(idempotency_key="k", **offer()))["replayed"]
    for changed in (offer(payTo="0x" + "2" * 40), offer(amount="10001"), {"amount": "0.01"}):
        problem(agent.ask(idempotency_key="k", **changed), 422, "idempotency_key_reused")


def test_an_added_asset_is_valued_for_its_account_until_it_is_removed(gate, account, agent):
    account.owner.set_asset(**TOKEN, currency="USD", decimals=18)
    size = account.size()
    account.owner.set_asset(**TOKEN, currency="USD", decimals=18)
    assert account.size() == size
    assert ledger(account)[-1]["kind"] == "asset_set"
    assert judged(agent, **TOKEN, amount=str(10**16)) == ("0.01", [])
    assert judged(agent, **TOKEN, amount=str(10**16 + 1)) == ("0.010001", [])
    assert judged(gate.new_account().agent(), **TOKEN)[1] == ["unknown_asset"]

    account.owner.set_asset(**TOKEN, currency="EUR", decimals=18)
    assert judged(agent, **TOKEN)[1] == ["currency_mismatch"]
    account.owner.remove_asset(TOKEN["network"], TOKEN["asset"].lower())
    assert judged(agent, **TOKEN)[1] == ["unknown_asset"]


def test_added_assets_survive_a_restart(own_gate):
    own_gate.first_account().owner.set_asset(**TOKEN, currency="USD", decimals=4)
    own_gate.stop()
    own_gate.start()
    reply = ok(own_gate.first_account().agent().ask(**offer(**TOKEN)))
    assert (reply["amount"], claims_of(reply["receipt"])["token"]["testnet"]) == ("1.00", False)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"network": "bnb"}, "network: must be a CAIP-2"),
        ({"network": "eip155:056"}, "network: must be a CAIP-2"),
        ({"asset": "USDT"}, "asset: must be the token's address"),
        ({"network": "base", "asset": TERMS["asset"]}, "is built in"),
    ],
)
def test_a_doubtful_asset_is_refused(account, changes, words):
    with pytest.raises(RequestRefused, match=words):
        account.owner.set_asset(**TOKEN | changes, currency="USD", decimals=18)


def test_a_settlement_is_recorded_once_and_gives_nothing_back(account, agent):
    sdk = agent.sdk()
    receipt = sdk.authorize_spend(url="https://api.example.com/", x402=offer()["x402"])
    size = account.size()
    for _ in range(2):
        sdk.report_settlement(receipt, success=False, error_reason="settlement_pending")
    for transaction in ("0xfirst", "0xsecond"):
        sdk.report_settlement(receipt, success=True, transaction=transaction)
    sdk.report_settlement(receipt, success=False)
    reports = [(e["of"], e["success"], e["transaction"]) for e in ledger(account)[size:]]
    assert reports == [(size - 1, False, None), (size - 1, True, "0xfirst")]
    assert account.owner.decision(receipt.receipt_id).settlement.transaction == "0xfirst"
    assert budget(agent)["spent"] == "0.01"


def test_only_an_agents_own_allow_can_be_reported(account, agent):
    sdk = agent.sdk()
    with pytest.raises(SpendDenied) as denied:
        sdk.authorize_spend(url="https://api.example.com/", x402=offer(**TOKEN)["x402"])
    assert denied.value.receipt.amount is None
    with pytest.raises(RequestRefused, match="is a deny"):
        sdk.report_settlement(denied.value.receipt, success=True)
    others = (
        account.agent().sdk().authorize_spend(domain="api.example.com", amount=1, currency="USD")
    )
    with pytest.raises(RequestRefused, match="no decision"):
        sdk.report_settlement(others, success=True)


def test_a_freeze_says_what_could_still_be_collected(account, agent, clock):
    clock.advance(0)
    ok(account.agent().ask(amount="0.40"))
    ok(agent.ask(**offer(amount="2000", maxTimeoutSeconds=DAY_S)))
    for amount, success in (("30000", False), ("500000", True)):
        report = {"receipt_id": ok(agent.ask(**offer(amount=amount)))["receipt_id"]}
        body = report | {"success": success, "transaction": b64encode(b"\xff" * 32).decode()}
        ok(account.gate.call(agent.key, "POST", "/v1/settlements", json=body))
    ok(agent.ask(**offer(amount="9000000")), 403)

    assert account.owner.freeze("shopper").collectable == {"USD": "0.032"}
    left = []
    for step_s in (0, 60, 299, 1, DAY_S):
        clock.advance(step_s)
        left.append(account.owner.freeze().collectable.get("USD"))
    assert left == ["0.432", "0.032", "0.032", "0.002", None]


def test_a_stop_does_not_wait_for_that_sum(account, agent, monkeypatch):
    monkeypatch.setattr("policy_service.gate.admin.stops.COLLECTABLE_WAIT_S", 0)
    ok(agent.ask())
    reply = account.owner.freeze()
    assert (reply.state, reply.collectable) == ("frozen", None)
    assert account.owner.collectable().amounts == {"USD": "1.00"}


INVALID, SCHEME, ASSET = "invalid_terms", "unsupported_scheme", "unknown_asset"
PUBLIC_CHALLENGES = {
    "01": [("0.01", [])],
    "02": [("0.01", [])],
    "03": [("0.01", [])],
    "04": [("0.01", [])],
    "05": [("5.00", ["per_tx_cap_exceeded"])],
    "06": [("0.01", [])],
    "07": [(None, [ASSET])],
    "08": [(None, [INVALID, SCHEME, ASSET])],
    "09": [(None, [INVALID, SCHEME])],
    "10": [(None, [INVALID, SCHEME])],
    "11": [(None, [ASSET])],
    "13": [("0.01", []), (None, [SCHEME])],
    "14": [("0.10", [])],
    "15": [("0.10", [])],
    "23": [(None, [INVALID, ASSET])] * 2,
    "24": [(None, [INVALID])],
}


def offers_in(value):
    """Each `accepts` entry, with its version, wherever the carrier put it."""
    if isinstance(value, dict) and "accepts" in value:
        return [(value["x402Version"], entry) for entry in value["accepts"]]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return [found for each in inner for found in offers_in(each)]


def test_every_public_challenge_gets_its_answer(account):
    public_json("x402/01-v1-spec-body.json")
    answers = {}
    for path in sorted((DATA / "x402").glob("*.json")):
        challenge, agent = public_json(path)["challenge"], account.agent()
        answers[path.name[:2]] = []
        for version, entry in offers_in(challenge) or [(2, challenge)]:
            asked = offer() | {"x402": {"version": int(version), "requirements": entry}}
            reply = agent.ask(**asked).json()
            answers[path.name[:2]].append((reply["amount"], [r["code"] for r in reply["reasons"]]))
    assert answers == PUBLIC_CHALLENGES
