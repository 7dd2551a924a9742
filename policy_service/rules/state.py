"""An account's state: all that its ledger adds up to."""

from dataclasses import dataclass, field
from typing import Literal

from policy_service.rules.clock import Clock
from policy_service.rules.entries import Calendar, Role
from policy_service.rules.outcomes import Outcomes
from policy_service.rules.policy import AccountRules, Rules, parse_account_rules, parse_rules
from policy_service.rules.records import Records
from policy_service.rules.tokens import Asset
from policy_service.rules.totals import Totals, domain_count_scope
from policy_service.rules.windows import Period

SHARED = "account"
"""The name of the one record in `AccountState.policies`."""
MOST_CREDENTIAL_DOMAINS, MOST_ACCOUNT_DOMAINS = 10_000, 100_000
OTHER_DOMAINS = "(other domains)"


@dataclass(slots=True)
class Credential:
    id: str
    name: str
    issued_seq: int
    issued_at_s: int
    policy_version: int | None = None
    frozen_seq: int | None = None
    unfrozen_seq: int = 0
    revoked_seq: int | None = None
    policy: str | None = None
    """In JSON, so that a credential can be stopped without reading its policy."""

    @property
    def rules(self) -> Rules | None:
        return None if self.policy is None else parse_rules(self.policy)


@dataclass(slots=True)
class Key:
    id: str
    role: Role
    credential_id: str | None
    issued_seq: int
    issued_at_s: int
    revoked_at_s: int | None = None


@dataclass(slots=True)
class SharedPolicy:
    id: str
    policy: str


@dataclass(slots=True)
class Approval:
    """The latest request for approval of one purchase."""

    id: str
    """The purchase's digest."""
    credential_id: str
    seq: int
    status: Literal["pending", "approved", "rejected", "used"]
    expires_at_s: int
    """In ledger time."""


@dataclass(slots=True)
class AccountState:
    name: str = ""
    origin: str = ""
    public_key: str = ""
    """The key that signs the next entry."""
    size: int = 0
    iat_s: int = 0
    """The date of the last entry."""
    frozen_seq: int | None = None
    unfrozen_seq: int = 0
    policy_version: int | None = None
    alert_destinations: int = 0
    control_seq: int = 0
    """The latest entry that is not routine."""
    rules_version: int = 1
    restored_seq: int = 0
    clock: Clock = field(default_factory=Clock)
    credentials: Records[str, Credential] = field(default_factory=Records)
    keys: Records[str, Key] = field(default_factory=Records)
    assets: Records[str, Asset] = field(default_factory=Records)
    policies: Records[str, SharedPolicy] = field(default_factory=Records)
    approvals: Records[str, Approval] = field(default_factory=Records)
    outcomes: Outcomes = field(default_factory=Outcomes)
    totals: Totals = field(default_factory=Totals)

    @property
    def time_s(self) -> int:
        """The ledger time of the last entry."""
        return self.iat_s + self.clock.offset_s

    @property
    def rules(self) -> AccountRules | None:
        """The rules that all the credentials share."""
        if self.policy_version is None:
            return None
        return parse_account_rules(self.policies[SHARED].policy)

    def periods(self, rules: AccountRules | None) -> list[Period]:
        """The calendar periods that a decision under a credential's `rules` depends on."""
        if rules is None:
            return []
        shared = self.rules
        return rules.periods if shared is None else rules.periods + shared.periods

    def calendar(self, rules: AccountRules | None, iat_s: int) -> Calendar:
        """The bounds that a new entry states. It reads time-zone data, so no replay may."""
        return {period.name: period.bounds_s(iat_s) for period in self.periods(rules)}

    def domain_scope(self, spender: str, domain: str) -> str:
        """The series of what a spender was allowed at one domain.

        Past a limit, new domains share one. A limit by domain then counts them together.
        """
        scope = f"{spender} {domain}"
        if self.rules_version >= 2 and self.totals[scope].is_empty:
            most = MOST_CREDENTIAL_DOMAINS if spender.startswith("cred_") else MOST_ACCOUNT_DOMAINS
            if self.totals[domain_count_scope(spender)].events >= most:
                return f"{spender} {OTHER_DOMAINS}"
        return scope

    def forget_changes(self) -> None:
        """For a replay, where nothing saves them and they would pile up."""
        for series in self.totals.take_changes().values():
            series.take_changes()

    def standing(self, credential: Credential) -> Literal["active", "frozen", "revoked"]:
        if credential.revoked_seq is not None:
            return "revoked"
        if credential.frozen_seq is not None or self.frozen_seq is not None:
            return "frozen"
        return "active"

    def stopped_since(self, credential: Credential, seq: int) -> bool:
        """Whether a stop has been in force at any time after the allow at `seq`."""
        lifted_seq = max(self.unfrozen_seq, credential.unfrozen_seq)
        return lifted_seq > seq or self.standing(credential) != "active"
