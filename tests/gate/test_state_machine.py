"""Random operations, restarts and clock steps on the real gate and on a naive model."""

import asyncio
import io
import tempfile
from contextlib import AsyncExitStack
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from policy_service.audit.files import Export, write_export
from policy_service.audit.verify import verify
from policy_service.folder import DataFolder
from policy_service.gate import credentials, history, keys, policies, proofs, spending, stops
from policy_service.gate.refusals import Conflict, Unprocessable
from policy_service.upkeep.check import check
from spendgate.models import CredentialInput, EntryQuery, PolicyInput
from spendgate.trust import TrustedKeys
from tests.gate.model import DAY_S, Answer, Model, ModelAgent
from tests.support.direct import direct_gate
from tests.support.gates import Clock

NAMES = ["a", "b"]
HOSTS = ["one.example", "two.example"]

names = st.sampled_from(NAMES)
# Hours before the clocks change in New York, forward and back.
starts = st.sampled_from(["2027-03-13T22:59:30-05:00", "2027-11-06T23:30:00-04:00"])
steps_s = st.sampled_from(
    [1, 29, 59, 60, 3600, 7 * 3600, DAY_S - 60, DAY_S, DAY_S + 1, 33 * DAY_S, -1, -90, -2 * DAY_S]
)


def amounts(*texts):
    return st.sampled_from([Decimal(text) for text in texts])


drafts = st.fixed_dictionaries(
    {
        "per_tx_max": amounts("2", "2", "1", "0"),
        "daily_max": amounts("3", "2.000001", "5", "0"),
        "allowed_domains": st.sampled_from([HOSTS, HOSTS, HOSTS[:1]]),
        "timezone": st.sampled_from([None, None, "America/New_York", "Asia/Kathmandu"]),
    }
)
requests = st.fixed_dictionaries(
    {
        "url": st.sampled_from([f"https://{host}" for host in HOSTS * 5] + ["http://one.example"]),
        "amount": amounts("1", "1", "0.5", "0.000001", "2", "2.000001"),
        "currency": st.sampled_from(["USD"] * 11 + ["EUR"]),
        "idempotency_key": st.none() | st.integers(0, 40).map(str),
    }
)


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
        self.clock = Clock()
        self.callers = {}
        self.asked = []
        self.retry_moments_s = []

    def open(self):
        opening = direct_gate(Path(self.folder.name), self.clock)
        self.gate = self.wait(self.opened.enter_async_context(opening))

    def teardown(self):
        if hasattr(self, "gate"):
            self.export = io.BytesIO()
            entries = self.run(history.list_ledger_entries, EntryQuery(limit=2000)).entries
            write_export(self.export, entries, self.run(proofs.get_checkpoint))
            self.export.seek(0)
        self.wait(self.opened.aclose())
        self.runner.close()
        with self.folder:
            if hasattr(self, "gate"):
                self.audit()

    def audit(self):
        """Every honest history verifies from the first key alone, and adds up to the tables."""
        (checked,) = check(DataFolder(Path(self.folder.name)), lambda *_: None)
        assert checked.faults == []
        proved = verify(Export(self.export), trusted=self.first_key, since=self.first_checkpoint)
        assert proved.checkpoint.size == self.model.entries

    def run(self, operation, *args):
        return self.wait(self.gate.run(operation, *args))

    def sign_in(self, name, key):
        self.callers[name] = self.wait(self.gate.service.authenticate(key))

    @initialize(start=starts, first_policies=st.tuples(drafts, drafts | st.none()))
    def begin(self, start, first_policies):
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

    @rule(name=names, draft=drafts)
    def set_policy(self, name, draft):
        agent, policy = self.model.agents[name], PolicyInput(currency="USD", **draft)
        if agent.revoked:
            with pytest.raises(Conflict):
                self.run(policies.set_spend_policy, name, policy)
            return
        agent.policy, agent.version = draft, (agent.version or 0) + 1
        self.model.write()
        assert self.run(policies.set_spend_policy, name, policy).version == agent.version

    @rule(burst=st.lists(st.tuples(names, requests), min_size=1, max_size=6))
    def spend(self, burst):
        async def as_one_batch():
            asked = [self.gate.ask(self.callers[name], **request) for name, request in burst]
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
            )
            assert (answer, reply.replayed) == expected
            assert reply.decision == ("deny" if answer.codes else "allow")
            if answer.retry_at_s:
                self.retry_moments_s.append(answer.retry_at_s)

    @precondition(lambda self: self.asked)
    @rule(how_many=st.integers(1, 6))
    def ask_again(self, how_many):
        self.spend(self.asked[-how_many:])

    @rule(step_s=steps_s)
    def step_the_clock(self, step_s):
        self.model.wall_s += step_s
        self.clock.set(self.model.wall_s + 0.999)

    @precondition(lambda self: self.retry_moments_s)
    @rule(early_s=st.integers(0, 1))
    def wait_until_it_could_pass(self, early_s):
        self.step_the_clock(self.retry_moments_s[-1] - early_s - self.model.wall_s)
        self.ask_again(3)

    @rule(name=names | st.none(), frozen=st.sampled_from([False, False, True]))
    def freeze_or_unfreeze(self, name, frozen):
        target = self.model if name is None else self.model.agents[name]
        if name is None:
            reply = self.run(stops.freeze_account if frozen else stops.unfreeze_account, None)
        elif target.revoked:
            return
        else:
            reply = self.run(stops.freeze_agent if frozen else stops.unfreeze_agent, name, None)
        assert reply.changed == (target.frozen != frozen)
        if reply.changed:
            target.frozen = frozen
            target.freezes += frozen
            self.model.write()

    @precondition(lambda self: len(self.asked) > 30)
    @rule()
    def revoke(self):
        agent = self.model.agents["b"]
        assert self.run(stops.revoke_agent, "b", None).changed == (not agent.revoked)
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
        self.wait(self.gate.service.rotate_signing_key(operator))
        self.model.write()

    @rule()
    def restart(self):
        self.wait(self.opened.aclose())
        self.open()

    @invariant()
    def budgets_and_the_ledger_agree(self):
        assert self.run(stops.get_account).ledger_size == self.model.entries
        for name, agent in self.model.agents.items():
            in_memory = self.wait(self.gate.service.run(self.callers[name], spending.get_budget))
            on_disk = self.run(credentials.get_credential, name)
            assert decimal(in_memory.remaining) == self.model.remaining(agent)
            assert in_memory.model_dump().items() <= on_disk.model_dump().items()


TestGateMachine = GateMachine.TestCase
TestGateMachine.settings = settings(max_examples=60, stateful_step_count=50)
