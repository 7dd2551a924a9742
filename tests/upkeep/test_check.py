import shutil

import pytest

from tests.audit.ledgers import stranger
from tests.support.gates import ThreadGate
from tests.support.terms import TERMS, offer
from tests.upkeep.folders import execute, upkeep


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with ThreadGate(tmp_path_factory.mktemp("checked")) as gate:
        account = gate.first_account()
        agent = account.agent("shopper")
        assert agent.codes(idempotency_key="once") == agent.codes(**offer()) == []
        account.owner.set_asset(TERMS["network"], "0x" + "2" * 40, currency="USD", decimals=6)
        account.owner.revoke_key(account.owner.issue_key("auditor").key_id)
        account.owner.freeze("shopper")
        account.owner.freeze()
    return gate.folder.path


@pytest.fixture
def stopped(original, tmp_path):
    return ThreadGate(shutil.copytree(original, tmp_path / "copy"))


def test_untouched_tables_agree(stopped):
    [(size,)] = execute(stopped.folder.database, "SELECT count(*) FROM entries")
    checked = upkeep(stopped, "check", "--json").json()
    assert checked == [{"account": "default", "entries": size, "faults": []}]


CHANGES = {
    "UPDATE accounts SET frozen_seq = NULL": "has frozen_seq None",
    "DELETE FROM accounts": "has entries but no row",
    "UPDATE credentials SET frozen_seq = NULL": "credentials: cred_",
    "UPDATE credentials SET policy = replace(policy, 'api.', 'www.')": "has policy",
    "UPDATE keys SET revoked_at_s = NULL": "has revoked_at_s None",
    "UPDATE keys SET role = 'owner'": "has role 'owner'",
    "UPDATE assets SET decimals = 18": "has decimals 18",
    "DELETE FROM marks": "marks: the totals",
    "UPDATE marks SET micros = 'none'": "malformed",
    "UPDATE entries SET retry_hash = NULL": "wrong retry_hash",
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
