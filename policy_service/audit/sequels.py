"""Check 5 for entries that go back to an earlier one: repeats, settlements, releases and closes."""

from policy_service.audit.findings import against_rules
from policy_service.audit.packed import Column, SeenTexts
from policy_service.rules.entries import (
    Decision,
    Entry,
    LeaseClosed,
    LeaseGranted,
    SettlementReported,
    SpendReleased,
)
from policy_service.rules.state import AccountState
from spendgate.canonical import read_micros

_REQUEST = ("credential_id", "idempotency_key", "domain", "scheme", "port", "url_sha256")


class SequelChecks:
    """Of each allow and lease, it keeps a hash of the facts that a later entry must repeat."""

    def __init__(self, state: AccountState) -> None:
        self._state = state
        self._answered = SeenTexts()
        self._counted = Column()
        """What was counted, for whom and when."""
        self._asked = Column()
        """What an allow's idempotency key was sent with, until a deny takes the key over."""
        self._expiry_s = Column()
        self._spender = Column("I")
        """The `seq` that issued an allow's credential."""
        self._exact = Column("B")
        self._clock_adjusted_seq = 0

    def check(self, entry: Entry) -> None:
        """Before it is applied."""
        if entry["kind"] == "decision":
            self._check_key(entry)
        elif entry["kind"] == "settlement_reported":
            self._check_settlement(entry)
        elif entry["kind"] == "spend_released":
            self._check_release(entry)
        elif entry["kind"] == "lease_closed":
            self._check_close(entry)

    def follow(self, entry: Entry) -> None:
        """After it is applied."""
        state, seq = self._state, entry["seq"]
        if entry["kind"] == "clock_adjusted":
            self._clock_adjusted_seq = seq
        elif entry["kind"] == "lease_granted":
            self._counted[seq] = _lease_hash(entry, state.time_s, entry["amount"])
        elif entry["kind"] == "decision" and entry["decision"] == "allow":
            self._counted[seq] = _spend_hash(entry, state.time_s, entry["amount"])
            self._spender[seq] = state.credentials[entry["credential_id"]].issued_seq
            if "x402" in entry:
                self._exact[seq] = entry["x402"]["scheme"] == "exact"
            if entry["idempotency_key"] is not None:
                self._asked[seq], self._expiry_s[seq] = _request_hash(entry), entry["exp"]

    def _check_key(self, entry: Decision) -> None:
        state, key = self._state, entry["idempotency_key"]
        if "repeats" not in entry:
            if key is not None and not self._answered.add(f"{entry['credential_id']} {key}"):
                raise against_rules("its idempotency key was answered before")
            return
        of = entry["repeats"]
        if self._asked[of] != _request_hash(entry):
            raise against_rules(
                f"entry {of} is not an allow of this request, or is repeated already"
            )
        self._asked[of] = 0
        released = state.outcomes.of(of).released_micros is not None
        if "expired" in entry:
            # Once the clock has been set back, an allow may run out by ledger time alone.
            ran_out = entry["iat"] >= self._expiry_s[of] or self._clock_adjusted_seq > of
            if not (released or ran_out):
                raise against_rules(
                    f"the allow at entry {of} had neither run out nor been released"
                )
        elif released:
            raise against_rules(f"the allow at entry {of} was released, so it had expired")
        elif not state.stopped_since(state.credentials[entry["credential_id"]], of):
            raise against_rules(f"the allow at entry {of} still stood")

    def _check_settlement(self, entry: SettlementReported) -> None:
        of = entry["of"]
        if self._spender[of] != self._state.credentials[entry["credential_id"]].issued_seq:
            raise against_rules(f"entry {of} is not an allow of this credential")
        if not self._state.outcomes.of(of).takes_report(entry["success"]):
            raise against_rules(f"an earlier report on entry {of} stands")

    def _check_release(self, entry: SpendReleased) -> None:
        of, outcome = entry["of"], self._state.outcomes.of(entry["of"])
        if self._counted[of] != _spend_hash(entry, entry["allowed_at"], entry["allowed_amount"]):
            raise against_rules(f"entry {of} is not the allow that it describes")
        if outcome.released_micros is not None:
            raise against_rules(f"entry {of} is released already")
        micros, allowed_micros = read_micros(entry["amount"]), read_micros(entry["allowed_amount"])
        if micros > allowed_micros:
            raise against_rules("it must give back no more than was allowed")
        if outcome.bars_release(whole=micros == allowed_micros, exact=bool(self._exact[of])):
            raise against_rules(f"entry {of} is reported as paid")

    def _check_close(self, entry: LeaseClosed) -> None:
        of = entry["of"]
        if self._counted[of] != _lease_hash(entry, entry["leased_at"], entry["leased_amount"]):
            raise against_rules(f"entry {of} is not the lease that it describes")
        if self._state.outcomes.of(of).released_micros is not None:
            raise against_rules(f"the lease at entry {of} is closed already")


# Python keys its hash of a text afresh in each process, so a collision cannot be prepared. A time
# is made a text, since large numbers have the hashes of small ones.


def _spend_hash(entry: Decision | SpendReleased, at_s: int, amount: str | None) -> int:
    return (
        hash((entry["credential_id"], entry["currency"], entry["domain"], str(at_s), amount)) or 1
    )


def _lease_hash(entry: LeaseGranted | LeaseClosed, at_s: int, amount: str) -> int:
    return hash((entry["credential_id"], str(at_s), amount)) or 1


def _request_hash(entry: Decision) -> int:
    # The gate values x402 terms itself, and its table of assets may change between two answers.
    price = entry["x402"].values() if "x402" in entry else (entry["amount"], entry["currency"])
    return hash((*map(entry.get, _REQUEST), *price)) or 1
