"""The flags for a policy's fields, and how each kind of field is read from its flag."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import typer

from policy_service.cli.options import duration
from policy_service.policies.fields import Field, Flag, Kind
from spendgate.models import AccountPolicy, Policy

ADDING = (Kind.BLOCKLIST, Kind.LIMITS)
"""These flags add to their lists, because replacing such a list would lift a rule."""

_LIST_HELP = dict.fromkeys(ADDING, " It adds to the list; 'none' first empties it.")
_LIST_HELP[Kind.ALLOWLIST] = " Repeat it to give the whole list."
_PANEL = "Policy ('none' removes an optional rule)"


def option(flag: Flag, kind: Kind = Kind.TEXT, value_type: Any = str) -> Any:
    """The annotation from which typer makes the flag."""
    explained = flag.help + _LIST_HELP.get(kind, "")
    made = typer.Option(flag.name, metavar=flag.metavar, help=explained, rich_help_panel=_PANEL)
    value_type = list[str] if kind in _LIST_HELP else value_type
    return Annotated[value_type | None, made]


def read_flag(field: Field, given: str | list[str]) -> Any:
    texts = [given] if isinstance(given, str) else given
    if field.kind in ADDING and texts[0].lower() == "none":
        texts = texts[1:] or texts
    model = AccountPolicy if field.shared else Policy
    optional = not model.model_fields[field.name].is_required()
    if optional and "none" in map(str.lower, texts):
        if len(texts) > 1:
            raise ValueError("cannot be both none and a list")
        return None
    values = [_READERS.get(field.kind, str)(text) for text in texts]
    return values[0] if isinstance(given, str) else values


def _limit(text: str) -> dict[str, Any]:
    match = re.fullmatch(r"([^/]+?)(x?)/([^/]+)(/domain)?", text.strip())
    if match is None or (match[2] and not match[1].isdecimal()):
        raise ValueError("must be like 20/7d (money), 100x/1h (purchases) or 2/day/domain")
    most = {"max_count": int(match[1])} if match[2] else {"max": match[1]}
    return {**most, "window": match[3], "per_domain": bool(match[4])}


def _brake(text: str) -> dict[str, Any]:
    match = re.fullmatch(r"([0-9]{1,9})x?/([^/]+)", text.strip())
    if match is None:
        raise ValueError("must be a count and a window, such as 3/10m")
    return {"count": int(match[1]), "window": match[2]}


def _expiry(text: str) -> datetime:
    try:
        if text[-1:] in tuple("smhd"):
            return datetime.now(UTC) + duration(text)
        return datetime.fromisoformat(text).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError("must be a time such as 2030-01-31T09:00, or 12h or 7d from now") from None


_READERS: dict[Kind, Callable[[str], Any]] = {
    Kind.COUNT: int,
    Kind.SECONDS: lambda text: duration(text) // timedelta(seconds=1),
    Kind.TIME: _expiry,
    Kind.LIMITS: _limit,
    Kind.BRAKE: _brake,
}
