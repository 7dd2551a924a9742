import shutil
from ipaddress import ip_network

import pytest

from policy_service.settings import Settings
from tests.audit.ledgers import stranger
from tests.support.gates import PURCHASE, ThreadGate
from tests.support.terms import TERMS, offer
from tests.upkeep.folders import execute, upkeep


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    settings = Settings(alert_networks=(ip_network("127.0.0.1"),), sends_alerts=False)
    with ThreadGate(tmp_path_factory.mktemp("checked"), settings) as gate:
        account = gate.first_account()
        agent = account.agent("shopper")
        assert agent.codes(idempotency_key="once") == agent.codes(**offer()) == []
        paid, unpaid = (agent.ask().json()["receipt_id"] for _ in range(2))
        report = {"receipt_id": paid, "success": True}
        agent.call("POST", "/v1/settlements", json=report).raise_for_status()
        account.owner.release(unpaid, "0.40")
        lease = agent.run_with_lease()
        closing = "/v1/runs/{run_id}/leases/{lease_id}/close".format(**lease)
        agent.call("POST", closing, json={"used": "0.04"}).raise_for_status()
        account.owner.pause_run(lease["run_id"])
        account.owner.add_alert_destination("http://127.0.0.1/never-sent")
        account.owner.set_asset(TERMS["network"], "0x" + "2" * 40, currency="USD", decimals=6)
        account.owner.revoke_key(account.owner.issue_key("auditor").key_id)
    # Without housekeeping, these stay in the backlog.
    with ThreadGate(gate.folder.path, Settings(sends_alerts=False, keeps_house=False)) as gate:
        gate.call(agent.key, "POST", "/v1/authorize_spend", json=PURCHASE).raise_for_status()
        owner = gate.first_account().owner
        owner.freeze("shopper")
        owner.freeze()
    return gate.folder.path


@pytest.fixture
def stopped(original, tmp_path):
    return ThreadGate(shutil.copytree(original, tmp_path / "copy"))


def test_untouched_tables_agree(stopped):
    [(size,)] = execute(stopped.folder.database, "SELECT count(*) FROM entries")
    checked = upkeep(stopped, "check", "--json").json()
    assert checked == [{"account": "default", "entries": size, "faults": []}]


UNSAVED = "seq >= (SELECT saved_size FROM accounts)"
CHANGES = {
    "UPDATE accounts SET frozen_seq = NULL": "has frozen_seq None",
    "DELETE FROM accounts": "has entries but no row",
    "UPDATE credentials SET frozen_seq = NULL": "credentials: cred_",
    "UPDATE credentials SET policy = replace(policy, 'api.', 'www.')": "has policy",
    "UPDATE keys SET revoked_at_s = NULL": "has revoked_at_s None",
    "UPDATE keys SET role = 'owner'": "has role 'owner'",
    "UPDATE assets SET decimals = 18": "has decimals 18",
    "UPDATE marks SET size = 1000 WHERE scope LIKE '%/models'": "beyond the ledger's end",
    "DELETE FROM marks": "marks: the totals",
    "UPDATE marks SET micros = 'none'": "malformed",
    "UPDATE entries SET retry_hash = NULL": "wrong retry_hash",
    "UPDATE entries SET released_micros = NULL WHERE topic = 'allow'": "released_micros=400000",
    "UPDATE entries SET released_micros = NULL WHERE topic = 'lease_granted'": "micros=60000",
    "UPDATE entries SET settled_seq = NULL": "paid=True",
    "UPDATE entries SET settled_seq = settled_seq + 1": "has Outcome(",
    "UPDATE entries SET open_until_s = 1 WHERE settled_seq": "paid=False",
    "UPDATE entries SET open_until_s = open_until_s - 1": "wrong open_until_s",
    "UPDATE entries SET open_until_s = NULL": "wrong open_until_s",
    f"UPDATE entries SET postings = NULL WHERE {UNSAVED}": "marks: the totals",
    f"UPDATE entries SET postings = replace(postings, '1000000', '1') WHERE {UNSAVED}": "marks:",
    "UPDATE accounts SET saved_size = size": "marks: the totals",
    "DELETE FROM credential_index WHERE topic = 'allow'": "credential_index: entry",
    "UPDATE credential_index SET topic = 'deny' WHERE topic = 'allow'": "is listed wrongly",
    "DELETE FROM retry_index": "retry_index: entry",
    "INSERT INTO retry_index SELECT retry_hash, account_id, 0 FROM retry_index": "listed wrongly",
    "UPDATE runs SET ordered = 'run'": "has the order 'run'",
    "DELETE FROM destinations": "is only in the ledger",
    "UPDATE destinations SET id = 'dest_0'": "dest_0 is only in the table",
    "UPDATE entries SET hashes = zeroblob(32) WHERE seq = 2": "row 2 has the wrong hashes",
    "UPDATE entries SET jws = jws || 'A' WHERE seq = 2": "Check 2 (signatures) failed at entry 2",
    "DELETE FROM entries WHERE seq = 2": "Check 3 (order) failed at entry 2",
    "DELETE FROM entries WHERE topic = 'account_frozen'": "has size",
    "INSERT INTO secrets SELECT x'00', account_id, key_id FROM secrets LIMIT 1": "has 2, and",
    "INSERT INTO signing_keys VALUES (2, 'STRANGER', NULL)": "no key handed over to",
    "UPDATE signing_keys SET public_key = 'none'": "signing_keys: a row is malformed",
}


@pytest.mark.parametrize(("statement", "words"), CHANGES.items(), ids=CHANGES)
def test_a_change_behind_the_ledgers_back_is_named(stopped, statement, words):
    execute(stopped.folder.database, statement.replace("STRANGER", stranger().public_key))
    ran = upkeep(stopped, "check")
    assert ran.code == 1, ran.err
    assert words in ran.out
