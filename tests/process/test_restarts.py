import signal
from decimal import Decimal

from tests.api.checks import allowed_total, budget, checked_entries, claims_of, ok, problem
from tests.process.load import ROOMY, burst


def start_again(gate):
    gate.stop()
    gate.start()
    return gate.first_account()


def test_totals_retries_stops_and_revoked_keys_survive_a_kill(gate_process):
    account = gate_process.first_account()
    spender, frozen, revoked, keyless = (account.agent(daily_max_minor=100) for _ in range(4))
    frozen_account = gate_process.new_account()
    in_frozen_account = frozen_account.agent()
    keys, operator_key = account.owner.key_set(), gate_process.operator_key
    frozen_account.owner.freeze()
    account.owner.freeze(frozen.id)
    account.owner.revoke(revoked.id)
    account.owner.revoke_key(keyless.key_id)
    first = ok(spender.ask(amount="0.80", idempotency_key="k"))

    gate_process.kill()
    account = start_again(gate_process)

    assert spender.codes(amount="0.30") == ["daily_cap_exceeded"]
    assert ok(spender.ask(amount="0.80", idempotency_key="k")) == first | {"replayed": True}
    assert spender.codes(amount="0.20") == []
    assert frozen.codes() == ["credential_frozen"]
    assert revoked.codes() == ["credential_revoked"]
    assert in_frozen_account.codes() == ["account_frozen"]
    problem(keyless.ask(), 401)
    problem(gate_process.call(operator_key, "GET", "/v1/operator/accounts"), 401)
    assert account.owner.key_set() == keys


def test_every_receipt_handed_out_is_in_the_ledger_however_a_burst_ends(gate_process):
    account = gate_process.first_account()
    agent = account.agent(**ROOMY)
    history = checked_entries(account)

    def ask(number):
        return agent.ask(idempotency_key=f"{len(history)}-{number}")

    for ending in (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL):
        with burst(ask, until_gate_dies=True) as running:
            gate_process.process.send_signal(ending)
            gate_process.process.wait(30)
        account = start_again(gate_process)
        tokens = checked_entries(account)
        assert running.receipts() <= set(tokens)
        assert tokens[: len(history)] == history
        if ending == signal.SIGTERM:
            assert running.receipts() == set(tokens[len(history) :]), "a reply was dropped"

        # Whether or not its first attempt was recorded, each payment ends up counted once.
        sent = next(running.numbers)
        before = allowed_total(map(claims_of, history))
        for number in set(range(sent)) - {number for number, _ in running.replies}:
            ok(ask(number))
        history = checked_entries(account)
        total = allowed_total(map(claims_of, history))
        assert total == before + sent == Decimal(budget(agent)["spent"])
