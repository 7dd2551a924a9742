"""Alerts' destinations, and the outbox's operations."""

import json

from policy_service import webhooks
from policy_service.gate.access import ITSELF, OWNER, STOPPERS, Lane, new_id, reading, sequenced
from policy_service.gate.account import AccountView, AccountWriter, moment
from policy_service.gate.notices import raise_alert
from policy_service.gate.paging import page_of
from policy_service.gate.refusals import Conflict, NotFound
from policy_service.rules.windows import DAY_S
from policy_service.store import alerts
from spendgate import hosts
from spendgate.models import (
    AddedDestination,
    Delivery,
    Destination,
    DestinationInput,
    Page,
    PageQuery,
)
from spendgate.models.fields import parse_field

_MOST_DESTINATIONS = 10
_LEASE_S = webhooks.TIMEOUT_S + 5
_PAUSES_S = (2, 10, 30, 120, 600, 1800, 3600)
_GIVE_UP_AFTER_ATTEMPTS = len(_PAUSES_S) + 7 * DAY_S // _PAUSES_S[-1]


@sequenced(Lane.CONTROL, OWNER)
def add_alert_destination(account: AccountWriter, wanted: DestinationInput) -> AddedDestination:
    url = wanted.url.strip()
    parse_field("url", webhooks.check_url, url, account.settings.alert_networks)
    if account.state.alert_destinations >= _MOST_DESTINATIONS:
        raise Conflict("too_many_destinations", f"The limit is {_MOST_DESTINATIONS}. Remove one.")
    added = alerts.Destination(
        account.id, new_id("dest_"), account.now_s, wanted.format, url, webhooks.new_secret()
    )
    account.append("alert_destination_added", {"destination_id": added.id})
    alerts.add_destination(account.tx, added)
    return AddedDestination(**dict(_destination(added)), secret=added.secret)


@sequenced(Lane.CONTROL, OWNER)
def remove_alert_destination(account: AccountWriter, destination_id: str) -> Destination:
    found = _find(account, destination_id)
    account.append("alert_destination_removed", {"destination_id": found.id})
    alerts.remove_destination(account.tx, found)
    return _destination(found)


@sequenced(Lane.CONTROL, OWNER)
def send_test_alert(account: AccountWriter, destination_id: str) -> Delivery:
    only = _find(account, destination_id).id
    (raised,) = raise_alert(account, "alert.test", "Alerts will arrive here.", {}, only=only)
    return _delivery(raised)


@reading(STOPPERS)
def list_alert_destinations(account: AccountView) -> Page[Destination]:
    found = alerts.destinations(account.tx, account.id)
    return Page(items=[_destination(each) for each in found], next=None)


@reading(STOPPERS)
def list_alert_deliveries(account: AccountView, query: PageQuery) -> Page[Delivery]:
    last = 2**62 if query.cursor is None else query.cursor
    found = alerts.latest(account.tx, account.id, last, query.limit + 1)
    return page_of(found, query.limit, lambda alert: alert.number, _delivery)


@sequenced(Lane.CONTROL, ITSELF)
def lease_due_alerts(
    account: AccountWriter, most: int
) -> list[tuple[alerts.Alert, alerts.Destination, int]]:
    """Each with its destination and the time. It is due again when its lease ends, so a crash
    delays it and does not lose it."""
    leased = [
        alert._replace(attempts=alert.attempts + 1, due_s=account.wall_s + _LEASE_S)
        for alert in alerts.due(account.tx, account.id, account.wall_s, most)
    ]
    alerts.save(account.tx, leased)
    destinations = {each.id: each for each in alerts.destinations(account.tx, account.id)}
    return [(alert, destinations[alert.destination_id], account.wall_s) for alert in leased]


@sequenced(Lane.CONTROL, ITSELF)
def record_attempt(account: AccountWriter, number: int, error: str | None) -> None:
    alert = alerts.numbered(account.tx, account.id, number)
    if alert is None or alert.due_s is None:
        return
    due_s = None
    if error is not None and alert.attempts < _GIVE_UP_AFTER_ATTEMPTS:
        due_s = account.wall_s + _PAUSES_S[min(alert.attempts, len(_PAUSES_S)) - 1]
    alerts.save(account.tx, [alert._replace(due_s=due_s, last_error=error)])


def _find(account: AccountView, destination_id: str) -> alerts.Destination:
    for destination in alerts.destinations(account.tx, account.id):
        if destination.id == destination_id:
            return destination
    raise NotFound(f"This account has no destination with the id {destination_id!r}.")


def _destination(stored: alerts.Destination) -> Destination:
    return Destination(
        destination_id=stored.id,
        host=hosts.parse_url(stored.url).host,
        format=stored.format,
        created_at=moment(stored.created_s),
    )


def _delivery(alert: alerts.Alert) -> Delivery:
    return Delivery(
        alert_id=alert.id,
        destination_id=alert.destination_id,
        type=alert.type,
        message=json.loads(alert.data)["message"],
        state="pending"
        if alert.due_s is not None
        else "failed"
        if alert.last_error
        else "delivered",
        created_at=moment(alert.created_s),
        attempts=alert.attempts,
        next_attempt_at=None if alert.due_s is None else moment(alert.due_s),
        last_error=alert.last_error,
    )
