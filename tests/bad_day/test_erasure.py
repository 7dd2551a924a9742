"""Erasing text on SQLite while a long read, such as a backup, keeps the old pages in use."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api.checks import claims_of, ok, problem
from tests.bad_day.helpers import long_read
from tests.support.gates import ProcessGate
from tests.support.receiver import eventually

SECRET = "words-that-must-go"


def memo(account):
    seq = claims_of(ok(account.agent().ask(memo=SECRET))["receipt"])["seq"]
    return f"/v1/ledger/entries/{seq}/text"


def destination(account):
    added = account.owner.add_alert_destination(f"https://127.0.0.1:1/{SECRET}")
    return f"/v1/alerts/destinations/{added.destination_id}"


def files_with_secret(gate):
    """Closing a file drops this process's locks on it, so no long read may be open."""
    files = [path for path in gate.folder.path.iterdir() if path.is_file()]
    return [path.name for path in files if SECRET.encode() in path.read_bytes()]


@pytest.fixture
def gate(tmp_path):
    with ProcessGate(tmp_path / "gate", "--alerts-allow", "127.0.0.1") as gate:
        yield gate


@pytest.fixture(params=[memo, destination])
def begin_erasure(request, gate):
    """Call it to get the future reply of an erasure that has reached the ledger."""
    account = gate.first_account()
    path, size = request.param(account), account.size()
    assert files_with_secret(gate)

    def begin():
        reply = beside.submit(account.call, "DELETE", path)
        eventually(lambda: account.size() > size)
        return reply

    with ThreadPoolExecutor() as beside:
        yield begin


def test_an_erasure_that_must_wait_delays_no_freeze_and_is_finished_later(gate, begin_erasure):
    with long_read(gate):
        erasure = begin_erasure()
        assert gate.first_account().owner.freeze().changed
        assert not erasure.done(), "the freeze waited for the erasure"
        problem(erasure.result(), 503, "erasure_pending")
    eventually(lambda: not files_with_secret(gate))


def test_an_erasure_is_confirmed_only_once_no_file_holds_the_text(gate, begin_erasure):
    with long_read(gate):
        erasure = begin_erasure()
    ok(erasure.result())
    assert files_with_secret(gate) == []


def test_erasing_again_is_not_confirmed_while_the_copy_remains(gate):
    account = gate.first_account()
    path = memo(account)
    with long_read(gate):
        for _ in range(2):
            problem(account.call("DELETE", path), 503, "erasure_pending")
    ok(account.call("DELETE", path))
    assert files_with_secret(gate) == []
