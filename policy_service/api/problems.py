"""Errors as RFC 9457 problems."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from policy_service.gate.refusals import Refusal
from spendgate.errors import InvalidInput
from spendgate.models import PROBLEM_MEDIA_TYPE, Fault, Problem

EXPECTED_ERRORS = (Refusal, InvalidInput, RequestValidationError, HTTPException)

_MOST_FAULTS = 20
_ROUTING_DETAILS = {
    404: "There is no such route. GET /openapi.json lists them.",
    405: "This route does not take that method; the Allow header lists those that it does.",
}


def problem_for(error: BaseException) -> Response:
    if isinstance(error, RequestValidationError):
        # Each location starts with "body", "query" or "path", which callers do not think in.
        error = InvalidInput.from_pydantic({**e, "loc": e["loc"][1:]} for e in error.errors())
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
