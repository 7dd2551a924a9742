"""Runs: what they report, and what owners order."""

from collections.abc import Collection
from typing import Literal

from policy_service.gate.access import (
    AGENT,
    ITSELF,
    OWNER,
    READERS,
    STOPPERS,
    new_id,
)
from policy_service.gate.account import AccountView, AccountWriter, moment
from policy_service.gate.alerts.events import about, first_in_a_while, raise_alert
from policy_service.gate.operations import Lane, Subject
from policy_service.gate.paging import page_of
from policy_service.gate.refusals import Conflict, NotFound, TooMany
from policy_service.gate.runs import model_costs
from policy_service.gate.runs.signals import Figures
from policy_service.rules.decide import stops_in_force
from policy_service.rules.entries import RunOrdered
from policy_service.rules.windows import HOUR_S, MINUTE_S
from policy_service.store import accounts, runs
from policy_service.store.runs import StoredRun
from spendgate import jws
from spendgate.models import Orders, Page, Run, RunInput, RunQuery, RunReport
from spendgate.models.run import Order, RunStatus
from spendgate.money import format_micros

MOST_LIVE_RUNS = 1000

_EARLIER_RUNS = 50
_ENTRY_KINDS: dict[Order, Literal["run_paused", "run_resumed", "run_stopped"]] = {
    "pause": "run_paused",
    "run": "run_resumed",
    "stop": "run_stopped",
}

declare = Subject("Runs")


@declare.write(
    Lane.DECISION,
    AGENT,
    "POST /v1/runs",
    status=201,
    errors=(409, 429),
    examples={"nightly": {"label": "nightly", "remote_control": True}},
)
def start_run(account: AccountWriter, wanted: RunInput) -> Orders:
    """Record that a run begins. Under a freeze or a revocation it must not."""
    credential = account.own_credential()
    if stops := stops_in_force(account.state, credential):
        raise Conflict(stops[0].code, f"{stops[0].message} No run may start.")
    account.require_room()
    if not _has_place(account, credential.id):
        message = f"This credential has {MOST_LIVE_RUNS:,} live runs, which is the limit. End some."
        raise TooMany("too_many_runs", message, retry_after_s=MINUTE_S)
    run = StoredRun(
        account.id,
        runs.next_number(account.tx, account.id),
        new_id("run_"),
        credential.id,
        account.caller.key_id,
        wanted.label,
        wanted.remote_control,
        started_seq=account.state.size - 1,
        started_s=account.wall_s,
        seen_s=account.wall_s,
    )
    earlier = runs.alike(account.tx, credential.id, wanted.label, _EARLIER_RUNS)
    run.figures = Figures.after(earlier).model_dump_json()
    runs.save(account.tx, run)
    return orders_of(account, run)


@declare.write(
    Lane.DECISION,
    AGENT,
    "POST /v1/runs/{run_id}/report",
    examples={
        "under_way": {"usage": {"model_calls": 12, "input_tokens": 48_000, "cost_usd": "0.31"}},
        "at_a_limit": {"tripped": "guard_max_runtime", "ended": "canceled", "exit_code": 124},
    },
)
def report_run(account: AccountWriter, run_id: str, report: RunReport) -> Orders:
    """Say that the run is alive, what it has used, or how it ended."""
    run = find(account, run_id)
    if _was_silent(run) and _has_place(account, run.credential_id):
        run.ending = run.code = None  # its machine was only asleep, or the gate was down
    orders = orders_of(account, run)
    if run.ending is not None:
        return orders.model_copy(update={"order": "stop"})
    run.seen_s, run.ending, run.exit_code = account.wall_s, report.ended, report.exit_code
    figures = Figures.model_validate_json(run.figures)
    if report.usage is not None:
        figures.take(report.usage)
    model_costs.count_unleased(account, run, figures)
    for signal, words in figures.unusual(run.seen_s - run.started_s).items():
        if signal not in figures.signals:
            figures.signals.append(signal)
            _alert(account, run, "run.signal", signal, words)
    run.figures = figures.model_dump_json()
    if report.tripped is not None and run.code is None:
        run.code, run.stopped_s = report.tripped, account.wall_s
        _alert(account, run, "run.limit", report.tripped, f"has met its limit {report.tripped}")
    _note_stop(account, run)
    runs.save(account.tx, run)
    return orders


def _has_place(account: AccountWriter, credential_id: str) -> bool:
    if runs.live_count(account.tx, credential_id) < MOST_LIVE_RUNS:
        return True
    return runs.end_silent(account.tx, account.id, credential_id, account.wall_s) > 0


def _was_silent(run: StoredRun) -> bool:
    """Whether the gate ended it for not reporting. Only a report shows if it has really ended."""
    return run.ending == "failed" and run.code == runs.SILENT and run.stopped_s is None


@declare.write(Lane.CONTROL, ITSELF)
def end_silent_runs(account: AccountWriter) -> None:
    runs.end_silent(account.tx, account.id, None, account.wall_s)


def _alert(account: AccountWriter, run: StoredRun, event: str, code: str, words: str) -> None:
    # Once an hour, since a job that restarts by itself would otherwise raise it every time.
    group = f"{run.credential_id}/runs"
    name = f"{group}/{run.label}/{code}"
    if account.state.alert_destinations and first_in_a_while(
        account, name, account.now_s + HOUR_S, group
    ):
        credential = account.state.credentials[run.credential_id]
        data = {**about(credential), "run_id": run.id, "label": run.label, "code": code}
        raise_alert(
            account, event, f"The run {run.label} ({run.id}) of {credential.name} {words}.", data
        )


def find(account: AccountView, run_id: str) -> StoredRun:
    """An agent finds only its own credential's runs."""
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
        order="stop" if code or (run.ending and not _was_silent(run)) else run.ordered,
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
    credential_id = None if code == "account_frozen" else run.credential_id
    since = range(run.started_seq, account.state.size)
    for entry in account.entries_on([code], credential_id, since, limit=1):
        claims = jws.unverified_claims(entry.jws)
        run.stopped_by, run.stopped_s = claims["by"], claims["iat"]


def find_many(account: AccountView, run_ids: Collection[str]) -> list[StoredRun]:
    return _preloaded(account, runs.with_ids(account.tx, account.id, run_ids))


def _preloaded(account: AccountView, found: list[StoredRun]) -> list[StoredRun]:
    credential_ids, key_ids = {run.credential_id for run in found}, {run.key_id for run in found}
    accounts.preload(
        account.tx, account.id, account.state, credentials=credential_ids, keys=key_ids
    )
    return found


@declare.write(Lane.STOP, STOPPERS, "POST /v1/runs/{run_id}/pause", errors=(409,))
def pause_run(account: AccountWriter, run_id: str) -> Run:
    """Hold the run's new model calls and checkpoints."""
    return _order(account, find(account, run_id), "pause")


@declare.write(Lane.CONTROL, OWNER, "POST /v1/runs/{run_id}/resume", errors=(409,))
def resume_run(account: AccountWriter, run_id: str) -> Run:
    """Lift a pause."""
    return _order(account, find(account, run_id), "run")


@declare.write(Lane.STOP, STOPPERS, "POST /v1/runs/{run_id}/stop", errors=(409,))
def stop_run(account: AccountWriter, run_id: str) -> Run:
    """End the run and its whole process tree."""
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
    account.append(
        RunOrdered(
            **account.stamp(),
            kind=_ENTRY_KINDS[order],
            credential_id=run.credential_id,
            run_id=run.id,
        )
    )
    run.ordered = order
    if order == "stop":
        run.code, run.stopped_by = "remote_cancel", account.caller.key_id
        run.stopped_s = account.wall_s
    runs.save(account.tx, run)
    return _shown(account, run)


@declare.read(READERS, "GET /v1/runs/{run_id}")
def get_run(account: AccountView, run_id: str) -> Run:
    """One run, with its usage and signals."""
    return _shown(account, find(account, run_id))


@declare.read(READERS, "GET /v1/runs", errors=(404,))
def list_runs(account: AccountView, query: RunQuery) -> Page[Run]:
    """The account's latest 100,000 runs, newest first."""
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
    if abs(account.wall_s - run.seen_s) > MINUTE_S:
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
        runtime_s=max(0, (account.wall_s if heard_from else run.seen_s) - run.started_s),
        exit_code=run.exit_code,
        code=run.code,
        stopped_by=run.stopped_by,
        stopped_at=None if run.stopped_s is None else moment(run.stopped_s),
        cost_usd=None if cost_micros is None else format_micros(cost_micros, "USD"),
        calls_per_minute=figures.peak_calls,
        cost_usd_per_minute=format_micros(figures.peak_micros, "USD"),
    )
