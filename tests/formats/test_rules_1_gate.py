"""A gate that was saved under rules 1 opens whole, and answers as it did then."""

import psycopg
import pytest

from tests.cli.running import invoke
from tests.formats.rules_1 import ANSWERS, ENTRIES, KEY_SET, KEYS, read, unpack
from tests.support.gates import ThreadGate
from tests.upkeep.folders import upkeep

ENDED_S = ANSWERS["reads"][0]["at_s"]
# A newer gate adds entries of its own, which moves every later one, and may reword a message.
FREE_IN_READS = {"ledger_size"}
FREE_IN_NEXT_STEPS = FREE_IN_READS | {"receipt", "receipt_id", "approval_id", "lease_id", "seq"}
FREE_IN_NEXT_STEPS |= {"message", "detail", "title"}


def comparable(now, then, free):
    """Both answers, less the free fields and those that a newer gate has added."""
    if isinstance(now, dict) and isinstance(then, dict):
        names = [name for name in then if name not in free]
        pairs = {name: comparable(now.get(name, "missing"), then[name], free) for name in names}
        return tuple({name: pair[side] for name, pair in pairs.items()} for side in (0, 1))
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        pairs = [comparable(*each, free) for each in zip(now, then, strict=True)]
        return tuple([pair[side] for pair in pairs] for side in (0, 1))
    return now, then


def assert_answers(gate, calls, free, keys=KEYS):
    for call in calls:
        gate.clock.set(call["at_s"])
        reply = gate.call(keys[call["caller"]], call["method"], call["path"], json=call["body"])
        now, then = reply.json(), call["reply"]
        if call["path"] == "/v1/assets":  # more may be built in since
            now["items"] = [asset for asset in now["items"] if asset in then["items"]]
        now, then = comparable(now, then, free)
        assert (reply.status_code, now) == (call["status"], then), (call["caller"], call["path"])


def assert_passes_audit(gate):
    export = gate.folder.path / "export"
    assert upkeep(gate, "audit", "export", "--out", export).code == 0
    assert export.read_text(encoding="utf-8").split()[: len(ENTRIES)] == ENTRIES
    assert invoke("audit", "verify", export, "--keys", KEY_SET).code == 0
    checked = upkeep(gate, "check")
    assert checked.code == 0, checked.out + checked.err


def on_sqlite(folder, _):
    return ThreadGate(unpack(folder, "spendgate.db", "signing.key", "owner.key"))


def moved_to_postgres(folder, request):
    url = request.getfixturevalue("postgres").new_database()
    assert upkeep(on_sqlite(folder, request), "migrate-to", url).code == 0
    return ThreadGate(folder, database_url=url)


def on_postgres(folder, request):
    url = request.getfixturevalue("postgres").new_database()
    with psycopg.connect(url) as connection:
        connection.execute(read("postgres.sql"))
    return ThreadGate(unpack(folder, "signing.key", "owner.key"), database_url=url)


@pytest.mark.parametrize("saved", [on_sqlite, moved_to_postgres, on_postgres])
def test_it_answers_as_it_did_and_goes_on_as_it_would_have(saved, request, tmp_path):
    gate = saved(tmp_path / "gate", request)
    gate.clock.set(ENDED_S)
    with gate:
        assert_answers(gate, ANSWERS["reads"], FREE_IN_READS)
        assert_answers(gate, ANSWERS["next_steps"], FREE_IN_NEXT_STEPS)
        assert_passes_audit(gate)


def test_its_backup_restores_with_its_history_and_totals(new_database, tmp_path):
    gate = ThreadGate(tmp_path / "gate")
    assert upkeep(gate, "restore", unpack(tmp_path, "backup") / "backup").code == 0
    if url := new_database():
        assert upkeep(gate, "migrate-to", url).code == 0
    # A restore replaces owners' keys, freezes agents and happens today, when windows have moved.
    kept = [
        call | {"at_s": None}
        for call in ANSWERS["reads"]
        if call["caller"] != "second owner"
        and call["path"].split("?")[0].endswith(("/decisions", "/versions", "/assets"))
    ]
    denied_before = [
        call | {"at_s": None}
        for call in ANSWERS["reads"]
        if call["reply"].get("decision") == "deny"
    ]
    with ThreadGate(gate.folder.path, database_url=url) as gate:
        account = gate.first_account()
        assert_answers(gate, kept + denied_before, (), KEYS | {"owner": account.owner_key})
        then = next(c for c in ANSWERS["reads"] if c["path"] == "/v1/approvals?pending=false")
        assert [each.approval_id for each in account.owner.approvals(pending=False)] == [
            each["approval_id"] for each in then["reply"]["items"]
        ]
        assert account.owner.credential("yen").usage[-1].spent == "300"
        then = next(c for c in ANSWERS["reads"] if c["path"] == "/v1/account")
        assert [each.model_dump() for each in account.owner.account().usage] == (
            then["reply"]["usage"]
        )
        assert_passes_audit(gate)
