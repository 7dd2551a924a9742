"""The operations on a gate in another process, through the SDK and so with all its checks."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import anyio

from policy_service.gate.access import Caller
from policy_service.gate.operations import Arguments, Lane, Operation, Result
from policy_service.gate.spending.decisions import authorize_spend
from policy_service.gate.views.proofs import get_checkpoint
from spendgate import Gate, Owner, SpendDenied
from spendgate._owner import path_segment
from spendgate.models import Reason, Role, SpendReply

_CALLS_PER_LANE = 16


class RemoteBackend:
    def __init__(self, role: Role, connect: Callable[[type[Gate | Owner]], Any]) -> None:
        """`connect` runs for each call, so the gate may start, stop and move meanwhile."""
        self.caller, self._connect = Caller(0, "", role), connect
        # Threads for each lane, so that a stop never waits behind slow reads.
        self._threads = {lane: anyio.CapacityLimiter(_CALLS_PER_LANE) for lane in Lane}

    async def run(
        self,
        operation: Operation[Arguments, Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        operation.permit(self.caller.role)
        limiter = self._threads[operation.lane]
        result: Result = await anyio.to_thread.run_sync(
            self._call, operation, args, limiter=limiter
        )
        return result

    def _call(self, operation: Operation[Any, Any], arguments: tuple[Any, ...]) -> Any:
        # The SDK checks these two answers itself.
        if operation is authorize_spend:
            return _verified_decision(dict(arguments[0]), self._connect(Gate))
        owner: Owner = self._connect(Owner)
        if operation is get_checkpoint:
            return owner.checkpoint()
        segments = (path_segment(str(each)) for each in arguments)
        path = operation.path.format(**dict(zip(operation.path_parameters, segments, strict=False)))
        body: Any = arguments[-1] if operation.input else None
        query = None
        if body and operation.method == "GET":
            body, query = None, body.model_dump(mode="json", exclude_none=True)
        reply, repeatable = operation.signature.return_annotation, operation.lane is Lane.STOP
        return owner.request(
            operation.method, path, reply, body, query=query, repeatable=repeatable
        )


def _verified_decision(fields: dict[str, Any], gate: Gate) -> SpendReply:
    reasons: list[Reason] = []
    del fields["idempotency_key"]  # the SDK makes its own
    try:
        receipt = gate.authorize_spend(**fields)
    except SpendDenied as denied:
        receipt, reasons = denied.receipt, denied.reasons
    verified = {
        name: f"{value:f}" if isinstance(value, Decimal) else value
        for name, value in vars(receipt).items()
    }
    decision = receipt.claims["decision"]
    return SpendReply(
        **verified, decision=decision, reasons=reasons, receipt=receipt.jws, replayed=False
    )
