"""The first release beside this one: its SDKs work, and its verifier refuses newer rules."""

import json
import shutil

import pytest
from filelock import FileLock

from tests.audit.by_hand import adoption, allow, opened
from tests.formats.released import run_python
from tests.support.terms import TERMS
from tests.support.tools import require
from tests.test_typescript import PACKAGE, install_tools, run

PYTHON = """
import json
from spendgate import Gate, Owner, SpendDenied

url = "https://api.example.com/search"
with Gate() as gate, Owner() as owner:
    receipt = gate.authorize_spend(url=url, x402=json.loads(sys.argv[1]), memo="A memo")
    gate.report_settlement(receipt, success=True)
    try:
        gate.authorize_spend(url=url, amount="1", currency="USD")
    except SpendDenied as denied:
        print(*denied.codes)
    owner.approve(next(owner.approvals()).approval_id)
    owner.release(gate.authorize_spend(url=url, amount="1", currency="USD").receipt_id, "0.25")
    print(gate.check_spend(url=url, amount="2", currency="USD").obstacles[0].code)
    with gate.run("nightly") as run:
        run.checkpoint()
    print(owner.backtest("shopper", per_tx_max="0").newly_denied.decisions)
    owner.change_policy("shopper", daily_max="4")
    print(gate.budget().remaining, gate.freeze_self("Done").state, owner.unfreeze("shopper").state)
    print(len(list(owner.decisions())), *[run.status for run in owner.runs()])
    for read in (owner.credentials, owner.keys, owner.assets, owner.entries, owner.checkpoint):
        assert list(read())
    assert owner.account().state == "active" and owner.inclusion_proof(0).hashes
"""
NODE = """
import { Gate } from "./dist/index.js";

const url = "https://api.example.com/search";
const gate = new Gate();
const receipt = await gate.authorizeSpend({ url, x402: JSON.parse(process.argv[2]) });
await gate.reportSettlement(receipt, { success: true });
await gate.authorizeSpend({ url, amount: "1", currency: "USD" }).catch((denied) => {
  console.log(...denied.codes);
});
await gate.authorizeSpend({ url, amount: "0.5", currency: "USD" });
console.log((await gate.checkSpend({ url, amount: "2", currency: "USD" })).obstacles[0].code);
await gate.run("nightly", (run) => run.checkpoint());
console.log((await gate.budget()).remaining, (await gate.freezeSelf("Done")).state);
await gate.close();
"""
OFFER = json.dumps({"version": 2, "requirements": TERMS})


@pytest.fixture
def settings(account):
    return {
        "SPENDGATE_URL": account.gate.url,
        "SPENDGATE_OWNER_KEY": account.owner_key,
        "SPENDGATE_AGENT_KEY": account.agent("shopper", approval_above="0.5").key,
        "SPENDGATE_PUBLIC_KEY": account.owner.key_set().keys[0].x,
    }


def test_python(release, settings):
    ran = run_python(release, PYTHON, OFFER, **settings)
    assert ran.stdout.splitlines() == [
        "approval_required",
        "per_tx_cap_exceeded",
        "2",
        "3.24 frozen active",
        "3 completed",
    ], ran.stderr
    assert ran.returncode == 0, ran.stderr


def test_typescript(release, settings, account):
    require("Node", "npm")
    package = release / "clients" / "typescript"
    with FileLock(PACKAGE / ".test.lock"):
        install_tools()
        shutil.copytree(PACKAGE / "node_modules" / "jose", package / "node_modules" / "jose")
        # Its types are not checked again, so the generated ones are not needed.
        run(package, PACKAGE / "node_modules" / ".bin" / "tsc", "--noCheck", "--types", "jose")
    (package / "buy.mjs").write_text(NODE)
    assert run(package, "node", "buy.mjs", OFFER, **settings).splitlines() == [
        "approval_required",
        "per_tx_cap_exceeded",
        "4.49 frozen",
    ]
    assert [each.status for each in account.owner.runs()] == ["completed"]


@pytest.mark.parametrize(
    ("ledger", "code", "words"),
    [
        (opened(1).then(allow()), 0, "1 allowed"),
        (opened(1).then(allow(), adoption()), 1, "upgrade"),
        (opened(2), 1, "upgrade"),
    ],
    ids=["rules 1", "adopted", "opened"],
)
def test_the_released_verifier_refuses_newer_rules(release, tmp_path, ledger, code, words):
    export, trust = ledger.save(tmp_path / "export"), f"--public-key={ledger.signer.public_key}"
    command = "from policy_service.cli.main import main; main()"
    ran = run_python(release, command, "audit", "verify", export, trust)
    assert (ran.returncode, words in ran.stdout) == (code, True), ran.stdout + ran.stderr
