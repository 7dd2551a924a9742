"""What became of allows: agents' reports, and what sellers could still collect."""

from collections import Counter

from policy_service.gate.access import AGENT, READERS, Lane, reading, sequenced
from policy_service.gate.account import AccountView, AccountWriter, moment
from policy_service.gate.refusals import Conflict, NotFound
from policy_service.store import entries
from spendgate import jws
from spendgate.models import Collectable, Settlement, SettlementInput
from spendgate.money import format_micros


@sequenced(Lane.DECISION, AGENT)
def report_settlement(account: AccountWriter, report: SettlementInput) -> Settlement:
    """The first report stands, except that a success may follow a failure."""
    allow = account.decision(report.receipt_id)
    if allow.credential_id != account.caller.credential_id:
        raise NotFound(f"This credential has no receipt with the id {report.receipt_id!r}.")
    if allow.topic != "allow":
        raise Conflict("not_an_allow", f"{report.receipt_id} is a deny, which pays for nothing.")
    earlier = settlement_of(account, allow, report.receipt_id)
    if earlier is not None and (earlier.success or not report.success):
        return earlier
    claims = {
        "credential_id": allow.credential_id,
        "of": allow.seq,
        "success": report.success,
        "transaction": report.transaction,
    }
    entry = account.append("settlement_reported", claims, memo=report.error_reason)
    open_until_s = None if report.success else allow.open_until_s
    entries.record_settlement(account.tx, account.id, allow.seq, entry.seq, open_until_s)
    return _shown(account, entry, report.receipt_id)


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
        reported_at=moment(entry.at_s),
    )


@reading(READERS + AGENT)
def get_collectable(account: AccountView, id_or_name: str | None) -> Collectable:
    """A stop cannot recall what was allowed before it. An agent sees only its own."""
    only = account.caller.credential_id
    if only is None and id_or_name is not None:
        only = account.credential(id_or_name).id
    totals: Counter[str] = Counter()
    for credential_id, micros in entries.open_micros(account.tx, account.id, account.wall_s):
        if only in (None, credential_id) and (
            rules := account.state.credentials[credential_id].rules
        ):
            totals[rules.currency] += micros
    return Collectable(amounts={code: format_micros(sum_, code) for code, sum_ in totals.items()})
