"""What the gate does of its own accord, in the writer's process."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from policy_service.gate.access import ITSELF, itself
from policy_service.gate.account import AccountWriter
from policy_service.gate.admin import signing_keys
from policy_service.gate.alerts.events import first_in_a_while, raise_alert
from policy_service.gate.engine.writer import Writer
from policy_service.gate.operations import Lane, Subject
from policy_service.gate.refusals import outliving_errors
from policy_service.gate.runs import runs
from policy_service.gate.service import GateService
from policy_service.gate.spending import decisions
from policy_service.rules import LATEST_RULES
from policy_service.rules.clock import TOLERATED_LAG_S
from policy_service.rules.entries import GATE, ClockAdjusted, RulesAdopted
from policy_service.rules.windows import HOUR_S, MINUTE_S
from policy_service.store import accounts, alerts, totals
from policy_service.store import runs as stored_runs
from policy_service.store.transaction import Transaction

logger = logging.getLogger(__name__)

_TICK_S = 1
_SCOPES_A_JOB = 100

declare = Subject("Housekeeping")


def prepare(account: AccountWriter) -> None:
    """Bring an account onto this version's rules, and ledger time into step with the clock."""
    state = account.state
    if state.rules_version < LATEST_RULES:
        account.append(
            RulesAdopted(**account.stamp(GATE), kind="rules_adopted", rules=LATEST_RULES)
        )
    offset_s = state.clock.offset_at(account.wall_s, state.time_s)
    if step_s := offset_s - state.clock.offset_s:
        stamp = account.stamp(GATE)
        stamp["iat"] = max(account.wall_s, state.time_s - offset_s)
        account.append(ClockAdjusted(**stamp, kind="clock_adjusted", offset_s=offset_s))
        if step_s > MINUTE_S:
            message = f"The gate's clock went back by {step_s:,} s. Caps go on ageing from here."
            raise_alert(account, "clock.stepped_back", message, {"step_s": step_s})


@declare.write(Lane.CONTROL, ITSELF)
def attend(account: AccountWriter) -> None:
    """It does nothing itself. Any job makes the writer `prepare`, and retry unconfirmed stops."""


@declare.write(Lane.CONTROL, ITSELF)
def warn_of_disk(account: AccountWriter, event: str, message: str) -> None:
    if first_in_a_while(account, event, account.now_s + 6 * HOUR_S):
        raise_alert(account, event, message, {})


@declare.write(Lane.CONTROL, ITSELF)
def prune(account: AccountWriter, idle_scopes: list[str]) -> None:
    alerts.forget_quiet(account.tx, account.id, account.now_s)
    stored_runs.forget_old(account.tx, account.id)
    for scope in idle_scopes:
        if account.state.totals[scope].is_idle(account.state.time_s):
            account.backlog.forget(scope)


class Housekeeper:
    def __init__(self, gate: GateService, writer: Writer, log_bytes: int) -> None:
        self._gate, self._writer, self._log_bytes = gate, writer, log_bytes
        self._backlog_sizes: dict[int, int] = {}
        self._disk_warning = ("", 0.0)
        """The last event that was raised, and when it may be looked at again."""
        self._runs_checked_s = 0

    async def keep_house(self) -> None:
        async with asyncio.TaskGroup() as group:
            for chore, first_s, every_s in (
                (self._attend, 0, _TICK_S),
                (self._watch_disk, _TICK_S / 10, _TICK_S),
                (self._save_idle_backlogs, _TICK_S, _TICK_S),
                (self._record_unsigned_denials, 0, MINUTE_S),
                (lambda: signing_keys.finish_rotation(self._gate), MINUTE_S, MINUTE_S),
                (self._prune, _TICK_S, HOUR_S),
            ):
                group.create_task(_repeat(chore, first_s, every_s))

    async def tidy_up(self) -> None:
        """Leave nothing for the next start, or for a command on the stopped gate, to do."""
        with outliving_errors():
            for account_id in list(self._writer.committer.unconfirmed_stops):
                await self._gate.run(itself(account_id), attend)
            await self._record_unsigned_denials()
            for head in await self._gate.read(accounts.heads_with_backlog):
                await self._gate.save_backlog(head.account_id, head.size)

    async def _attend(self) -> None:
        def look(tx: Transaction) -> tuple[list[int], list[int]]:
            wall_s, silent = self._gate.host.wall_s(tx), []
            if abs(wall_s - self._runs_checked_s) >= MINUTE_S:
                self._runs_checked_s, silent = wall_s, stored_runs.accounts_with_silent(tx, wall_s)
            return accounts.dated_after(tx, wall_s + TOLERATED_LAG_S), silent

        await self._gate.writer.status()  # which also scrubs erased text
        ahead, with_silent_runs = await self._gate.read(look)
        due = [(each, attend) for each in (*list(self._writer.committer.unconfirmed_stops), *ahead)]
        for account_id, operation in due + [(a, runs.end_silent_runs) for a in with_silent_runs]:
            with outliving_errors():  # one account that is stuck must not hold up the others
                await self._gate.run(itself(account_id), operation)

    async def _watch_disk(self) -> None:
        if (disk := self._gate.host.disk) is None:
            return
        disk.refill_reserve(self._log_bytes)
        if (free_bytes := disk.free_bytes()) >= disk.low_bytes:
            return
        event = "disk.full" if disk.is_full else "disk.low"
        if event == self._disk_warning[0] and time.monotonic() < self._disk_warning[1]:
            return
        outlook = "are refused until there is room" if disk.is_full else "stop when it is full"
        message = f"The gate's disk has {free_bytes / 1e6:,.0f} MB free. Purchases {outlook}."
        logger.warning("%s", message)
        for head in await self._gate.read(accounts.heads):
            if head.alert_destinations:
                await self._gate.run(itself(head.account_id), warn_of_disk, event, message)
        self._disk_warning = event, time.monotonic() + MINUTE_S

    async def _save_idle_backlogs(self) -> None:
        """A busy account saves its backlog along with its own batches."""
        heads, sizes = await self._gate.read(accounts.heads_with_backlog), self._backlog_sizes
        self._backlog_sizes = {head.account_id: head.size for head in heads}
        for head in heads:
            if sizes.get(head.account_id) == head.size:
                with outliving_errors():
                    await self._gate.save_backlog(head.account_id, head.size)

    async def _record_unsigned_denials(self) -> None:
        # In a rotation the old key may be long retired, so they wait for the new one.
        if not await signing_keys.is_rotating(self._gate):
            for account_id in await self._gate.read(accounts.with_unsigned_denials):
                await self._gate.run(itself(account_id), decisions.record_unsigned_denials)

    async def _prune(self) -> None:
        def look(tx: Transaction) -> dict[int, list[str]]:
            # An account on older rules is left alone, since any job would write an entry to it.
            heads = [head for head in accounts.heads(tx) if head.rules_version == LATEST_RULES]
            return {
                h.account_id: totals.idle_repeat_scopes(tx, h.account_id, h.time_s) for h in heads
            }

        for account_id, scopes in (await self._gate.read(look)).items():
            for start in range(0, len(scopes) or 1, _SCOPES_A_JOB):
                some = scopes[start : start + _SCOPES_A_JOB]
                await self._gate.run(itself(account_id), prune, some)


async def _repeat(chore: Callable[[], Awaitable[None]], first_s: float, every_s: float) -> None:
    await asyncio.sleep(first_s)
    while True:
        with outliving_errors():
            await chore()
        await asyncio.sleep(every_s)
