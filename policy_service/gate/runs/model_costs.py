"""Keeping the ledger's count of a run's model costs, with or without leases."""

from collections.abc import Iterator
from contextlib import contextmanager

from policy_service.gate.account import AccountWriter
from policy_service.gate.runs.signals import Figures
from policy_service.rules.entries import ModelCostReported
from policy_service.rules.totals import model_scope
from policy_service.rules.windows import DAY_S, MINUTE_S, Rolling
from policy_service.store import runs
from spendgate.money import format_micros

_MOST_ENTRIES = {Rolling(MINUTE_S): 3000, Rolling(DAY_S): 200_000}
_WORTH_AN_ENTRY_MICROS = 10_000


def has_quota(account: AccountWriter, credential_id: str) -> bool:
    """Whether a credential may have one more lease, or report of costs, in the ledger."""
    costs, now_s = account.state.totals[model_scope(credential_id)], account.now_s
    return all(costs.since(w.start_s(now_s, {}))[1] < most for w, most in _MOST_ENTRIES.items())


def count_unleased(account: AccountWriter, run: runs.StoredRun, figures: Figures) -> None:
    """Enter what no lease covers, so that a cap which is set later counts it."""
    if figures.counted_micros is None:
        return
    micros = (figures.cost_micros or 0) - figures.counted_micros
    least_micros = 1 if run.ending else _WORTH_AN_ENTRY_MICROS
    if micros >= least_micros and has_quota(account, run.credential_id):
        entry = ModelCostReported(
            **account.stamp(),
            kind="model_cost_reported",
            credential_id=run.credential_id,
            run_id=run.id,
            amount=format_micros(micros, "USD"),
        )
        account.append(entry)
        figures.counted_micros += micros
        if figures.open_leases:
            figures.overrun_micros += micros


def note_granted(account: AccountWriter, run_id: str, leased_micros: int) -> None:
    with _editing_figures(account, run_id) as figures:
        figures.open_leases += 1
        if figures.counted_micros is not None:
            figures.counted_micros += leased_micros


def note_closed(account: AccountWriter, run_id: str, leased_micros: int, used_micros: int) -> int:
    """Returns what was used of the lease, less any overrun that a report has entered already."""
    with _editing_figures(account, run_id) as figures:
        entered_micros = max(0, min(used_micros - leased_micros, figures.overrun_micros))
        figures.open_leases = max(0, figures.open_leases - 1)
        figures.overrun_micros -= entered_micros if figures.open_leases else figures.overrun_micros
        if figures.counted_micros is not None:
            figures.counted_micros += used_micros - entered_micros - leased_micros
    return used_micros - entered_micros


@contextmanager
def _editing_figures(account: AccountWriter, run_id: str) -> Iterator[Figures]:
    found = runs.with_ids(account.tx, account.id, [run_id])  # a lease can outlast its run's row
    figures = Figures.model_validate_json(found[0].figures) if found else Figures()
    yield figures
    for run in found:
        run.figures = figures.model_dump_json()
        runs.save(account.tx, run)
