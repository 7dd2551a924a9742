"""Declaring operations. Routes, OpenAPI, MCP tools and the order of the queue are made from these.

An operation is a function. Its first parameter says where it runs, those that follow take its
path's placeholders in order, and a last one may take a model: the body, or a GET's query. Its
docstring and its annotations are its documentation.
"""

import inspect
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Annotated, Any, Concatenate, Generic, NamedTuple, ParamSpec, TypeVar, Unpack

from pydantic import Field, StringConstraints
from typing_extensions import TypedDict

from policy_service.gate.access import LOCAL_OPERATOR, CallerRole, Roles
from policy_service.gate.account import AccountView, AccountWriter
from policy_service.gate.refusals import Forbidden
from spendgate.models.fields import Input

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

CredentialName = Annotated[
    str,
    StringConstraints(strict=True, strip_whitespace=True, min_length=1, max_length=64),
    Field(description="The credential's id or name.", examples=["shopper"]),
]


class Lane(Enum):
    READ = auto()
    """Beside the writer, on what is committed."""
    DECISION = auto()
    """In the writer's ordinary queue."""
    CONTROL = auto()
    """In a queue that goes ahead of decisions."""
    STOP = auto()
    """As CONTROL, but it has room of its own, and no flaw in its request holds it back."""


class Effect(Enum):
    READS = auto()
    ADDS = auto()
    """It leaves what exists as it is."""
    REPLACES = auto()
    """It may undo something, and each call is recorded."""
    SWITCHES = auto()
    """It may undo something, but a second call changes nothing."""


class Tool(NamedTuple):
    """How an operation is offered to models, over MCP."""

    title: str
    effect: Effect = Effect.READS
    description: str | None = None
    """What a model reads in place of the operation's docstring."""
    name: str | None = None


class Options(TypedDict, total=False):
    """The fields of `Operation` that a declaration may set."""

    status: int
    errors: tuple[int, ...]
    examples: Mapping[str, Any]
    optional_body: bool
    tool: Tool
    prefetch: Callable[[list[tuple[AccountWriter, Any]]], None]
    then: Callable[[Any, Any], Awaitable[None]]


@dataclass(frozen=True, eq=False)
class Operation(Generic[Arguments, Result]):
    function: Callable[..., Any]
    subject: str
    lane: Lane
    roles: Roles
    route: str | None
    """Such as "POST /v1/keys". Without one, only the gate's own code can call it."""
    status: int = 200
    errors: tuple[int, ...] = ()
    """Its statuses beyond those that any route can give."""
    examples: Mapping[str, Any] = field(default_factory=dict)
    """Bodies by name. Tests send each to a real gate."""
    optional_body: bool = False
    tool: Tool | None = None
    prefetch: Callable[[list[tuple[AccountWriter, Any]]], None] | None = None
    """It loads what a batch's calls will need, given each one's account and arguments."""
    then: Callable[[Any, Any], Awaitable[None]] | None = None
    """It runs before the reply, with the call's `Context` and its durable result."""

    @cached_property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def is_composed(self) -> bool:
        return inspect.iscoroutinefunction(self.function)

    @cached_property
    def method(self) -> str:
        return (self.route or "").partition(" ")[0]

    @cached_property
    def path(self) -> str:
        return (self.route or "").partition(" ")[2]

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    @cached_property
    def path_parameters(self) -> dict[str, inspect.Parameter]:
        """By the name of the placeholder that each takes."""
        parameters = list(self.signature.parameters.values())[1:]
        return dict(zip(re.findall(r"{(\w+)}", self.path), parameters, strict=False))

    @cached_property
    def input(self) -> type[Input] | None:
        kinds = (each.annotation for each in self.signature.parameters.values())
        return next((k for k in kinds if isinstance(k, type) and issubclass(k, Input)), None)

    def permit(self, role: CallerRole, name: str | None = None) -> None:
        if role not in self.roles:
            roles = " or ".join(each for each in self.roles if each != "operator") or "operator"
            message = f"{name or self.name} needs the role {roles}; this key has the role {role}."
            raise Forbidden("wrong_role", message)


OPERATIONS: dict[str, Operation[Any, Any]] = {}
"""Those of the modules that have been imported. `gate/catalog.py` imports them all."""

_Function = Callable[Concatenate[AccountWriter, Arguments], Result]
_Reading = Callable[Concatenate[AccountView, Arguments], Result]
_Composed = Callable[Concatenate[Any, Arguments], Awaitable[Result]]


class Subject:
    """It declares operations, which OpenAPI lists under its name."""

    def __init__(self, name: str) -> None:
        self._name = name

    def write(
        self, lane: Lane, roles: Roles, route: str | None = None, **options: Unpack[Options]
    ) -> Callable[[_Function[Arguments, Result]], Operation[Arguments, Result]]:
        """It runs in the writer, under the account's lock. It must refuse before it writes."""
        # Whoever can read the gate's folder can stop it, whatever has become of the keys.
        return self._declare(lane, roles + LOCAL_OPERATOR * (lane is Lane.STOP), route, options)

    def read(
        self, roles: Roles, route: str | None = None, **options: Unpack[Options]
    ) -> Callable[[_Reading[Arguments, Result]], Operation[Arguments, Result]]:
        """It runs on a thread of the HTTP process, and sees every request that was answered."""
        return self._declare(Lane.READ, roles, route, options)

    def compose(
        self, lane: Lane, roles: Roles, route: str | None = None, **options: Unpack[Options]
    ) -> Callable[[_Composed[Arguments, Result]], Operation[Arguments, Result]]:
        """It is a coroutine of the HTTP process, which runs other operations in a `Context`."""
        return self._declare(lane, roles, route, options)

    def _declare(
        self, lane: Lane, roles: Roles, route: str | None, options: Options
    ) -> Callable[[Callable[..., Any]], Operation[Any, Any]]:
        def declare(function: Callable[..., Any]) -> Operation[Any, Any]:
            operation = Operation[Any, Any](function, self._name, lane, roles, route, **options)
            if OPERATIONS.setdefault(operation.name, operation) is not operation:
                raise ValueError(f"two operations are named {operation.name}")
            return operation

        return declare
