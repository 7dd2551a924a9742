"""Exchanging a key, or a one-time link, for a cookie."""

from contextlib import suppress

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from policy_service.console.rendering import render
from policy_service.console.visit import (
    COOKIE,
    ROOT,
    Pages,
    Visit,
    go_to,
    local_path,
    read_form,
    visit_of,
)
from policy_service.gate.access import Caller
from policy_service.gate.admin import sessions
from policy_service.gate.refusals import Forbidden, Refusal, UnknownKey
from policy_service.gate.service import GateService

pages = Pages()

_OTHER_ACCOUNT = "This link is for another account than the one signed in here. Sign out first."
_SESSION_ENDED = "Your session had ended, so nothing was done. Sign in, and do it again."


def _form(back: str | None, error: str | None, status: int = 200) -> Response:
    return HTMLResponse(render("sign_in.html", back=local_path(back), error=error), status)


async def _show(request: Request) -> Response:
    query = request.query_params
    return _form(query.get("back"), _SESSION_ENDED if "lost" in query else None)


async def _sign_in(request: Request) -> Response:
    form: dict[str, str] = {}
    try:
        form = await read_form(request)
        secret = await _open_session(request, form.get("key", ""))
    except Refusal as refusal:
        return _form(form.get("back"), str(refusal), refusal.status)
    response = RedirectResponse(local_path(form.get("back")), 303)
    # A proxy's header is trusted here, since a false "https" only makes the cookie unusable.
    https = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    https |= request.headers.get("origin", "").startswith("https:")
    # SameSite is lax so that a link in an alert opens signed in. No GET changes anything.
    response.set_cookie(
        COOKIE, secret, sessions.SESSION_S, path=ROOT, secure=https, httponly=True, samesite="lax"
    )
    return response


async def _open_session(request: Request, key: str) -> str:
    gate: GateService = request.state.gate
    if key.startswith(sessions.LINK_PREFIX):
        try:
            caller = await gate.session_holder(key)
            await _refuse_other_account(request, caller)
            return await gate.run(caller, sessions.open_session, key)
        except UnknownKey:
            raise UnknownKey("This link has been used, or has expired. Make a new one.") from None
    caller = await gate.authenticate(key)
    if caller.role not in sessions.open_session.roles:
        raise Forbidden("wrong_role", "The console takes an owner's, responder's or auditor's key.")
    return await gate.run(caller, sessions.open_session, None)


async def _refuse_other_account(request: Request, caller: Caller) -> None:
    """Refuse a link to another account, which could make an owner freeze the wrong one."""
    with suppress(UnknownKey):
        if (await visit_of(request)).caller.account_id != caller.account_id:
            raise Forbidden("other_account", _OTHER_ACCOUNT)


OPEN_ROUTES = [Route("/sign-in", _show), Route("/sign-in", _sign_in, methods=["POST"])]


@pages.post("/sign-out")
async def sign_out(visit: Visit) -> Response:
    await visit.run(sessions.close_session, visit.secret)
    response = go_to("/sign-in")
    response.delete_cookie(COOKIE, path=ROOT)
    return response
