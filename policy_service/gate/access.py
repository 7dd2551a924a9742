"""Who is calling, and which operations they may call."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum, auto
from hashlib import sha256
from typing import TYPE_CHECKING, Concatenate, Generic, Literal, NamedTuple, ParamSpec, TypeVar

from policy_service.gate.refusals import Forbidden
from policy_service.rules.entries import GATE
from spendgate.models import Role

if TYPE_CHECKING:
    from policy_service.gate.account import AccountView, AccountWriter

CallerRole = Role | Literal["operator", "gate"]

OWNER: tuple[CallerRole, ...] = ("owner",)
AGENT: tuple[CallerRole, ...] = ("agent",)
STOPPERS: tuple[CallerRole, ...] = ("owner", "responder")
ITSELF: tuple[CallerRole, ...] = ("gate",)
READERS: tuple[CallerRole, ...] = ("owner", "responder", "auditor")

_ID_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Caller(NamedTuple):
    account_id: int
    key_id: str
    role: CallerRole
    credential_id: str | None = None


def itself(account_id: int) -> Caller:
    """The gate, acting of its own accord."""
    return Caller(account_id, GATE, "gate")


class Lane(StrEnum):
    READ = auto()
    """Beside the sequencer, on what is committed."""
    DECISION = auto()
    """In the sequencer's ordinary queue."""
    CONTROL = auto()
    """In the queue that goes ahead of decisions."""
    STOP = auto()
    """In the same queue as CONTROL, with room of its own, so that a busy owner can still stop."""


@dataclass(frozen=True)
class Operation(Generic[Arguments, Result]):
    name: str
    roles: tuple[CallerRole, ...]
    lane: Lane
    function: Callable[..., Result]

    def permit(self, caller: Caller) -> None:
        if caller.role not in self.roles:
            raise Forbidden(
                "wrong_role",
                f"{self.name} needs the role {' or '.join(self.roles)}; "
                f"this key has the role {caller.role}.",
            )


def sequenced(
    lane: Lane, roles: tuple[CallerRole, ...]
) -> Callable[
    [Callable[Concatenate["AccountWriter", Arguments], Result]], Operation[Arguments, Result]
]:
    """Declare an operation that runs under the account's lock. It must refuse before it writes."""
    return lambda function: Operation(function.__name__, roles, lane, function)


def reading(
    roles: tuple[CallerRole, ...],
) -> Callable[
    [Callable[Concatenate["AccountView", Arguments], Result]], Operation[Arguments, Result]
]:
    return lambda function: Operation(function.__name__, roles, Lane.READ, function)


def new_id(prefix: str = "") -> str:
    """80 random bits: unique across accounts and gates."""
    return prefix + "".join(secrets.choice(_ID_ALPHABET) for _ in range(16))


def new_secret(role: Role) -> str:
    return f"sg_{role}_{secrets.token_hex(24)}"


def hash_secret(secret: str) -> bytes:
    # 192 random bits cannot be guessed, so a slow hash would add nothing.
    return sha256(secret.encode()).digest()
