"""Checks 1 to 5: reading a ledger from its first entry, and believing none of it."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, TypeAdapter, ValidationError

from ledger.merkle import Frontier, leaf_hash
from ledger.note import BadNote, Checkpoint
from policy_service.audit.authority import check_authority
from policy_service.audit.decisions import DecisionChecks
from policy_service.audit.findings import Check, Finding
from policy_service.audit.forms import check_form
from policy_service.audit.packed import Housekeeping, PackedOutcomes
from policy_service.audit.signatures import SignatureChecks
from policy_service.rules import LATEST_RULES
from policy_service.rules.apply import apply
from policy_service.rules.decide import ALLOW_LIFETIME_S
from policy_service.rules.entries import Entry
from policy_service.rules.state import AccountState
from spendgate import jws

if TYPE_CHECKING:
    from spendgate.trust import TrustedKeys

_ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="kind")])
_UPGRADE = "if a newer gate wrote it, upgrade"


class Replay:
    def __init__(self, trusted: "TrustedKeys") -> None:
        self.state = AccountState(outcomes=PackedOutcomes())
        self.frontier = Frontier()
        self.decisions = DecisionChecks(self.state)
        self.public_keys: list[str] = []
        """Each key that has been in use, in order."""
        self.origins: dict[str, int] = {}
        """Each origin that the ledger has had, and the `seq` at which it began."""
        self._trusted = trusted
        self._key_id = ""
        self._housekeeping = Housekeeping(self.state)

    def entries(self, tokens: Iterable[bytes]) -> Iterator[tuple[Entry, bytes]]:
        """Each entry, once applied, with the tree's hashes that it completes.

        Signatures are checked meanwhile, so nothing is proved until the iteration has ended.
        """
        with SignatureChecks() as signatures:
            try:
                for token in tokens:
                    yield self._take(token, signatures), self.frontier.append(leaf_hash(token))
            except Finding as finding:
                signatures.finish()  # a forgery up to here is the first fault, and explains this
                if finding.seq is None:
                    finding.seq = self.frontier.size
                raise
            signatures.finish()
        self.decisions.finish()
        if not self.public_keys:
            raise Finding(Check.FORM, "the file has no entries")
        # A trusted key vouches for later keys by its handover, and for earlier entries through the
        # root that it or its successor signs.
        if not any(_id_of(key) in self._trusted.by_id for key in self.public_keys):
            raise Finding(Check.SIGNATURES, "no key that signs this ledger is among the trusted", 0)

    def _take(self, token: bytes, signatures: SignatureChecks) -> Entry:
        state = self.state
        if state.size:
            try:
                self._check_signer(token)
            except ValueError:
                raise Finding(Check.FORM, "it is not a well-formed JWS") from None
            signatures.add(state.public_key, token)
        entry = parse_entry(token)
        self._check_order(entry)
        try:
            if entry["kind"] == "ledger_opened":
                self._key_id = _id_of(entry["public_key"])
                self._check_signer(token)
                signatures.add(entry["public_key"], token)
            self._trusted.check_in_office(self._key_id, entry)
            check_authority(state, entry)
            self._check_time(entry)
            self.decisions.check(entry)
            apply(state, entry)
            self.decisions.follow(entry)
            if "public_key" in entry:
                self._key_id = _id_of(state.public_key)
                if state.public_key in self.public_keys:
                    raise Finding(Check.SIGNATURES, "it brings back a retired key")
                self.public_keys.append(state.public_key)
                self.origins.setdefault(state.origin, entry["seq"])
        except jws.BadSignature as error:
            raise Finding(Check.SIGNATURES, str(error)) from None
        except (ValueError, LookupError, ArithmeticError) as error:
            raise Finding(Check.FORM, f"its claims make no sense here ({_brief(error)})") from None
        self._housekeeping.after_entry()
        return entry

    def _check_signer(self, token: bytes) -> None:
        if jws.read_header(token.partition(b".")[0].decode())[0] != self._key_id:
            raise Finding(Check.SIGNATURES, "it is not signed by the key then in use")

    def _check_order(self, entry: Entry) -> None:
        state = self.state
        if entry["kind"] == "ledger_restored" and state.size:
            self._check_restored(entry["iss"], entry["checkpoint"])
        elif state.size and entry["iss"] != state.origin:
            raise Finding(Check.ORDER, f"it is from the ledger {entry['iss']}, not {state.origin}")
        if entry["seq"] != state.size:
            kind = "missing or out of order" if entry["seq"] > state.size else "repeated"
            raise Finding(Check.ORDER, f"entry {entry['seq']} stands here, so one is {kind}")
        if (entry["kind"] == "ledger_opened") != (state.size == 0):
            raise Finding(Check.ORDER, "a ledger is opened by its first entry, and only by that")

    def _check_time(self, entry: Entry) -> None:
        state, clock, wall_s = self.state, self.state.clock, entry["iat"]
        if entry["kind"] == "clock_adjusted":
            due_s = clock.offset_at(wall_s, state.time_s)
            if entry["offset_s"] != due_s or due_s == clock.offset_s:
                detail = f"the offset was {clock.offset_s:,} s, and its date calls for {due_s:,} s"
                raise Finding(Check.ORDER, detail)
        offset_s = entry["offset_s"] if entry["kind"] == "clock_adjusted" else clock.offset_s
        if wall_s + offset_s < state.time_s:
            raise Finding(Check.ORDER, "it is dated before the entry that it follows")
        if state.rules_version >= 2 and entry["kind"] in ("decision", "lease_granted"):
            if entry["kind"] == "decision" and "exp" in entry:
                wall_s = min(wall_s, entry["exp"] - ALLOW_LIFETIME_S)
            if clock.offset_at(wall_s, state.time_s) != clock.offset_s:
                raise Finding(Check.ORDER, "an adjustment of the clock was due before it")

    def _check_restored(self, origin: str, note: str) -> None:
        try:
            cited = Checkpoint.open(note, [jws.parse_public_key(self.state.public_key)])
        except BadNote as error:
            raise Finding(Check.ORDER, f"the checkpoint that it cites is bad: {error}") from None
        if cited != self.checkpoint() or origin in self.origins:
            raise Finding(
                Check.ORDER, "a restore must cite the ledger so far and begin a new origin"
            )

    def checkpoint(self) -> Checkpoint:
        """What a checkpoint of the entries so far must say."""
        return Checkpoint(self.state.origin, self.frontier.size, self.frontier.root())


def parse_entry(token: bytes) -> Entry:
    try:
        header, payload, _ = token.decode().split(".")
        token_type = jws.read_header(header)[1]
        entry = _ENTRY.validate_json(jws.decode(payload))
    except ValidationError as error:
        detail = f"it is not an entry of format 1 ({_brief(error)}); {_UPGRADE}"
        raise Finding(Check.FORM, detail) from None
    except ValueError:
        raise Finding(Check.FORM, "it is not a well-formed JWS") from None
    if token_type != (jws.RECEIPT_TYPE if entry["kind"] == "decision" else jws.ENTRY_TYPE):
        raise Finding(Check.FORM, f"its typ is wrong for {entry['kind']}")
    if "rules" in entry and (rules := entry.get("rules")) not in range(LATEST_RULES + 1):
        detail = f"it adopts rules {rules}, and this version knows them up to {LATEST_RULES}"
        raise Finding(Check.FORM, f"{detail}; {_UPGRADE}")
    check_form(entry)
    return entry


def _brief(error: Exception) -> str:
    text = str(error)
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        text = f"{'.'.join(map(str, first['loc'][1:])) or 'claims'}: {first['msg']}"
    return text[:200]


def _id_of(public_key: str) -> str:
    return jws.key_id(jws.parse_public_key(public_key))
