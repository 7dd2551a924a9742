"""Delivering the outbox. Each destination has its own slots, so a hang delays no other."""

import asyncio
import html
import json
import logging
from collections import Counter

from pydantic_core import to_json

from policy_service.gate.access import ITSELF, itself
from policy_service.gate.account import AccountWriter, moment
from policy_service.gate.alerts import webhooks
from policy_service.gate.operations import Lane, Subject
from policy_service.gate.refusals import outliving_errors
from policy_service.gate.service import GateService
from policy_service.rules.windows import DAY_S
from policy_service.store import alerts

logger = logging.getLogger(__name__)

_LOOK_EVERY_S = 0.25
_SLOTS = 16
_LEASE_S = webhooks.TIMEOUT_S + 5
_PAUSES_S = (2, 10, 30, 120, 600, 1800, alerts.LONGEST_PAUSE_S)
_GIVE_UP_AFTER_ATTEMPTS = len(_PAUSES_S) + 7 * DAY_S // _PAUSES_S[-1]

declare = Subject("Alerts")


async def deliver_alerts(gate: GateService) -> None:
    in_flight: Counter[str] = Counter()

    async def attempt(alert: alerts.Alert, to: alerts.Destination, now_s: int) -> None:
        with outliving_errors():  # its lease will end, and it will be sent again
            error = await _send(gate, alert, to, now_s)
            await gate.run(itself(alert.account_id), record_attempt, alert.number, error)
        in_flight[to.id] -= 1

    async def lease(account_id: int, destination_id: str, slots: int) -> None:
        with outliving_errors():
            for leased in await gate.run(
                itself(account_id), lease_due_alerts, destination_id, slots
            ):
                slots -= 1
                group.create_task(attempt(*leased))
        in_flight[destination_id] -= slots

    async with asyncio.TaskGroup() as group:
        while True:
            await asyncio.sleep(_LOOK_EVERY_S)
            with outliving_errors():
                due = await gate.read(
                    lambda tx: alerts.destinations_with_due(tx, gate.host.wall_s(tx)), "urgent"
                )
                for account_id, destination_id in due:
                    if slots := _SLOTS - in_flight[destination_id]:
                        in_flight[destination_id] += slots
                        group.create_task(lease(account_id, destination_id, slots))


@declare.write(Lane.CONTROL, ITSELF)
def lease_due_alerts(
    account: AccountWriter, destination_id: str, most: int
) -> list[tuple[alerts.Alert, alerts.Destination, int]]:
    """Returns each alert with its destination and the time. It is due again when its lease ends,
    so a crash delays it and does not lose it."""
    leased = [
        (alert._replace(attempts=alert.attempts + 1, due_s=account.wall_s + _LEASE_S), to)
        for to in alerts.destinations(account.tx, account.id)
        if to.id == destination_id
        for alert in alerts.due(account.tx, to, account.wall_s, most)
    ]
    alerts.save(account.tx, [alert for alert, _ in leased])
    return [(alert, to, account.wall_s) for alert, to in leased]


@declare.write(Lane.CONTROL, ITSELF)
def record_attempt(account: AccountWriter, number: int, error: str | None) -> None:
    alert = alerts.numbered(account.tx, account.id, number)
    if alert is None or alert.due_s is None:
        return
    due_s = None
    if error is not None and alert.attempts < _GIVE_UP_AFTER_ATTEMPTS:
        due_s = account.wall_s + _PAUSES_S[min(alert.attempts, len(_PAUSES_S)) - 1]
    alerts.save(account.tx, [alert._replace(due_s=due_s, last_error=error)])


async def _send(
    gate: GateService, alert: alerts.Alert, to: alerts.Destination, now_s: int
) -> str | None:
    """Returns why it was not delivered, if it was not."""
    allowed = gate.host.settings.alert_networks
    try:
        await webhooks.send(to.url, to.secret, alert.id, _body(alert, to), now_s, allowed)
    except Exception as failure:  # one bad alert must not end all delivery
        expected = isinstance(failure, webhooks.NotDelivered)
        error = str(failure) if expected else type(failure).__name__
        gate.writer.count("failed_alert_attempts")
        logger.warning("Alert %s did not reach %s: %s", alert.id, to.id, error)
        return error
    return None


def _body(alert: alerts.Alert, to: alerts.Destination) -> bytes:
    data = json.loads(alert.data)
    if to.format == "slack":
        # Without these, a name could mention a channel, and a seller's domain would be fetched.
        text = html.escape(f"Spendgate, account {data['account']}: {data['message']}", quote=False)
        return to_json({"text": text, "mrkdwn": False, "unfurl_links": False})
    return to_json({"type": alert.type, "timestamp": moment(alert.created_s), "data": data})
