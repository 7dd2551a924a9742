"""The emergency stop: freezing, unfreezing and revoking. Repeating any of them writes nothing."""

from policy_service.gate.access import AGENT, OWNER, READERS, STOPPERS, Lane, reading, sequenced
from policy_service.gate.account import AccountView, AccountWriter, moment
from policy_service.gate.budgets import shared_usage
from policy_service.gate.notices import about, raise_alert
from policy_service.gate.refusals import Conflict, Forbidden
from policy_service.rules.entries import GATE
from policy_service.rules.state import Credential
from spendgate import jws
from spendgate.models import Account, Stop, StopReply


@sequenced(Lane.STOP, STOPPERS)
def freeze_account(account: AccountWriter, reason: str | None) -> StopReply:
    changed = account.state.frozen_seq is None
    if changed:
        account.append("account_frozen", {}, memo=reason)
        raise_alert(account, "account.frozen", "The account is frozen.", _maker(account))
    return StopReply(state="frozen", changed=changed)


@sequenced(Lane.CONTROL, OWNER)
def unfreeze_account(account: AccountWriter, reason: str | None) -> StopReply:
    changed = account.state.frozen_seq is not None
    if changed:
        account.append("account_unfrozen", {}, memo=reason)
        raise_alert(account, "account.unfrozen", "The account is unfrozen.", _maker(account))
    return StopReply(state="active", changed=changed)


@sequenced(Lane.STOP, STOPPERS + AGENT)
def freeze_agent(account: AccountWriter, id_or_name: str, reason: str | None) -> StopReply:
    credential = account.credential(id_or_name)
    if account.caller.role == "agent" and credential.id != account.caller.credential_id:
        raise Forbidden("wrong_role", "An agent's key can freeze only its own credential.")
    changed = credential.frozen_seq is None and credential.revoked_seq is None
    return _switch(account, credential, "credential_frozen", changed, reason)


@sequenced(Lane.CONTROL, OWNER)
def unfreeze_agent(account: AccountWriter, id_or_name: str, reason: str | None) -> StopReply:
    credential = account.credential(id_or_name)
    refuse_if_revoked(credential)
    changed = credential.frozen_seq is not None
    return _switch(account, credential, "credential_unfrozen", changed, reason)


@sequenced(Lane.STOP, OWNER)
def revoke_agent(account: AccountWriter, id_or_name: str, reason: str | None) -> StopReply:
    credential = account.credential(id_or_name)
    changed = credential.revoked_seq is None
    return _switch(account, credential, "credential_revoked", changed, reason)


def _switch(
    account: AccountWriter, credential: Credential, kind: str, changed: bool, reason: str | None
) -> StopReply:
    if changed:
        account.append(kind, {"credential_id": credential.id}, memo=reason)
        verb = kind.removeprefix("credential_")
        data = about(credential) | _maker(account)
        raise_alert(account, f"credential.{verb}", f"{credential.name} is {verb}.", data)
    return StopReply(
        state=account.state.standing(credential), changed=changed, credential_id=credential.id
    )


def _maker(account: AccountWriter) -> dict[str, str]:
    return {"by": account.caller.key_id}


def apply_brake(account: AccountWriter, credential: Credential) -> None:
    cause = {"by": GATE, "rule": "denial_brake"}
    account.append("credential_frozen", {"credential_id": credential.id, **cause})
    message = f"{credential.name} is frozen: it was denied too often."
    raise_alert(account, "credential.frozen", message, about(credential) | cause)


def refuse_if_revoked(credential: Credential) -> None:
    if credential.revoked_seq is not None:
        raise Conflict(
            "credential_revoked",
            f"{credential.name} is revoked, which is final. Issue a new credential.",
        )


@reading(READERS)
def get_account(account: AccountView) -> Account:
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


def stop_at(account: AccountView, seq: int | None) -> Stop | None:
    if seq is None:
        return None
    entry = account.entry(seq)
    claims = jws.unverified_claims(entry.jws)
    return Stop(
        at=moment(entry.at_s),
        by=claims["by"],
        reason=account.private(entry.memo),
        rule=claims.get("rule"),
        seq=seq,
    )
