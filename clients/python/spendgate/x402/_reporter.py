"""Telling the gate of settlements, off the buyer's path."""

import base64
import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2

from spendgate import AsyncGate, Gate, GateUnavailable, InvalidInput, Receipt
from spendgate._connection import run

_THREADS = 4
_LONGEST_QUEUED_S = 10.0  # bounds the queue, and the wait at close, while the gate is down

_log = logging.getLogger("spendgate.x402")


class Reporter:
    """Its threads and client are its own, so a report outlives a closed `Gate` or event loop.

    Python finishes an executor's work before it exits.
    """

    def __init__(self, gate: Gate | AsyncGate) -> None:
        self._gate = gate
        self._client = gate._gate.new_client(httpx2.Client)
        self._threads = ThreadPoolExecutor(_THREADS, "spendgate-settlements")

    def report(self, receipt: Receipt, header: str) -> None:
        """Never raises: the purchase is made, whatever becomes of the report."""
        job = (receipt, header, time.monotonic() + _LONGEST_QUEUED_S)
        try:
            self._threads.submit(self._deliver, *job)
        except RuntimeError:  # Python is exiting, and starts no more work in threads
            self._deliver(*job)

    def close(self) -> None:
        self._threads.shutdown()
        self._client.close()

    def _deliver(self, receipt: Receipt, header: str, give_up_s: float) -> None:
        try:
            if time.monotonic() > give_up_s:
                raise GateUnavailable("The gate is too slow to take it.")
            self._send(receipt, header)
        except Exception as error:
            _log.warning("The settlement of %s was not reported: %s", receipt.receipt_id, error)

    def _send(self, receipt: Receipt, header: str) -> None:
        # Not x402's own model, which refuses a failure that names no transaction.
        said = json.loads(base64.b64decode(header))
        success, reason = said["success"], said.get("errorReason")
        reason = reason if isinstance(reason, str) else None

        def send(transaction: str | None) -> None:
            run(self._gate._report_settlement(receipt, success, transaction, reason), self._client)

        try:
            send(said.get("transaction"))
        except InvalidInput:  # the outcome is worth having without a malformed hash
            send(None)
