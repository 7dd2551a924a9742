"""Giving back an allow that was not paid."""

from policy_service.gate.access import (
    OWNER,
)
from policy_service.gate.account import AccountWriter
from policy_service.gate.operations import Effect, Lane, Subject, Tool
from policy_service.gate.refusals import Conflict
from policy_service.rules.entries import SpendReleased
from spendgate import jws
from spendgate.errors import InvalidInput
from spendgate.models import Release, ReleaseInput
from spendgate.money import format_micros, major_to_micros

declare = Subject("Approvals")


@declare.write(
    Lane.CONTROL,
    OWNER,
    "POST /v1/decisions/{receipt_id}/release",
    errors=(409,),
    examples={"part": {"amount": "0.40"}},
    optional_body=True,
    tool=Tool(
        "Give budget back",
        Effect.SWITCHES,
        """Give back all or part of an allow, once, and only if the user knows it was not paid.""",
    ),
)
def release_spend(account: AccountWriter, receipt_id: str, wanted: ReleaseInput) -> Release:
    """Give back all or part of an allow that was not paid. A repeat writes nothing."""
    allow = account.decision(receipt_id)
    if allow.micros is None:
        raise Conflict("not_an_allow", f"{receipt_id} is a deny, which counted nothing.")
    claims = jws.unverified_claims(allow.jws)
    currency, outcome = claims["currency"], account.state.outcomes.of(allow.seq)
    micros = outcome.released_micros or allow.micros
    if wanted.amount is not None:
        micros = major_to_micros(wanted.amount, round_up=False)
        if not 0 < micros <= allow.micros:
            raise InvalidInput(("amount", f"must be above zero and at most {claims['amount']}"))
    amount = format_micros(micros, currency)

    if outcome.released_micros is None:
        exact = claims.get("x402", {}).get("scheme") == "exact"
        if outcome.bars_release(whole=micros == allow.micros, exact=exact):
            raise Conflict("already_settled", f"{receipt_id} is reported as paid.")
        release = SpendReleased(
            **account.stamp(),
            kind="spend_released",
            credential_id=claims["credential_id"],
            of=allow.seq,
            amount=amount,
            currency=currency,
            domain=claims["domain"],
            allowed_amount=claims["amount"],
            allowed_at=allow.at_s,
        )
        account.append(release)
    elif micros != outcome.released_micros:
        before = format_micros(outcome.released_micros, currency)
        raise Conflict("already_released", f"{before} of it was released, which happens only once.")
    changed = outcome.released_micros is None
    return Release(receipt_id=receipt_id, amount=amount, currency=currency, changed=changed)
