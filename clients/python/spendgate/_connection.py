"""Talking to a gate, once for both the sync and the async client.

A call is written as a `Flow`: a generator that yields what it needs done (send a request, or
pause) and is sent the response. `run` and `run_async` only do the I/O.
"""

import os
import random
import time
from collections.abc import Generator, Mapping
from typing import Any, NamedTuple, TypeVar

import httpx2
from pydantic import BaseModel, ValidationError

from spendgate import hosts
from spendgate._deadline import send, send_async
from spendgate._transport import SharedTransport
from spendgate.errors import GateUnavailable, InvalidInput, RequestRefused
from spendgate.models import PROBLEM_MEDIA_TYPE, Problem
from spendgate.models.fields import parse_field

DEFAULT_URL = "http://127.0.0.1:8402"
DEFAULT_TIMEOUT_S = 5.0
DEFAULT_RETRIES = 2

_FIRST_PAUSE_S = 0.2
_LONGEST_PAUSE_S = 2.0

Result = TypeVar("Result")
Model = TypeVar("Model", bound=BaseModel)
Client = TypeVar("Client", httpx2.Client, httpx2.AsyncClient)


class Pause(NamedTuple):
    seconds: float


Flow = Generator[httpx2.Request | Pause, Any, Result]


class Connection:
    """A gate's address and the key to show it. It does no I/O itself."""

    def __init__(
        self,
        url: str | None,
        key: str,
        *,
        timeout_s: float,
        retries: int,
        allow_http: bool,
        transport: httpx2.BaseTransport | None = None,
    ) -> None:
        self.url = (url or os.environ.get("SPENDGATE_URL") or DEFAULT_URL).strip().rstrip("/")
        target = parse_field("SPENDGATE_URL", hosts.parse_url, self.url)
        if "?" in self.url or "#" in self.url:
            raise InvalidInput(("SPENDGATE_URL", "must not have a query or a fragment"))
        local = hosts.is_loopback(target.host)
        allow_http = allow_http or os.environ.get("SPENDGATE_ALLOW_HTTP") == "1"
        if target.scheme == "http" and not local and not allow_http:
            mend = "use https, or set SPENDGATE_ALLOW_HTTP=1 on a network that you trust"
            raise InvalidInput(("SPENDGATE_URL", f"plain http would expose the key; {mend}"))
        if not (key.isascii() and key.isprintable()):
            raise InvalidInput(("key", "holds characters that no key has; copy it again"))
        if not (isinstance(timeout_s, int | float) and 0 < timeout_s < float("inf")):
            raise InvalidInput(("timeout_s", "must be a finite number above zero"))
        if not (isinstance(retries, int) and retries >= 0):
            raise InvalidInput(("retries", "must be a whole number, zero or more"))
        self._retries, self._timeout_s = retries, timeout_s
        self._headers = {"authorization": f"Bearer {key}", "content-type": "application/json"}
        self._timeout = httpx2.Timeout(timeout_s).as_dict()
        self._transport = None if transport is None else SharedTransport(transport)
        self._client_options: dict[str, Any] = {
            # A proxy named in the environment must not see a key that is meant for this machine.
            "trust_env": not local or target.scheme == "https",
            # Loading the certificate store takes 40 ms, and plain http has no use for it.
            "verify": target.scheme == "https",
        }

    def new_client(self, kind: type[Client]) -> Client:
        """Every client for this gate is made here, so that none misses the user's transport."""
        return kind(**self._client_options, transport=self._transport and self._transport.share())

    def call(
        self,
        method: str,
        path: str,
        *,
        body: bytes = b"",
        query: Mapping[str, Any] | None = None,
        repeatable: bool,
        held_s: float = 0,
    ) -> Flow[httpx2.Response]:
        """The gate's answer, unless it is a problem. Only a `repeatable` call is sent again.

        `held_s` is how long the gate may hold it on purpose, beyond the time limit.
        """
        timeout = httpx2.Timeout(self._timeout_s + held_s).as_dict() if held_s else self._timeout
        request = httpx2.Request(
            method,
            self.url + path,
            params=query,
            content=body,
            headers=self._headers,
            extensions={"timeout": timeout},
        )
        attempt = 0
        while True:
            try:
                response: httpx2.Response = yield request
            except httpx2.TimeoutException:
                fault = f"no full answer within {self._timeout_s:g} s"
            except httpx2.RequestError as error:
                fault = str(error) or type(error).__name__
            else:
                problem = _problem_in(response)
                if response.status_code < 500:
                    if problem is not None:
                        raise RequestRefused(problem)
                    return response
                fault = problem.detail if problem else f"HTTP {response.status_code}"
            if not repeatable or attempt >= self._retries:
                raise GateUnavailable(f"The gate at {self.url} is unavailable: {fault}")
            yield Pause(min(_FIRST_PAUSE_S * 2**attempt, _LONGEST_PAUSE_S) * random.uniform(0.5, 1))
            attempt += 1

    def parse(self, response: httpx2.Response, model: type[Model]) -> Model:
        try:
            return model.model_validate_json(response.content)
        except ValidationError:
            raise self.not_a_gate(response) from None

    def not_a_gate(self, response: httpx2.Response) -> GateUnavailable:
        return GateUnavailable(
            f"{self.url} answered HTTP {response.status_code}, but not as a gate does. "
            "Check SPENDGATE_URL."
        )


def key_from(given: str | None, *variables: str) -> str:
    """The key that was given, or else the first of `variables` that is set."""
    for key in (given,) if given is not None else map(os.environ.get, variables):
        if key and key.strip():
            return key.strip()
    raise InvalidInput(("key", f"is missing; pass it, or set {' or '.join(variables)}"))


def _problem_in(response: httpx2.Response) -> Problem | None:
    if not response.headers.get("content-type", "").startswith(PROBLEM_MEDIA_TYPE):
        return None
    try:
        return Problem.model_validate_json(response.content)
    except ValidationError:
        return None


def run(flow: Flow[Result], client: httpx2.Client) -> Result:
    try:
        step = next(flow)
        while True:
            if isinstance(step, Pause):
                time.sleep(step.seconds)
                step = next(flow)
                continue
            try:
                response = send(client, step)
            except httpx2.RequestError as error:
                step = flow.throw(error)
            else:
                step = flow.send(response)
    except StopIteration as finished:
        return finished.value  # type: ignore[no-any-return]  # StopIteration is not generic


async def run_async(flow: Flow[Result], client: httpx2.AsyncClient) -> Result:
    import anyio  # sync programs need not load an event loop

    try:
        step = next(flow)
        while True:
            if isinstance(step, Pause):
                await anyio.sleep(step.seconds)
                step = next(flow)
                continue
            try:
                response = await send_async(client, step)
            except httpx2.RequestError as error:
                step = flow.throw(error)
            else:
                step = flow.send(response)
    except StopIteration as finished:
        return finished.value  # type: ignore[no-any-return]  # StopIteration is not generic
