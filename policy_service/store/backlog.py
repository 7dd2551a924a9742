"""What is saved behind an account's entries: its totals, and two indexes.

A decision commits only its entry. Writing the rest with it would dirty several scattered pages each
time, so that waits in memory, and a sweep saves it in sorted order, a slice in each transaction.

The head's `saved_size` says how many entries the last whole sweep covered. Loading an account
replays the entries after that, which is how a gate recovers and how a replica catches up. A sweep
may have been cut short, so each series also records the size at which it was saved.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from pydantic_core import from_json

from policy_service.rules.totals import Series, Totals
from policy_service.store import entries, totals
from policy_service.store.transaction import Transaction

_STEP_ROWS = 256

_Unposted = tuple[int, int, int, int]
"""An entry's `seq`, and the `at_s`, `micros` and `events` of a posting."""


class Backlog:
    def __init__(self, account_id: int, saved_size: int, tx: Callable[[], Transaction]) -> None:
        """`tx` gives the transaction that holds the account's lock at the time."""
        self.totals = Totals(self._load)
        self.size = self.saved_size = saved_size
        self._account_id, self._tx = account_id, tx
        self._unposted: defaultdict[str, list[_Unposted]] = defaultdict(list)
        """What was replayed for series that are not in memory."""
        self._by_credential: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        self._by_retry: dict[int, tuple[int, ...]] = {}
        self._by_retry_in_sweep: dict[int, tuple[int, ...]] = {}
        self._sweep: Iterator[int] | None = None

    def _load(self, scope: str) -> Series:
        series, size = totals.load(self._tx(), self._account_id, scope)
        self.totals[scope] = series
        for seq, at_s, micros, events in self._unposted.pop(scope, ()):
            if seq >= max(size, self.saved_size):
                self.totals.post(at_s, micros, events, (scope,))
        return series

    def replay(self, size: int, saved_size: int) -> None:
        """Take in the entries up to `size` that this process has not made."""
        if (size, saved_size) == (self.size, self.saved_size):
            return
        for seq, credential_id, topic, retry_hash, postings in entries.backlog_columns(
            self._tx(), self._account_id, range(self.size, size)
        ):
            for at_s, micros, events, scopes in from_json(postings or "[]"):
                unposted = seq, at_s, micros, events
                for scope in scopes:
                    if scope in self.totals:
                        self.totals.post(at_s, micros, events, (scope,))
                    else:
                        self._unposted[scope].append(unposted)
            self.add(seq, credential_id, topic, retry_hash)
        if saved_size > self.saved_size:  # another replica has swept
            self._forget_indexed(saved_size)

    def _forget_indexed(self, saved_size: int) -> None:
        self.saved_size = saved_size
        self._by_retry = {h: seqs for h, seqs in self._by_retry.items() if seqs[-1] >= saved_size}
        for name in [name for name, seqs in self._by_credential.items() if seqs[-1] < saved_size]:
            del self._by_credential[name]
        for seqs in self._by_credential.values():
            seqs[:] = [seq for seq in seqs if seq >= saved_size]
        for scope, unposted in list(self._unposted.items()):
            unposted[:] = [each for each in unposted if each[0] >= saved_size]
            if not unposted:
                del self._unposted[scope]

    def add(self, seq: int, credential_id: str | None, topic: str, retry_hash: int | None) -> None:
        """Note an entry whose postings are in `totals` already."""
        self.size = seq + 1
        if credential_id is not None:
            self._by_credential[credential_id, topic].append(seq)
        if retry_hash is not None:
            self._by_retry[retry_hash] = (*self._by_retry.get(retry_hash, ()), seq)

    def retry_seqs(self, retry_hash: int) -> Sequence[int]:
        """The decisions with this hash that may not be in the index yet."""
        return self._by_retry_in_sweep.get(retry_hash, ()) + self._by_retry.get(retry_hash, ())

    def unsaved_scopes(self) -> set[str]:
        return self.totals.changed.keys() | self._unposted.keys()

    def forget(self, scope: str) -> None:
        """Delete a series, unless some of it is unsaved."""
        if scope not in self.totals.changed:
            del self.totals[scope]
            totals.forget(self._tx(), self._account_id, scope)

    @property
    def is_sweeping(self) -> bool:
        return self._sweep is not None

    @property
    def is_empty(self) -> bool:
        return not (self._sweep or self.totals.changed or self._unposted or self._by_credential)

    def save_some(self, most_rows: int) -> None:
        """Go on with the sweep, or begin one."""
        self._sweep = self._sweep or self._steps()
        for rows in self._sweep:
            if (most_rows := most_rows - rows) <= 0:
                return
        self._sweep = None

    def _steps(self) -> Iterator[int]:
        """Each step writes into the transaction of its time, and gives its number of rows."""
        size, account_id = self.size, self._account_id
        by_credential, self._by_credential = self._by_credential, defaultdict(list)
        by_retry = self._by_retry_in_sweep = self._by_retry
        self._by_retry = {}
        scopes = sorted(self.unsaved_scopes())

        for credential_id, topic in sorted(by_credential):
            for seqs in _slices(by_credential[credential_id, topic]):
                entries.index_by_credential(self._tx(), credential_id, topic, seqs)
                yield len(seqs)
        for hashes in _slices(sorted(by_retry)):
            rows = [(each, account_id, seq) for each in hashes for seq in by_retry[each]]
            entries.index_by_retry(self._tx(), rows)
            yield len(rows)
        for scope in scopes:
            series = self.totals[scope]
            self.totals.changed.pop(scope, None)
            yield 1 + totals.save(self._tx(), account_id, scope, series, self.size)
        self._by_retry_in_sweep, self.saved_size = {}, max(size, self.saved_size)


def _slices(values: list[int]) -> Iterator[list[int]]:
    return (values[start : start + _STEP_ROWS] for start in range(0, len(values), _STEP_ROWS))
