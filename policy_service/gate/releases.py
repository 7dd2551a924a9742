"""Giving back an allow that was not paid."""

from policy_service.gate.access import OWNER, Lane, sequenced
from policy_service.gate.account import AccountWriter
from policy_service.gate.refusals import Conflict
from policy_service.gate.settlements import settlement_of
from policy_service.store import entries
from spendgate import jws
from spendgate.errors import InvalidInput
from spendgate.models import Release, ReleaseInput
from spendgate.money import format_micros, major_to_micros


@sequenced(Lane.CONTROL, OWNER)
def release_spend(account: AccountWriter, receipt_id: str, wanted: ReleaseInput) -> Release:
    allow = account.decision(receipt_id)
    if allow.micros is None:
        raise Conflict("not_an_allow", f"{receipt_id} is a deny, which counted nothing.")
    claims = jws.unverified_claims(allow.jws)
    currency = claims["currency"]
    micros = allow.released_micros or allow.micros
    if wanted.amount is not None:
        micros = major_to_micros(wanted.amount, round_up=False)
        if not 0 < micros <= allow.micros:
            raise InvalidInput(("amount", f"must be above zero and at most {claims['amount']}"))
    amount = format_micros(micros, currency)

    if allow.released_micros is None:
        settlement = settlement_of(account, allow, receipt_id)
        # Under upto, a seller may have taken less than was allowed.
        partly_paid = micros < allow.micros and claims.get("x402", {}).get("scheme") != "exact"
        if settlement is not None and settlement.success and not partly_paid:
            raise Conflict("already_settled", f"{receipt_id} is reported as paid.")
        release = {
            "credential_id": allow.credential_id,
            "of": allow.seq,
            "amount": amount,
            "currency": currency,
            "domain": claims["domain"],
            "allowed_amount": claims["amount"],
            "allowed_at": allow.at_s,
        }
        account.append("spend_released", release)
        entries.record_release(account.tx, account.id, allow.seq, micros)
    elif micros != allow.released_micros:
        before = format_micros(allow.released_micros, currency)
        raise Conflict("already_released", f"{before} of it was released, which happens only once.")
    changed = allow.released_micros is None
    return Release(receipt_id=receipt_id, amount=amount, currency=currency, changed=changed)
