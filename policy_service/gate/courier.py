"""Emptying the outbox, beside the sequencer and never in a decision's way."""

import asyncio
import html
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pydantic_core import to_json

from policy_service import webhooks
from policy_service.gate import metrics
from policy_service.gate.access import itself
from policy_service.gate.account import moment
from policy_service.gate.alerts import lease_due_alerts, record_attempt
from policy_service.gate.refusals import Unavailable
from policy_service.store import alerts

if TYPE_CHECKING:
    from policy_service.gate.service import GateService

logger = logging.getLogger(__name__)

_LOOK_EVERY_S = 0.25
_MOST_IN_FLIGHT = 64
_MOST_A_LOOK = 16  # for one account


async def deliver_alerts(gate: "GateService") -> None:
    in_flight: set[asyncio.Task[None]] = set()
    async with asyncio.TaskGroup() as group:
        while True:
            await asyncio.sleep(_LOOK_EVERY_S)
            with _outliving_errors():
                for account_id in await gate.read(
                    lambda tx: alerts.accounts_with_due(tx, int(gate.now_s(tx)))
                ):
                    room = min(_MOST_A_LOOK, _MOST_IN_FLIGHT - len(in_flight))
                    if not room:
                        break
                    for leased in await gate.run(itself(account_id), lease_due_alerts, room):
                        task = group.create_task(_attempt(gate, *leased))
                        in_flight.add(task)
                        task.add_done_callback(in_flight.discard)


@contextmanager
def _outliving_errors() -> Iterator[None]:
    """Nothing starts the courier again, so no error may end it."""
    try:
        yield
    except Unavailable:
        pass  # whoever raised it has logged why
    except Exception:
        logger.exception("The outbox could not be worked on")


async def _attempt(
    gate: "GateService", alert: alerts.Alert, to: alerts.Destination, now_s: int
) -> None:
    error, allowed = None, gate.settings.alert_networks
    try:
        await webhooks.send(to.url, to.secret, alert.id, _body(alert, to), now_s, allowed)
    except Exception as failure:  # one bad alert must not end all delivery
        expected = isinstance(failure, webhooks.NotDelivered)
        error = str(failure) if expected else type(failure).__name__
        metrics.FAILED_ALERTS.inc()
        logger.warning("Alert %s did not reach %s: %s", alert.id, to.id, error)
    with _outliving_errors():  # its lease will end, and it will be sent again
        await gate.run(itself(alert.account_id), record_attempt, alert.number, error)


def _body(alert: alerts.Alert, to: alerts.Destination) -> bytes:
    data = json.loads(alert.data)
    if to.format == "slack":
        # Without these, a name could mention a channel, and a seller's domain would be fetched.
        text = html.escape(f"Spendgate, account {data['account']}: {data['message']}", quote=False)
        return to_json({"text": text, "mrkdwn": False, "unfurl_links": False})
    return to_json({"type": alert.type, "timestamp": moment(alert.created_s), "data": data})
