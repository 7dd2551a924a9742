"""Where alerts go, and what became of them."""

import json

from policy_service.gate.access import (
    OWNER,
    STOPPERS,
    new_id,
)
from policy_service.gate.account import AccountView, AccountWriter, moment
from policy_service.gate.alerts import webhooks
from policy_service.gate.alerts.events import raise_alert
from policy_service.gate.operations import Lane, Subject
from policy_service.gate.paging import page_of
from policy_service.gate.refusals import Conflict, NotFound
from policy_service.gate.service import await_scrub
from policy_service.rules.entries import DestinationChanged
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

declare = Subject("Alerts")


@declare.write(
    Lane.CONTROL,
    OWNER,
    "POST /v1/alerts/destinations",
    status=201,
    errors=(409,),
    examples={"a_webhook": {"url": "https://hooks.example.com/spendgate"}},
)
def add_alert_destination(account: AccountWriter, wanted: DestinationInput) -> AddedDestination:
    """Send every alert from now on to this address, as a Standard Webhook."""
    url = wanted.url.strip()
    parse_field("url", webhooks.check_url, url, account.host.settings.alert_networks)
    if account.state.alert_destinations >= _MOST_DESTINATIONS:
        raise Conflict("too_many_destinations", f"The limit is {_MOST_DESTINATIONS}. Remove one.")
    added = alerts.Destination(
        account.id, new_id("dest_"), account.wall_s, wanted.format, url, webhooks.new_secret()
    )
    account.append(
        DestinationChanged(
            **account.stamp(), kind="alert_destination_added", destination_id=added.id
        )
    )
    alerts.add_destination(account.tx, added)
    return AddedDestination(**dict(_destination(added)), secret=added.secret)


@declare.write(
    Lane.CONTROL, OWNER, "DELETE /v1/alerts/destinations/{destination_id}", then=await_scrub
)
def remove_alert_destination(account: AccountWriter, destination_id: str) -> Destination:
    """Forget a destination, and give up the alerts that still wait for it."""
    found = _find(account, destination_id)
    account.append(
        DestinationChanged(
            **account.stamp(), kind="alert_destination_removed", destination_id=found.id
        )
    )
    alerts.remove_destination(account.tx, found)
    return _destination(found)


@declare.write(Lane.CONTROL, OWNER, "POST /v1/alerts/destinations/{destination_id}/test")
def send_test_alert(account: AccountWriter, destination_id: str) -> Delivery:
    """Queue a harmless alert for one destination."""
    only = _find(account, destination_id).id
    (raised,) = raise_alert(account, "alert.test", "Alerts will arrive here.", {}, only=only)
    return _delivery(raised)


@declare.read(STOPPERS, "GET /v1/alerts/destinations")
def list_alert_destinations(account: AccountView) -> Page[Destination]:
    """Where alerts go."""
    found = alerts.destinations(account.tx, account.id)
    return Page(items=[_destination(each) for each in found], next=None)


@declare.read(STOPPERS, "GET /v1/alerts/deliveries")
def list_alert_deliveries(account: AccountView, query: PageQuery) -> Page[Delivery]:
    """The latest 10,000 alerts and what became of each, newest first."""
    last = 2**62 if query.cursor is None else query.cursor
    found = alerts.latest(account.tx, account.id, last, query.limit + 1)
    return page_of(found, query.limit, lambda alert: alert.number, _delivery)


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
