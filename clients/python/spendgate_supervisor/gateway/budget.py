"""Letting calls through one at a time, each with its worst case reserved, and settling them."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from spendgate import RequestRefused, SpendgateError
from spendgate_supervisor.control import Control, Refusal
from spendgate_supervisor.environment import Upstream
from spendgate_supervisor.gateway.calls import Call
from spendgate_supervisor.gateway.prices import Prices, window_tokens
from spendgate_supervisor.gateway.replies import Reply
from spendgate_supervisor.gateway.usage import Usage
from spendgate_supervisor.gateway.worst_case import (
    UNLIMITED,
    Plan,
    Use,
    WorstCase,
    usual_output_cap,
)
from spendgate_supervisor.leases import Drawn, Leases
from spendgate_supervisor.summary import dollars
from spendgate_supervisor.tally import Tally

_ASK_AGAIN_S = 0.5
_OVERSHOOT = "--allow-overshoot sends such calls, which can then pass a limit."
_LOGGED = ("cache_read_tokens", "cache_write_tokens", "reasoning_tokens", "web_searches")


@dataclass(eq=False)
class Ticket:
    turn: int
    upstream: Upstream
    call: Call
    reserved: Use
    is_priced: bool
    output_cap: int | None
    lease: Drawn | None


class Budget:
    def __init__(self, control: Control, tally: Tally, leases: Leases | None) -> None:
        self._control, self._tally, self._leases = control, tally, leases
        self._limits = limits = control.limits
        self._prices = Prices(limits.prices)
        given = [getattr(limits, f"max_{name}") for name in Use._fields]
        self._most = Use(*(UNLIMITED if most is None else Decimal(most) for most in given))
        self._spent = Use()
        self._open: set[Ticket] = set()
        self._earlier_tokens: dict[str, int] = {}
        """By id, the most that a response or item of this run adds to a later call's input."""
        self._admitting = asyncio.Lock()

    async def admit(self, upstream: Upstream, call: Call, is_gone: Callable[[], bool]) -> Ticket:
        """Wait for the call's turn and for room. Raises `Refusal` if it may not go."""
        control, ceiling_usd = self._control, UNLIMITED
        async with self._admitting:
            while True:  # after any wait, everything is checked again
                await control.turn()
                if is_gone():  # its SDK has timed out, and will have sent it again
                    raise Refusal("client_gone", "The caller hung up while it was held.")
                worst = self._worst_case(upstream, call)
                self._check(worst)
                plan = self._plan(worst, ceiling_usd)
                if plan is None:
                    await control.change()
                    continue
                cost_usd = plan.reserved.cost_usd
                if not (control.needs_lease and self._leases):
                    return self._issue(upstream, worst, plan, None)
                if lease := self._leases.covering(cost_usd):
                    return self._issue(upstream, worst, plan, lease)
                if not await self._draw(self._leases, cost_usd, worst):
                    ceiling_usd = max(cost_usd / 2, worst.least().cost_usd)

    def _counts_cost(self) -> bool:
        return self._limits.max_cost_usd is not None or self._control.needs_lease

    def _counts_use(self) -> bool:
        return self._counts_cost() or min(self._most) < UNLIMITED

    def _bounds_output(self) -> bool:
        most = self._most
        return self._counts_cost() or min(most.total_tokens, most.output_tokens) < UNLIMITED

    def _worst_case(self, upstream: Upstream, call: Call) -> WorstCase:
        if call.api is None:
            return WorstCase(call, None, 0, 0, 0)
        model, cap, earlier = call.models[0], call.output_cap, self._earlier_tokens
        least = input_tokens = call.input_tokens
        if (call.open_ended or call.earlier_ids) and self._counts_use():
            window = window_tokens(upstream, model)
            unseen = sum(earlier.get(each, window) for each in call.earlier_ids)
            unseen = window if call.open_ended else unseen
            input_tokens = max(input_tokens, min(window, input_tokens + unseen))
            least = least if self._limits.allow_overshoot else input_tokens
        if cap is None and self._bounds_output():
            cap = self._limits.default_output_cap or usual_output_cap(model)
        rates = self._prices.dearest_rates(upstream, call, input_tokens)
        return WorstCase(call, rates, least, input_tokens, cap or 0)

    def _check(self, worst: WorstCase) -> None:
        limits, call, trip = self._limits, worst.call, self._control.trip
        for model in call.models:
            if not limits.allows(model):
                raise trip("guard_model_not_allowed", f"The model {model[:200]} is not allowed.")
        if call.api is None and (
            self._counts_use()
            or (limits.allow_models is not None and not call.models)
            or (limits.max_model_calls is not None and call.starts_many)
        ):
            raise Refusal("unmetered_call", "This kind of call cannot be metered.")
        if call.unbounded_by and self._counts_use() and not limits.allow_overshoot:
            message = f"With {call.unbounded_by}, a call has no worst case. {_OVERSHOOT}"
            raise Refusal("unbounded_call", message)
        if worst.rates is None and self._counts_cost():
            models = " or ".join(call.models)[:200]
            mend = "Give one under `prices` in the file of --policy."
            raise Refusal("unpriced_model", f"There is no price for {models}. {mend}")
        if limits.max_model_calls is not None and self._tally.calls >= limits.max_model_calls:
            message = f"It reached its limit of {limits.max_model_calls:,} model calls."
            raise trip("guard_max_model_calls", message)
        least, left = worst.least(), self._most.less(self._spent)
        if name := least.beyond(left):
            message = (
                f"The next call could use {_shown(least, name)}, with "
                f"{_shown(left, name)} left of {_shown(self._most, name)}."
            )
            raise trip(f"guard_max_{name}", message + _why_so_much(worst))

    def _plan(self, worst: WorstCase, ceiling_usd: Decimal) -> Plan | None:
        """None if it must wait for calls in flight, which seldom use all that they reserved."""
        room = self._most.less(self._spent)
        for ticket in self._open:
            room = room.less(ticket.reserved)
        room = room._replace(cost_usd=min(room.cost_usd, ceiling_usd))
        full = worst.full()
        if not full.reserved.beyond(room):
            return full
        return None if self._open else worst.within(room)

    async def _draw(self, leases: Leases, cost_usd: Decimal, worst: WorstCase) -> bool:
        """False if the daily cap has no room for this much, and less is worth asking for."""
        open_before = len(self._open)
        try:
            await leases.draw(cost_usd)
        except SpendgateError as error:
            if not (isinstance(error, RequestRefused) and error.code == "model_cap_exceeded"):
                if self._control.stopped is None:
                    await asyncio.sleep(_ASK_AGAIN_S)
            elif open_before:
                if len(self._open) == open_before:
                    await self._control.change()
            elif cost_usd > worst.least().cost_usd:
                return False
            else:
                message = f"{error}{_why_so_much(worst)}"
                raise self._control.trip("guard_daily_model_cost", message) from None
        return True

    def _issue(
        self, upstream: Upstream, worst: WorstCase, plan: Plan, lease: Drawn | None
    ) -> Ticket:
        ticket = Ticket(
            self._tally.begin_call(),
            upstream,
            worst.call,
            plan.reserved,
            worst.rates is not None,
            plan.output_cap if self._bounds_output() else None,
            lease,
        )
        if lease:
            lease.hold(plan.reserved.cost_usd)
        self._open.add(ticket)
        return ticket

    def settle(self, ticket: Ticket, reply: Reply, *, may_be_billed: bool) -> None:
        """Charge what the provider counted or, failing that, all that was reserved."""
        call, reserved, tally = ticket.call, ticket.reserved, self._tally
        usage, cost_usd = reply.usage if call.api else [], None
        estimated = may_be_billed and not usage and call.api is not None
        if usage:
            cost_usd = self._prices.cost_usd(ticket.upstream, call, usage, reply.about)
            if cost_usd is None:
                tally.remarks[f"to {call.models[0][:200]} had no price."] += 1
        elif estimated:
            tokens = int(reserved.input_tokens), int(reserved.output_tokens)
            usage = [Usage(input_tokens=tokens[0], output_tokens=tokens[1])]
            cost_usd = reserved.cost_usd if ticket.is_priced else None
            tally.remarks["gave no usage, so what was reserved was charged."] += 1
        elif may_be_billed:
            tally.remarks["could not be metered."] += 1
        input_tokens = sum(part.input_tokens for part in usage)
        output_tokens = sum(part.output_tokens for part in usage)
        if reply.id and reply.usage and not call.unbounded_by:
            context_tokens = max(input_tokens, int(reserved.input_tokens)) + output_tokens
            self._earlier_tokens |= dict.fromkeys(reply.item_ids, output_tokens)
            self._earlier_tokens[reply.id] = context_tokens

        tally.add(input_tokens, output_tokens, cost_usd)
        self._spent = Use.of(tally.input_tokens, tally.output_tokens, tally.cost_usd)
        self._open.remove(ticket)
        if ticket.lease:
            ticket.lease.settle(reserved.cost_usd, cost_usd or Decimal(0))
        tally.log.write(
            "model_call",
            turn=ticket.turn,
            model=reply.about.get("model", next(iter(call.models), None)),
            input_tokens=input_tokens if call.api else None,
            output_tokens=output_tokens if call.api else None,
            **{name: sum(getattr(part, name) for part in usage) for name in _LOGGED},
            cost_usd=cost_usd,
            estimated=estimated,
        )
        if name := self._spent.beyond(self._most):
            message = f"It used {_shown(self._spent, name)} of {_shown(self._most, name)}."
            self._control.trip(f"guard_max_{name}", message)
        self._control.announce()


def _why_so_much(worst: WorstCase) -> str:
    if worst.least_input_tokens == worst.call.input_tokens:
        return ""
    return f" The call brings in input that its size does not show. {_OVERSHOOT}"


def _shown(use: Use, name: str) -> str:
    amount = getattr(use, name)
    return dollars(amount) if name == "cost_usd" else f"{amount:,} {name.replace('_', ' ')}"
