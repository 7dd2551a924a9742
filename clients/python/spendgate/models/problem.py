"""Errors on the wire (RFC 9457)."""

from pydantic import Field

from spendgate.models.fields import Output

PROBLEM_MEDIA_TYPE = "application/problem+json"


class Fault(Output):
    field: str = Field(examples=["amount"])
    message: str = Field(examples=["must be more than zero"])


class Problem(Output):
    type: str = Field(examples=["urn:spendgate:problem:invalid_request"])
    title: str
    status: int
    detail: str = Field(description="What went wrong and how to mend it.")
    code: str = Field(description="Stable, for programs: the last part of `type`.")
    errors: list[Fault] = Field(default=[], description="The fields at fault, if any.")
