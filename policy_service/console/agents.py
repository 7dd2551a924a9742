"""Agents: listing, adding, reading and stopping them."""

import shlex

from starlette.responses import Response

from policy_service.console.home import LATEST_DECISIONS, days_wanted
from policy_service.console.policy_form import changes_in, labelled
from policy_service.console.visit import Pages, Visit, go_to, status_of
from policy_service.gate.admin import credentials, keys, stops
from policy_service.gate.refusals import Conflict
from policy_service.gate.views import history, overview
from policy_service.policies.fields import FIELDS
from spendgate.errors import InvalidInput
from spendgate.models import CredentialInput, DecisionQuery, IssuedCredential, IssuedKey, StopInput
from spendgate.models.fields import validated

pages = Pages()

_SUGGESTED = {name: field.form.suggested for name, field in FIELDS.items()}


@pages.get("/agents")
async def list_agents(visit: Visit) -> Response:
    if name := visit.query.get("name"):
        return go_to(f"/agents/{(await visit.run(credentials.get_credential, name)).credential_id}")
    agents = await visit.run(credentials.list_credentials, visit.paging())
    return await visit.page("agents.html", agents=agents)


@pages.get("/agents/new")
async def new_agent(visit: Visit) -> Response:
    credentials.issue_agent_credential.permit(visit.caller.role)
    return await visit.page("new_agent.html", form=_SUGGESTED, error=None)


@pages.post("/agents")
async def add_agent(visit: Visit) -> Response:
    try:
        policy = changes_in(visit.form, {}, shared=False)
        wanted = validated(CredentialInput, {"name": visit.form.get("name"), "policy": policy})
        issued = await visit.run(credentials.issue_agent_credential, wanted)
    except (InvalidInput, Conflict) as error:
        return await visit.page(
            "new_agent.html", status_of(error), form=visit.form, error=labelled(error)
        )
    return await show_new_key(visit, issued)


async def show_new_key(visit: Visit, issued: IssuedCredential | IssuedKey) -> Response:
    role = issued.role if isinstance(issued, IssuedKey) else "agent"
    # The Origin header gives the address that the browser used, even behind a proxy.
    address = visit.request.headers.get("origin") or f"http://{visit.request.url.netloc}"
    variables = {"SPENDGATE_URL": address, f"SPENDGATE_{role.upper()}_KEY": issued.key}
    if role == "agent":
        variables["SPENDGATE_PUBLIC_KEY"] = (await visit.gate.key_set()).keys[0].x
    lines = "\n".join(f"export {name}={shlex.quote(value)}" for name, value in variables.items())
    return await visit.page(
        "new_key.html", role=role, lines=lines, credential_id=issued.credential_id
    )


@pages.get("/agents/{agent}")
async def show_agent(visit: Visit, agent: str) -> Response:
    found, days = await visit.run(credentials.get_credential, agent), days_wanted(visit)
    latest = DecisionQuery(credential=found.credential_id, limit=LATEST_DECISIONS)
    return await visit.page(
        "agent.html",
        agent=found,
        days=days,
        spending=await visit.run(overview.get_agent_spending, agent, days),
        decisions=await visit.run(history.list_decisions, latest),
        keys=await visit.run(keys.list_agent_keys, agent),
    )


@pages.post("/agents/{agent}/freeze")
async def freeze(visit: Visit, agent: str) -> Response:
    await visit.run(stops.freeze_agent, agent, StopInput())
    return visit.back()


@pages.post("/agents/{agent}/unfreeze")
async def unfreeze(visit: Visit, agent: str) -> Response:
    await visit.run(stops.unfreeze_agent, agent, StopInput())
    return visit.back()


@pages.post("/agents/{agent}/revoke")
async def revoke(visit: Visit, agent: str) -> Response:
    await visit.run(stops.revoke_agent, agent, StopInput())
    return visit.back()
