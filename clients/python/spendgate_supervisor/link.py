"""A run's line to its gate. Every request is outbound."""

import asyncio
import time
from contextlib import suppress
from typing import TypeVar

import httpx2

from spendgate import GateUnavailable, RequestRefused, SpendgateError, _run_calls
from spendgate._connection import Connection, Flow, run, run_async
from spendgate.models import Orders, RunReport
from spendgate.models.run import Order
from spendgate_supervisor.control import EXIT_STOPPED, Cause, Control

OUT_OF_CONTACT_S = 30

_POLL_S = 10
_AGAIN_S = 0.1
_STOPS = {
    "remote_cancel": "An owner stopped the run.",
    "account_frozen": "The account is frozen.",
    "credential_frozen": "The agent is frozen.",
    "credential_revoked": "The agent is revoked.",
    "key_revoked": "The agent's key is revoked.",
}

Result = TypeVar("Result")


def stop_cause(code: str | None) -> Cause:
    message = _STOPS.get(code or "", "The gate has ended the run, or no longer knows it.")
    return Cause(code or "run_over", message, EXIT_STOPPED)


def is_stop(refused: RequestRefused) -> bool:
    return refused.code in _STOPS or refused.code == "run_over"


class Link:
    def __init__(self, gate: Connection, control: Control, label: str, remote: bool) -> None:
        """Records the run, or raises."""
        self.gate, self._control = gate, control
        with gate.new_client(httpx2.Client) as client:
            orders = run(_run_calls.start(gate, label, remote_control=remote), client)
        self.run_id = orders.run_id
        self._client = gate.new_client(httpx2.AsyncClient)
        self._obey(orders, time.monotonic())

    async def ask(self, flow: Flow[Result]) -> Result:
        try:
            return await run_async(flow, self._client)
        except RequestRefused as refused:
            if refused.status in (401, 404) or is_stop(refused):
                code = {401: "key_revoked", 404: "run_over"}.get(refused.status, refused.code)
                self._control.stop(stop_cause(code))
            raise

    def _obey(self, orders: Orders, given_s: float) -> None:
        control = self._control
        control.paused, control.needs_lease = orders.order == "pause", orders.needs_lease
        control.confirmed_until_s = given_s + OUT_OF_CONTACT_S
        if orders.order == "stop":
            control.stop(stop_cause(orders.code))
        control.announce()

    async def follow_orders(self) -> None:
        wait_s = 0
        while self._control.stopped is None:
            seen: Order = "pause" if self._control.paused else "run"
            due_s = time.monotonic() + wait_s
            try:
                orders = await self.ask(
                    _run_calls.await_orders(self.gate, self.run_id, seen, wait_s)
                )
            except SpendgateError:
                wait_s = 0  # so that contact is confirmed as soon as the gate is back
                await asyncio.sleep(_AGAIN_S)
                continue
            # An answer that lay unread while the run was suspended confirms nothing now.
            self._obey(orders, min(time.monotonic(), due_s))
            if wait_s and orders.order == seen:
                await asyncio.sleep(_AGAIN_S / 10)  # a gate that is closing answers at once
            wait_s = _POLL_S

    async def report(self, news: RunReport) -> bool:
        """Whether the gate has it."""
        with suppress(GateUnavailable, RequestRefused):
            orders = await self.ask(_run_calls.report(self.gate, self.run_id, news))
            # This reply may be older than the poll's, so it can only tighten.
            self._control.needs_lease |= orders.needs_lease
            if orders.order == "stop":
                self._control.stop(stop_cause(orders.code))
            return True
        return False

    async def close(self) -> None:
        await self._client.aclose()
