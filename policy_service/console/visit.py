"""A request from a signed-in browser: its session, its form and the page that answers it."""

import asyncio
import hmac
import re
from collections.abc import Awaitable, Callable
from hashlib import sha256
from typing import Any
from urllib.parse import parse_qsl, quote

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from policy_service.api.incoming import read_body
from policy_service.console.rendering import render
from policy_service.gate.access import Caller
from policy_service.gate.admin import stops
from policy_service.gate.admin.sessions import SESSION_PREFIX
from policy_service.gate.refusals import Forbidden, Refusal, Unavailable, UnknownKey
from policy_service.gate.service import REFRESHING, Context, GateService
from policy_service.gate.spending import approvals
from spendgate.errors import InvalidInput
from spendgate.models import ApprovalQuery, PageQuery
from spendgate.models.fields import validated

ROOT = "/console"
COOKIE = "spendgate_session"
PAGE_ITEMS = 50

_MOST_APPROVALS_COUNTED = 9
_CROSS_SITE = "This form did not come from the console. Reload the page and try again."


class Visit:
    def __init__(self, request: Request, gate: GateService, caller: Caller, secret: str) -> None:
        self.request, self.gate, self.secret = request, gate, secret
        self.act_as(caller)
        self.query = {
            name: text.strip() for name, text in request.query_params.items() if text.strip()
        }
        self.form: dict[str, str] = {}
        self.csrf = sha256(f"csrf {secret}".encode()).hexdigest()

    def act_as(self, caller: Caller) -> None:
        self.caller, self.run = caller, Context(self.gate, caller).run

    def paging(self) -> PageQuery:
        return validated(PageQuery, {"limit": PAGE_ITEMS, "cursor": self.query.get("cursor")})

    async def page(self, template: str, status: int = 200, **content: Any) -> Response:
        waiting = await self.run(
            approvals.list_approvals, ApprovalQuery(limit=_MOST_APPROVALS_COUNTED)
        )
        content |= {
            "account": await self.run(stops.get_account),
            "waiting": f"{len(waiting.items)}{'+' if waiting.next else ''}"
            if waiting.items
            else "",
            "visit": self,
        }
        # The page is rendered on a thread, so that decisions continue meanwhile.
        return HTMLResponse(await asyncio.to_thread(render, template, **content), status)

    def may(self, operation: Any) -> bool:
        return self.caller.role in operation.roles

    @property
    def here(self) -> str:
        """Where a form on this page should come back to."""
        if self.request.method != "GET":
            return local_path(self.form.get("back"))
        return _address(self.request)

    def back(self) -> Response:
        return RedirectResponse(local_path(self.form.get("back")), 303)


def _address(request: Request) -> str:
    url = request.url
    return f"{url.path}?{url.query}" if url.query else url.path


def local_path(wanted: str | None) -> str:
    ours = wanted and wanted.startswith(f"{ROOT}/") and wanted.isprintable()
    return wanted if wanted and ours and ".." not in wanted else f"{ROOT}/"


def go_to(path: str) -> Response:
    return RedirectResponse(ROOT + path, 303)


async def read_form(request: Request, caller: Caller | None = None) -> dict[str, str]:
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if site is not None and site != "same-origin":
        raise Forbidden("cross_site", _CROSS_SITE)
    # Browsers leave Sec-Fetch-Site out over plain http, except on loopback.
    if site is None and origin and origin.partition("://")[2] != request.headers.get("host"):
        raise Forbidden("cross_site", _CROSS_SITE)
    body = (await read_body(request.receive, caller)).decode(errors="replace")
    return {name: text.strip() for name, text in parse_qsl(body, keep_blank_values=True)}


def whole_number(name: str, text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise InvalidInput((name, "must be a whole number of at most 18 digits"))
    return int(text)


def status_of(error: Refusal | InvalidInput) -> int:
    return error.status if isinstance(error, Refusal) else 422


Handler = Callable[..., Awaitable[Response]]


class Pages:
    """Routes whose handlers take a `Visit`, then their path's parameters."""

    def __init__(self) -> None:
        self.routes: list[Route] = []

    def get(self, path: str) -> Callable[[Handler], Handler]:
        return self._route("GET", path)

    def post(self, path: str) -> Callable[[Handler], Handler]:
        return self._route("POST", path)

    def _route(self, method: str, path: str) -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            async def endpoint(request: Request) -> Response:
                return await _serve(request, handler)

            self.routes.append(Route(path, endpoint, methods=[method]))
            return handler

        return add


async def visit_of(request: Request) -> Visit:
    gate: GateService = request.state.gate
    secret = request.cookies.get(COOKIE, "")
    if not secret.startswith(SESSION_PREFIX):
        raise UnknownKey
    return Visit(request, gate, await gate.session_holder(secret), secret)


async def _serve(request: Request, handler: Handler) -> Response:
    visit = None
    refreshing = REFRESHING.set("x-refresh" in request.headers)
    try:
        visit = await visit_of(request)
        try:
            if request.method == "POST":
                visit.form = await read_form(request, visit.caller)
                if not hmac.compare_digest(
                    visit.form.get("csrf", "").encode(), visit.csrf.encode()
                ):
                    raise Forbidden("cross_site", _CROSS_SITE)
            return await handler(visit, **request.path_params)
        except UnknownKey:
            raise
        except (Refusal, InvalidInput) as error:
            return await visit.page("error.html", status_of(error), error=str(error))
    except UnknownKey:
        if request.method == "POST":
            return go_to("/sign-in?lost=1")
        return go_to(f"/sign-in?back={quote(_address(request))}")
    except Unavailable as error:
        return HTMLResponse(render("unavailable.html", error=str(error), visit=visit), error.status)
    finally:
        REFRESHING.reset(refreshing)  # a pipelined request inherits this one's context
