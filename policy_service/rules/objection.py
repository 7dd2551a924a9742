"""A reason to deny."""

from typing import NamedTuple


class Objection(NamedTuple):
    code: str
    message: str
    lifts_at_s: int | None = None
    """When time alone removes it, if ever."""
