"""The operations on a gate in another process, through the SDK and so with all its checks."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any, TypeVar

import anyio
from pydantic import BaseModel

from policy_service.gate import (
    approvals,
    backtests,
    budgets,
    credentials,
    history,
    policies,
    proofs,
    releases,
    spending,
    stops,
)
from policy_service.gate.access import Arguments, Caller, Lane, Operation, Result
from spendgate import Gate, Owner, SpendDenied
from spendgate.models import (
    Approval,
    Credential,
    Decision,
    Entries,
    IssuedCredential,
    Page,
    Reason,
    Role,
    SpendReply,
)

_CALLS_PER_LANE = 16

Model = TypeVar("Model", bound=BaseModel)


def _read(path: str, reply: type[Model], owner: Owner, query: BaseModel) -> Model:
    return owner.request("GET", path, reply, query=query.model_dump(mode="json", exclude_none=True))


# Each takes the SDK's client, then the operation's own arguments.
_THROUGH_SDK: dict[Operation[Any, Any], Callable[..., Any]] = {
    budgets.get_budget: Gate.budget,
    spending.check_spend: lambda gate, request: gate.check_spend(**dict(request)),
    credentials.issue_agent_credential: lambda owner, wanted: owner.request(
        "POST", "/v1/credentials", IssuedCredential, wanted
    ),
    credentials.get_credential: Owner.credential,
    credentials.list_credentials: partial(_read, "/v1/credentials", Page[Credential]),
    policies.change_spend_policy: lambda owner, credential, change: owner.change_policy(
        credential, **change.model_dump(exclude_unset=True)
    ),
    policies.change_account_policy: lambda owner, change: owner.change_account_policy(
        **change.model_dump(exclude_unset=True)
    ),
    backtests.backtest_spend_policy: lambda owner, credential, draft: owner.backtest(
        credential, since=draft.since, **draft.change.model_dump(exclude_unset=True)
    ),
    approvals.list_approvals: partial(_read, "/v1/approvals", Page[Approval]),
    approvals.approve_spend: Owner.approve,
    approvals.reject_spend: Owner.reject,
    releases.release_spend: lambda owner, receipt_id, part: owner.release(receipt_id, part.amount),
    stops.get_account: Owner.account,
    stops.freeze_account: lambda owner, reason: owner.freeze(reason=reason),
    stops.unfreeze_account: lambda owner, reason: owner.unfreeze(reason=reason),
    stops.freeze_agent: lambda owner, name, reason: owner.freeze(name, reason=reason),
    stops.unfreeze_agent: lambda owner, name, reason: owner.unfreeze(name, reason=reason),
    stops.revoke_agent: lambda owner, name, reason: owner.revoke(name, reason=reason),
    history.list_decisions: partial(_read, "/v1/decisions", Page[Decision]),
    history.list_ledger_entries: partial(_read, "/v1/ledger/entries", Entries),
    proofs.get_checkpoint: Owner.checkpoint,
}


class RemoteBackend:
    def __init__(self, role: Role, connect: Callable[[], Gate | Owner]) -> None:
        """`connect` runs for each call, so the gate may start, stop and move meanwhile."""
        self.role, self._connect = role, connect
        # Threads for each lane, so that a stop never waits behind slow reads.
        self._threads = {lane: anyio.CapacityLimiter(_CALLS_PER_LANE) for lane in Lane}

    async def run(
        self,
        operation: Operation[Arguments, Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        operation.permit(Caller(0, "", self.role))
        call: Callable[..., Result] = _THROUGH_SDK[operation]
        return await self._in_thread(operation.lane, lambda client: call(client, *args, **kwargs))

    async def authorize_spend(self, fields: dict[str, Any]) -> SpendReply:
        return await self._in_thread(Lane.DECISION, partial(_verified_decision, fields))

    async def _in_thread(self, lane: Lane, call: Callable[[Any], Result]) -> Result:
        return await anyio.to_thread.run_sync(
            lambda: call(self._connect()), limiter=self._threads[lane]
        )


def _verified_decision(fields: dict[str, Any], gate: Gate) -> SpendReply:
    reasons: list[Reason] = []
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
