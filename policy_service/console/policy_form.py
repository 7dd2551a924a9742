"""A policy as a form's fields, and back. Only what was edited is sent, so no rule is dropped."""

import re
from collections.abc import Collection, Mapping
from itertools import count, takewhile
from typing import Any

from policy_service.gate.refusals import Refusal
from policy_service.policies.fields import FIELDS, Field, Kind, Part
from spendgate.errors import InvalidInput
from spendgate.models import AccountPolicy

LABELS = {"name": "Name"} | {name: field.form.label for name, field in FIELDS.items()}

Form = Mapping[str, str]


def form_of(policy: AccountPolicy | None) -> dict[str, str]:
    form: dict[str, str] = {}
    values = {} if policy is None else policy.model_dump(mode="json", exclude_none=True)
    for name, value in values.items():
        if FIELDS[name].kind is Kind.LIMITS:
            form |= {f"{name}.{n}.{k}": str(row[k]) for n, row in enumerate(value) for k in row}
        elif isinstance(value, dict):
            form |= {f"{name}.{part}": str(value[part]) for part in value}
        elif value == [] and _allows_any_if_empty(FIELDS[name]):
            form[name] = "none"
        else:
            form[name] = "\n".join(value) if isinstance(value, list) else str(value)
    return form


def _allows_any_if_empty(field: Field) -> bool:
    return field.kind is Kind.ALLOWLIST and not field.required


def limit_rows(form: Form, name: str) -> list[str]:
    """The names of the rows that the form has for a field of limits."""
    return list(takewhile(lambda row: f"{row}.window" in form, (f"{name}.{n}" for n in count())))


def changes_in(form: Form, before: Form, *, shared: bool) -> dict[str, Any]:
    # A field that the form did not have is not an emptied one.
    sent = {name.partition(".")[0] for name in form}
    fields = (f for f in FIELDS.values() if f.name in sent and (f.shared or not shared))
    return {f.name: _read(form, f) for f in fields if _read(form, f) != _read(before, f)}


def carried_over(form: Form, edited: Collection[str], onto: Form) -> dict[str, str]:
    """The form of a newer version, with the rules that were edited as they were typed."""
    kept = {field: text for field, text in onto.items() if field.partition(".")[0] not in edited}
    return kept | {field: text for field, text in form.items() if field.partition(".")[0] in edited}


def _read(form: Form, field: Field) -> Any:
    text, parts = form.get(field.name, ""), field.form.parts
    if field.kind is Kind.LIMITS:
        rows = (_read_parts(form, row, parts) for row in limit_rows(form, field.name))
        return [row for row in rows if row] or None
    if _allows_any_if_empty(field) and text.lower() == "none":
        return []
    if field.kind in (Kind.ALLOWLIST, Kind.BLOCKLIST):
        return re.findall(r"[^\s,]+", text) or ([] if field.required else None)
    return _read_parts(form, field.name, parts) if parts else _read_input(text, field.kind)


def _read_parts(form: Form, name: str, parts: tuple[Part, ...]) -> dict[str, Any] | None:
    read = {p.name: _read_input(form.get(f"{name}.{p.name}", ""), p.kind) for p in parts}
    return {part: value for part, value in read.items() if value is not None} or None


def _read_input(text: str, kind: Kind) -> str | int | None:
    if kind in (Kind.COUNT, Kind.SECONDS) and re.fullmatch(r"[0-9]{1,18}", text):
        return int(text)
    return (bool(text) if kind is Kind.SWITCH else text) or None


def labelled(error: InvalidInput | Refusal, labels: Form = LABELS) -> str:
    """The error's message, with each field named by its label in the form."""
    if isinstance(error, Refusal):
        return str(error)
    sentences = []
    for path, mend in error.faults:
        name, *rest = path.removeprefix("policy.").split(".")
        where = [f"entry {int(p) + 1}" if p.isdecimal() else p.replace("_", " ") for p in rest]
        sentences.append(f"{', '.join([labels.get(name, name), *where])}: {mend}.")
    return " ".join(sentences)
