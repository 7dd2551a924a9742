"""The agent's clients."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any, Self

import httpx2

from spendgate._agent_flows import AgentFlows
from spendgate._connection import (
    run,
    run_async,
)
from spendgate._run import DEFAULT_OUTAGE_WAIT_S, AsyncRun, Run
from spendgate.models import (
    Budget,
    Settlement,
    SpendCheck,
    StopReply,
)
from spendgate.receipt import Receipt

Price = str | int | float | Decimal


class Gate(AgentFlows[httpx2.Client]):
    """Asks the gate before paying. Threads may share one."""

    _client_class = httpx2.Client

    def authorize_spend(
        self,
        *,
        url: str | None = None,
        domain: str | None = None,
        amount: Price | None = None,
        amount_minor: int | None = None,
        currency: str | None = None,
        x402: Mapping[str, Any] | None = None,
        memo: str | None = None,
    ) -> Receipt:
        """Returns a verified allow for one payment. Otherwise it raises a `SpendgateError`."""
        flow = self._authorize_spend(
            url=url,
            domain=domain,
            amount=amount,
            amount_minor=amount_minor,
            currency=currency,
            x402=x402,
            memo=memo,
        )
        return run(flow, self._client)

    def check_spend(self, **purchase: Any) -> SpendCheck:
        """A dry run of `authorize_spend`, with its arguments. It is not permission to pay."""
        return run(self._check_spend(purchase), self._client)

    def report_settlement(
        self,
        receipt: Receipt,
        *,
        success: bool,
        transaction: str | None = None,
        error_reason: str | None = None,
    ) -> Settlement:
        """Record what the seller said of the payment. It never gives budget back."""
        flow = self._report_settlement(receipt, success, transaction, error_reason)
        return run(flow, self._client)

    def budget(self) -> Budget:
        """This agent's policy, state and what it has left. It is not permission to pay."""
        return run(self._budget(), self._client)

    def freeze_self(self, reason: str | None = None) -> StopReply:
        """Stop this agent's credential until an owner unfreezes it."""
        return run(self._freeze_self(reason), self._client)

    def run(self, label: str, *, outage_wait_s: float = DEFAULT_OUTAGE_WAIT_S) -> Run:
        """A `with` block that an owner can pause and stop at its checkpoints."""
        return Run(self._gate, self._client, label, outage_wait_s)

    def close(self) -> None:
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncGate(AgentFlows[httpx2.AsyncClient]):
    """`Gate` for async programs."""

    _client_class = httpx2.AsyncClient

    async def authorize_spend(
        self,
        *,
        url: str | None = None,
        domain: str | None = None,
        amount: Price | None = None,
        amount_minor: int | None = None,
        currency: str | None = None,
        x402: Mapping[str, Any] | None = None,
        memo: str | None = None,
    ) -> Receipt:
        """Returns a verified allow for one payment. Otherwise it raises a `SpendgateError`."""
        flow = self._authorize_spend(
            url=url,
            domain=domain,
            amount=amount,
            amount_minor=amount_minor,
            currency=currency,
            x402=x402,
            memo=memo,
        )
        return await run_async(flow, self._client)

    async def check_spend(self, **purchase: Any) -> SpendCheck:
        """A dry run of `authorize_spend`, with its arguments. It is not permission to pay."""
        return await run_async(self._check_spend(purchase), self._client)

    async def report_settlement(
        self,
        receipt: Receipt,
        *,
        success: bool,
        transaction: str | None = None,
        error_reason: str | None = None,
    ) -> Settlement:
        """Record what the seller said of the payment. It never gives budget back."""
        flow = self._report_settlement(receipt, success, transaction, error_reason)
        return await run_async(flow, self._client)

    async def budget(self) -> Budget:
        """This agent's policy, state and what it has left. It is not permission to pay."""
        return await run_async(self._budget(), self._client)

    async def freeze_self(self, reason: str | None = None) -> StopReply:
        """Stop this agent's credential until an owner unfreezes it."""
        return await run_async(self._freeze_self(reason), self._client)

    def run(self, label: str, *, outage_wait_s: float = DEFAULT_OUTAGE_WAIT_S) -> AsyncRun:
        """An `async with` block that an owner can pause and stop at its checkpoints."""
        return AsyncRun(self._gate, self._client, label, outage_wait_s)

    async def aclose(self) -> None:
        await self._client.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
