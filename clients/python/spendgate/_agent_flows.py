"""What an agent asks of its gate, once for the sync and the async client."""

import math
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Generic, cast

import httpx2

from spendgate import jws
from spendgate._connection import (
    DEFAULT_RETRIES,
    DEFAULT_TIMEOUT_S,
    Client,
    Connection,
    Flow,
    Pause,
    key_from,
)
from spendgate._journal import Journal
from spendgate.errors import GateUnavailable, InvalidInput, InvalidReceipt, SpendDenied
from spendgate.models import (
    Approval,
    Budget,
    KeySet,
    Purchase,
    Settlement,
    SettlementInput,
    SpendCheck,
    SpendReply,
    SpendRequest,
    StopInput,
    StopReply,
)
from spendgate.models.fields import fitted_memo, parse_field, validated
from spendgate.models.spend import new_idempotency_key
from spendgate.receipt import Receipt, accept_allow
from spendgate.trust import TrustedKeys

_FIRST_LOOK_S, _SLOWEST_LOOK_S = 0.1, 2.0


class AgentFlows(Generic[Client]):
    _client_class: type[Client]

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        public_key: str | None = None,
        journal: str | os.PathLike[str] | None = None,
        approval_wait_s: float = 0,
        timeout_s: float = DEFAULT_TIMEOUT_S,
        retries: int = DEFAULT_RETRIES,
        allow_http: bool = False,
        transport: httpx2.BaseTransport | httpx2.AsyncBaseTransport | None = None,
    ) -> None:
        """Arguments that are left out come from the environment.

        `url`: SPENDGATE_URL. `key`: SPENDGATE_AGENT_KEY. `public_key`: SPENDGATE_PUBLIC_KEY, which
        pins the key that receipts must carry; without it, the gate's published keys are trusted.
        `journal`: SPENDGATE_JOURNAL, a file to which every verified receipt is added.
        `approval_wait_s` is how long a purchase that needs approval waits for an owner's answer.
        `timeout_s` limits each attempt as a whole, and `retries` more follow a transport fault.
        """
        if transport is not None and self._client_class is httpx2.AsyncClient:
            from spendgate._blocking import BlockingTransport  # it loads asyncio

            transport = BlockingTransport(cast(httpx2.AsyncBaseTransport, transport))
        self._gate = Connection(
            url,
            key_from(key, "SPENDGATE_AGENT_KEY"),
            timeout_s=timeout_s,
            retries=retries,
            allow_http=allow_http,
            transport=cast(httpx2.BaseTransport | None, transport),
        )
        if not (isinstance(approval_wait_s, int | float) and 0 <= approval_wait_s < math.inf):
            raise InvalidInput(("approval_wait_s", "must be a finite number, zero or more"))
        self._approval_wait_s = approval_wait_s
        if public_key is None:
            public_key = os.environ.get("SPENDGATE_PUBLIC_KEY") or None
        self._pinned = public_key is not None
        self._keys = TrustedKeys()
        if public_key is not None:
            pin = parse_field("public_key", jws.parse_public_key, public_key.strip())
            self._keys = TrustedKeys([pin])
        journal = journal or os.environ.get("SPENDGATE_JOURNAL")
        self._journal = Journal(journal) if journal else None
        self._client: Client = self._gate.new_client(self._client_class)

    def _authorize_spend(self, **fields: object) -> Flow[Receipt]:
        give_up_s = time.monotonic() + self._approval_wait_s
        while True:
            try:
                return (yield from self._ask(fields))
            except SpendDenied as denied:
                if not (denied.awaits_approval and (yield from self._answered(denied, give_up_s))):
                    raise

    def _answered(self, denied: SpendDenied, give_up_s: float) -> Flow[bool]:
        """It reads the request, and does not ask to spend, so that waiting writes no entries."""
        pause_s = _FIRST_LOOK_S
        while (left_s := give_up_s - time.monotonic()) > 0:
            yield Pause(min(pause_s, left_s))
            pause_s = min(pause_s * 1.5, _SLOWEST_LOOK_S)
            with suppress(GateUnavailable):  # the request outlives a restart
                path = f"/v1/approvals/{denied.approval_id}"
                response = yield from self._gate.call("GET", path, repeatable=False)
                if self._gate.parse(response, Approval).state != "pending":
                    return True
        return False

    def _check_spend(self, fields: Mapping[str, object]) -> Flow[SpendCheck]:
        body = validated(SpendRequest, fields).model_dump_json(exclude_none=True).encode()
        response = yield from self._gate.call("POST", "/v1/check_spend", body=body, repeatable=True)
        return self._gate.parse(response, SpendCheck)

    def _ask(self, fields: Mapping[str, object]) -> Flow[Receipt]:
        # One key for each payment, never the caller's: a loop that reused one would count once.
        idempotency_key = new_idempotency_key()
        request = validated(SpendRequest, {**fields, "idempotency_key": idempotency_key})
        purchase = request.normalize().purchase
        if not self._keys.by_id:
            yield from self._fetch_keys()  # first, so that a failure here costs no budget
        body = request.model_dump_json(exclude_none=True).encode()
        response = yield from self._gate.call(
            "POST", "/v1/authorize_spend", body=body, repeatable=True
        )
        reply = self._gate.parse(response, SpendReply)
        try:
            try:
                return self._accept(reply, purchase, idempotency_key)
            except jws.UnknownKey:
                yield from self._fetch_keys()  # the gate may have rotated its key
                return self._accept(reply, purchase, idempotency_key)
        except jws.BadSignature as error:
            raise InvalidReceipt(f"The receipt is refused: {error}.") from None
        except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError, OSError):
            raise InvalidReceipt("The receipt is signed, but its claims are malformed.") from None

    def _accept(self, reply: SpendReply, purchase: Purchase, idempotency_key: str) -> Receipt:
        try:
            receipt = accept_allow(reply, self._keys, purchase, idempotency_key, time.time())
        except SpendDenied:
            if self._journal is not None:
                self._journal.keep(reply.receipt)
            raise
        if self._journal is not None:
            self._journal.keep(reply.receipt)
        return receipt

    def _fetch_keys(self) -> Flow[None]:
        response = yield from self._gate.call("GET", "/.well-known/jwks.json", repeatable=True)
        published = self._gate.parse(response, KeySet)
        try:
            keys = self._keys.following(published) if self._pinned else TrustedKeys.of(published)
        except ValueError:
            raise self._gate.not_a_gate(response) from None
        if not keys.by_id:
            raise self._gate.not_a_gate(response)
        self._keys = keys

    def _report_settlement(
        self, receipt: Receipt, success: bool, transaction: str | None, error_reason: str | None
    ) -> Flow[Settlement]:
        report = {
            "receipt_id": receipt.receipt_id,
            "success": success,
            "transaction": transaction or None,
            "error_reason": fitted_memo(error_reason),
        }
        body = validated(SettlementInput, report).model_dump_json().encode()
        response = yield from self._gate.call("POST", "/v1/settlements", body=body, repeatable=True)
        return self._gate.parse(response, Settlement)

    def _budget(self) -> Flow[Budget]:
        response = yield from self._gate.call("GET", "/v1/budget", repeatable=True)
        return self._gate.parse(response, Budget)

    def _freeze_self(self, reason: str | None) -> Flow[StopReply]:
        budget = yield from self._budget()
        response = yield from self._gate.call(
            "POST",
            f"/v1/credentials/{budget.credential_id}/freeze",
            body=StopInput.shortened(reason).model_dump_json().encode(),
            repeatable=True,
        )
        return self._gate.parse(response, StopReply)
