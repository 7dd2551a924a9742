"""An account as operations see it: a view to read, or a writer that holds its lock."""

import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from pydantic_core import to_json

from ledger.merkle import Frontier, leaf_hash
from policy_service.gate.access import Caller
from policy_service.gate.engine.disk import DiskSpace
from policy_service.gate.engine.signer import Keyring, Signer
from policy_service.gate.engine.text_quota import TextQuota
from policy_service.gate.refusals import NotFound, Unavailable, UnknownKey
from policy_service.rules import LATEST_RULES
from policy_service.rules.apply import KINDS, apply
from policy_service.rules.clock import Now
from policy_service.rules.entries import GATE, OPERATOR, Entry, Envelope
from policy_service.rules.policy import AccountRules
from policy_service.rules.state import SHARED, Credential, Key
from policy_service.rules.totals import Series, Totals
from policy_service.settings import Settings
from policy_service.store import accounts, entries
from policy_service.store.backlog import Backlog
from policy_service.store.entries import StoredEntry
from policy_service.store.totals import StoredSeries
from policy_service.store.transaction import Transaction
from spendgate import jws
from spendgate.models import AccountPolicy, Policy
from spendgate.models.spend import receipt_id

_MOST_CACHED_RECORDS = 100_000
_MOST_TO_CATCH_UP = 5000
# A longer backlog is cheaper to save for each entry, and slower to replay after a crash.
SWEEP_AT_ENTRIES, SWEEP_AFTER_S = 65_536, 10
_SWEEP_ROWS, _SWEEP_ROWS_AN_ENTRY, _HURRIED_ROWS = 256, 24, 2048


def moment(unix_s: int) -> datetime:
    return datetime.fromtimestamp(unix_s, UTC)


def policy_of(credential: Credential) -> Policy | None:
    return None if credential.policy is None else _wire_policy(credential.policy)


@lru_cache(maxsize=4096)
def _wire_policy(policy_json: str) -> Policy:
    return Policy.model_validate_json(policy_json)


@dataclass(frozen=True)
class Host:
    """What operations know of the process that runs them."""

    keyring: Keyring
    settings: Settings
    clock: Callable[[Transaction], float]
    disk: DiskSpace | None = None
    """Only the writer on SQLite has one."""
    text_quota: TextQuota = field(default_factory=TextQuota)

    def wall_s(self, tx: Transaction) -> int:
        return int(self.clock(tx))


class BacklogUnsaved(Exception):
    """A read needs the totals or indexes of the first `size` entries, which are not saved yet."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size


class AccountView:
    """One account within one transaction, on behalf of one caller."""

    caller: Caller

    def __init__(
        self,
        tx: Transaction,
        head: accounts.Head,
        host: Host,
        wall_s: int,
        needed_size: int | None = None,
    ) -> None:
        """`needed_size` is the ledger's size when the read began, if it is a second attempt."""
        self.id, self.tx, self.host, self.wall_s = head.account_id, tx, host, wall_s
        self._head, self._needed_size = head, head.size if needed_size is None else needed_size
        self.state = state = accounts.lazy_state(head, lambda: self.tx, Totals(self._stored_series))
        if not isinstance(self, AccountWriter):
            # It reads the time that the next entry would have.
            last_s = state.time_s
            state.clock = state.clock.adjusted(state.clock.offset_at(wall_s, last_s), last_s)
            state.iat_s = last_s - state.clock.offset_s

    def _stored_series(self, scope: str) -> Series:
        self.saved_size()
        return StoredSeries(self.tx, self.id, scope)

    def saved_size(self) -> int:
        """How many entries the stored totals and indexes cover. Call it before reading those."""
        if self._head.saved_size < self._needed_size:
            raise BacklogUnsaved(self._needed_size)
        return self._head.saved_size

    @property
    def signer(self) -> Signer:
        return self.host.keyring.signer(self.state.public_key)

    @property
    def iat_s(self) -> int:
        """The date of the next entry: the wall clock, unless that lags by a few seconds."""
        state, clock = self.state, self.state.clock
        # The operator's entries come before any `clock_adjusted`, and must not count its leap.
        if clock.steps and clock.offset_at(self.wall_s, state.time_s) < clock.offset_s:
            return state.iat_s
        return max(self.wall_s, state.iat_s)

    @property
    def now_s(self) -> int:
        """Ledger time, on which windows and approvals run."""
        return self.iat_s + self.state.clock.offset_s

    def now(self, rules: AccountRules | None) -> Now:
        return self.state.clock.now(self.iat_s, self.state.calendar(rules, self.iat_s))

    def wall_moment(self, ledger_s: int) -> datetime:
        return moment(ledger_s - self.state.clock.offset_s)

    @property
    def policy(self) -> AccountPolicy | None:
        if self.state.policy_version is None:
            return None
        return AccountPolicy.model_validate_json(self.state.policies[SHARED].policy)

    def admit(self, caller: Caller) -> None:
        """Check the key again here, since it may have been revoked while the request waited."""
        if self.state.rules_version > LATEST_RULES:
            raise Unavailable("newer_rules", "A newer Spendgate serves this account. Upgrade.")
        if caller.key_id not in (OPERATOR, GATE):
            key = self.state.keys.find(caller.key_id)
            if key is None or key.revoked_at_s is not None:
                raise UnknownKey
        self.caller = caller

    def credential(self, id_or_name: str) -> Credential:
        """To an agent, no credential exists but its own."""
        credential = None
        if id_or_name.isprintable():
            named = accounts.credential_id_named(self.tx, self.id, id_or_name)
            credential = self.state.credentials.find(named or id_or_name)
        if credential is None or self.caller.credential_id not in (None, credential.id):
            subject = "An agent's key" if self.caller.credential_id else "This account"
            raise NotFound(f"{subject} has no credential with the id or name {id_or_name!r}.")
        return credential

    def own_credential(self) -> Credential:
        if self.caller.credential_id is None:
            raise ValueError("only an agent's key has a credential")
        return self.state.credentials[self.caller.credential_id]

    def key(self, key_id: str) -> Key:
        key = self.state.keys.find(key_id) if key_id.isprintable() else None
        if key is None:
            raise NotFound(f"This account has no key with the id {key_id!r}.")
        return key

    def entry(self, seq: int) -> StoredEntry:
        entry = entries.at(self.tx, self.id, seq) if 0 <= seq < self.state.size else None
        if entry is None:
            raise NotFound(f"The ledger has no entry {seq}; its size is {self.state.size}.")
        return entry

    def decision(self, wanted_id: str) -> StoredEntry:
        match = re.fullmatch(r"rcpt_\w+_([0-9]{1,18})", wanted_id)
        if match and int(match[1]) < self.state.size:
            entry = self.entry(int(match[1]))
            claims = jws.unverified_claims(entry.jws)
            visible = self.caller.credential_id in (None, entry.credential_id)
            named = (
                claims["kind"] == "decision" and receipt_id(claims["iss"], entry.seq) == wanted_id
            )
            if visible and named:
                return entry
        raise NotFound(f"This account has no decision with the receipt id {wanted_id!r}.")

    def entries_on(
        self, topics: Sequence[str], credential_id: str | None, seqs: range, **paging: Any
    ) -> list[StoredEntry]:
        """Entries by topic, which is a decision's outcome or any other entry's kind."""
        if credential_id and any(topic not in KINDS or KINDS[topic].routine for topic in topics):
            seqs = range(seqs.start, min(seqs.stop, self.saved_size()))
        return entries.on_topics(
            self.tx, self.id, topics, credential_id=credential_id, seqs=seqs, **paging
        )

    def private(self, text: str | None) -> str | None:
        """Text that is kept out of the ledger is also kept from auditors, who are outsiders."""
        return None if self.caller.role == "auditor" else text

    def read_hashes(self, seqs: Sequence[int]) -> dict[int, bytes]:
        return entries.hashes(self.tx, self.id, seqs)

    def load_frontier(self) -> Frontier:
        return Frontier.load(self.state.size, self.read_hashes)


class AccountWriter(AccountView):
    """An account under its lock. It outlives the transaction, as a cache for the next one."""

    def __init__(self, tx: Transaction, head: accounts.Head, host: Host, wall_s: int) -> None:
        super().__init__(tx, head, host, wall_s)
        self.backlog = Backlog(self.id, head.saved_size, lambda: self.tx)
        self.backlog.replay(head.size, head.saved_size)
        self.state.totals = self.backlog.totals
        self.quiet_until_s: dict[str, int] = {}
        self.unsigned_denials: Counter[str] = Counter()
        self.indexed_retries: dict[int, list[int]] = {}
        """What this transaction has found in the index of idempotency keys, by hash."""
        self.prepared = self.rewrites_head = self._hurried = False
        self._frontier = self.load_frontier()
        self._unsaved: list[StoredEntry] = []
        self._swept_s = time.monotonic()
        self._followed = 0
        """How many of other replicas' entries it has taken in since it last swept."""

    def resume(self, tx: Transaction, head: accounts.Head, wall_s: int) -> bool:
        """Carry on at the locked `head`. False if the cache is of no use there."""
        self.tx, self._head, self.wall_s = tx, head, wall_s
        self.prepared = self.rewrites_head = self._hurried = False
        state = self.state
        self.indexed_retries.clear()
        state.outcomes.clear()
        for records in (state.credentials, state.keys, state.approvals, state.totals):
            records.trim(_MOST_CACHED_RECORDS)
        if len(self.quiet_until_s) > _MOST_CACHED_RECORDS:
            self.quiet_until_s.clear()

        missed = head.size - state.size
        if head.origin != state.origin or not 0 <= missed <= _MOST_TO_CATCH_UP:
            return False
        # Only its own sweep lets changed totals leave memory, and dry runs never begin one.
        self._followed += missed
        if self._followed > 2 * SWEEP_AT_ENTRIES:
            return False
        self.backlog.replay(head.size, head.saved_size)
        if missed:
            accounts.move_to(state, head)
            self._frontier = self.load_frontier()
        return True

    def require_room(self) -> None:
        """For what an agent can do without end."""
        if self.host.disk is not None and self.host.disk.is_full:
            raise Unavailable("disk_full", "The gate's disk is full, so it takes on nothing new.")

    def stamp(self, by: str | None = None, origin: str | None = None) -> Envelope:
        """The claims that the next entry must have. By default the caller makes it.

        mypy objects to unpacking them into an entry that leaves out an optional claim.
        """
        state, maker = self.state, by or self.caller.key_id
        return {
            "v": 1,
            "iss": origin or state.origin,
            "seq": state.size,
            "iat": self.iat_s,
            "by": maker,
        }

    def append(
        self,
        entry: Entry,
        *,
        memo: str | None = None,
        path: str | None = None,
        retry_hash: int | None = None,
        remaining: str | None = None,
        messages: str | None = None,
    ) -> StoredEntry:
        """Sign an entry and apply it. The other arguments are kept beside the ledger."""
        state, kind = self.state, KINDS[entry["kind"]]
        role = GATE if entry["by"] == GATE else self.caller.role
        if not kind.may_be_made_by(role, state.rules_version):
            raise ValueError(f"no audit would accept {entry['kind']} from the role {role}")
        # Signed before it is applied, since it may name the next key.
        public_key = entry["public_key"] if entry["kind"] == "ledger_opened" else state.public_key
        token = self.host.keyring.signer(public_key).sign(entry)
        postings = apply(state, entry)
        topic, credential_id, micros, open_until_s = entries.columns_of(entry)
        seq, hashes = entry["seq"], self._frontier.append(leaf_hash(token))
        posted = to_json(postings).decode() if postings else None
        settled_seq = released_micros = None
        # By position, which is twice as quick as by name.
        stored = StoredEntry(
            self.id, seq, state.time_s, topic, credential_id, retry_hash, micros, open_until_s,
            settled_seq, released_micros, remaining, messages, path, memo, hashes, token.decode(),
            posted,
        )  # fmt: skip
        self._unsaved.append(stored)
        if credential_id is not None and not kind.routine:
            # These are few, and operations look them up.
            entries.index_by_credential(self.tx, credential_id, topic, [seq])
            credential_id = None
        self.backlog.add(seq, credential_id, topic, retry_hash)
        return stored

    def entry(self, seq: int) -> StoredEntry:
        if self._unsaved and seq >= self._unsaved[0].seq:
            self.save()
        return super().entry(seq)

    def hurry_backlog(self, size: int) -> bool:
        self._hurried |= (unsaved := self.backlog.saved_size < size)
        return not unsaved

    def save(self) -> None:
        """Write into the transaction, so that its queries see all that was appended."""
        if self.backlog.is_empty:
            self.backlog.saved_size, self._swept_s = self.state.size, time.monotonic()
        saved_size = self.backlog.saved_size
        if self._unsaved or self.rewrites_head or saved_size != self._head.saved_size:
            entries.append(self.tx, self._unsaved)
            accounts.save(self.tx, self.id, self.state, saved_size)
            self._unsaved = []
        while self.unsigned_denials:
            accounts.add_unsigned_denials(self.tx, self.id, *self.unsigned_denials.popitem())

    def finish(self, *, may_sweep: bool) -> None:
        """Save the batch, and with it some of the backlog if that is due."""
        backlog, appended = self.backlog, self.state.size - self._head.size
        is_due = (
            backlog.is_sweeping
            or backlog.size - backlog.saved_size >= SWEEP_AT_ENTRIES
            or time.monotonic() > self._swept_s + SWEEP_AFTER_S
        )
        if may_sweep and (self._hurried or (appended and is_due)):
            rows = _HURRIED_ROWS if self._hurried else _SWEEP_ROWS
            backlog.save_some(rows + _SWEEP_ROWS_AN_ENTRY * appended)
            self._swept_s, self._followed = time.monotonic(), 0
        self.save()
