"""Reading the policy that a command is given, from flags or from a file."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

from policy_service.cli.errors import Misuse
from policy_service.cli.policy_file import read_policy_file
from policy_service.cli.policy_flags import ADDING, option, read_flag
from policy_service.policies.fields import FIELDS, Flag, Kind
from spendgate.models import AccountPolicy
from spendgate.models.fields import parse_field


@dataclass(frozen=True)
class GivenPolicy:
    fields: dict[str, Any]
    file: Path | None
    adding: frozenset[str] = frozenset()
    """The lists that are to be added to."""

    def added_to(self, present: AccountPolicy) -> dict[str, Any]:
        """Those lists in full. What was given comes first, so that an error's index still fits."""
        lists = present.model_dump(include=set(self.adding))
        for name in self.adding:
            new, kept = self.fields[name], lists.get(name) or []
            if FIELDS[name].kind is Kind.LIMITS:
                new = [given for given in new if not _amend(kept, given)]
            lists[name] = new + kept
        return lists

    def first_policy(self) -> dict[str, Any]:
        """The fields as a whole policy, for an agent that has none."""
        if self.file is not None:
            return self.fields
        fields = {"currency": "USD"} | self.fields
        if missing := [f.flag.name for f in FIELDS.values() if f.required and f.name not in fields]:
            raise Misuse(f"A first policy also needs {' and '.join(missing)}.")
        return fields

    def for_account(self, *, first: bool) -> dict[str, Any]:
        if self.file is not None:
            return self.fields
        if unfit := [FIELDS[name].flag.name for name in self.fields if not FIELDS[name].shared]:
            raise Misuse(f"An account's policy has no {' or '.join(unfit)}; name an agent.")
        return ({"currency": "USD"} if first else {}) | self.fields

    def label(self, path: str) -> str | None:
        """The flag, or the file and field, behind a field that was refused."""
        if path == "name" and path not in self.fields:
            return None
        path = path.removeprefix("policy.")
        field, _, index = path.partition(".")
        entry = ""
        if index.isdecimal() and path not in self.fields:
            path = field
            entry = "".join(f" {item!r}" for item in self.fields[field][int(index) :][:1])
        if self.file:
            return f"{self.file}: {path}{entry}"
        part = f" ({path.rpartition('.')[2]})" if index and not entry else ""
        return FIELDS[field].flag.name + entry + part if field in FIELDS else path


def _amend(limits: list[dict[str, Any]], given: dict[str, Any]) -> bool:
    """Change the limit that has the same window and scope, if there is one."""
    for limit in limits:
        same_scope = limit.get("per_domain", False) == given["per_domain"]
        if same_scope and limit["window"] == given["window"]:
            limit.update(given)
            return True
    return False


def with_policy_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags, in place of its parameter `wanted: GivenPolicy`."""

    @wraps(command)
    def gathering(*, file: Path | None, **arguments: Any) -> None:
        flags = {field: arguments.pop(field) for field in FIELDS}
        command(**arguments, wanted=_gather(flags, file))

    options = {name: option(field.flag, field.kind) for name, field in FIELDS.items()}
    from_file = Flag("--file", "FILE", "The whole policy, in JSON or YAML, not flags.")
    options["file"] = option(from_file, value_type=Path)
    kept = [p for p in inspect.signature(command).parameters.values() if p.name != "wanted"]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in options.items()
    ]
    vars(gathering)["__signature__"] = inspect.Signature(kept + added)
    gathering.__annotations__ = {each.name: each.annotation for each in kept + added}
    return gathering


def _gather(flags: dict[str, Any], file: Path | None) -> GivenPolicy:
    fields = {
        field: parse_field(FIELDS[field].flag.name, read_flag, FIELDS[field], given)
        for field, given in flags.items()
        if given not in (None, [])
    }
    if file is None:
        adding = (f for f in fields if FIELDS[f].kind in ADDING and flags[f][0].lower() != "none")
        return GivenPolicy(fields, None, frozenset(adding))
    if fields:
        named = " or ".join(FIELDS[field].flag.name for field in fields)
        raise Misuse(f"--file holds the whole policy, so it cannot go with {named}.")
    return GivenPolicy(read_policy_file(file), file)
