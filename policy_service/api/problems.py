"""Errors as RFC 9457 problems."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import Response

from policy_service.gate.refusals import Refusal
from spendgate.errors import InvalidInput
from spendgate.models import PROBLEM_MEDIA_TYPE, Fault, Problem

EXPECTED_ERRORS = (Refusal, InvalidInput, HTTPException)

_MOST_FAULTS = 20
_ROUTING_DETAILS = {
    404: "There is no such route. GET /openapi.json lists them.",
    405: "This route does not take that method; the Allow header lists those that it does.",
}
_MEANINGS = {
    400: "The body is not JSON, or a header is given twice.",
    401: "The key is missing, unknown or revoked.",
    403: "The key's role may not do this.",
    404: "This account has no such object.",
    409: "The request conflicts with the current state.",
    413: "The body is over 256 KiB.",
    422: "A field is wrong. Nothing was recorded.",
    429: "This credential has reached a limit on denials, leases or live runs.",
    503: "The gate is overloaded, its disk is full, or it could not confirm the request.",
}


def documented_problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {PROBLEM_MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


def problem_for(error: BaseException) -> Response:
    match error:
        case Refusal():
            headers = {"www-authenticate": "Bearer"} if error.status == 401 else {}
            if error.retry_after_s is not None:
                headers["retry-after"] = str(error.retry_after_s)
            return _problem(error.status, error.code, str(error), headers)
        case InvalidInput():
            shown = InvalidInput(*error.faults[:_MOST_FAULTS])
            faults = [Fault(field=field, message=message) for field, message in shown.faults]
            return _problem(422, "invalid_request", str(shown), {}, faults)
        case HTTPException(status_code=status):
            detail = _ROUTING_DETAILS.get(status, error.detail)
            return _problem(status, HTTPStatus(status).name.lower(), detail, error.headers)
    return _problem(500, "internal_error", "The gate failed; its log says why. Do not pay.", {})


def _problem(
    status: int,
    code: str,
    detail: str,
    headers: Mapping[str, str] | None,
    faults: list[Fault] | None = None,
) -> Response:
    problem = Problem(
        type=f"urn:spendgate:problem:{code}",
        title=code.replace("_", " ").capitalize(),
        status=status,
        detail=detail,
        code=code,
        errors=faults or [],
    )
    return Response(problem.model_dump_json(), status, headers, PROBLEM_MEDIA_TYPE)
