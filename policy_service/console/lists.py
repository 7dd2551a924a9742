"""The pages that list things to act on: approvals, runs, alerts and keys."""

from typing import Any

from starlette.responses import Response

from policy_service.console.agents import show_new_key
from policy_service.console.visit import Pages, Visit
from policy_service.gate.admin import keys
from policy_service.gate.alerts import destinations
from policy_service.gate.operations import Operation
from policy_service.gate.runs import runs
from policy_service.gate.spending import approvals
from spendgate.models import AddedDestination, ApprovalQuery, DestinationInput, KeyInput, RunQuery
from spendgate.models.fields import validated

pages = Pages()


def _button(path: str, operation: Operation[[str], Any]) -> None:
    @pages.post(path)
    async def pressed(visit: Visit, item: str) -> Response:
        await visit.run(operation, item)
        return visit.back()


_button("/approvals/{item}/approve", approvals.approve_spend)
_button("/approvals/{item}/reject", approvals.reject_spend)
_button("/runs/{item}/pause", runs.pause_run)
_button("/runs/{item}/resume", runs.resume_run)
_button("/runs/{item}/stop", runs.stop_run)
_button("/alerts/{item}/test", destinations.send_test_alert)
_button("/alerts/{item}/remove", destinations.remove_alert_destination)
_button("/keys/{item}/revoke", keys.revoke_key)


@pages.get("/approvals")
async def list_approvals(visit: Visit) -> Response:
    pending = "all" not in visit.query
    query = ApprovalQuery(**dict(visit.paging()), pending=pending)
    found = await visit.run(approvals.list_approvals, query)
    return await visit.page("approvals.html", approvals=found, pending=pending)


@pages.get("/runs")
async def list_runs(visit: Visit) -> Response:
    query = RunQuery(**dict(visit.paging()), live="live" in visit.query)
    return await visit.page("runs.html", runs=await visit.run(runs.list_runs, query))


@pages.get("/alerts")
async def list_alerts(visit: Visit, added: AddedDestination | None = None) -> Response:
    return await visit.page(
        "alerts.html",
        added=added,
        destinations=(await visit.run(destinations.list_alert_destinations)).items,
        deliveries=await visit.run(destinations.list_alert_deliveries, visit.paging()),
    )


@pages.post("/alerts")
async def add_destination(visit: Visit) -> Response:
    wanted = validated(DestinationInput, {name: visit.form.get(name) for name in ("url", "format")})
    return await list_alerts(visit, await visit.run(destinations.add_alert_destination, wanted))


@pages.get("/keys")
async def list_keys(visit: Visit) -> Response:
    found = await visit.run(keys.list_keys, visit.paging(), of_agents=False)
    return await visit.page("keys.html", keys=found)


@pages.post("/keys")
async def issue_key(visit: Visit) -> Response:
    fields = {name: visit.form.get(name) or None for name in ("role", "label", "credential_id")}
    return await show_new_key(visit, await visit.run(keys.issue_key, validated(KeyInput, fields)))


@pages.post("/keys/{key_id}/rotate")
async def rotate_key(visit: Visit, key_id: str) -> Response:
    issued = await visit.run(keys.rotate_key, key_id)
    if key_id == visit.caller.key_id:
        # The session ended with its key, and this page is the only chance to see the new key.
        visit.act_as(visit.caller._replace(key_id=issued.key_id))
    return await show_new_key(visit, issued)
