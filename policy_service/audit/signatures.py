"""Checking signatures on other cores while the replay goes on."""

import multiprocessing
import os
from collections import deque
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Self

from policy_service.audit.findings import Check, Finding
from spendgate import jws

_RUN_BYTES = 1024 * 1024
_MOST_WORKERS = 3  # the replay, on one core, cannot feed more


def _first_forged(public_key: str, first_seq: int, tokens: list[bytes]) -> int | None:
    key = jws.parse_public_key(public_key)
    for seq, token in enumerate(tokens, first_seq):
        if not jws.is_signed_by(key, token):
            return seq
    return None


class SignatureChecks:
    """Takes the entries in order. A forgery is raised later, at the latest by `finish`."""

    def __init__(self) -> None:
        self._workers = min(os.cpu_count() or 1, _MOST_WORKERS)
        self._pool: ProcessPoolExecutor | None = None
        self._pending: deque[Future[int | None]] = deque()
        self._public_key = ""
        self._first_seq = self._run_bytes = 0
        self._run: list[bytes] = []

    def add(self, public_key: str, token: bytes) -> None:
        if public_key != self._public_key:
            self.finish()
            self._public_key = public_key
        self._run.append(token)
        self._run_bytes += len(token)
        if self._run_bytes >= _RUN_BYTES:
            if self._pool is None:  # a small ledger never pays for starting it
                self._pool = ProcessPoolExecutor(
                    self._workers, multiprocessing.get_context("spawn")
                )
            self._pending.append(self._pool.submit(_first_forged, *self._take_run()))
            if len(self._pending) > 3 * self._workers:
                self._report(self._pending.popleft().result())

    def finish(self) -> None:
        while self._pending:
            self._report(self._pending.popleft().result())
        if self._run:
            self._report(_first_forged(*self._take_run()))

    def _take_run(self) -> tuple[str, int, list[bytes]]:
        first_seq, run = self._first_seq, self._run
        self._first_seq, self._run, self._run_bytes = first_seq + len(run), [], 0
        return self._public_key, first_seq, run

    def _report(self, forged_seq: int | None) -> None:
        if forged_seq is not None:
            self._pending.clear()
            self._run.clear()
            raise Finding(Check.SIGNATURES, "its signature does not verify", forged_seq)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
