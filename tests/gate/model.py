"""A naive gate. It keeps every payment in a list and shares no code with the real one."""

from bisect import bisect_left
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from functools import cache
from zoneinfo import ZoneInfo

DAY_S = 86400
STOPS = {"account_frozen", "credential_frozen", "credential_revoked"}
CALENDAR = {"day": "%Y-%j", "week": "%G-%V", "month": "%Y-%m"}
PERIOD_DAYS = {"day": 1, "week": 7, "month": 31}


@dataclass
class Payment:
    at_s: int
    """In ledger time."""
    request: dict
    braked: bool
    """Whether the policy then had a repeat brake."""
    released: Decimal | None = None

    @property
    def counted(self):
        return self.request["amount"] - (self.released or 0)


@dataclass
class Answer:
    codes: set
    remaining: Decimal | None
    retry_at_s: int | None
    policy_version: int | None
    expires_s: int | None = None
    approval_seq: int | None = None
    stops_before: int = field(default=0, compare=False)
    payment: Payment | None = field(default=None, compare=False)
    knows_retry_at: bool = field(default=True, compare=False)


@dataclass
class Approval:
    agent: "ModelAgent"
    terms: dict
    seq: int
    asked_s: int
    expires_s: int
    status: str = "pending"


@dataclass(eq=False)
class ModelAgent:
    policy: dict | None = None
    version: int | None = None
    frozen: bool = False
    revoked: bool = False
    freezes: int = 0
    payments: list = field(default_factory=list)
    strikes_s: list = field(default_factory=list)
    answers: dict = field(default_factory=dict)


def host_of(request):
    return request["url"].split("://")[1]


def terms_of(request):
    return {name: value for name, value in request.items() if name != "idempotency_key"}


def in_rolling(window, then_s, at_s):
    length_s = int(window[:-1]) * {"s": 1, "m": 60, "h": 3600, "d": DAY_S}[window[-1]]
    return at_s < (then_s + 1 if length_s < 3600 else (then_s // 60 + 1) * 60) + length_s


@cache
def period_around(window, zone, wall_s):
    """The first second of the period, and the first of the next."""

    def name(unix_s):
        return datetime.fromtimestamp(unix_s, ZoneInfo(zone or "UTC")).strftime(CALENDAR[window])

    seconds = range(wall_s - 32 * DAY_S, wall_s + 32 * DAY_S)
    start = bisect_left(seconds, True, key=lambda s: name(s) >= name(wall_s))
    end = bisect_left(seconds, True, key=lambda s: name(s) > name(wall_s))
    return seconds[start], seconds[end]


class Model:
    def __init__(self, wall_s):
        self.wall_s = self.ledger_s = wall_s
        self.steps = {}
        """The steps back that stand: for each offset, the ledger time at which it was taken."""
        self.frozen = False
        self.freezes = 0
        self.policy = {}
        self.agents = {}
        self.approvals = []
        self.entries = 2  # the ledger's opening and the owner's key

    @property
    def offset_s(self):
        return max(self.steps, default=0)

    @property
    def now_s(self):
        return max(self.wall_s + self.offset_s, self.ledger_s)

    def due_offset_s(self):
        """By the three numbered rules under "The clock" in docs/ledger.md."""
        lag_s = self.ledger_s - self.wall_s
        if lag_s <= 5:
            return 0
        step_s = min((each for each in self.steps if each >= lag_s - 5), default=None)
        if step_s is None:
            return lag_s
        before_s = max((each for each in self.steps if each < step_s), default=0)
        return lag_s if lag_s < before_s + (step_s - before_s) // 10 else step_s

    def set_clock(self, wall_s):
        """It counts the `clock_adjusted` that the gate must write before it does anything else."""
        self.wall_s = wall_s
        if (offset_s := self.due_offset_s()) != self.offset_s:
            steps = {each: at_s for each, at_s in self.steps.items() if each <= offset_s}
            if offset_s:
                steps.setdefault(offset_s, max(wall_s + offset_s, self.ledger_s))
            self.steps = dict(sorted(steps.items())[-16:])
            self.write()

    def in_window(self, window, zone, then_s, at_s):
        if window not in CALENDAR:
            return window == "lifetime" or in_rolling(window, then_s, at_s)
        start_s, end_s = period_around(window, zone, at_s - self.offset_s)
        length_s = max(PERIOD_DAYS[window] * DAY_S, end_s - start_s)
        just_stepped = self.steps and at_s < self.steps[self.offset_s] + length_s
        first_s = at_s - length_s if just_stepped else start_s + self.offset_s
        return then_s >= first_s // 60 * 60

    def write(self, entries=1):
        self.entries += entries
        self.ledger_s = self.now_s

    def limits(self, agent, host, at_s):
        """For each limit: its codes' prefix, the limit, and the payments that count against it."""
        everybody = [payment for each in self.agents.values() for payment in each.payments]
        for prefix, policy, payments in [
            ("", agent.policy, agent.payments),
            ("account_", self.policy, everybody),
        ]:
            limits = list(policy.get("limits") or [])
            if policy.get("daily_max") is not None:
                window = "day" if policy.get("timezone") else "24h"
                limits.append({"max": policy["daily_max"], "window": window, "daily": True})
            for limit in limits:
                zone, by_domain = (
                    limit.get("timezone") or policy.get("timezone"),
                    limit.get("per_domain"),
                )
                counted = [
                    payment
                    for payment in payments
                    if self.in_window(limit["window"], zone, payment.at_s, at_s)
                    and (not by_domain or host_of(payment.request) == host)
                ]
                if host or not by_domain:
                    yield prefix + ("domain_" if by_domain else ""), limit, counted

    def remaining(self, agent, host=None):
        if agent.policy is None:
            return None
        lefts = [
            limit["max"] - sum(payment.counted for payment in counted)
            for _, limit, counted in self.limits(agent, host, self.now_s)
            if "max" in limit
        ]
        return max(0, min(lefts))

    def stops(self, agent):
        stops = {
            "account_frozen": self.frozen,
            "credential_frozen": agent.frozen,
            "credential_revoked": agent.revoked,
        }
        return {code for code, applies in stops.items() if applies}

    def needs_approval(self, agent, request):
        above = agent.policy and agent.policy.get("approval_above")
        return above is not None and request["currency"] == "USD" and request["amount"] > above

    def open_approval(self, agent, request, at_s):
        mine = [a for a in self.approvals if a.agent is agent and a.terms == terms_of(request)]
        if mine and mine[-1].status != "used" and at_s < mine[-1].expires_s:
            return mine[-1]
        return None

    def objections(self, agent, request, at_s):
        policy, host = agent.policy, host_of(request)
        if policy is None:
            return self.stops(agent) | {"no_policy"}
        blocked = (policy.get("blocked_domains") or []) + (self.policy.get("blocked_domains") or [])
        expiry = policy.get("expires_at")
        checks = {
            "domain_not_allowed": host not in policy["allowed_domains"],
            "domain_blocked": host in blocked,
            "insecure_url": request["url"].startswith("http:"),
            "currency_mismatch": request["currency"] != "USD",
            "policy_expired": expiry and at_s - self.offset_s >= expiry.timestamp(),
        }
        for name in ("payee", "network", "asset"):
            allowed = policy.get(f"allowed_{name}s")
            stated = (request["terms"] or {}).get(name)
            checks[f"{name}_not_allowed"] = allowed is not None and stated not in allowed
        codes = self.stops(agent) | {code for code, applies in checks.items() if applies}
        if request["currency"] == "USD":
            codes |= set(self.money_objections(agent, request, at_s))
        return codes

    def money_objections(self, agent, request, at_s):
        policy, amount = agent.policy, request["amount"]
        if amount > policy["per_tx_max"]:
            yield "per_tx_cap_exceeded"
        for prefix, limit, counted in self.limits(agent, host_of(request), at_s):
            if "max" in limit and sum(each.counted for each in counted) + amount > limit["max"]:
                own_daily = "daily" in limit and not prefix
                yield "daily_cap_exceeded" if own_daily else f"{prefix}limit_exceeded"
            if "max_count" in limit and sum(p.counted > 0 for p in counted) >= limit["max_count"]:
                yield f"{prefix}count_exceeded"
        if brake := policy.get("repeat_brake"):
            repeats = [
                each
                for each in agent.payments
                if each.braked
                and (each.request["url"], each.request["amount"]) == (request["url"], amount)
                and in_rolling(brake["window"], each.at_s, at_s)
            ]
            if len(repeats) >= brake["count"]:
                yield "repeat_limit_exceeded"
        if self.needs_approval(agent, request):
            approval = self.open_approval(agent, request, at_s)
            status = approval.status if approval else "pending"
            if status != "approved":
                yield "approval_rejected" if status == "rejected" else "approval_required"
            asked = [a.asked_s for a in self.approvals if a.agent is agent]
            if not approval and sum(in_rolling("1h", s, at_s) for s in asked) >= 20:
                yield "too_many_approvals"

    def first_moment_it_passes(self, agent, request):
        """Running limits only ever lift, and the rest, as they stand, never do."""

        def lifting(at_s):
            codes = self.objections(agent, request, at_s)
            return {code for code in codes if code.endswith("_exceeded")}

        early_s, late_s = self.now_s, self.now_s + 70 * DAY_S
        if lifting(late_s) or self.objections(agent, request, early_s) != lifting(early_s):
            return None
        while late_s - early_s > 1:
            middle_s = (early_s + late_s) // 2
            early_s, late_s = (middle_s, late_s) if lifting(middle_s) else (early_s, middle_s)
        return None if self.objections(agent, request, late_s) else late_s - self.offset_s

    def has_moved_calendar(self, agent, request):
        """The format does not say when a calendar limit lifts while a step stands."""
        limits = self.limits(agent, host_of(request), self.now_s) if agent.policy else ()
        return bool(self.steps) and any(limit["window"] in CALENDAR for _, limit, _ in limits)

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
            over = self.wall_s >= first.expires_s or self.now_s >= first.payment.at_s + 60
            if over or first.payment.released or (stopped_since and not codes):
                codes.add("receipt_expired")
            if not codes:
                return first, True
            answer = Answer(codes, self.remaining(agent, host_of(request)), None, agent.version)
        else:
            answer = self.decide(agent, request)
        self.write()
        self.brake(agent, answer.codes)
        if key is not None:
            agent.answers[key] = request, answer
        return answer, False

    def decide(self, agent, request):
        codes = self.objections(agent, request, self.now_s)
        answer = Answer(codes, None, None, agent.version)
        approval = None
        if self.needs_approval(agent, request):
            approval = self.open_approval(agent, request, self.now_s)
        if codes:
            answer.retry_at_s = self.first_moment_it_passes(agent, request)
            answer.knows_retry_at = not self.has_moved_calendar(agent, request)
            if approval is None and codes == {"approval_required"}:
                expires_s = self.approval_expiry_s(agent)
                approval = Approval(agent, terms_of(request), self.entries, self.now_s, expires_s)
                self.approvals.append(approval)
        else:
            answer.payment = Payment(self.now_s, request, bool(agent.policy.get("repeat_brake")))
            agent.payments.append(answer.payment)
            answer.expires_s, answer.stops_before = self.wall_s + 60, self.freezes + agent.freezes
            if approval:
                approval.status = "used"
        answer.approval_seq = approval and approval.seq
        answer.remaining = self.remaining(agent, host_of(request))
        return answer

    def approval_expiry_s(self, agent):
        return self.now_s + (agent.policy.get("approval_ttl_s") or 3600)

    def brake(self, agent, codes):
        brake = agent.policy and agent.policy.get("denial_brake")
        if not brake or not codes or codes & STOPS or codes == {"approval_required"}:
            return
        agent.strikes_s.append(self.now_s)
        recent = [s for s in agent.strikes_s if in_rolling(brake["window"], s, self.now_s)]
        if len(recent) >= brake["count"]:
            agent.frozen = True
            agent.freezes += 1
            self.write()
