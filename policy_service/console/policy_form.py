"""A policy as a form's fields, and back. Only what was edited is sent, so no rule is dropped."""

import re
from collections.abc import Collection, Mapping
from itertools import count, takewhile
from typing import Any

from policy_service.gate.refusals import Refusal
from spendgate.errors import InvalidInput
from spendgate.models import AccountPolicy, Policy

LABELS = {
    "name": "Name",
    "currency": "Currency",
    "per_tx_max": "Most for one purchase",
    "daily_max": "Most in a day",
    "timezone": "Time zone",
    "allowed_domains": "Allowed domains",
    "blocked_domains": "Blocked domains",
    "limits": "Further limits",
    "approval_above": "Ask for approval above",
    "approval_ttl_s": "Approvals last, in seconds",
    "repeat_brake": "Same purchase",
    "denial_brake": "Freeze after denials",
    "allowed_payees": "Allowed payees",
    "allowed_networks": "Allowed networks",
    "allowed_assets": "Allowed tokens",
    "max_validity_s": "Longest validity, in seconds",
    "expires_at": "Expires at",
    "daily_model_cost_max": "Most for model calls in a day",
}
_LISTS = (
    "allowed_domains",
    "blocked_domains",
    "allowed_payees",
    "allowed_networks",
    "allowed_assets",
)
_OPEN_WHEN_UNSET = ("allowed_payees", "allowed_networks", "allowed_assets")
_NOTHING = "none"
_COUNTS = ("approval_ttl_s", "max_validity_s", "count", "max_count")
_BRAKE = ("count", "window")
_LIMIT = ("max", "max_count", "window", "timezone", "per_domain")

Form = Mapping[str, str]


def form_of(policy: AccountPolicy | None) -> dict[str, str]:
    if policy is None:
        return {}
    form: dict[str, str] = {}

    def put(name: str, value: Any) -> None:
        if name == "limits":
            value = dict(enumerate(value))
        if isinstance(value, dict):
            for part, inner in value.items():
                put(f"{name}.{part}", inner)
        elif value == [] and name in _OPEN_WHEN_UNSET:
            form[name] = _NOTHING  # an empty box would say the opposite
        else:
            form[name] = "\n".join(value) if isinstance(value, list) else str(value)

    for name, value in policy.model_dump(mode="json", exclude_none=True).items():
        put(name, value)
    return form


def limit_rows(form: Form) -> int:
    return len(list(takewhile(lambda n: f"limits.{n}.window" in form, count())))


def changes_in(form: Form, before: Form, *, shared: bool) -> dict[str, Any]:
    names = (AccountPolicy if shared else Policy).model_fields
    # A field that the form did not have is not an emptied one.
    sent = [name for name in names if any(field.partition(".")[0] == name for field in form)]
    changes = {name: _read(form, name) for name in sent if _read(form, name) != _read(before, name)}
    if changes.get("allowed_domains", ()) is None:
        changes["allowed_domains"] = []
    return changes


def carried_over(form: Form, edited: Collection[str], onto: Form) -> dict[str, str]:
    """The form of a newer version, with the rules that were edited as they were typed."""
    kept = {field: text for field, text in onto.items() if field.partition(".")[0] not in edited}
    return kept | {field: text for field, text in form.items() if field.partition(".")[0] in edited}


def _read(form: Form, name: str) -> Any:
    if name == "limits":
        rows = (_parts(form, f"limits.{n}", _LIMIT) for n in range(limit_rows(form)))
        return [row for row in rows if row] or None
    if name.endswith("_brake"):
        return _parts(form, name, _BRAKE) or None
    text, last = form.get(name, ""), name.rpartition(".")[2]
    if last in _OPEN_WHEN_UNSET and text.lower() == _NOTHING:
        return []
    if last in _LISTS:
        return re.findall(r"[^\s,]+", text) or None
    if last == "per_domain":
        return bool(text) or None
    return int(text) if last in _COUNTS and re.fullmatch(r"[0-9]{1,18}", text) else text or None


def _parts(form: Form, name: str, parts: tuple[str, ...]) -> dict[str, Any]:
    return {part: value for part in parts if (value := _read(form, f"{name}.{part}")) is not None}


def labelled(error: InvalidInput | Refusal, labels: Form = LABELS) -> str:
    """The error, with each field called as the form calls it."""
    if isinstance(error, Refusal):
        return str(error)
    sentences = []
    for path, mend in error.faults:
        name, *rest = path.removeprefix("policy.").split(".")
        where = [f"entry {int(p) + 1}" if p.isdecimal() else p.replace("_", " ") for p in rest]
        sentences.append(f"{', '.join([labels.get(name, name), *where])}: {mend}.")
    return " ".join(sentences)
