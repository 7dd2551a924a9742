"""Leasing parts of the daily cap on model costs to runs."""

from typing import Any

from policy_service.gate import runs
from policy_service.gate.access import AGENT, Lane, sequenced
from policy_service.gate.account import AccountWriter
from policy_service.gate.refusals import Conflict, NotFound, TooManyDenials
from policy_service.rules.leases import lease_objections, model_usage
from policy_service.rules.totals import model_scope
from policy_service.rules.windows import DAY_S, MINUTE_S, Rolling
from policy_service.store import entries
from spendgate import jws
from spendgate.models import ClosedLease, Lease, LeaseInput, LeaseUse
from spendgate.money import format_micros, major_to_micros

# A lease counts from when it is granted, so what is spent on it must come soon after.
_VALID_FOR_S = 60
_MOST_LEASES = {Rolling(MINUTE_S): 3000, Rolling(DAY_S): 200_000}
_SHARE_OF_WHAT_IS_LEFT = 10  # a tenth at most, beyond what is needed, so that other runs get theirs


@sequenced(Lane.DECISION, AGENT)
def take_lease(account: AccountWriter, run_id: str, wanted: LeaseInput) -> Lease:
    state, credential, now_s = account.state, account.own_credential(), account.now_s
    orders = runs.orders_of(account, runs.find(account, run_id))
    if orders.order == "stop":
        raise Conflict(orders.code or "run_over", "This run must stop.")
    leases = state.totals[model_scope(credential.id)]
    if any(leases.since(each.start_s(now_s, {}))[1] >= most for each, most in _MOST_LEASES.items()):
        message = "This credential has taken too many leases."
        raise TooManyDenials("too_many_leases", message, retry_after_s=MINUTE_S)

    calendar = state.calendar(credential.rules, now_s)
    micros = max(1, major_to_micros(wanted.at_least, round_up=True))
    usage = model_usage(state, credential, now_s, calendar)
    if objections := lease_objections(state, credential, micros, now_s, calendar):
        raise Conflict(objections[0].code, objections[0].message)
    more = major_to_micros(wanted.up_to or wanted.at_least, round_up=False)
    if usage is not None:
        more = min(more, ((usage.limit.max_micros or 0) - usage.micros) // _SHARE_OF_WHAT_IS_LEFT)
    micros = max(micros, more)

    amount = format_micros(micros, "USD")
    claims: dict[str, Any] = {"credential_id": credential.id, "run_id": run_id, "amount": amount}
    if calendar:
        claims["calendar"] = calendar
    entry = account.append("lease_granted", claims, micros=micros)
    return Lease(lease_id=entry.seq, amount=amount, valid_for_s=_VALID_FOR_S)


@sequenced(Lane.DECISION, AGENT)
def close_lease(account: AccountWriter, run_id: str, lease_id: int, use: LeaseUse) -> ClosedLease:
    lease = account.entry(lease_id) if 0 <= lease_id < account.state.size else None
    granted = {} if lease is None else jws.unverified_claims(lease.jws)
    ours = granted.get("credential_id") == account.caller.credential_id
    if lease is None or lease.micros is None or not ours or granted.get("run_id") != run_id:
        raise NotFound(f"This run has no lease {lease_id}.")
    if lease.released_micros is not None:
        return ClosedLease(changed=False)
    used_micros = major_to_micros(use.used, round_up=True)
    claims = {
        "credential_id": lease.credential_id,
        "of": lease.seq,
        "used": format_micros(used_micros, "USD"),
        "leased_amount": granted["amount"],
        "leased_at": lease.at_s,
    }
    account.append("lease_closed", claims)
    entries.record_release(account.tx, account.id, lease.seq, max(0, lease.micros - used_micros))
    return ClosedLease(changed=True)
