"""Runs: what they report, and what owners order."""

from collections.abc import Collection

from policy_service.gate.access import (
    AGENT,
    ITSELF,
    OWNER,
    READERS,
    STOPPERS,
    Lane,
    new_id,
    reading,
    sequenced,
)
from policy_service.gate.account import AccountView, AccountWriter, moment
from policy_service.gate.notices import about, first_in_a_while, raise_alert
from policy_service.gate.paging import page_of
from policy_service.gate.refusals import Conflict, NotFound
from policy_service.gate.signals import Figures
from policy_service.rules.decide import stops_in_force
from policy_service.rules.windows import HOUR_S, MINUTE_S
from policy_service.store import accounts, entries, runs
from policy_service.store.runs import StoredRun
from spendgate import jws
from spendgate.models import Orders, Page, Run, RunInput, RunQuery, RunReport
from spendgate.models.run import Order, RunStatus
from spendgate.money import format_micros

_EARLIER_RUNS = 50
_ENTRY_KINDS = {"pause": "run_paused", "run": "run_resumed", "stop": "run_stopped"}


@sequenced(Lane.DECISION, AGENT)
def start_run(account: AccountWriter, wanted: RunInput) -> Orders:
    credential = account.own_credential()
    if stops := stops_in_force(account.state, credential):
        raise Conflict(stops[0].code, f"{stops[0].message} No run may start.")
    run = StoredRun(
        account.id,
        runs.next_number(account.tx, account.id, account.now_s),
        new_id("run_"),
        credential.id,
        account.caller.key_id,
        wanted.label,
        wanted.remote_control,
        started_seq=account.state.size - 1,
        started_s=account.now_s,
        seen_s=account.now_s,
    )
    earlier = runs.alike(account.tx, credential.id, wanted.label, _EARLIER_RUNS)
    run.figures = Figures.after(earlier).model_dump_json()
    runs.save(account.tx, run)
    return orders_of(account, run)


@sequenced(Lane.DECISION, AGENT)
def report_run(account: AccountWriter, run_id: str, report: RunReport) -> Orders:
    run = find(account, run_id)
    orders = orders_of(account, run)
    if run.ending is not None:
        return orders
    run.seen_s, run.ending, run.exit_code = account.now_s, report.ended, report.exit_code
    figures = Figures.model_validate_json(run.figures)
    if report.usage is not None:
        figures.take(report.usage)
    for signal, words in figures.unusual(run.seen_s - run.started_s).items():
        if signal not in figures.signals:
            figures.signals.append(signal)
            _alert(account, run, "run.signal", signal, words)
    run.figures = figures.model_dump_json()
    if report.tripped is not None and run.code is None:
        run.code, run.stopped_s = report.tripped, account.now_s
        _alert(account, run, "run.limit", report.tripped, f"has met its limit {report.tripped}")
    _note_stop(account, run)
    runs.save(account.tx, run)
    return orders


def _alert(account: AccountWriter, run: StoredRun, event: str, code: str, words: str) -> None:
    # Once an hour, since a job that restarts by itself would otherwise raise it every time.
    name = f"{run.credential_id}/runs/{run.label}/{code}"
    if account.state.alert_destinations and first_in_a_while(account, name, account.now_s + HOUR_S):
        credential = account.state.credentials[run.credential_id]
        data = {**about(credential), "run_id": run.id, "label": run.label, "code": code}
        raise_alert(
            account, event, f"The run {run.label} ({run.id}) of {credential.name} {words}.", data
        )


def find(account: AccountView, run_id: str) -> StoredRun:
    """An agent finds only its credential's."""
    for run in runs.with_ids(account.tx, account.id, [run_id]) if run_id.isprintable() else ():
        if account.caller.credential_id in (None, run.credential_id):
            return run
    raise NotFound(f"There is no run with the id {run_id!r}.")


def _stop_code(account: AccountView, run: StoredRun) -> str | None:
    """A freeze ends a run for good, even one that was lifted before the run heard of it."""
    state, credential = account.state, account.state.credentials[run.credential_id]
    if run.ordered == "stop":
        return "remote_cancel"
    if stops := stops_in_force(state, credential):
        return stops[-1].code
    if state.stopped_since(credential, run.started_seq):
        return "account_frozen" if state.unfrozen_seq > run.started_seq else "credential_frozen"
    return None if state.keys[run.key_id].revoked_at_s is None else "key_revoked"


def orders_of(account: AccountView, run: StoredRun) -> Orders:
    code, rules = _stop_code(account, run), account.state.credentials[run.credential_id].rules
    return Orders(
        run_id=run.id,
        order="stop" if code or run.ending else run.ordered,
        code=code,
        needs_lease=rules is not None and rules.model_limit is not None,
    )


def _note_stop(account: AccountView, run: StoredRun) -> None:
    """Say in the run which freeze or revocation ended it, unless it ended of itself."""
    code = _stop_code(account, run)
    if code is None or run.stopped_by is not None or run.ending in ("completed", "failed"):
        return
    run.code = code
    if code == "key_revoked":
        run.stopped_s = account.state.keys[run.key_id].revoked_at_s
        return
    for entry in entries.on_topics(
        account.tx,
        account.id,
        [code],
        credential_id=None if code == "account_frozen" else run.credential_id,
        seqs=range(run.started_seq, account.state.size),
        limit=1,
    ):
        run.stopped_by, run.stopped_s = jws.unverified_claims(entry.jws)["by"], entry.at_s


@reading(AGENT)
def get_run_orders(account: AccountView, run_id: str) -> Orders:
    return orders_of(account, find(account, run_id))


@reading(ITSELF)
def get_many_orders(account: AccountView, run_ids: Collection[str]) -> list[Orders]:
    return [
        orders_of(account, run)
        for run in _preloaded(account, runs.with_ids(account.tx, account.id, run_ids))
    ]


def _preloaded(account: AccountView, found: list[StoredRun]) -> list[StoredRun]:
    credential_ids, key_ids = {run.credential_id for run in found}, {run.key_id for run in found}
    accounts.preload(account.tx, account.id, account.state, credential_ids, key_ids)
    return found


@sequenced(Lane.STOP, STOPPERS)
def pause_run(account: AccountWriter, run_id: str) -> Run:
    return _order(account, find(account, run_id), "pause")


@sequenced(Lane.CONTROL, OWNER)
def resume_run(account: AccountWriter, run_id: str) -> Run:
    return _order(account, find(account, run_id), "run")


@sequenced(Lane.STOP, STOPPERS)
def stop_run(account: AccountWriter, run_id: str) -> Run:
    return _order(account, find(account, run_id), "stop")


def _order(account: AccountWriter, run: StoredRun, order: Order) -> Run:
    """Repeating an order writes nothing."""
    present = orders_of(account, run).order
    if present == order:
        return _shown(account, run)
    if present == "stop":
        raise Conflict("run_over", f"{run.id} has ended or is stopping, which is final.")
    if not run.remote_control:
        name = account.state.credentials[run.credential_id].name
        mend = f"To end it with every other run of its agent, freeze {name}."
        raise Conflict("no_remote_control", f"{run.id} was started without remote control. {mend}")
    account.append(_ENTRY_KINDS[order], {"credential_id": run.credential_id, "run_id": run.id})
    run.ordered = order
    if order == "stop":
        run.code, run.stopped_by, run.stopped_s = (
            "remote_cancel",
            account.caller.key_id,
            account.now_s,
        )
    runs.save(account.tx, run)
    return _shown(account, run)


@reading(READERS)
def get_run(account: AccountView, run_id: str) -> Run:
    return _shown(account, find(account, run_id))


@reading(READERS)
def list_runs(account: AccountView, query: RunQuery) -> Page[Run]:
    found = runs.latest(
        account.tx,
        account.id,
        2**62 if query.cursor is None else query.cursor,
        query.limit + 1,
        live=query.live,
        credential_id=None if query.credential is None else account.credential(query.credential).id,
    )
    return page_of(
        _preloaded(account, found),
        query.limit,
        lambda run: run.number,
        lambda run: _shown(account, run),
    )


def _status(account: AccountView, run: StoredRun) -> RunStatus:
    if run.ending is not None:
        return run.ending
    if account.now_s > run.seen_s + MINUTE_S:
        return "silent"
    order = orders_of(account, run).order
    return "running" if order == "run" else "paused" if order == "pause" else "stopping"


def _shown(account: AccountView, run: StoredRun) -> Run:
    figures, status = Figures.model_validate_json(run.figures), _status(account, run)
    if run.ending is None:
        _note_stop(account, run)
    heard_from = run.ending is None and status != "silent"
    cost_micros = figures.cost_micros
    return Run(
        **figures.model_dump(),
        run_id=run.id,
        label=run.label,
        credential_id=run.credential_id,
        credential_name=account.state.credentials[run.credential_id].name,
        remote_control=run.remote_control,
        status=status,
        started_at=moment(run.started_s),
        seen_at=moment(run.seen_s),
        ended_at=None if run.ending is None else moment(run.seen_s),
        runtime_s=(account.now_s if heard_from else run.seen_s) - run.started_s,
        exit_code=run.exit_code,
        code=run.code,
        stopped_by=run.stopped_by,
        stopped_at=None if run.stopped_s is None else moment(run.stopped_s),
        cost_usd=None if cost_micros is None else format_micros(cost_micros, "USD"),
        calls_per_minute=figures.peak_calls,
        cost_usd_per_minute=format_micros(figures.peak_micros, "USD"),
    )
