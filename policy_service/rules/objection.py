"""Reasons to deny."""

from typing import NamedTuple

STOP_CODES = frozenset({"account_frozen", "credential_frozen", "credential_revoked"})


class Objection(NamedTuple):
    code: str
    message: str
    lifts_at_s: int | None = None
    """The ledger time at which waiting removes it, if it ever does."""


def last_to_lift_s(objections: list[Objection]) -> int | None:
    moments = [each.lifts_at_s for each in objections if each.lifts_at_s is not None]
    return max(moments) if moments and len(moments) == len(objections) else None


def one_for_each_code(objections: list[Objection]) -> list[Objection]:
    alike: dict[str, list[Objection]] = {}
    for objection in objections:
        alike.setdefault(objection.code, []).append(objection)
    return [
        Objection(code, " ".join(each.message for each in some), last_to_lift_s(some))
        for code, some in alike.items()
    ]
