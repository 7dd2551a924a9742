"""A policy as a command is given it: in flags or in a file."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from policy_service.cli.errors import Misuse
from policy_service.cli.policy_file import read_policy_file
from policy_service.cli.policy_flags import FLAGS, Flag
from spendgate.models import AccountPolicy
from spendgate.models.fields import parse_field

_PANEL = "Policy ('none' removes an optional rule)"
_NEEDED_AT_FIRST = ("per_tx_max", "daily_max", "allowed_domains")


@dataclass(frozen=True)
class GivenPolicy:
    fields: dict[str, Any]
    file: Path | None
    adding: frozenset[str] = frozenset()
    """The lists that are to be added to."""

    def added_to(self, present: AccountPolicy) -> dict[str, Any]:
        """Those lists, whole. What was given comes first, so that an error's index still fits."""
        lists: dict[str, Any] = {}
        if "blocked_domains" in self.adding:
            lists["blocked_domains"] = self.fields["blocked_domains"] + (
                present.blocked_domains or []
            )
        if "limits" in self.adding:
            kept = [limit.model_dump() for limit in present.limits or ()]
            new = [given for given in self.fields["limits"] if not _amend(kept, given)]
            lists["limits"] = new + kept
        return lists

    def first_policy(self) -> dict[str, Any]:
        """The fields as a whole policy, for an agent that has none."""
        if self.file is not None:
            return self.fields
        if missing := [FLAGS[field].name for field in _NEEDED_AT_FIRST if field not in self.fields]:
            raise Misuse(f"A first policy also needs {' and '.join(missing)}.")
        return {"currency": "USD"} | self.fields

    def for_account(self, *, first: bool) -> dict[str, Any]:
        if self.file is not None:
            return self.fields
        if unfit := [
            FLAGS[name].name for name in self.fields if name not in AccountPolicy.model_fields
        ]:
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
            path, entry = (
                field,
                "".join(f" {item!r}" for item in self.fields[field][int(index) :][:1]),
            )
        if self.file:
            return f"{self.file}: {path}{entry}"
        part = f" ({path.rpartition('.')[2]})" if index and not entry else ""
        return FLAGS[field].name + entry + part if field in FLAGS else path


def _amend(limits: list[dict[str, Any]], given: dict[str, Any]) -> bool:
    """Change the limit that has the same window and scope, if there is one."""
    for limit in limits:
        if (limit["window"], limit.get("per_domain", False)) == (
            given["window"],
            given["per_domain"],
        ):
            limit.update(given)
            return True
    return False


def with_policy_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags, in place of its parameter `wanted: GivenPolicy`."""

    @wraps(command)
    def gathering(*, file: Path | None, **arguments: Any) -> None:
        flags = {field: arguments.pop(field) for field in FLAGS}
        command(**arguments, wanted=_gather(flags, file))

    file_help = "The whole policy, in JSON or YAML, not flags."
    options = {
        field: _option(list[str] if flag.repeats else str, flag) for field, flag in FLAGS.items()
    } | {"file": _option(Path, Flag("--file", "FILE", file_help))}
    kept = [p for p in inspect.signature(command).parameters.values() if p.name != "wanted"]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
        for name, option in options.items()
    ]
    vars(gathering)["__signature__"] = inspect.Signature(kept + added)
    gathering.__annotations__ = {each.name: each.annotation for each in kept + added}
    return gathering


def _option(kind: Any, flag: Flag) -> Any:
    option = typer.Option(flag.name, metavar=flag.metavar, help=flag.help, rich_help_panel=_PANEL)
    return Annotated[kind | None, option]


def _gather(flags: dict[str, Any], file: Path | None) -> GivenPolicy:
    fields = {
        field: parse_field(FLAGS[field].name, _read, FLAGS[field], given)
        for field, given in flags.items()
        if given not in (None, [])
    }
    if file is None:
        adding = (f for f in fields if FLAGS[f].adds and flags[f][0].lower() != "none")
        return GivenPolicy(fields, None, frozenset(adding))
    if fields:
        named = " or ".join(FLAGS[field].name for field in fields)
        raise Misuse(f"--file holds the whole policy, so it cannot go with {named}.")
    return GivenPolicy(read_policy_file(file), file)


def _read(flag: Flag, given: Any) -> Any:
    texts = given if flag.repeats else [given]
    if flag.adds and texts[0].lower() == "none":
        texts = texts[1:] or texts
    if flag.removable and "none" in map(str.lower, texts):
        if len(texts) > 1:
            raise ValueError("cannot be both none and a list")
        return None
    values = [flag.read(text) for text in texts]
    return values if flag.repeats else values[0]
