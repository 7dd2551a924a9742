"""Refusing a request that repeats a header which must have one value."""

from starlette.responses import Response
from starlette.types import ASGIApp

from spendgate.models import PROBLEM_MEDIA_TYPE, Problem


def _refusal(name: str) -> ASGIApp:
    problem = Problem(
        type="urn:spendgate:problem:ambiguous_header",
        title="Ambiguous header",
        status=400,
        detail=f"The request has more than one {name} header. Send only one.",
        code="ambiguous_header",
        errors=[],
    )
    return Response(problem.model_dump_json(), 400, media_type=PROBLEM_MEDIA_TYPE)


# Programs disagree on which one counts, so a proxy and the gate could see different requests.
_REFUSALS = {name.lower().encode(): _refusal(name) for name in ("Authorization", "Idempotency-Key")}


def refusal_of_repeats(headers: list[tuple[bytes, bytes]]) -> ASGIApp | None:
    """The application that refuses these headers, or None if they are not ambiguous."""
    if len(dict(headers)) < len(headers):
        names = [name for name, _ in headers]
        for name, refusal in _REFUSALS.items():
            if names.count(name) > 1:
                return refusal
    return None
