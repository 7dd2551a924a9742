"""Answering an operation's route. This is the one way in for each of them, as plain ASGI."""

import asyncio
import re
from codecs import BOM_UTF8
from typing import Any

from pydantic import BaseModel
from pydantic_core import from_json
from starlette.datastructures import QueryParams
from starlette.types import Receive, Scope, Send

from policy_service.api.incoming import bearer_key, parse_json, read_body
from policy_service.api.problems import EXPECTED_ERRORS, problem_for
from policy_service.gate.access import Caller
from policy_service.gate.admin.stops import salvage_reason
from policy_service.gate.operations import Lane, Operation
from policy_service.gate.refusals import Refusal, overloaded
from policy_service.gate.service import GateService
from spendgate.errors import InvalidInput
from spendgate.models import SpendReply, SpendRequest, StopInput
from spendgate.models.fields import parse_field, validated
from spendgate.models.spend import check_idempotency_key

_STOP_BODY_WAIT_S = 0.2
_JSON = b"content-type", b"application/json"
_TEXT = b"content-type", b"text/plain; charset=utf-8"


class OperationEndpoint:
    def __init__(self, operation: Operation[..., Any]) -> None:
        self._operation = operation

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            result = await self._run(scope["app"].gate, scope, receive)
        except Exception as error:
            await problem_for(error)(scope, receive, send)
            if isinstance(error, EXPECTED_ERRORS):
                return
            raise  # for the server to log
        if isinstance(result, BaseModel):
            kind, body = _JSON, result.__pydantic_serializer__.to_json(result)
        else:
            kind, body = _TEXT, result.encode()
        # A program that looks only for success must not pay on a deny.
        denied = type(result) is SpendReply and result.decision == "deny"
        status = 403 if denied else self._operation.status
        headers = [kind, (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _run(self, gate: GateService, scope: Scope, receive: Receive) -> Any:
        operation, headers = self._operation, dict(scope["headers"])
        if "held_too_long" in scope and operation.lane is Lane.DECISION:
            gate.writer.count("overloaded")
            raise overloaded()
        # The key and its role come first, so that nothing is spent on a stranger's body.
        caller = await gate.authenticate(bearer_key(headers.get(b"authorization", b"")))
        operation.permit(caller.role)
        arguments: list[Any] = [
            _path_value(name, parameter.annotation, scope["path_params"][name])
            for name, parameter in operation.path_parameters.items()
        ]
        if operation.lane is Lane.STOP:
            return await self._stop(gate, caller, arguments, scope, receive)

        # Ignoring one would let `unfreeze?credential=x` lift the account's freeze.
        if operation.lane is Lane.CONTROL and (query := QueryParams(scope["query_string"])):
            mend = "must not be in the query; this route reads only its path and JSON body"
            raise InvalidInput(*((name, mend) for name in query))
        if operation.method == "GET":
            fields = dict(QueryParams(scope["query_string"]))
        else:
            # Every body is JSON whatever its label, so that `curl -d` works without a header.
            fields = parse_json(await read_body(receive, caller))
        if operation.input is not None:
            fields = {} if fields is None and operation.optional_body else fields
            arguments.append(given := validated(operation.input, fields))
            if isinstance(given, SpendRequest) and b"idempotency-key" in headers:
                _take_key_from_header(given, headers[b"idempotency-key"].decode("latin-1"))
        return await gate.run(caller, operation, *arguments)

    async def _stop(
        self,
        gate: GateService,
        caller: Caller,
        arguments: list[Any],
        scope: Scope,
        receive: Receive,
    ) -> Any:
        """An authorised stop stops, whatever else its request holds."""
        if self._operation.input is not StopInput:
            return await gate.run(caller, self._operation, *arguments)
        try:
            async with asyncio.timeout(_STOP_BODY_WAIT_S):
                body = (await read_body(receive, caller)).removeprefix(BOM_UTF8)
            why, ignored = salvage_reason(from_json(body) if body.strip() else {})
        except TimeoutError:
            why, ignored = StopInput(), ["The body was ignored, since it did not arrive at once."]
        except Refusal as refusal:
            why, ignored = StopInput(), [f"The body was ignored. {refusal}"]
        except ValueError:
            why, ignored = StopInput(), ["The body was ignored, since it is not JSON."]
        if scope["query_string"]:
            ignored.append("The query was ignored.")
        reply = await gate.run(caller, self._operation, *arguments, why)
        reply.ignored = ignored
        return reply


def _path_value(name: str, kind: object, text: str) -> int | str:
    if kind is int and not re.fullmatch(r"-?[0-9]{1,100}", text):
        raise InvalidInput((name, "must be a whole number"))
    return int(text) if kind is int else text


def _take_key_from_header(request: SpendRequest, value: str) -> None:
    if len(value) > 1 and value[0] == value[-1] == '"':  # the header's draft quotes it
        value = value[1:-1]
    key = parse_field("Idempotency-Key", check_idempotency_key, value)
    if request.idempotency_key not in (None, key):
        raise InvalidInput(("idempotency_key", "differs from the Idempotency-Key header; send one"))
    request.idempotency_key = key
