"""Who is calling, and the ids and secrets that name them."""

import secrets
from hashlib import sha256
from typing import Literal, NamedTuple

from policy_service.rules.entries import GATE, OPERATOR
from spendgate.models import Role

CallerRole = Role | Literal["operator", "gate"]
Roles = tuple[CallerRole, ...]

OWNER: Roles = ("owner",)
AGENT: Roles = ("agent",)
STOPPERS: Roles = ("owner", "responder")
READERS: Roles = ("owner", "responder", "auditor")
LOCAL_OPERATOR: Roles = ("operator",)
ITSELF: Roles = ("gate",)

_ID_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"


class Caller(NamedTuple):
    account_id: int
    key_id: str
    role: CallerRole
    credential_id: str | None = None


THE_OPERATOR = Caller(0, OPERATOR, "operator")


def itself(account_id: int) -> Caller:
    """The gate, acting of its own accord."""
    return Caller(account_id, GATE, "gate")


def new_id(prefix: str = "") -> str:
    """80 random bits, which are unique across accounts and gates."""
    return prefix + "".join(secrets.choice(_ID_ALPHABET) for _ in range(16))


def new_secret(role: CallerRole) -> str:
    return f"sg_{role}_{secrets.token_hex(24)}"


def hash_secret(secret: str) -> bytes:
    # 192 random bits cannot be guessed, so a slow hash would add nothing.
    return sha256(secret.encode()).digest()
