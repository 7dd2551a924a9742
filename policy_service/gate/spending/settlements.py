"""What became of allows: agents' reports, and what sellers could still collect."""

from collections import Counter
from typing import Annotated

from pydantic import Field

from policy_service.gate.access import (
    AGENT,
    READERS,
)
from policy_service.gate.account import AccountView, AccountWriter, moment
from policy_service.gate.operations import Lane, Subject
from policy_service.gate.refusals import Conflict
from policy_service.rules.entries import SettlementReported
from policy_service.store import entries
from spendgate import jws
from spendgate.models import Collectable, Settlement, SettlementInput
from spendgate.models.fields import Input
from spendgate.money import format_micros

declare = Subject("x402")


@declare.write(
    Lane.DECISION,
    AGENT,
    "POST /v1/settlements",
    errors=(404, 409),
    examples={
        "settled": {
            "receipt_id": "rcpt_7hq2m9x4c1vd8kta_5",
            "success": True,
            "transaction": "0x9c4e",
        }
    },
)
def report_settlement(account: AccountWriter, report: SettlementInput) -> Settlement:
    """Record what the seller said of a payment. A repeat writes nothing and returns the first."""
    allow = account.decision(report.receipt_id)
    if allow.topic != "allow":
        raise Conflict("not_an_allow", f"{report.receipt_id} is a deny, which pays for nothing.")
    outcome, credential_id = account.state.outcomes.of(allow.seq), account.own_credential().id
    if outcome.settled_seq is not None and not outcome.takes_report(report.success):
        return _shown(account, account.entry(outcome.settled_seq), report.receipt_id)
    account.require_room()
    reported = SettlementReported(
        **account.stamp(),
        kind="settlement_reported",
        credential_id=credential_id,
        of=allow.seq,
        success=report.success,
        transaction=report.transaction,
    )
    reason = report.error_reason
    reason = reason and account.host.text_quota.fit(credential_id, account.wall_s, "", reason)[1]
    return _shown(account, account.append(reported, memo=reason), report.receipt_id)


def settlement_of(
    account: AccountView, allow: entries.StoredEntry, receipt_id: str
) -> Settlement | None:
    if allow.settled_seq is None:
        return None
    return _shown(account, account.entry(allow.settled_seq), receipt_id)


def _shown(account: AccountView, entry: entries.StoredEntry, receipt_id: str) -> Settlement:
    claims = jws.unverified_claims(entry.jws)
    return Settlement(
        receipt_id=receipt_id,
        success=claims["success"],
        transaction=claims["transaction"],
        error_reason=account.private(entry.memo),
        reported_at=moment(claims["iat"]),
    )


class CollectableQuery(Input):
    credential: Annotated[str, Field(max_length=64)] | None = None


@declare.read(READERS + AGENT, "GET /v1/collectable", errors=(404,))
def get_collectable(account: AccountView, query: CollectableQuery) -> Collectable:
    """What sellers could still collect of all that was allowed. An agent sees only its own."""
    only = account.caller.credential_id
    if only is None and query.credential is not None:
        only = account.credential(query.credential).id
    totals: Counter[str] = Counter()
    for credential_id, micros in entries.open_micros(account.tx, account.id, account.wall_s):
        if only in (None, credential_id) and (
            rules := account.state.credentials[credential_id].rules
        ):
            totals[rules.currency] += micros
    return Collectable(amounts={code: format_micros(sum_, code) for code, sum_ in totals.items()})
