"""The console's routes and the headers that guard them."""

from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.responses import RedirectResponse
from starlette.routing import BaseRoute, Mount, Route, Router
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

from policy_service.console import agents, home, ledger, lists, policy, signing_in
from policy_service.console.visit import ROOT

_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "x-frame-options": "DENY",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}


class _Console:
    def __init__(self) -> None:
        static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
        # `home` comes last, because one of its routes matches every path.
        modules = (signing_in, policy, agents, ledger, lists, home)
        pages = [route for module in modules for route in module.pages.routes]
        self._router = Router([static, *signing_in.OPEN_ROUTES, *pages], redirect_slashes=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers["cache-control"] = "no-cache" if "etag" in headers else "no-store"
            await send(message)

        scope.setdefault("state", {})["gate"] = scope["app"].gate
        await self._router(scope, receive, guarded)


def console_routes() -> list[BaseRoute]:
    home_page = RedirectResponse(f"{ROOT}/")
    return [
        *(Route(path, home_page, methods=["GET"]) for path in ("/", ROOT)),
        Mount(ROOT, _Console()),
    ]
