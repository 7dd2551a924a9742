"""Saves a small gate with every kind of entry, for later versions to open.

python -m tests.formats.make tests/formats/N

Run it once for each new format. What it has saved never changes. Its keys guard nothing.
"""

import gzip
import json
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from tests.api.routes import TOKEN
from tests.cli.running import invoke
from tests.support.gates import ThreadGate
from tests.support.terms import offer
from tests.upkeep.folders import leave_unsigned_denials

MADE_AT_S = int(datetime(2027, 1, 2, 12, tzinfo=UTC).timestamp())


def live_a_little(account):
    owner = account.owner
    owner.set_account_policy(currency="USD", limits=[{"window": "lifetime", "max": 50}])
    owner.set_asset(**TOKEN, currency="USD", decimals=18)
    owner.remove_asset(**TOKEN)
    hook = owner.add_alert_destination("https://hooks.example.com/")  # this gate sends none
    agent = account.agent(
        "shopper",
        timezone="Asia/Tokyo",
        limits=[{"window": "lifetime", "max": 3, "max_count": 9, "per_domain": True}],
        approval_above="0.9",
        repeat_brake={"count": 5, "window": "1h"},
        daily_model_cost_max=1,
    )
    for answer in (owner.approve, owner.reject):
        answer(agent.ask().json()["approval_id"])
        agent.ask(memo="A memo")
    paid = agent.ask(**offer(), idempotency_key="kept").json()["receipt_id"]
    agent.call("POST", "/v1/settlements", json={"receipt_id": paid, "success": True})
    owner.release(agent.ask(amount="0.5").json()["receipt_id"], "0.25")
    owner.erase_text(owner.decision(paid).seq)
    ids = agent.run_with_lease()
    agent.call("POST", "/v1/runs/{run_id}/leases/{lease_id}/close".format(**ids), json={"used": 0})
    for order in (owner.pause_run, owner.resume_run, owner.stop_run):
        order(ids["run_id"])
    looping = account.agent("looping", denial_brake={"count": 1, "window": "1m"})
    looping.ask(amount="9")
    owner.revoke("looping")
    owner.revoke_key(looping.key_id)
    owner.freeze(reason="A reason")
    owner.unfreeze()
    owner.remove_alert_destination(hook.destination_id)
    return agent.key


def make(out):
    with tempfile.TemporaryDirectory() as scratch:
        first, gate = (ThreadGate(Path(scratch) / name) for name in ("first", "restored"))
        first.clock.set(MADE_AT_S)
        with first:
            agent_key = live_a_little(first.first_account())
            first.call(first.operator_key, "POST", "/v1/operator/signing_key/rotate")
        leave_unsigned_denials(first.folder.database)
        with first:
            pass
        backup = Path(scratch) / "backup"
        invoke("backup", "--out", backup, "--data-dir", first.folder.path)
        invoke("restore", backup, "--data-dir", gate.folder.path)
        out.mkdir()
        with gate:
            owner = gate.first_account().owner
            owner.unfreeze("shopper")
            invoke("audit", "export", "--out", out / "export.txt", "--data-dir", gate.folder.path)
            (out / "jwks.json").write_text(owner.key_set().model_dump_json(indent=2) + "\n")
        for path in (gate.folder.database, gate.folder.signing_key, gate.folder.owner_key, backup):
            (out / f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
        (out / "agent.json").write_text(json.dumps({"key": agent_key}) + "\n")


if __name__ == "__main__":
    make(Path(sys.argv[1]))
