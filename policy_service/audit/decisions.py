"""Check 5: deciding each request again, with the gate's own rules."""

from collections import Counter
from typing import Any

from policy_service.audit.findings import against_rules
from policy_service.audit.sequels import SequelChecks
from policy_service.rules.brakes import trips_brake
from policy_service.rules.decide import ALLOW_LIFETIME_S, decide
from policy_service.rules.entries import GATE, Decision, Entry, LeaseGranted
from policy_service.rules.leases import lease_objections
from policy_service.rules.state import AccountState, Credential
from policy_service.rules.terms import network_of, valuation
from policy_service.rules.tokens import TOKENS, Asset, asset_id
from policy_service.rules.windows import Period
from spendgate.canonical import read_micros

UNKNOWN_TOKEN = "value tokens that neither the ledger nor the rules list"
OTHER_CALENDAR = "use calendar bounds that differ from this machine's time-zone data"


class DecisionChecks:
    def __init__(self, state: AccountState) -> None:
        self._state = state
        self._last_bounds_s: dict[str, list[int]] = {}
        self._freeze_due: str | None = None
        self._sequels = SequelChecks(state)
        self.doubts: Counter[str] = Counter()
        """How many decisions rest on facts that could not be confirmed, by kind of fact."""

    def check(self, entry: Entry) -> None:
        """Before it is applied."""
        braked = None
        if entry["kind"] == "credential_frozen" and (entry["by"] == GATE or "rule" in entry):
            braked = entry["credential_id"]
            if braked != self._freeze_due or entry["by"] != GATE or "rule" not in entry:
                raise against_rules("no brake called for this freeze")
        if braked is None:
            self.finish()
        if entry["kind"] == "clock_adjusted":
            self._last_bounds_s.clear()  # an earlier period may come again
        elif entry["kind"] == "decision":
            self._check_decision(entry)
        elif entry["kind"] == "lease_granted":
            self._check_lease(entry)
        self._sequels.check(entry)

    def follow(self, entry: Entry) -> None:
        """After it is applied."""
        self._freeze_due = None
        if entry["kind"] == "decision" and trips_brake(self._state, entry):
            self._freeze_due = entry["credential_id"]
        self._sequels.follow(entry)

    def finish(self) -> None:
        if self._freeze_due is not None:
            raise against_rules(f"the denial brake should have frozen {self._freeze_due}")

    def _check_lease(self, entry: LeaseGranted) -> None:
        state, credential = self._state, self._state.credentials[entry["credential_id"]]
        self._check_calendar(entry, credential)
        now = state.clock.now(entry["iat"], entry.get("calendar", {}))
        if found := lease_objections(state, credential, read_micros(entry["amount"]), now):
            raise against_rules(
                f"it grants what the rules refuse ({found[0].code}: {found[0].message})"
            )

    def _check_decision(self, entry: Decision) -> None:
        credential = self._state.credentials[entry["credential_id"]]
        if entry["policy_version"] != credential.policy_version:
            raise against_rules(
                f"it cites policy version {entry['policy_version']}, "
                f"but {credential.policy_version} was in force"
            )
        if entry.get("account_policy_version") != self._state.policy_version:
            raise against_rules(f"the account's policy was at version {self._state.policy_version}")
        if "x402" in entry:
            self._check_value(entry)
        self._check_calendar(entry, credential)

        verdict = decide(self._state, entry, entry["iat"])
        codes = [objection.code for objection in verdict.objections]
        if entry["decision"] == "allow":
            if codes:
                why = " ".join(f"{each.code}: {each.message}" for each in verdict.objections)
                raise against_rules(f"it allows what the rules deny ({why})")
            if not 0 < entry["exp"] <= entry["iat"] + ALLOW_LIFETIME_S:
                raise against_rules(f"an allow must expire within {ALLOW_LIFETIME_S} s")
        elif not codes:
            raise against_rules("it denies what the rules allow")
        if entry["reasons"] != codes or entry.get("retry_at") != verdict.retry_at_s:
            raise against_rules(
                f"the rules give the reasons {codes} and retry_at {verdict.retry_at_s}"
            )
        if entry.get("approval_id") != verdict.approval_id:
            raise against_rules(f"the rules give the approval {verdict.approval_id}")

    def _check_value(self, entry: Decision) -> None:
        terms, token = entry["x402"], entry.get("token")
        name, asset = asset_id(network_of(terms), terms["asset"] or ""), None
        if token is not None:
            asset = Asset(name, entry["currency"] or "", token["decimals"], token["testnet"])
        listed = self._state.assets.find(name) or TOKENS.get(name)
        if listed is None:
            # A later release may have built it in.
            if asset is not None:
                self.doubts[UNKNOWN_TOKEN] += 1
        elif asset != (None if listed.removed else listed):
            raise against_rules("it values the token otherwise than the table of assets did")
        stated: dict[str, Any] = dict(entry)
        if any(stated[claim] != value for claim, value in valuation(terms, asset).items()):
            raise against_rules("its amount is not what its x402 terms are worth")

    def _check_calendar(self, entry: Decision | LeaseGranted, credential: Credential) -> None:
        periods = self._state.periods(credential.rules)
        for period in periods:
            self._check_bounds(entry, period)
        if "calendar" in entry and not (periods and len(entry["calendar"]) == len(set(periods))):
            raise against_rules("its calendar has other periods than the policies name")

    def _check_bounds(self, entry: Decision | LeaseGranted, period: Period) -> None:
        """Time-zone data changes, so bounds need only be possible; or any day could start anew."""
        bounds_s = entry.get("calendar", {}).get(period.name, [])
        try:
            agreed = period.bounds_s(entry["iat"]) == bounds_s
        except (KeyError, ValueError, OSError):  # a zone that this machine does not have
            agreed = False
        last_s = self._last_bounds_s.get(period.name)
        # An update of that data can move a period's end, or correct its start.
        if not period.could_be(bounds_s, entry["iat"]) or (
            not agreed and last_s and bounds_s[0] != last_s[0] and bounds_s[0] < last_s[1]
        ):
            raise against_rules(f"its bounds for the {period.name} are impossible: {bounds_s}")
        self._last_bounds_s[period.name] = bounds_s
        if not agreed:
            self.doubts[OTHER_CALENDAR] += 1
