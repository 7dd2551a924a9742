"""Drawing on the credential's daily cap on model costs."""

import time
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from spendgate import SpendgateError, _run_calls
from spendgate.models import Lease
from spendgate_supervisor.link import Link

_SPARE_USD = Decimal("0.25")  # asked for beyond the need, so that few calls wait for the gate


@dataclass(eq=False)
class Drawn:
    lease: Lease
    valid_until_s: float
    used_usd: Decimal = Decimal(0)
    calls_open: int = 0
    held_usd: Decimal = Decimal(0)

    def hold(self, cost_usd: Decimal) -> None:
        self.calls_open += 1
        self.held_usd += cost_usd

    def settle(self, held_usd: Decimal, cost_usd: Decimal) -> None:
        self.calls_open -= 1
        self.held_usd -= held_usd
        self.used_usd += cost_usd


class Leases:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._open: list[Drawn] = []

    def covering(self, cost_usd: Decimal) -> Drawn | None:
        for drawn in self._open:
            left_usd = Decimal(drawn.lease.amount) - drawn.used_usd - drawn.held_usd
            if cost_usd <= left_usd and time.monotonic() < drawn.valid_until_s:
                return drawn
        return None

    async def draw(self, cost_usd: Decimal) -> None:
        """Take a lease that covers this much. Past the cap it raises `RequestRefused`."""
        await self.close_idle()
        link, asked_s = self._link, time.monotonic()
        lease = await link.ask(
            _run_calls.take_lease(link.gate, link.run_id, cost_usd, cost_usd + _SPARE_USD)
        )
        self._open.append(Drawn(lease, asked_s + lease.valid_for_s))

    async def close_idle(self, *, only_expired: bool = False) -> None:
        """Give back what was not used. A lease that cannot be closed now is tried again later."""
        link = self._link
        for drawn in list(self._open):
            if drawn.calls_open or (only_expired and time.monotonic() < drawn.valid_until_s):
                continue
            drawn.valid_until_s = 0
            with suppress(SpendgateError):
                await link.ask(
                    _run_calls.close_lease(link.gate, link.run_id, drawn.lease, drawn.used_usd)
                )
                self._open = [each for each in self._open if each is not drawn]
