"""Saves a gate in which every reason code, kind of entry and policy field decides something.

python -m tests.formats.make_rules tests/formats/N-rules

Run it once for each released version of the rules. What it has saved never changes. Its keys guard
nothing.
"""

import gzip
import json
import shutil
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from unittest.mock import patch

from policy_service.upkeep import backup
from tests.api.checks import AUTHORIZE, DAY_S, HOUR_S, ok
from tests.api.routes import HOOK, TOKEN
from tests.cli.running import invoke
from tests.support.gates import PURCHASE, Agent, ThreadGate
from tests.support.postgres import INITDB, Postgres
from tests.support.terms import TERMS, offer
from tests.upkeep.folders import execute, upkeep

# A Saturday. In Paris the next day has 25 hours, and the week and the month end soon after.
BEGUN_S = int(datetime(2025, 10, 25, 12, 0, 7, tzinfo=UTC).timestamp())
LATER_S = (90, 2 * HOUR_S, DAY_S + 2 * HOUR_S, 8 * DAY_S, 40 * DAY_S)
SOLANA = {
    "network": "solana",
    "asset": "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v",
    "payTo": "9xQeWvG816bUx9EPjHmaT23yvVM2ZWbrrpZb9PusVFin",
}
TESTNET = {"network": "eip155:84532", "asset": "0x036CbD53842c5426634e7929541eC2318f3dCF7e"}
EURO_TOKEN = {"network": "base", "asset": "0x60a3E35Cc302bFA44Cb288Bc5a4F316Fdb1adb42"}


def offer_1(**changes):
    return offer(1, **{"network": "base", "maxAmountRequired": "20000"} | changes)


class Story:
    """Lives through the ledger, and checks each verdict against what it means to show."""

    def __init__(self, gate):
        self.agents, self.keyed, self.left = {}, {}, {}
        self.move_to(gate)

    def move_to(self, gate):
        self.gate, self.account = gate, gate.first_account()
        self.owner, self.wait = self.account.owner, gate.clock.advance
        for agent in self.agents.values():
            agent.account = self.account

    def agent(self, name, **policy):
        self.agents[name] = self.account.agent(name, **policy)

    def ask(self, name, *codes, **fields):
        body = {field: value for field, value in (PURCHASE | fields).items() if value is not None}
        reply = self.agents[name].call("POST", AUTHORIZE, json=body).json()
        assert [reason["code"] for reason in reply["reasons"]] == list(codes), (name, reply)
        if "idempotency_key" in body:
            self.keyed[name, body["idempotency_key"]] = body
        self.wait(1)
        return reply

    def settle(self, name, allow, success, **more):
        report = {"receipt_id": allow["receipt_id"], "success": success, **more}
        ok(self.agents[name].call("POST", "/v1/settlements", json=report))

    def destinations(self):
        allowed = ["*.example.com", "http://plain.test", "ports.test:8443", "[::1]", "bücher.test"]
        self.agent("Zoë 1", allowed_domains=allowed, blocked_domains=["bad.example.com"])
        ask = partial(self.ask, "Zoë 1", amount="0.005")
        ask(url="https://A_b.Example.com./p%20q?secret=1", memo="Café \U0001f600\nsecond line")
        ask(url="http://plain.test/")
        ask(url="http://plain.test:443/")
        ask(url="http://[::1]:8080/")
        ask(url="https://BÜCHER.test/")
        ask(url=None, domain="ports.test:8443")
        ask("domain_not_allowed", url=None, domain="ports.test")
        ask("domain_not_allowed", url="https://192.0.2.1/")
        ask("domain_blocked", url="https://bad.example.com/")
        ask("insecure_url", url="http://api.example.com/")
        ask("currency_mismatch", currency="EUR")
        ask("per_tx_cap_exceeded", amount="1.0000001", idempotency_key="a deny")
        self.agents["bare"] = Agent(self.account, self.owner.issue_credential("bare"))
        self.ask("bare", "no_policy", idempotency_key="a deny")

    def terms(self):
        self.agent("payer")
        ask, settle = partial(self.ask, "payer"), partial(self.settle, "payer")
        paid = ask(**offer_1(), idempotency_key="68fcbbc7-paid")
        settle(paid, False, error_reason="insufficient_funds")
        settle(paid, True, transaction="0x" + "ab" * 32)
        self.left["settled"] = paid["receipt_id"]
        up_to = ask(**offer(scheme="upto", amount="500000"))
        settle(up_to, True)
        self.owner.release(up_to["receipt_id"], "0.2")
        failed = ask(**offer(**TESTNET))
        settle(failed, False)
        self.owner.release(failed["receipt_id"])
        settle(failed, True)
        ask(**offer_1(**SOLANA))
        ask("unknown_asset", **offer(**TOKEN))
        self.owner.set_asset(**TOKEN, currency="USD", decimals=18)
        ask(**offer(**TOKEN, amount="1"))
        self.owner.remove_asset(**TOKEN)
        ask("unknown_asset", **offer(**TOKEN))
        ask("unknown_asset", **offer_1(network="story"))
        ask("unsupported_scheme", **offer(scheme="escrow"))
        ask("invalid_terms", **offer(amount="1e3", payTo="no one", maxTimeoutSeconds=0))
        ask("validity_too_long", **offer(maxTimeoutSeconds=9 * DAY_S))
        ask("per_tx_cap_exceeded", "daily_cap_exceeded", **offer(amount="9" * 78))

        only = {"allowed_payees": [TERMS["payTo"]], "allowed_assets": [TERMS["asset"]]}
        self.agent("picky", **only, allowed_networks=["base"], max_validity_s=300)
        ask = partial(self.ask, "picky")
        ask(**offer())
        ask(**offer_1())
        ask("payee_not_allowed", **offer(payTo="0x" + "aB" * 20))
        ask("network_not_allowed", "asset_not_allowed", **offer(**TESTNET))
        ask("validity_too_long", **offer(maxTimeoutSeconds=301))
        ask("payee_not_allowed", "network_not_allowed", "asset_not_allowed")

    def brakes(self):
        self.agent("looping", repeat_brake={"count": 2, "window": "90s"})
        for codes in ([], [], ["repeat_limit_exceeded"]):
            self.ask("looping", *codes, amount="0.5")
        self.wait(90)
        self.ask("looping", amount="0.5")
        self.owner.change_policy("looping", denial_brake={"count": 2, "window": "10m"})
        self.ask("looping", "currency_mismatch", currency="GBP")
        self.wait(600)
        for _ in range(2):
            self.ask("looping", "currency_mismatch", currency="GBP")
        self.ask("looping", "credential_frozen")
        self.owner.unfreeze("looping")
        self.ask("looping", "currency_mismatch", currency="GBP")

    def approvals(self):
        self.agent("careful", approval_above="0.5", approval_ttl_s=120)
        ask = partial(self.ask, "careful")
        asked = ask("approval_required", memo="Please")
        ask("approval_required")
        self.owner.approve(asked["approval_id"])
        ask()
        self.owner.reject(ask("approval_required", **offer(amount="700000"))["approval_id"])
        ask("approval_rejected", **offer(amount="700000"))
        self.owner.approve(ask("approval_required", amount="0.8")["approval_id"])
        self.wait(120)
        for cents in range(80, 97):
            ask("approval_required", amount=f"0.{cents}")
        ask("approval_required", "too_many_approvals", amount="0.6")

    def retries_and_stops(self):
        self.agent("retrying", daily_max_minor=900)
        ask = partial(self.ask, "retrying")
        self.owner.release(ask(idempotency_key="released")["receipt_id"])
        ask("receipt_expired", idempotency_key="released")
        for key in ("stopped", "lifted", "late"):
            erased = ask(idempotency_key=key, memo="To erase" if key == "late" else None)
        self.owner.erase_text(self.owner.decision(erased["receipt_id"]).seq)
        responder = self.owner.issue_key("responder", label="pager")
        self.gate.call(responder.key, "POST", "/v1/account/freeze", json={"reason": "A drill"})
        ask("account_frozen", idempotency_key="stopped")
        self.owner.unfreeze()
        ask("receipt_expired", idempotency_key="lifted")
        self.wait(60)
        ask("receipt_expired", idempotency_key="late")
        self.agent("gone", expires_at=datetime.fromtimestamp(self.gate.clock() + 1, UTC))
        self.ask("gone")
        self.ask("gone", "policy_expired")
        self.owner.revoke("gone", reason="Finished")
        self.ask("gone", "credential_revoked", "policy_expired")
        self.owner.revoke_key(self.owner.issue_key("auditor").key_id)
        self.agents["retrying"].key = self.owner.rotate_key(self.agents["retrying"].key_id).key
        self.owner.remove_alert_destination(
            self.owner.add_alert_destination(HOOK["url"]).destination_id
        )

    def windows(self):
        self.owner.set_asset(**EURO_TOKEN, currency="EUR", decimals=6, testnet=True)
        self.agent(
            "euros",
            currency="EUR",
            daily_max_minor=150,
            timezone="Europe/Paris",
            limits=[
                {"window": "week", "max": "2.50"},
                {"window": "month", "max_count": 3, "timezone": "Asia/Kathmandu"},
            ],
        )
        self.agent(
            "yen",
            currency="JPY",
            allowed_domains=["*"],
            limits=[
                {"window": "5m", "max_count": 1, "per_domain": True},
                {"window": "7d", "max": 150, "per_domain": True},
                {"window": "lifetime", "max": 300},
            ],
        )
        self.agent("dinars", currency="KWD", per_tx_max_minor=1500, daily_max_minor=2000)
        euros = partial(self.ask, "euros", currency="EUR")
        yen = partial(self.ask, "yen", currency="JPY", amount="100")
        dinars = partial(self.ask, "dinars", currency="KWD", amount="1.5")
        self.ask("euros", **offer_1(**EURO_TOKEN, maxAmountRequired="1000000"))
        euros("daily_cap_exceeded")
        yen()
        yen("domain_count_exceeded", amount="0.5")
        yen(url="https://other.test/")
        dinars()
        self.wait(12 * HOUR_S)
        euros()
        yen("domain_limit_exceeded")
        dinars("daily_cap_exceeded")
        self.wait(13 * HOUR_S)
        euros("daily_cap_exceeded", "limit_exceeded")
        dinars()
        self.wait(12 * HOUR_S)
        euros()
        euros("count_exceeded", amount="0.1")
        self.wait(6 * DAY_S)
        euros()
        yen()
        yen("limit_exceeded", url="https://third.test/")

    def shared_limits(self):
        self.agent("shopper", allowed_domains=["*"], daily_max_minor=2000)
        self.owner.set_account_policy(
            currency="USD",
            daily_max="3",
            timezone="America/St_Johns",
            blocked_domains=["*.blocked.test"],
            limits=[
                {"window": "1h", "max": "1.5", "max_count": 2, "per_domain": True},
                {"window": "week", "max_count": 3, "timezone": "UTC"},
            ],
        )
        ask = partial(self.ask, "shopper")
        ask()
        self.ask("retrying", "account_domain_limit_exceeded")
        ask(amount="0.25")
        ask("account_domain_count_exceeded", amount="0.25")
        ask("domain_blocked", url="https://a.blocked.test/")
        ask(url="https://other.test/")
        ask("account_limit_exceeded", "account_count_exceeded", url="https://third.test/")
        self.ask("dinars", "currency_mismatch", currency="KWD")
        self.owner.set_account_policy(currency="USD", limits=[{"window": "lifetime", "max": 50}])

    def runs(self):
        self.agent("model", daily_model_cost_max="0.3", timezone="Asia/Tokyo")
        agent = self.agents["model"]
        for used in ("0.04", "0.15"):
            ids = agent.run_with_lease()
            close = "/v1/runs/{run_id}/leases/{lease_id}/close".format(**ids)
            ok(agent.call("POST", close, json={"used": used}))
            self.wait(1)
        for order in (self.owner.pause_run, self.owner.resume_run, self.owner.stop_run):
            order(ids["run_id"])
        usage = {"model_calls": 3, "input_tokens": 900, "cost_usd": "0.15"}
        report = {"usage": usage, "ended": "canceled", "exit_code": 143}
        ok(agent.call("POST", "/v1/runs/{run_id}/report".format(**ids), json=report))

    def loose_ends(self):
        for name in self.agents.keys() - {"gone", "bare"}:
            self.owner.unfreeze(name)
        self.owner.add_alert_destination(HOOK["url"])  # this gate sends no alerts
        self.owner.approve(self.ask("careful", "approval_required", amount="0.75")["approval_id"])
        self.left["pending"] = self.ask("careful", "approval_required")["approval_id"]
        self.left |= self.agents["model"].run_with_lease()
        for _ in range(2):
            self.ask("looping", amount="0.5")
        self.ask("looping", "currency_mismatch", currency="GBP")
        allow = self.ask("shopper", idempotency_key="standing", memo="Still open")
        self.left["unreleased"] = allow["receipt_id"]
        allow = self.ask("shopper", idempotency_key="given back")
        self.left["released"] = self.owner.release(allow["receipt_id"], "0.4").receipt_id


class Recorder:
    """Calls a gate, and keeps each request with its answer."""

    def __init__(self, gate, keys):
        self.gate, self.keys, self.calls = gate, keys, []

    def __call__(self, caller, path, body=None):
        method = "GET" if body is None else "POST"
        reply = self.gate.call(self.keys[caller], method, path, json=body)
        request = {"at_s": self.gate.clock(), "caller": caller, "method": method, "path": path}
        self.calls.append(
            request | {"body": body, "status": reply.status_code, "reply": reply.json()}
        )
        return reply.json()

    def take(self):
        calls, self.calls = self.calls, []
        return calls


def record_reads(call, story):
    lists = ["credentials", "keys", "approvals?pending=false", "approvals", "runs", "account"]
    lists += ["account/policy/versions", "alerts/destinations", "collectable", "assets"]
    for path in [*lists, "decisions?limit=2000"]:
        assert call("owner", f"/v1/{path}").get("next") is None
    for path in ("credentials", "decisions", "keys"):
        call("second owner", f"/v1/{path}")
    for name, agent in story.agents.items():
        call("owner", f"/v1/credentials/{agent.id}/policy/versions")
        call(name, "/v1/budget")
    for (name, key), body in story.keyed.items():
        if key not in ("68fcbbc7-paid", "given back"):  # these allows no longer stand
            assert call(name, AUTHORIZE, body)["replayed"]


def record_next_steps(call, story):
    left = story.left
    for name, key in (("payer", "68fcbbc7-paid"), ("shopper", "given back")):
        call(name, AUTHORIZE, story.keyed[name, key])
    call("shopper", AUTHORIZE, story.keyed["shopper", "standing"] | {"amount": "0.5"})
    for _ in range(2):
        call("careful", AUTHORIZE, PURCHASE | {"amount": "0.75"})
    call("owner", f"/v1/approvals/{left['pending']}/approve", {})
    call("careful", AUTHORIZE, PURCHASE)
    for _ in range(2):  # the repeat brake holds, and that trips the denial brake
        call("looping", AUTHORIZE, PURCHASE | {"amount": "0.5"})
    for allow in ("settled", "released", "unreleased", "unreleased"):
        call("owner", f"/v1/decisions/{left[allow]}/release", {"amount": "0.02"})
    call("payer", "/v1/settlements", {"receipt_id": left["settled"], "success": False})
    leases = f"/v1/runs/{left['run_id']}/leases"
    call("model", leases, {"at_least": "0.1"})
    for _ in range(2):
        call("model", f"{leases}/{left['lease_id']}/close", {"used": "0.01"})
    ended_s = call.gate.clock()
    for later_s in (0, *LATER_S):
        call.gate.clock.set(ended_s + later_s)
        for path in ("credentials", "account"):
            call("owner", f"/v1/{path}")
        call("yen", "/v1/check_spend", PURCHASE | {"currency": "JPY", "amount": "100"})


def live(scratch):
    """The stopped gate, its story and its callers' keys."""
    first, gate = ThreadGate(scratch / "first"), ThreadGate(scratch / "restored")
    first.clock.set(BEGUN_S)
    gate.clock = first.clock
    with first:
        story = Story(first)
        for part in (story.destinations, story.terms, story.brakes, story.approvals):
            part()
        ok(first.call(first.operator_key, "POST", "/v1/operator/signing_key/rotate"))
        for part in (story.retries_and_stops, story.windows, story.shared_limits, story.runs):
            part()
    unsigned = "INSERT INTO unsigned_denials SELECT account_id, id, 7 FROM credentials LIMIT 1"
    execute(first.folder.database, unsigned)
    assert upkeep(first, "backup", "--out", scratch / "earlier").code == 0
    with patch.object(backup, "open_gate", partial(backup.open_gate, clock=gate.clock)):
        assert upkeep(gate, "restore", scratch / "earlier").code == 0
    with gate:
        story.move_to(gate)
        story.loose_ends()
        second = gate.new_account("second")
        ok(second.agent("shopper").ask(idempotency_key="standing", memo="Another account's"))
    keys = {name: agent.key for name, agent in story.agents.items()}
    return gate, story, keys | {"owner": story.account.owner_key, "second owner": second.owner_key}


def copy_of(gate, path):
    copy = ThreadGate(shutil.copytree(gate.folder.path, path))
    copy.clock.set(gate.clock())
    return copy


def postgres_dump(gate):
    with Postgres(next(filter(shutil.which, INITDB))) as server:
        url = server.new_database()
        assert upkeep(gate, "migrate-to", url).code == 0
        command = [server.programs / "pg_dump", "--no-owner", "--rows-per-insert=100", url]
        lines = subprocess.check_output(command).splitlines(keepends=True)
    return b"".join(line for line in lines if not line.startswith(b"\\"))  # those are for psql


def make(out, scratch):
    gate, story, keys = live(scratch)
    assert upkeep(gate, "backup", "--out", scratch / "backup").code == 0
    folder = gate.folder
    kept = (folder.database, folder.signing_key, folder.owner_key, scratch / "backup")
    files = {path.name: path.read_bytes() for path in kept}
    files["postgres.sql"] = postgres_dump(copy_of(gate, scratch / "moved"))
    with copy_of(gate, scratch / "asked") as asked:
        invoke("audit", "export", "--out", scratch / "export", "--data-dir", asked.folder.path)
        key_set = asked.first_account().owner.key_set().model_dump_json(indent=2)
        call = Recorder(asked, keys)
        record_reads(call, story)
        answers = {"reads": call.take()}
        record_next_steps(call, story)
        answers["next_steps"] = call.take()
    files["export.txt"] = (scratch / "export").read_bytes()
    files["answers.json"] = json.dumps(answers).encode()
    files["keys.json"] = json.dumps(keys).encode()
    out.mkdir()
    (out / "jwks.json").write_text(key_set + "\n")
    for name, data in files.items():
        (out / f"{name}.gz").write_bytes(gzip.compress(data))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(sys.argv[1]), Path(scratch))
