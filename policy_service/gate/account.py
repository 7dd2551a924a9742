"""An account as operations see it: a view to read, or a writer that holds its lock."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from ledger.merkle import HASH_BYTES, Frontier, leaf_hash
from policy_service.gate.access import Caller
from policy_service.gate.refusals import NotFound, UnknownKey
from policy_service.gate.signer import Keyring, Signer
from policy_service.rules.apply import WITHOUT_EFFECT, apply, count, count_lease
from policy_service.rules.entries import GATE, OPERATOR
from policy_service.rules.state import Credential, Key
from policy_service.rules.totals import Series
from policy_service.settings import Settings
from policy_service.store import accounts, entries
from policy_service.store.entries import StoredEntry
from policy_service.store.transaction import Transaction
from spendgate import jws
from spendgate.models.spend import receipt_id
from spendgate.receipt import FORMAT_VERSION

_MOST_CACHED_RECORDS = 100_000
_MOST_TO_CATCH_UP = 5000


def moment(unix_s: int) -> datetime:
    return datetime.fromtimestamp(unix_s, UTC)


class Host(NamedTuple):
    """What operations know of the process that runs them."""

    keyring: Keyring
    settings: Settings


class AccountView:
    """One account within one transaction, on behalf of one caller."""

    caller: Caller

    def __init__(self, tx: Transaction, head: accounts.Head, host: Host, wall_s: int) -> None:
        self.id = head.account_id
        self.tx = tx
        self.keyring, self.settings = host
        self.wall_s = wall_s
        self.state = accounts.lazy_state(
            head, lambda: self.tx, writing=isinstance(self, AccountWriter)
        )

    @property
    def signer(self) -> Signer:
        return self.keyring.signer(self.state.public_key)

    @property
    def now_s(self) -> int:
        """Ledger time: the wall clock, except that it never goes backwards."""
        return max(self.wall_s, self.state.time_s)

    def admit(self, caller: Caller) -> None:
        """Check the key again here, since it may have been revoked while the request waited."""
        if caller.key_id not in (OPERATOR, GATE):
            key = self.state.keys.find(caller.key_id)
            if key is None or key.revoked_at_s is not None:
                raise UnknownKey
        self.caller = caller

    def credential(self, id_or_name: str) -> Credential:
        credential = None
        if id_or_name.isprintable():
            named = accounts.credential_id_named(self.tx, self.id, id_or_name)
            credential = self.state.credentials.find(named or id_or_name)
        if credential is None:
            raise NotFound(f"This account has no credential with the id or name {id_or_name!r}.")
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
            if claims["kind"] == "decision" and receipt_id(claims["iss"], entry.seq) == wanted_id:
                return entry
        raise NotFound(f"This account has no decision with the receipt id {wanted_id!r}.")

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
        self.last_entry: Any = None
        """The claims that `append` last signed."""
        self.quiet_until_s: dict[str, int] = {}
        self.unsigned_denials: Counter[str] = Counter()
        self._frontier = self.load_frontier()
        self._unsaved: list[StoredEntry] = []
        self._by_retry_hash: dict[int | None, list[StoredEntry]] = {}

    def resume(self, tx: Transaction, head: accounts.Head, wall_s: int) -> bool:
        """Carry on at the locked `head`. False if the cache is of no use there."""
        self.tx, self.wall_s = tx, wall_s
        self._by_retry_hash.clear()
        state = self.state
        for records in (state.credentials, state.keys, state.approvals, state.totals):
            records.trim(_MOST_CACHED_RECORDS)
        if len(self.quiet_until_s) > _MOST_CACHED_RECORDS:
            self.quiet_until_s.clear()

        missed = head.size - state.size
        if head.origin != state.origin or not 0 <= missed <= _MOST_TO_CATCH_UP:
            return False
        return not missed or self._catch_up(head)

    def _catch_up(self, head: accounts.Head) -> bool:
        """Add other replicas' decisions to the totals in memory. The rest load up to date."""
        state, unused = self.state, Series()

        def cached(scope: str) -> Series:
            return state.totals.edit(scope) if scope in state.totals else unused

        for hashes, token in entries.leaves(self.tx, self.id, state.size, head.size):
            entry: Any = jws.unverified_claims(token)
            if entry["kind"] == "decision":
                count(entry, state.credentials[entry["credential_id"]], cached)
            elif entry["kind"] in ("lease_granted", "lease_closed"):
                count_lease(entry, cached)
            elif entry["kind"] not in WITHOUT_EFFECT:
                return False
            self._frontier.append(hashes[:HASH_BYTES])
        state.forget_changes()
        state.approvals.clear()
        state.size, state.time_s = head.size, head.time_s
        return self._frontier.size == head.size

    def remember_retry(self, entry: StoredEntry) -> None:
        self._by_retry_hash.setdefault(entry.retry_hash, []).append(entry)

    def retries(self, retry_hash: int) -> Sequence[StoredEntry]:
        """Earlier decisions with a hash of this batch, oldest first, this batch's included."""
        return self._by_retry_hash.get(retry_hash, ())

    def append(
        self,
        kind: str,
        claims: Mapping[str, Any],
        *,
        memo: str | None = None,
        path: str | None = None,
        retry_hash: int | None = None,
        micros: int | None = None,
        open_until_s: int | None = None,
        remaining: str | None = None,
        messages: str | None = None,
    ) -> StoredEntry:
        """Sign an entry and apply it. Only `claims` go into the ledger."""
        seq, at_s = self.state.size, self.now_s
        self.last_entry = entry = {
            "v": FORMAT_VERSION,
            "kind": kind,
            "iss": self.state.origin,
            "seq": seq,
            "iat": at_s,
            "by": self.caller.key_id,
            **claims,
        }
        # Signed before it is applied, since it may name the next key.
        token = self.keyring.signer(self.state.public_key or claims["public_key"]).sign(entry)
        apply(self.state, self.last_entry)
        stored = StoredEntry(
            self.id,
            seq,
            at_s,
            claims.get("decision", kind),
            claims.get("credential_id"),
            retry_hash,
            micros,
            open_until_s,
            None,
            None,
            remaining,
            messages,
            path,
            memo,
            self._frontier.append(leaf_hash(token)),
            token.decode(),
        )
        self._unsaved.append(stored)
        if retry_hash is not None:
            self.remember_retry(stored)
        return stored

    def entry(self, seq: int) -> StoredEntry:
        if self._unsaved and seq >= self._unsaved[0].seq:
            self.save()
        return super().entry(seq)

    def save(self) -> None:
        """Write into the transaction, so that its queries see all that was appended."""
        if self._unsaved:
            entries.append(self.tx, self._unsaved)
            accounts.save(self.tx, self.id, self.state)
            self._unsaved = []
        while self.unsigned_denials:
            accounts.add_unsigned_denials(self.tx, self.id, *self.unsigned_denials.popitem())
