"""Replaying history as if a draft policy had been in force."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from policy_service.audit.packed import Housekeeping, PackedOutcomes
from policy_service.rules.apply import apply
from policy_service.rules.approvals import is_open
from policy_service.rules.brakes import trips_brake
from policy_service.rules.decide import decide
from policy_service.rules.state import AccountState
from spendgate import jws
from spendgate.models import AccountPolicy, Backtest
from spendgate.models.backtest import ChangedDecision, Tally
from spendgate.money import format_micros, read_micros

_MOST_LISTED = 1000
_OF_THE_VERDICT = ("retry_at", "approval_id")


def backtest(
    tokens: Iterable[str],
    credential_id: str | None,
    draft: AccountPolicy,
    since: datetime | None,
    version: int | None,
) -> Backtest:
    """`draft` is for one credential or, with None, for the account.

    It takes force at `since`, or else where `version` of that policy did. `tokens` are the ledger's
    entries in order; those that cannot bear on the draft may be left out.
    """
    shadow = _Shadow(credential_id, draft)
    for token in tokens:
        entry = jws.unverified_claims(token)
        if shadow.since_s is None and shadow.can_start():
            if since is not None:
                due = entry["iat"] >= since.timestamp()
            else:
                due = version is None or (
                    shadow.is_its_policy(entry) and entry["version"] == version
                )
            if due:
                shadow.start(entry)
        shadow.take(entry)
    return shadow.result()


class _Shadow:
    """The account as it would have been. Agents and owners are taken to do just what they did."""

    def __init__(self, credential_id: str | None, draft: AccountPolicy) -> None:
        self.since_s: int | None = None
        self._credential_id, self._draft = credential_id, draft
        self._state = AccountState(outcomes=PackedOutcomes())
        self._housekeeping = Housekeeping(self._state)
        self._judged = 0
        self._never_counted: set[int] = set()
        self._unasked_s: dict[str, int] = {}
        """By `approval_id`, the ledger time at which the draft allowed what really had to wait."""
        self._counted_early_s: dict[int, int] = {}
        """The same, by the `seq` of the allow that it really got."""
        self._changed: Counter[str] = Counter()
        self._micros: dict[str, Counter[str]] = {"allow": Counter(), "deny": Counter()}
        self._listed: list[ChangedDecision] = []

    def can_start(self) -> bool:
        return self._credential_id is None or self._credential_id in self._state.credentials

    def is_its_policy(self, entry: dict[str, Any]) -> bool:
        return "policy" in entry and entry.get("credential_id") == self._credential_id

    def start(self, at: dict[str, Any]) -> None:
        self.since_s = at["iat"]
        kind = "account_policy_set" if self._credential_id is None else "policy_set"
        policy = self._draft.model_dump(mode="json", exclude_none=True)
        draft = {"credential_id": self._credential_id, "version": 0, "policy": policy}
        self._apply(draft | {"kind": kind, "seq": at["seq"], "iat": self._state.iat_s})

    def take(self, entry: dict[str, Any]) -> None:
        state, kind = self._state, entry["kind"]
        if self.since_s is None:
            self._apply(entry)
        elif kind == "decision" and entry.get("approval_id") in self._unasked_s:
            # It asks again for what the draft has allowed, so it is not another purchase.
            if entry["decision"] == "allow":
                self._counted_early_s[entry["seq"]] = self._unasked_s[entry["approval_id"]]
        elif kind == "decision":
            self._judge(entry)
        elif "purchase" in entry:  # an owner's answer to a request for approval
            approval = state.approvals.find(entry["purchase"])
            now_s = entry["iat"] + state.clock.offset_s
            if approval and approval.status != "rejected" and is_open(state, approval, now_s):
                self._apply(entry)
        elif kind == "spend_released":
            if entry["of"] not in self._never_counted:
                counted_s = self._counted_early_s.get(entry["of"], entry["allowed_at"])
                self._apply(entry | {"allowed_at": counted_s})
        elif not self.is_its_policy(entry) and "rule" not in entry:  # it has its own brakes
            self._apply(entry)

    def _judge(self, was: dict[str, Any]) -> None:
        state, credential = self._state, self._state.credentials[was["credential_id"]]
        entry: Any = {name: value for name, value in was.items() if name not in _OF_THE_VERDICT}
        entry["calendar"] = state.calendar(credential.rules, was["iat"]) | was.get("calendar", {})
        state.size = was["seq"]
        entry |= decide(state, entry, was["iat"]).claims()
        self._apply(entry)
        if trips_brake(state, entry):
            self._apply(entry | {"kind": "credential_frozen"})
        self._judged += self._credential_id in (None, credential.id)
        if entry["decision"] != was["decision"]:
            self._note(was, entry, credential.name)

    def _note(self, was: dict[str, Any], now: dict[str, Any], name: str) -> None:
        outcome = now["decision"]
        self._changed[outcome] += 1
        self._micros[outcome][was["currency"]] += read_micros(was["amount"])
        if outcome == "deny":
            self._never_counted.add(was["seq"])
        elif "approval_id" in was:
            self._unasked_s[was["approval_id"]] = self._state.time_s
        if len(self._listed) < _MOST_LISTED:
            change = ChangedDecision(
                **{claim: was[claim] for claim in ("seq", "domain", "amount", "currency")},
                decided_at=datetime.fromtimestamp(was["iat"], UTC),
                credential_name=name,
                would_be=outcome,
                reasons=now["reasons"] or was["reasons"],
            )
            self._listed.append(change)

    def _apply(self, entry: Any) -> None:
        self._state.size = entry["seq"]  # since some entries are left out, and some added
        apply(self._state, entry)
        self._housekeeping.after_entry()

    def result(self) -> Backtest:
        return Backtest(
            since=None if self.since_s is None else datetime.fromtimestamp(self.since_s, UTC),
            decisions=self._judged,
            newly_denied=self._tally("deny"),
            newly_allowed=self._tally("allow"),
            changes=self._listed,
        )

    def _tally(self, outcome: str) -> Tally:
        amounts = {code: format_micros(sum_, code) for code, sum_ in self._micros[outcome].items()}
        return Tally(decisions=self._changed[outcome], amounts=amounts)
