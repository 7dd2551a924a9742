"""Leasing parts of the daily cap on model costs to runs."""

from policy_service.gate.access import (
    AGENT,
)
from policy_service.gate.account import AccountWriter
from policy_service.gate.operations import Lane, Subject
from policy_service.gate.refusals import Conflict, NotFound, TooMany
from policy_service.gate.runs import model_costs, runs
from policy_service.rules.entries import LeaseClosed, LeaseGranted
from policy_service.rules.leases import lease_objections, model_usage
from policy_service.rules.windows import MINUTE_S
from spendgate import jws
from spendgate.models import ClosedLease, Lease, LeaseInput, LeaseUse
from spendgate.money import format_micros, major_to_micros

# A lease counts from when it is granted, so what is spent on it must come soon after.
_VALID_FOR_S = 60
_SHARE_OF_WHAT_IS_LEFT = 10  # a tenth at most, beyond what is needed, so that other runs get theirs

declare = Subject("Runs")


@declare.write(
    Lane.DECISION,
    AGENT,
    "POST /v1/runs/{run_id}/leases",
    status=201,
    errors=(409, 429),
    examples={"for_a_few_calls": {"at_least": "0.05", "up_to": "0.25"}},
)
def take_lease(account: AccountWriter, run_id: str, wanted: LeaseInput) -> Lease:
    """Draw on the credential's daily cap on model costs."""
    state, credential = account.state, account.own_credential()
    orders = runs.orders_of(account, runs.find(account, run_id))
    if orders.order == "stop":
        raise Conflict(orders.code or "run_over", "This run must stop.")
    account.require_room()
    if not model_costs.has_quota(account, credential.id):
        message = "This credential has taken too many leases."
        raise TooMany("too_many_leases", message, retry_after_s=MINUTE_S)

    now = account.now(credential.rules)
    micros = max(1, major_to_micros(wanted.at_least, round_up=True))
    usage = model_usage(state, credential, now)
    if objections := lease_objections(state, credential, micros, now):
        raise Conflict(objections[0].code, objections[0].message)
    more = major_to_micros(wanted.up_to or wanted.at_least, round_up=False)
    if usage is not None:
        more = min(more, ((usage.limit.max_micros or 0) - usage.micros) // _SHARE_OF_WHAT_IS_LEFT)
    micros = max(micros, more)

    amount = format_micros(micros, "USD")
    entry = LeaseGranted(
        **account.stamp(),  # type: ignore[typeddict-item]
        kind="lease_granted",
        credential_id=credential.id,
        run_id=run_id,
        amount=amount,
    )
    if calendar := state.calendar(credential.rules, account.iat_s):
        entry["calendar"] = calendar
    account.append(entry)
    model_costs.note_granted(account, run_id, micros)
    return Lease(lease_id=entry["seq"], amount=amount, valid_for_s=_VALID_FOR_S)


@declare.write(
    Lane.DECISION,
    AGENT,
    "POST /v1/runs/{run_id}/leases/{lease_id}/close",
    examples={"partly_used": {"used": "0.04"}},
)
def close_lease(account: AccountWriter, run_id: str, lease_id: int, use: LeaseUse) -> ClosedLease:
    """Say what was used of a lease, and give back the rest. A repeat writes nothing."""
    lease = account.entry(lease_id) if 0 <= lease_id < account.state.size else None
    granted = {} if lease is None else jws.unverified_claims(lease.jws)
    ours = granted.get("credential_id") == account.caller.credential_id
    if lease is None or lease.micros is None or not ours or granted.get("run_id") != run_id:
        raise NotFound(f"This run has no lease {lease_id}.")
    if account.state.outcomes.of(lease.seq).released_micros is not None:
        return ClosedLease(changed=False)
    stated_micros = major_to_micros(use.used, round_up=True)
    used_micros = model_costs.note_closed(account, run_id, lease.micros, stated_micros)
    closed = LeaseClosed(
        **account.stamp(),
        kind="lease_closed",
        credential_id=granted["credential_id"],
        of=lease.seq,
        used=format_micros(used_micros, "USD"),
        leased_amount=granted["amount"],
        leased_at=lease.at_s,
    )
    account.append(closed)
    return ClosedLease(changed=True)
