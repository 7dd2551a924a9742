"""The emergency stop: freezing, unfreezing and revoking. Repeating any of them writes nothing."""

import asyncio
from contextlib import suppress
from itertools import islice
from typing import Literal

from policy_service.gate.access import AGENT, OWNER, READERS, STOPPERS
from policy_service.gate.account import AccountView, AccountWriter, moment
from policy_service.gate.alerts.events import about, raise_alert
from policy_service.gate.operations import CredentialName, Effect, Lane, Subject, Tool
from policy_service.gate.refusals import Conflict, Refusal
from policy_service.gate.service import Context
from policy_service.gate.spending.budgets import shared_usage
from policy_service.gate.spending.settlements import CollectableQuery, get_collectable
from policy_service.rules.entries import GATE, AccountStop, CredentialStop
from policy_service.rules.state import Credential
from spendgate import jws
from spendgate.models import Account, Stop, StopInput, StopReply
from spendgate.models.fields import MAX_MEMO_CHARACTERS

COLLECTABLE_WAIT_S = 0.05

_MOST_NAMED = 10
_FREEZE = {"with_a_reason": {"reason": "The agent is looping."}}
_UNFREEZE = {"with_a_reason": {"reason": "The loop is fixed."}}

declare = Subject("Stops")


def salvage_reason(body: object) -> tuple[StopInput, list[str]]:
    """The reason in any body of a stop, and sentences that say what had to be ignored."""
    if not isinstance(body, dict):
        return StopInput(), [] if body is None else ["The body was ignored: it is not an object."]
    reason, ignored = body.get("reason"), []
    why = StopInput.shortened(reason if isinstance(reason, str) else None)
    if why.reason is None and reason is not None:
        ignored.append("The reason was ignored: it is not a string.")
    elif why.reason != reason:
        ignored.append(f"The reason was cut to {MAX_MEMO_CHARACTERS:,} characters of plain text.")
    if unknown := [ascii(name[:64]) for name in islice(body, _MOST_NAMED) if name != "reason"]:
        ignored.append(f"Fields other than reason were ignored, such as {', '.join(unknown)}.")
    return why, ignored


async def _add_collectable(context: Context, reply: StopReply) -> None:
    """Say what a stop came too late for, if that is quick."""
    if reply.changed or context.caller.role != "agent":  # an agent's repeats must cost little
        with suppress(TimeoutError, Refusal):
            async with asyncio.timeout(COLLECTABLE_WAIT_S):
                query = CollectableQuery(credential=reply.credential_id)
                reply.collectable = (await context.run(get_collectable, query)).amounts


@declare.read(READERS, "GET /v1/account")
def get_account(account: AccountView) -> Account:
    """The account's state, and the size and time of its ledger."""
    state = account.state
    return Account(
        name=state.name,
        origin=state.origin,
        state="active" if state.frozen_seq is None else "frozen",
        stop=stop_at(account, state.frozen_seq),
        policy_version=state.policy_version,
        usage=shared_usage(account),
        ledger_size=state.size,
        ledger_time=moment(account.now_s),
        clock_behind_s=account.now_s - account.wall_s,
    )


@declare.write(
    Lane.STOP,
    STOPPERS,
    "POST /v1/account/freeze",
    examples=_FREEZE,
    optional_body=True,
    then=_add_collectable,
)
def freeze_account(account: AccountWriter, why: StopInput) -> StopReply:
    """Once this has returned, no later request of any of the account's agents is allowed."""
    if changed := account.state.frozen_seq is None:
        _switch_account(account, "account_frozen", why)
    return StopReply(state="frozen", changed=changed)


@declare.write(
    Lane.CONTROL, OWNER, "POST /v1/account/unfreeze", examples=_UNFREEZE, optional_body=True
)
def unfreeze_account(account: AccountWriter, why: StopInput) -> StopReply:
    """Lift the account's freeze. Credentials that were frozen one by one stay so."""
    if changed := account.state.frozen_seq is not None:
        _switch_account(account, "account_unfrozen", why)
    return StopReply(state="active", changed=changed)


def _switch_account(
    account: AccountWriter, kind: Literal["account_frozen", "account_unfrozen"], why: StopInput
) -> None:
    account.append(AccountStop(**account.stamp(), kind=kind), memo=why.reason)
    verb = kind.removeprefix("account_")
    raise_alert(
        account, f"account.{verb}", f"The account is {verb}.", {"by": account.caller.key_id}
    )


@declare.write(
    Lane.STOP,
    STOPPERS + AGENT,
    "POST /v1/credentials/{id}/freeze",
    examples=_FREEZE,
    optional_body=True,
    then=_add_collectable,
)
def freeze_agent(
    account: AccountWriter, credential_id: CredentialName, why: StopInput
) -> StopReply:
    """Stop one credential. An agent may freeze its own."""
    credential = account.credential(credential_id)
    changed = credential.frozen_seq is None and credential.revoked_seq is None
    return _switch(account, credential, "credential_frozen", changed, why)


@declare.write(
    Lane.CONTROL,
    OWNER,
    "POST /v1/credentials/{id}/unfreeze",
    errors=(409,),
    examples=_UNFREEZE,
    optional_body=True,
)
def unfreeze_agent(
    account: AccountWriter, credential_id: CredentialName, why: StopInput
) -> StopReply:
    """Lift one credential's freeze."""
    credential = account.credential(credential_id)
    refuse_if_revoked(credential)
    changed = credential.frozen_seq is not None
    return _switch(account, credential, "credential_unfrozen", changed, why)


@declare.write(
    Lane.STOP,
    OWNER,
    "POST /v1/credentials/{id}/revoke",
    examples={"with_a_reason": {"reason": "Its key was pasted into a ticket."}},
    optional_body=True,
    then=_add_collectable,
    tool=Tool(
        "Revoke an agent",
        Effect.SWITCHES,
        """Stop one credential for ever. This cannot be undone; to pause an agent, freeze it with
        account_controls.""",
    ),
)
def revoke_agent(
    account: AccountWriter, credential_id: CredentialName, why: StopInput
) -> StopReply:
    """Stop one credential for ever. Its keys still get signed denies."""
    credential = account.credential(credential_id)
    changed = credential.revoked_seq is None
    return _switch(account, credential, "credential_revoked", changed, why)


def _switch(
    account: AccountWriter,
    credential: Credential,
    kind: Literal["credential_frozen", "credential_unfrozen", "credential_revoked"],
    changed: bool,
    why: StopInput,
) -> StopReply:
    if changed:
        entry = CredentialStop(**account.stamp(), kind=kind, credential_id=credential.id)  # type: ignore[typeddict-item]
        account.append(entry, memo=why.reason)
        verb, data = kind.removeprefix("credential_"), {**about(credential), "by": entry["by"]}
        raise_alert(account, f"credential.{verb}", f"{credential.name} is {verb}.", data)
    return StopReply(
        state=account.state.standing(credential), changed=changed, credential_id=credential.id
    )


def apply_brake(account: AccountWriter, credential: Credential) -> None:
    entry = CredentialStop(
        **account.stamp(GATE),
        kind="credential_frozen",
        credential_id=credential.id,
        rule="denial_brake",
    )
    account.append(entry)
    message = f"{credential.name} is frozen: it was denied too often."
    data = {**about(credential), "by": GATE, "rule": entry["rule"]}
    raise_alert(account, "credential.frozen", message, data)


def refuse_if_revoked(credential: Credential) -> None:
    if credential.revoked_seq is not None:
        raise Conflict(
            "credential_revoked",
            f"{credential.name} is revoked, which is final. Issue a new credential.",
        )


def stop_at(account: AccountView, seq: int | None) -> Stop | None:
    if seq is None:
        return None
    entry = account.entry(seq)
    claims = jws.unverified_claims(entry.jws)
    return Stop(
        at=moment(claims["iat"]),
        by=claims["by"],
        reason=account.private(entry.memo),
        rule=claims.get("rule"),
        seq=seq,
    )
