"""A naive gate. It keeps every payment in a list and shares no code with the real one."""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

DAY_S = 86400


@dataclass
class Payment:
    at_s: int
    amount: Decimal


@dataclass
class Answer:
    codes: set
    remaining: Decimal | None
    retry_at_s: int | None
    policy_version: int | None
    expires_s: int | None = None
    stops_before: int = field(default=0, compare=False)


@dataclass
class ModelAgent:
    policy: dict | None = None
    version: int | None = None
    frozen: bool = False
    revoked: bool = False
    freezes: int = 0
    payments: list = field(default_factory=list)
    answers: dict = field(default_factory=dict)


class Model:
    def __init__(self, wall_s):
        self.wall_s = self.ledger_s = wall_s
        self.frozen = False
        self.freezes = 0
        self.agents = {}
        self.entries = 2  # the ledger's opening and the owner's key

    @property
    def now_s(self):
        return max(self.wall_s, self.ledger_s)

    def write(self, entries=1):
        self.entries += entries
        self.ledger_s = self.now_s

    def spent(self, agent, at_s):
        def counts(payment):
            if zone := agent.policy.get("timezone"):
                day = [
                    datetime.fromtimestamp(s, ZoneInfo(zone)).date() for s in (payment.at_s, at_s)
                ]
                return day[0] == day[1]
            return at_s < (payment.at_s // 60 + 1) * 60 + DAY_S

        return sum(payment.amount for payment in agent.payments if counts(payment))

    def remaining(self, agent):
        if agent.policy is None:
            return None
        return max(0, agent.policy["daily_max"] - self.spent(agent, self.now_s))

    def stops(self, agent):
        stops = {
            "account_frozen": self.frozen,
            "credential_frozen": agent.frozen,
            "credential_revoked": agent.revoked,
        }
        return {code for code, applies in stops.items() if applies}

    def objections(self, agent, request, at_s):
        policy = agent.policy
        if policy is None:
            return self.stops(agent) | {"no_policy"}
        scheme, host = request["url"].split("://")
        same_currency, amount = request["currency"] == "USD", request["amount"]
        checks = {
            "domain_not_allowed": host not in policy["allowed_domains"],
            "insecure_url": scheme == "http",
            "currency_mismatch": not same_currency,
            "per_tx_cap_exceeded": same_currency and amount > policy["per_tx_max"],
            "daily_cap_exceeded": same_currency
            and self.spent(agent, at_s) + amount > policy["daily_max"],
        }
        return self.stops(agent) | {code for code, applies in checks.items() if applies}

    def first_moment_it_passes(self, agent, request):
        early_s, late_s = self.now_s, self.now_s + 40 * DAY_S
        if self.objections(agent, request, late_s):
            return None
        while late_s - early_s > 1:
            middle_s = (early_s + late_s) // 2
            if self.objections(agent, request, middle_s):
                early_s = middle_s
            else:
                late_s = middle_s
        return late_s

    def authorize(self, agent, request):
        """Returns the answer and whether it is a replay, or None if the key was used otherwise."""
        key = request["idempotency_key"]
        if key in agent.answers:
            first_request, first = agent.answers[key]
            if first_request != request:
                return None
            if first.codes:
                return first, True
            codes = self.stops(agent)
            stopped_since = self.freezes + agent.freezes > first.stops_before
            if self.wall_s >= first.expires_s or (stopped_since and not codes):
                codes.add("receipt_expired")
            if not codes:
                return first, True
            answer = Answer(codes, self.remaining(agent), None, agent.version)
        elif codes := self.objections(agent, request, self.now_s):
            retry_at_s = self.first_moment_it_passes(agent, request)
            answer = Answer(codes, self.remaining(agent), retry_at_s, agent.version)
        else:
            agent.payments.append(Payment(self.now_s, request["amount"]))
            answer = Answer(set(), self.remaining(agent), None, agent.version, self.wall_s + 60)
            answer.stops_before = self.freezes + agent.freezes
        self.write()
        if key is not None:
            agent.answers[key] = request, answer
        return answer, False
