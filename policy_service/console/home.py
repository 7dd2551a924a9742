"""The overview, and the account's emergency stop."""

from starlette.responses import Response

from policy_service.console.visit import Pages, Visit
from policy_service.gate.admin import stops
from policy_service.gate.refusals import NotFound
from policy_service.gate.views import history, overview
from spendgate.models import DecisionQuery, StopInput

pages = Pages()

LATEST_DECISIONS = 12


def days_wanted(visit: Visit) -> int:
    return next((days for days in overview.STEPS_S if str(days) == visit.query.get("days")), 1)


@pages.get("/")
async def show_overview(visit: Visit) -> Response:
    days = days_wanted(visit)
    return await visit.page(
        "overview.html",
        days=days,
        overview=await visit.run(overview.get_overview, visit.query.get("currency"), days),
        decisions=await visit.run(history.list_decisions, DecisionQuery(limit=LATEST_DECISIONS)),
    )


@pages.post("/freeze")
async def freeze(visit: Visit) -> Response:
    await visit.run(stops.freeze_account, StopInput())
    return visit.back()


@pages.post("/unfreeze")
async def unfreeze(visit: Visit) -> Response:
    await visit.run(stops.unfreeze_account, StopInput())
    return visit.back()


@pages.get("/{rest:path}")
async def no_such_page(visit: Visit, rest: str) -> Response:
    raise NotFound("There is no such page.")
