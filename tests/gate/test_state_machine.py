"""Random operations, crashes and clock steps on the real gate and on a naive model."""

import asyncio
import io
import tempfile
from contextlib import AsyncExitStack, ExitStack, suppress
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from random import Random

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
)

from policy_service.audit.files import Export, write_export
from policy_service.audit.verify import verify
from policy_service.folder import DataFolder
from policy_service.gate.admin import credentials, keys, policies, signing_keys, stops
from policy_service.gate.refusals import Conflict, Unprocessable
from policy_service.gate.spending import approvals, budgets, releases
from policy_service.gate.spending import decisions as spending
from policy_service.gate.views import backtests, history, proofs
from policy_service.store import accounts
from policy_service.upkeep.check import check
from spendgate.models import (
    AccountBacktestInput,
    AccountPolicyChange,
    BacktestInput,
    CredentialInput,
    EntryQuery,
    PolicyInput,
    ReleaseInput,
    SpendRequest,
    StopInput,
)
from spendgate.trust import TrustedKeys
from tests.gate import strategies as made
from tests.gate.model import DAY_S, Answer, Model, ModelAgent
from tests.gate.strategies import NAMES, bursts, drafts, requests, shared_drafts, starts, steps_s
from tests.gate.writers import bare_gate, shrink_sweeps
from tests.support.gates import PURCHASE, Clock
from tests.support.terms import offer

names = st.sampled_from(NAMES)
SWEEPS = [(2, 1), (5, 3), (3, 12), (65_536, 256)]
"""After how many entries a sweep begins, and how many rows it saves with each batch."""
SHORT_OF_A_STEP_S = [0, 3, 7, 3600, DAY_S]


def as_sent(request):
    fields = {name: value for name, value in request.items() if name != "terms"}
    if terms := request["terms"]:
        atomic = str(int(request["amount"] * 10**6))
        fields |= offer(
            amount=atomic, network=terms["network"], asset=terms["asset"], payTo=terms["payee"]
        )
    return fields


def unix_s(moment):
    return moment and int(moment.timestamp())


def decimal(text):
    return None if text is None else Decimal(text)


class GateMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.runner = asyncio.Runner()
        self.wait = self.runner.run
        self.opened = AsyncExitStack()
        self.patch = pytest.MonkeyPatch()
        self.clock = Clock()
        self.callers = {}
        self.asked = []
        self.allows = {}
        self.seen = set()
        self.approval_ids = {}
        self.retry_moments_s = []

    def open(self):
        opening = bare_gate(Path(self.folder.name), self.clock)
        self.gate = self.wait(self.opened.enter_async_context(opening))

    def teardown(self):
        with self.folder, self.runner, ExitStack() as closing:
            closing.callback(self.patch.undo)
            closing.callback(lambda: self.wait(self.opened.aclose()))
            if hasattr(self, "gate"):
                self.audit()  # first, since a backtest has the backlog saved
                self.backtest_the_policies_in_force()

    def backtest_the_policies_in_force(self):
        found = [
            self.run(backtests.backtest_spend_policy, name, BacktestInput(change={}))
            for name, agent in self.model.agents.items()
            if agent.policy
        ]
        if self.model.policy:
            draft = AccountBacktestInput(change={})
            found.append(self.run(backtests.backtest_account_policy, draft))
        assert [change for each in found for change in each.changes] == []

    def audit(self):
        """Every honest history verifies from the first key alone, and adds up to the tables."""
        (checked,) = check(DataFolder(Path(self.folder.name)), lambda *_: None)
        assert checked.faults == []
        export = io.BytesIO()
        entries = self.run(history.list_ledger_entries, EntryQuery(limit=2000)).entries
        write_export(export, entries, self.run(proofs.get_checkpoint))
        export.seek(0)
        proved = verify(Export(export), trusted=self.first_key, since=self.first_checkpoint)
        assert proved.checkpoint.size == self.model.entries

    def run(self, operation, *args):
        return self.wait(self.gate.run(operation, *args))

    def head(self):
        return self.wait(self.gate.service.read(accounts.heads))[0]

    def sign_in(self, name, key):
        self.callers[name] = self.wait(self.gate.service.authenticate(key))

    @initialize(
        start=starts,
        first_policies=st.tuples(drafts, drafts | drafts | st.none()),
        sweeps=st.sampled_from(SWEEPS),
    )
    def begin(self, start, first_policies, sweeps):
        shrink_sweeps(self.patch, at_entries=sweeps[0], rows=sweeps[1])
        self.model = Model(unix_s(datetime.fromisoformat(start)))
        self.clock.set(self.model.wall_s)
        self.open()
        self.first_key = TrustedKeys.of(self.wait(self.gate.service.key_set()))
        self.first_checkpoint = self.run(proofs.get_checkpoint)
        for name, draft in zip(NAMES, first_policies, strict=True):
            issued = self.run(credentials.issue_agent_credential, CredentialInput(name=name))
            self.sign_in(name, issued.key)
            self.model.agents[name] = ModelAgent()
            self.model.write(2)
            if draft:
                self.set_policy(name, draft)

    @rule(name=names, draft=drafts, burst=bursts)
    def set_policy_and_spend(self, name, draft, burst):
        self.set_policy(name, draft)
        self.spend(burst)

    def set_policy(self, name, draft):
        agent, policy = self.model.agents[name], PolicyInput(currency="USD", **draft)
        if agent.revoked:
            with pytest.raises(Conflict):
                self.run(policies.set_spend_policy, name, policy)
            return
        agent.policy, agent.version = draft, (agent.version or 0) + 1
        self.model.write()
        assert self.run(policies.set_spend_policy, name, policy).version == agent.version

    @rule(burst=bursts)
    def spend(self, burst):
        async def as_one_batch():
            asked = [
                self.gate.ask(self.callers[name], **as_sent(request)) for name, request in burst
            ]
            return await asyncio.gather(*asked, return_exceptions=True)

        for (name, request), reply in zip(burst, self.wait(as_one_batch()), strict=True):
            self.asked.append((name, request))
            expected = self.model.authorize(self.model.agents[name], request)
            if expected is None:
                assert isinstance(reply, Unprocessable)
                continue
            answer = Answer(
                {reason.code for reason in reply.reasons},
                decimal(reply.remaining),
                unix_s(reply.retry_at),
                reply.policy_version,
                unix_s(reply.expires_at),
                reply.approval_id and int(reply.approval_id.rpartition("_")[2]),
            )
            if not expected[0].knows_retry_at:
                expected[0].retry_at_s = answer.retry_at_s
            assert (answer, reply.replayed) == expected
            assert reply.decision == ("deny" if answer.codes else "allow")
            self.seen.update(answer.codes or ["approved" if reply.approval_id else "allowed"])
            self.approval_ids[answer.approval_seq] = reply.approval_id
            if not answer.codes:
                self.allows[reply.receipt_id] = expected[0].payment
            if answer.retry_at_s:
                self.retry_moments_s.append(answer.retry_at_s)

    @precondition(lambda self: self.asked)
    @rule(how_many=st.integers(1, 6))
    def ask_again(self, how_many):
        self.spend(self.asked[-how_many:])

    @rule(draft=shared_drafts)
    def set_account_policy(self, draft):
        self.run(policies.set_account_policy, AccountPolicyChange(currency="USD", **draft))
        self.model.policy = draft
        self.model.write()

    @rule(name=names, request=requests)
    def dry_run(self, name, request):
        asked = SpendRequest(**PURCHASE | as_sent(request))
        found = self.wait(self.gate.service.run(self.callers[name], spending.check_spend, asked))
        expected = self.model.objections(self.model.agents[name], request, self.model.now_s)
        assert {reason.code for reason in found.obstacles} == expected

    @precondition(lambda self: self.model.approvals)
    @rule(back=st.integers(1, 3), status=st.sampled_from(["rejected", "approved"]))
    def answer_and_ask_again(self, back, status):
        asked = self.model.approvals[-back:][0]
        operation = approvals.approve_spend if status == "approved" else approvals.reject_spend
        live = self.model.open_approval(asked.agent, asked.terms, self.model.now_s) is asked
        if live and asked.status not in (status, "rejected"):
            self.run(operation, self.approval_ids[asked.seq])
            asked.status, asked.expires_s = status, self.model.approval_expiry_s(asked.agent)
            self.model.write()
        else:
            with suppress(Conflict):  # either way, the invariant shows that nothing is written
                self.run(operation, self.approval_ids[asked.seq])
        name = next(name for name, agent in self.model.agents.items() if agent is asked.agent)
        self.spend([(name, asked.terms | {"idempotency_key": None})] * back)

    @precondition(lambda self: self.allows)
    @rule(back=st.integers(1, 8), part=st.sampled_from([None, None, Decimal("0.4")]))
    def release(self, back, part):
        receipt_id, payment = list(self.allows.items())[-back:][0]
        amount = min(part or 9, payment.request["amount"])
        wanted = ReleaseInput(amount=part and amount)
        if payment.released is None:
            assert self.run(releases.release_spend, receipt_id, wanted).changed
            payment.released = amount
            self.model.write()
        else:
            with suppress(Conflict):
                assert not self.run(releases.release_spend, receipt_id, wanted).changed

    @rule(step_s=steps_s, burst=bursts)
    def step_the_clock_and_spend(self, step_s, burst):
        self.step_the_clock(step_s)
        self.spend(self.asked[-2:] + burst)

    def step_the_clock(self, step_s):
        """A request must follow, since only that makes a gate without housekeeping notice."""
        offset_s, steps = self.model.offset_s, set(self.model.steps)
        self.model.set_clock(self.model.wall_s + step_s)
        self.clock.set(self.model.wall_s + 0.999)
        if self.model.offset_s > offset_s:
            self.seen.add("stepped_back")
        elif self.model.offset_s < offset_s:
            self.seen.add("nearly_undone" if self.model.steps.keys() - steps else "undone")

    @precondition(lambda self: self.model.steps)
    @rule(short_s=st.sampled_from(SHORT_OF_A_STEP_S), burst=bursts)
    def put_the_clock_right(self, short_s, burst):
        self.step_the_clock(self.model.offset_s - short_s)
        self.read_the_saved_budgets()
        self.spend(self.asked[-2:] + burst)

    @precondition(lambda self: self.retry_moments_s)
    @rule(early_s=st.integers(0, 1))
    def wait_until_it_could_pass(self, early_s):
        self.step_the_clock(self.retry_moments_s[-1] - early_s - self.model.wall_s)
        self.ask_again(3)

    @rule(name=names | st.none(), frozen=st.sampled_from([False, False, True]))
    def freeze_or_unfreeze(self, name, frozen):
        target = self.model if name is None else self.model.agents[name]
        if name is None:
            reply = self.run(
                stops.freeze_account if frozen else stops.unfreeze_account, StopInput()
            )
        elif target.revoked:
            return
        else:
            reply = self.run(
                stops.freeze_agent if frozen else stops.unfreeze_agent, name, StopInput()
            )
        assert reply.changed == (target.frozen != frozen)
        if reply.changed:
            target.frozen = frozen
            target.freezes += frozen
            if name and not frozen:
                target.strikes_s.clear()
            self.model.write()

    @precondition(lambda self: len(self.asked) > 30)
    @rule()
    def revoke(self):
        agent = self.model.agents["b"]
        assert self.run(stops.revoke_agent, "b", StopInput()).changed == (not agent.revoked)
        if not agent.revoked:
            agent.revoked = True
            self.model.write()

    @rule()
    def rotate_a_key(self):
        self.sign_in("a", self.run(keys.rotate_key, self.callers["a"].key_id).key)
        self.model.write()

    @rule()
    def rotate_the_signing_key(self):
        operator = self.wait(self.gate.service.authenticate("operator"))
        self.wait(self.gate.service.run(operator, signing_keys.rotate_signing_key))
        self.model.write()

    @rule(crash=st.sampled_from([True, True, False]))
    def restart(self, crash):
        if not crash:
            self.wait(self.gate.tidy_up())
            assert self.head().saved_size == self.model.entries
        elif any(each.backlog.is_sweeping for each in self.gate.writer.committer._cache.values()):
            self.seen.add("sweep_cut_short")
        self.wait(self.opened.aclose())
        self.open()

    @rule()
    def read_the_saved_budgets(self):
        """It is no invariant, since it finishes the sweeps that a crash should cut short."""
        on_disk = {name: self.run(credentials.get_credential, name) for name in NAMES}
        for name, saved in on_disk.items():
            assert self.budget(name).model_dump().items() <= saved.model_dump().items()

    def budget(self, name):
        return self.wait(self.gate.service.run(self.callers[name], budgets.get_budget))

    @invariant()
    def budgets_and_the_ledger_agree(self):
        head = self.head()
        assert (head.size, head.time_s) == (self.model.entries, self.model.ledger_s)
        for name, agent in self.model.agents.items():
            assert decimal(self.budget(name).remaining) == self.model.remaining(agent)


TestGateMachine = GateMachine.TestCase
TestGateMachine.settings = settings(max_examples=25, stateful_step_count=40)


def random_walk(machine, rng):
    first_policies = made.random_draft(rng), rng.choice([made.random_draft(rng), None])
    machine.begin(rng.choice(made.STARTS), first_policies, rng.choice(SWEEPS))
    for step in range(25):
        name, burst = rng.choice(NAMES), made.random_burst(rng)
        machine.step_the_clock_and_spend(rng.choice(made.STEPS_S + [1] * 10), burst)
        if rng.random() < 0.3:
            machine.set_policy(name, made.random_draft(rng))
        if rng.random() < 0.1:
            machine.set_account_policy(made.random_shared_draft(rng))
        if rng.random() < 0.3:
            machine.freeze_or_unfreeze(rng.choice([name, None]), rng.random() < 0.1)
        if rng.random() < 0.5 and machine.model.approvals:
            machine.answer_and_ask_again(1, rng.choice(["approved", "approved", "rejected"]))
        if rng.random() < 0.3 and machine.allows:
            machine.release(rng.randint(1, 8), rng.choice([None, Decimal("0.4")]))
        if rng.random() < 0.2 and machine.retry_moments_s:
            machine.wait_until_it_could_pass(rng.randint(0, 1))
        if rng.random() < 0.2 and machine.model.steps:
            machine.put_the_clock_right(rng.choice(SHORT_OF_A_STEP_S), made.random_burst(rng))
        if rng.random() < 0.1:
            machine.restart(crash=rng.random() < 0.8)
        if step == 22:
            machine.revoke()
        machine.budgets_and_the_ledger_agree()


def seen_on_a_walk(seed):
    machine = GateMachine()
    try:
        random_walk(machine, Random(seed))
    finally:
        machine.teardown()
    return machine.seen


def test_even_walks_of_the_machine_meet_every_rule():
    """Hypothesis makes no such promise: what it draws changes with any edit."""
    seen = set().union(*map(seen_on_a_walk, range(25)))
    expected = """allowed approved no_policy account_frozen credential_frozen credential_revoked
        receipt_expired policy_expired domain_not_allowed domain_blocked insecure_url
        currency_mismatch payee_not_allowed network_not_allowed asset_not_allowed
        per_tx_cap_exceeded daily_cap_exceeded limit_exceeded count_exceeded domain_limit_exceeded
        domain_count_exceeded account_limit_exceeded account_count_exceeded
        account_domain_limit_exceeded account_domain_count_exceeded repeat_limit_exceeded
        approval_required approval_rejected stepped_back undone nearly_undone sweep_cut_short"""
    assert set(expected.split()) - seen == set()
