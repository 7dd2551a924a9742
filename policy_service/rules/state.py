"""An account's state: all that its ledger adds up to."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from typing import Generic, Literal, TypeVar

from policy_service.rules.assets import Asset
from policy_service.rules.entries import Calendar
from policy_service.rules.policy import AccountRules, Rules
from policy_service.rules.totals import Series
from policy_service.rules.windows import Period
from spendgate.models import AccountPolicy, Policy, Role, State

Record = TypeVar("Record")

SHARED = "account"
"""The name of the one record in `AccountState.policies`."""


class Records(dict[str, Record], Generic[Record]):
    """Records by name, which remember what was changed.

    A replay holds them all. A serving gate holds some, and gives `fetch` to find the others, so
    that a record which was never loaded cannot be mistaken for an empty one.
    """

    def __init__(self, fetch: Callable[[str], Record | None] = lambda _: None) -> None:
        super().__init__()
        self._fetch = fetch
        self._changed: dict[str, Record] = {}

    def __missing__(self, name: str) -> Record:
        record = self._fetch(name)
        if record is None:
            raise KeyError(name)
        self[name] = record
        return record

    def find(self, name: str) -> Record | None:
        try:
            return self[name]
        except KeyError:
            return None

    def add(self, name: str, record: Record) -> None:
        self[name] = self._changed[name] = record

    def edit(self, name: str) -> Record:
        record = self._changed[name] = self[name]
        return record

    def take_changes(self) -> dict[str, Record]:
        changed, self._changed = self._changed, {}
        return changed

    def trim(self, most: int) -> None:
        """Past `most` records, forget the older half. Their changes must have been saved."""
        if len(self) > most:
            for name in list(islice(self, len(self) - most // 2)):
                del self[name]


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
    rules: Rules | None = None

    @property
    def policy(self) -> Policy | None:
        return None if self.rules is None else self.rules.policy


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
    rules: AccountRules


@dataclass(slots=True)
class Approval:
    """The latest request for approval of one purchase."""

    id: str
    """The purchase's digest."""
    credential_id: str
    seq: int
    status: Literal["pending", "approved", "rejected", "used"]
    expires_at_s: int


@dataclass(slots=True)
class AccountState:
    name: str = ""
    origin: str = ""
    public_key: str = ""
    """The key that signs the next entry."""
    size: int = 0
    time_s: int = 0
    frozen_seq: int | None = None
    unfrozen_seq: int = 0
    policy_version: int | None = None
    alert_destinations: int = 0
    control_seq: int = 0
    """The latest entry that could change what a run must do."""
    credentials: Records[Credential] = field(default_factory=Records)
    keys: Records[Key] = field(default_factory=Records)
    assets: Records[Asset] = field(default_factory=Records)
    policies: Records[SharedPolicy] = field(default_factory=Records)
    approvals: Records[Approval] = field(default_factory=Records)
    totals: Records[Series] = field(default_factory=lambda: Records(lambda _: Series()))

    @property
    def rules(self) -> AccountRules | None:
        """Those that all the credentials share."""
        return None if self.policy_version is None else self.policies[SHARED].rules

    @property
    def policy(self) -> AccountPolicy | None:
        return None if self.rules is None else self.rules.policy

    def periods(self, rules: AccountRules | None) -> list[Period]:
        """The calendar periods that a decision under a credential's `rules` depends on."""
        if rules is None:
            return []
        shared = self.rules
        return rules.periods if shared is None else rules.periods + shared.periods

    def calendar(self, rules: AccountRules | None, now_s: int) -> Calendar:
        return {period.name: period.bounds_s(now_s) for period in self.periods(rules)}

    def forget_changes(self) -> None:
        """For a replay, where nothing saves them and they would pile up."""
        for series in self.totals.take_changes().values():
            series.take_changes()

    def standing(self, credential: Credential) -> State:
        if credential.revoked_seq is not None:
            return "revoked"
        if credential.frozen_seq is not None or self.frozen_seq is not None:
            return "frozen"
        return "active"

    def stopped_since(self, credential: Credential, seq: int) -> bool:
        """Whether a stop has been in force at any time after the allow at `seq`."""
        lifted_seq = max(self.unfrozen_seq, credential.unfrozen_seq)
        return lifted_seq > seq or self.standing(credential) != "active"
