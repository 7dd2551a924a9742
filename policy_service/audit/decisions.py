"""Check 5: deciding each request again, with the gate's own rules."""

from array import array
from collections import Counter
from typing import Any

from policy_service.audit.findings import Check, Finding
from policy_service.rules.assets import BUILT_IN, Asset, asset_id
from policy_service.rules.brakes import trips_brake
from policy_service.rules.decide import ALLOW_LIFETIME_S, decide
from policy_service.rules.entries import GATE, Decision, Entry, LeaseGranted, SpendReleased
from policy_service.rules.leases import lease_objections
from policy_service.rules.state import AccountState
from policy_service.rules.terms import network_of, valuation
from policy_service.rules.windows import Period
from spendgate.money import read_micros

UNKNOWN_TOKEN = "value tokens that neither the ledger nor this version lists"
OTHER_VALUE = "value a built-in token otherwise than this version does"
OTHER_CALENDAR = "use calendar bounds that differ from this machine's time-zone data"


class DecisionChecks:
    def __init__(self, state: AccountState) -> None:
        self._state = state
        self._last_bounds_s: dict[str, list[int]] = {}
        self._freeze_due: str | None = None
        self._releasable = array("q")
        """By `seq`, a hash of an allow's or a lease's facts; else 0, as once it is given back."""
        self.doubts: Counter[str] = Counter()
        """How many decisions rest on facts that could not be confirmed, by kind of fact."""

    def check(self, entry: Entry) -> None:
        """Before it is applied."""
        braked = None
        if entry["kind"] == "credential_frozen" and (entry["by"] == GATE or "rule" in entry):
            braked = entry["credential_id"]
            if braked != self._freeze_due or entry["by"] != GATE or "rule" not in entry:
                raise _wrong("no brake called for this freeze")
        if braked is None:
            self.finish()
        if entry["kind"] == "decision":
            self._check_decision(entry)
        elif entry["kind"] == "spend_released":
            self._check_release(entry)
        elif entry["kind"] == "lease_granted":
            self._check_lease(entry)
        elif entry["kind"] == "lease_closed":
            facts = _facts(entry["credential_id"], entry["leased_at"], entry["leased_amount"])
            self._use_up(entry["of"], facts, "the lease that it describes, or is closed already")

    def follow(self, entry: Entry) -> None:
        """After it is applied."""
        facts, self._freeze_due = 0, None
        if entry["kind"] == "decision":
            if entry["decision"] == "allow":
                facts = _allow_facts(entry, entry["iat"], entry["amount"])
            elif trips_brake(self._state, entry):
                self._freeze_due = entry["credential_id"]
        elif entry["kind"] == "lease_granted":
            facts = _facts(entry["credential_id"], entry["iat"], entry["amount"])
        self._releasable.append(facts)

    def finish(self) -> None:
        if self._freeze_due is not None:
            raise _wrong(f"the denial brake should have frozen {self._freeze_due}")

    def _check_release(self, entry: SpendReleased) -> None:
        facts = _allow_facts(entry, entry["allowed_at"], entry["allowed_amount"])
        self._use_up(entry["of"], facts, "the allow that it describes, or is released already")
        if not 0 < read_micros(entry["amount"]) <= read_micros(entry["allowed_amount"]):
            raise _wrong("it must give back more than nothing, and no more than was allowed")

    def _use_up(self, seq: int, facts: int, what: str) -> None:
        if not 0 <= seq < len(self._releasable) or self._releasable[seq] != facts:
            raise _wrong(f"entry {seq} is not {what}")
        self._releasable[seq] = 0

    def _check_lease(self, entry: LeaseGranted) -> None:
        credential = self._state.credentials[entry["credential_id"]]
        for period in self._state.periods(credential.rules):
            self._check_calendar(entry, period)
        micros, calendar = read_micros(entry["amount"]), entry.get("calendar", {})
        if found := lease_objections(self._state, credential, micros, entry["iat"], calendar):
            raise _wrong(f"it grants what the rules refuse ({found[0].code}: {found[0].message})")

    def _check_decision(self, entry: Decision) -> None:
        credential = self._state.credentials[entry["credential_id"]]
        if entry["policy_version"] != credential.policy_version:
            raise _wrong(
                f"it cites policy version {entry['policy_version']}, "
                f"but {credential.policy_version} was in force"
            )
        if entry.get("account_policy_version") != self._state.policy_version:
            raise _wrong(f"the account's policy was at version {self._state.policy_version}")
        if "x402" in entry:
            self._check_value(entry)
        for period in self._state.periods(credential.rules):
            self._check_calendar(entry, period)

        verdict = decide(self._state, entry, entry["iat"])
        codes = [objection.code for objection in verdict.objections]
        if entry["decision"] == "allow":
            if codes:
                why = " ".join(f"{each.code}: {each.message}" for each in verdict.objections)
                raise _wrong(f"it allows what the rules deny ({why})")
            if not entry.get("exp") or entry["exp"] > entry["iat"] + ALLOW_LIFETIME_S:
                raise _wrong(f"an allow must expire within {ALLOW_LIFETIME_S} s")
            if read_micros(entry["amount"] or "0") == 0:
                raise _wrong("an allow must have a value")
        elif not codes:
            raise _wrong("it denies what the rules allow")
        if entry["reasons"] != codes or entry.get("retry_at") != verdict.retry_at_s:
            raise _wrong(f"the rules give the reasons {codes} and retry_at {verdict.retry_at_s}")
        if entry.get("approval_id") != verdict.approval_id:
            raise _wrong(f"the rules give the approval {verdict.approval_id}")

    def _check_value(self, entry: Decision) -> None:
        terms, token = entry["x402"], entry.get("token")
        asset = None
        if token is not None:
            name = asset_id(network_of(terms), terms["asset"] or "")
            asset = Asset(name, entry["currency"] or "", token["decimals"], token["testnet"])
            # An account may have added a token that only a later version has built in.
            listed = [each for each in (self._state.assets.find(name), BUILT_IN.get(name)) if each]
            if not listed:
                self.doubts[UNKNOWN_TOKEN] += 1
            elif asset not in listed:
                raise _wrong("it values the token otherwise than the table of assets did")
            elif BUILT_IN.get(name, asset) != asset:
                self.doubts[OTHER_VALUE] += 1
        stated: dict[str, Any] = dict(entry)
        if any(stated[claim] != value for claim, value in valuation(terms, asset).items()):
            raise _wrong("its amount is not what its x402 terms are worth")

    def _check_calendar(self, entry: Decision | LeaseGranted, period: Period) -> None:
        """Time-zone data changes, so bounds need only be possible; or any day could start anew."""
        bounds_s = entry.get("calendar", {}).get(period.name, [])
        try:
            agreed = period.bounds_s(entry["iat"]) == bounds_s
        except KeyError:  # a zone that this machine does not have
            agreed = False
        last_s = self._last_bounds_s.get(period.name)
        # An update of that data can move a period's end, or correct its start.
        if not period.could_be(bounds_s, entry["iat"]) or (
            not agreed and last_s and bounds_s[0] != last_s[0] and bounds_s[0] < last_s[1]
        ):
            raise _wrong(f"its bounds for the {period.name} are impossible: {bounds_s}")
        self._last_bounds_s[period.name] = bounds_s
        if not agreed:
            self.doubts[OTHER_CALENDAR] += 1


def _allow_facts(entry: Decision | SpendReleased, at_s: int, amount: str | None) -> int:
    return _facts(entry["credential_id"], entry["currency"], entry["domain"], at_s, amount)


def _facts(*facts: object) -> int:
    # Python keys its hash afresh in each process, so a collision cannot be prepared.
    return hash(repr(facts)) or 1


def _wrong(detail: str) -> Finding:
    return Finding(Check.DECISIONS, detail)
