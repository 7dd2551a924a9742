"""The tools, for both transports. Most are made from an operation's declaration."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from pydantic import BaseModel, Field, create_model

from policy_service.gate.access import Caller, CallerRole
from policy_service.gate.admin import credentials, stops
from policy_service.gate.catalog import ROUTED
from policy_service.gate.operations import (
    Arguments,
    CredentialName,
    Effect,
    Lane,
    Operation,
    Result,
    Tool,
)
from policy_service.gate.spending import approvals
from policy_service.mcp import advice, models
from spendgate.models import Account, Approval, Credential, SpendReply, StopInput, StopReply
from spendgate.models.fields import Input, Output


class Backend(Protocol):
    """The gate as one key reaches it: in this process, or over the network."""

    @property
    def caller(self) -> Caller: ...

    def run(
        self,
        operation: Operation[Arguments, Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Awaitable[Result]: ...


@dataclass(frozen=True, eq=False)
class ServedTool:
    declared: Tool
    operation: Operation[Any, Any]
    """Its roles are those that list and call the tool."""
    arguments: type[BaseModel]
    result: Any
    call: Callable[[Backend, Any], Awaitable[BaseModel]]
    stops: Callable[[dict[str, Any]], bool] = lambda _: False
    """Whether these arguments ask for a stop, which no flaw in the others may hold back."""

    @property
    def name(self) -> str:
        return self.declared.name or self.operation.name

    @property
    def description(self) -> str:
        text = self.declared.description or inspect.getdoc(self.operation.function) or ""
        return " ".join(text.split())


def _served(operation: Operation[Any, Any], declared: Tool) -> ServedTool:
    reply = result = operation.signature.return_annotation
    if reply is SpendReply:
        result = models.SpendResult
    elif reply is str:
        result = create_model("Text", __base__=Output, **{operation.name.removeprefix("get_"): str})  # type: ignore[call-overload]

    async def call(gate: Backend, given: BaseModel) -> BaseModel:
        answer = await gate.run(operation, *models.operation_arguments(operation, given))
        if reply is SpendReply:
            return models.SpendResult(advice=advice.on_decision(answer), **dict(answer))
        return result(**dict.fromkeys(result.model_fields, answer)) if reply is str else answer

    arguments = models.arguments_model(operation)
    return ServedTool(
        declared, operation, arguments, result, call, lambda _: operation.lane is Lane.STOP
    )


# These two tools each stand for several operations.


class ApprovalArguments(Input):
    approval_id: models.Id
    answer: Literal["approve", "reject"]


async def _answer_approval(gate: Backend, wanted: ApprovalArguments) -> Approval:
    answer = approvals.approve_spend if wanted.answer == "approve" else approvals.reject_spend
    return await gate.run(answer, wanted.approval_id)


class ControlArguments(StopInput):
    action: Literal["freeze", "unfreeze", "status"]
    credential_id: CredentialName | None = Field(
        default=None, description="One credential's id or name. Leave it out for the whole account."
    )


async def _control(gate: Backend, wanted: ControlArguments) -> BaseModel:
    name, why = wanted.credential_id, StopInput(reason=wanted.reason)
    if wanted.action == "status":
        return await (
            gate.run(credentials.get_credential, name) if name else gate.run(stops.get_account)
        )
    freezes = wanted.action == "freeze"
    if name is None:
        return await gate.run(stops.freeze_account if freezes else stops.unfreeze_account, why)
    return await gate.run(stops.freeze_agent if freezes else stops.unfreeze_agent, name, why)


_ANSWER_APPROVAL = Tool(
    "Approve or reject",
    Effect.SWITCHES,
    """Approve or reject one waiting purchase, as the user has decided. An approval covers those
    exact terms once, and lifts no cap or stop.""",
    "answer_approval",
)
_ACCOUNT_CONTROLS = Tool(
    "Freeze, unfreeze or check",
    Effect.SWITCHES,
    """The emergency stop, for the whole account or for one credential. Once `freeze` has returned,
    no further payment is allowed; `collectable` is what sellers could still collect of earlier
    ones. `unfreeze` needs an owner's key, and lifts only the account's or the credential's own
    freeze. `status` changes nothing.""",
    "account_controls",
)
_ALL = [
    *(_served(operation, operation.tool) for operation in ROUTED if operation.tool),
    ServedTool(
        _ANSWER_APPROVAL, approvals.approve_spend, ApprovalArguments, Approval, _answer_approval
    ),
    ServedTool(
        _ACCOUNT_CONTROLS,
        stops.freeze_account,
        ControlArguments,
        StopReply | Account | Credential,
        _control,
        lambda given: given.get("action") == "freeze",
    ),
]
TOOLS = {tool.name: tool for tool in _ALL}


def tools_for(role: CallerRole) -> list[ServedTool]:
    """The operator's key is for commands on the gate's machine, and no model is offered it."""
    return [tool for tool in _ALL if role in tool.operation.roles and role != "operator"]
