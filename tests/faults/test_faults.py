"""The short run, and proof that its checks can fail."""

import json
from base64 import urlsafe_b64encode
from dataclasses import replace

import pytest

from tests.faults.checker import Checker
from tests.faults.run import run
from tests.support.postgres import INITDB
from tests.support.tools import require

SEED = 1


@pytest.fixture(scope="module", autouse=True)
def programs():
    require("faketime", "faketime")
    require("prlimit", "prlimit")


@pytest.fixture
def initdb():
    return require("PostgreSQL", *INITDB)


def assert_sound(outcome):
    assert outcome.violations == []
    for needed in ("allows", "replays", "failed requests", "decisions under a stop"):
        assert outcome.seen[needed], f"the run had no {needed}"
    assert outcome.seen["clock adjustments"]
    assert any("limit_exceeded" in what for what in outcome.seen), "no cap was reached"


def assert_every_fault_struck(outcome, kinds):
    assert len(outcome.faults.keys() | {"fill_disk"}) == kinds
    if "fill_disk" not in outcome.faults:
        pytest.skip("a tmpfs cannot be mounted here, so every fault but the full disk was tried")


def found(violations, promise, words):
    return any(each.promise == promise and words in each.detail for each in violations)


def test_three_replicas_keep_the_promises_through_every_fault(tmp_path, initdb):
    outcome = run(tmp_path, 15, SEED, initdb)
    assert_sound(outcome)
    assert_every_fault_struck(outcome, kinds=15)


def test_sqlite_keeps_the_promises_through_every_fault(tmp_path):
    outcome = run(tmp_path, 12, SEED)
    assert_sound(outcome)

    # In this test, so that no other worker has to repeat the run.
    checker = max(outcome.checkers, key=lambda each: len(each.allows))
    for promise, words, calls, tokens in falsified(checker):
        assert found(Checker(calls, tokens, outcome.jwks).violations(), promise, words), words

    assert_every_fault_struck(outcome, kinds=12)
    assert outcome.seen["freezes on a full disk"]


def is_plain_allow(call):
    clock_was_left_alone = call.clock_before.steps == call.clock_after.steps
    return call.status == 200 and not call.reply["replayed"] and clock_was_left_alone


def falsified(checker):
    """A sound history, with one lie at a time, and what the checker must say of it."""
    calls, tokens = checker.calls, checker.tokens
    allowed = next(call for call in reversed(checker.signed) if is_plain_allow(call))
    allow = checker.claims[allowed.reply["receipt"]]

    def with_entry(seq, **claims):
        header, _, signature = tokens[seq].split(".")
        payload = urlsafe_b64encode(json.dumps(checker.entries[seq] | claims).encode())
        token = f"{header}.{payload.decode().rstrip('=')}.{signature}"
        return calls, [*tokens[:seq], token, *tokens[seq + 1 :]]

    def with_call(**fields):
        return [*calls, replace(allowed, **fields)], tokens

    seq, just_before_s = allow["seq"], allowed.sent_s - 1e-6
    yield 1, "lifetime cap of the account", *with_entry(seq, amount="5000")
    yield 1, f"1m cap of {allow['credential_id']}", *with_entry(seq, amount="5000")
    clock = allowed.clock_after
    yield 1, "not dated by", *with_call(clock_after=clock._replace(wall_s=allow["iat"] - 6))
    yield 1, "not dated by", *with_call(clock_before=clock._replace(wall_s=allow["iat"] + 2))
    adjustment = {"kind": "clock_adjusted", "offset_s": 2**39, "decision": None}
    yield 1, "ledger time has gained", *with_entry(seq - 1, **adjustment)
    yield 2, "is not in the ledger", calls, tokens[:seq]
    revocation = {"verb": "revoke", "reply": {"changed": False}, "ended_s": just_before_s}
    yield 3, "after a stop had returned", *with_call(**revocation)
    yield 3, "a freeze on a full disk", *with_call(verb="freeze", urgent=True, status=503)
    yield 3, "follows a stop", *with_entry(seq - 1, kind="account_frozen", credential_id=None)
    yield 4, "a 403 came with allow", *with_call(status=403)
    yield 4, "no policy covers", *with_entry(seq, domain="other.example.com")
    yield 5, "bad signature", *with_entry(0, account="another")
    yield 5, "does not extend the checkpoint", *with_entry(0, account="another")


def test_it_catches_a_gate_without_its_lock(tmp_path, initdb):
    violations = run(tmp_path, 8, SEED, initdb, mutant="no_lock", only=["pause_writer"]).violations
    assert found(violations, 2, "is not in the ledger")
    assert found(violations, 5, "a fork")
    assert found(violations, 5, "`spendgate audit` says")


def test_it_catches_a_gate_that_replies_before_it_commits(tmp_path):
    violations = run(
        tmp_path, 6, SEED, mutant="reply_before_commit", only=["tear_a_write"]
    ).violations
    assert found(violations, 2, "is not in the ledger")
    assert found(violations, 5, "`spendgate audit` says")


def test_it_catches_a_gate_that_recovers_without_its_unsaved_totals(tmp_path):
    # It takes many decisions to leave much unsaved, and then to reach a cap.
    options = {"mutant": "no_replay", "only": ["kill_writer"], "decisions_between": 400}
    violations = run(tmp_path, 2, SEED, **options).violations
    assert found(violations, 1, "cap of")
    assert found(violations, 5, "`spendgate audit` says")
    assert found(violations, 5, "`spendgate check` says")


def test_it_catches_a_gate_that_ages_when_the_clock_returns(tmp_path):
    outcome = run(tmp_path, 1, SEED, mutant="no_clock_undo", only=["step_back_and_return"])
    assert found(outcome.violations, 1, "ledger time has gained")
