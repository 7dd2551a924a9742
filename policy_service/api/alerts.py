"""Routes for alerts."""

from policy_service.api.credentials import Paged
from policy_service.api.routing import OperationRouter, Through
from policy_service.gate import alerts
from spendgate.models import AddedDestination, Delivery, Destination, DestinationInput, Page

router = OperationRouter(prefix="/v1/alerts", tags=["Alerts"])


@router.operation("POST", "/destinations", alerts.add_alert_destination, 409, status_code=201)
async def add_alert_destination(door: Through, wanted: DestinationInput) -> AddedDestination:
    """Send every alert from now on to this address, as a Standard Webhook."""
    return await door.run(alerts.add_alert_destination, wanted)


@router.operation("GET", "/destinations", alerts.list_alert_destinations)
async def list_alert_destinations(door: Through) -> Page[Destination]:
    """Where alerts go."""
    return await door.run(alerts.list_alert_destinations)


@router.operation("DELETE", "/destinations/{destination_id}", alerts.remove_alert_destination)
async def remove_alert_destination(door: Through, destination_id: str) -> Destination:
    """Forget a destination, and give up the alerts that still wait for it."""
    return await door.run(alerts.remove_alert_destination, destination_id)


@router.operation("POST", "/destinations/{destination_id}/test", alerts.send_test_alert)
async def send_test_alert(door: Through, destination_id: str) -> Delivery:
    """Queue a harmless alert for one destination."""
    return await door.run(alerts.send_test_alert, destination_id)


@router.operation("GET", "/deliveries", alerts.list_alert_deliveries)
async def list_alert_deliveries(door: Through, query: Paged) -> Page[Delivery]:
    """The latest 10,000 alerts and what became of each, newest first."""
    return await door.run(alerts.list_alert_deliveries, query)
