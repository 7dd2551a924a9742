"""Asking to spend, and the answers."""

import secrets
import time
from collections.abc import Mapping
from datetime import datetime
from hashlib import sha256
from typing import Annotated, Literal, NamedTuple, NotRequired

from pydantic import AfterValidator, AwareDatetime, ConfigDict, Field
from typing_extensions import TypedDict

from spendgate import hosts, money
from spendgate.errors import InvalidInput
from spendgate.models.fields import (
    MAX_LIST_ITEMS,
    Amount,
    Currency,
    Input,
    MajorUnits,
    Memo,
    MinorUnits,
    Outcome,
    Output,
    State,
    parse_field,
)
from spendgate.models.policy import Policy, Usage
from spendgate.models.x402 import Settlement, Terms, X402Offer


def new_idempotency_key() -> str:
    """It starts with the time, by which the gate keeps recent keys together on disk."""
    return f"{int(time.time()):08x}{secrets.token_urlsafe(16)}"


def check_idempotency_key(key: str) -> str:
    if not (0 < len(key) <= 255 and key.isascii() and key.isprintable()):
        raise ValueError("must be 1 to 255 printable ASCII characters, such as a UUID")
    return key


class Purchase(TypedDict):
    """The claims by which a receipt says what was asked. The rules judge nothing else of it."""

    amount: Amount | None
    currency: str | None
    domain: str
    url_sha256: str | None
    scheme: NotRequired[Literal["http"]]
    port: NotRequired[int]
    x402: NotRequired[Terms]


def same_purchase(claims: Mapping[str, object], purchase: Purchase) -> bool:
    """Whether a receipt's claims are about `purchase`."""
    valued_by_gate = ("amount", "currency") if "x402" in purchase else ()
    return all(
        claims.get(name) == purchase.get(name)
        for name in Purchase.__annotations__
        if name not in valued_by_gate
    )


class Asked(NamedTuple):
    purchase: Purchase
    path: str
    """Kept out of the ledger. It is empty for a bare domain."""


class SpendRequest(Input):
    """One purchase. Give `url` or `domain` with an amount and a currency, or `url` with `x402`."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"url": "https://api.example.com/search", "amount": "1.00", "currency": "USD"}
            ]
        }
    )

    url: Annotated[str, Field(strict=True, max_length=hosts.MAX_URL_BYTES)] | None = Field(
        default=None,
        description="The address that is about to be paid. With `x402`, the one that answered 402.",
    )
    domain: Annotated[str, Field(strict=True, max_length=300)] | None = Field(
        default=None, description="A host or `host:port`, reached over https."
    )
    amount: MajorUnits | None = Field(
        default=None,
        description="The price in major units (dollars). Anything finer than a millionth "
        "rounds up.",
    )
    amount_minor: MinorUnits | None = Field(
        default=None, description="The price in minor units (cents)."
    )
    currency: Currency | None = None
    x402: X402Offer | None = None
    memo: Memo | None = Field(
        default=None, description="A note for the owner. It stays out of the ledger."
    )
    idempotency_key: Annotated[str, AfterValidator(check_idempotency_key)] | None = Field(
        default=None,
        description="Makes a retry of this one payment count once. Never reuse it for another "
        "payment.",
    )

    def normalize(self) -> Asked:
        """What a receipt for this request must say. The gate writes it and the SDK checks it."""
        target = self._target()
        purchase: Purchase = {
            "amount": self._amount() if self.x402 is None else None,
            "currency": self.currency,
            "domain": target.host,
            "url_sha256": None if self.url is None else sha256(self.url.encode()).hexdigest(),
        }
        if target.scheme == "http":
            purchase["scheme"] = "http"
        if target.port != hosts.DEFAULT_PORTS["https"]:
            purchase["port"] = target.port
        if self.x402 is not None:
            for field in ("domain", "amount", "amount_minor", "currency"):
                if getattr(self, field) is not None:
                    raise InvalidInput((field, "cannot go with x402; give only url and the terms"))
            purchase["x402"] = self.x402.terms()
        return Asked(purchase, target.path)

    def _target(self) -> hosts.Target:
        if self.url is not None and self.domain is None:
            return parse_field("url", hosts.parse_url, self.url)
        if self.domain is not None and self.url is None:
            host, port = parse_field("domain", hosts.parse_authority, self.domain.strip())
            return hosts.Target("https", host, port or hosts.DEFAULT_PORTS["https"], "")
        raise InvalidInput(("url", "give either url or domain, and not both"))

    def _amount(self) -> str:
        if self.currency is None:
            raise InvalidInput(("currency", "is required"))
        if self.amount is not None and self.amount_minor is None:
            field, micros = "amount", money.major_to_micros(self.amount, round_up=True)
        elif self.amount_minor is not None and self.amount is None:
            field = "amount_minor"
            micros = parse_field(field, money.minor_to_micros, self.amount_minor, self.currency)
        else:
            raise InvalidInput(("amount", "give either amount or amount_minor, and not both"))
        if micros == 0:
            raise InvalidInput((field, "must be more than zero"))
        return money.format_micros(micros, self.currency)


class Reason(Output):
    code: str = Field(description="Stable, for programs.")
    message: str = Field(description="For people and models. Its wording may change.")


class SpendReply(Output):
    decision: Outcome
    reasons: list[Reason] = Field(description="Every reason to deny; empty on an allow.")
    receipt: str = Field(
        description="The signed ledger entry, a compact JWS. Only what it says is signed."
    )
    receipt_id: str
    amount: Amount | None = Field(description="Null where x402 terms cannot be valued.")
    currency: str | None
    domain: str
    policy_version: int | None
    remaining: Amount | None = Field(
        description="What the tightest running cap has left after this decision; null without "
        "a policy."
    )
    retry_at: datetime | None = Field(
        description="The earliest time that a denied request could pass; null if waiting will "
        "not help."
    )
    expires_at: datetime | None = Field(
        description="An allow covers one payment, made before this time."
    )
    replayed: bool = Field(
        description="Whether this repeats the answer to an earlier request with the same "
        "idempotency key."
    )
    approval_id: str | None = Field(
        default=None,
        exclude_if=lambda value: value is None,
        description="The request for approval that this deny waits on, or that this allow used.",
    )


class SpendCheck(Output):
    """A dry run. It is unsigned, counts nothing and is not permission to pay."""

    dry_run: Literal[True]
    obstacles: list[Reason] = Field(description="Why it would be denied now, if it would.")
    amount: Amount | None
    currency: str | None
    remaining: Amount | None = Field(description="What the tightest running cap would have left.")
    retry_at: datetime | None

    def __bool__(self) -> bool:
        raise TypeError(
            "A dry run is not permission to pay. Read .obstacles, or call authorize_spend."
        )


class ReleaseInput(Input):
    amount: MajorUnits | None = Field(
        default=None, description="How much to give back, in major units. By default, all of it."
    )


class Release(Output):
    receipt_id: str
    amount: Amount
    currency: str
    changed: bool = Field(description="False if it was released already, and nothing was written.")


class Decision(SpendReply):
    """A past decision, as an owner reads it."""

    seq: int
    decided_at: datetime
    credential_id: str
    credential_name: str
    x402: Terms | None
    testnet: bool
    settlement: Settlement | None
    released: Amount | None = Field(description="What an owner gave back of this allow.")
    path: str | None = Field(description="Null once erased, and to auditors.")
    memo: str | None = Field(description="Null once erased, and to auditors.")


class PageQuery(Input):
    limit: Annotated[int, Field(ge=1, le=MAX_LIST_ITEMS)] = 100
    cursor: Annotated[int, Field(ge=0, lt=2**63)] | None = Field(
        default=None, description="The `next` of the page before."
    )


class DecisionQuery(PageQuery):
    credential: Annotated[str, Field(max_length=64)] | None = Field(
        default=None, description="A credential's id or name."
    )
    outcome: Outcome | None = None
    since: AwareDatetime | None = Field(
        default=None, description="Decisions at or after this time."
    )
    until: AwareDatetime | None = Field(default=None, description="Decisions before this time.")
    order: Literal["newest", "oldest"] = Field(
        default="newest",
        description="Which come first. The cursor is the `seq` at which the page starts.",
    )


class Budget(Output):
    credential_id: str
    name: str
    state: State = Field(description="Frozen while either the credential or its account is.")
    policy: Policy | None
    policy_version: int | None
    currency: str | None
    spent: Amount | None = Field(description="What counts against the daily cap now.")
    remaining: Amount | None = Field(description="What the tightest running cap has left.")
    usage: list[Usage] = Field(description="Each of its own limits that is not by domain.")
    model_usage: Usage | None = Field(description="Of the daily cap on model costs, if it has one.")


def receipt_id(origin: str, seq: int) -> str:
    return f"rcpt_{origin.rpartition('/')[2]}_{seq}"
