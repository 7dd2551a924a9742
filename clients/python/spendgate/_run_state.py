"""What a cooperative run knows and says to its gate, once for sync and async programs."""

import logging
import math
import threading
import time
from typing import NoReturn

from spendgate import _run_calls
from spendgate._connection import Connection, Flow, Pause
from spendgate.errors import (
    AgentCancelled,
    GateUnavailable,
    InvalidInput,
    RequestRefused,
    SpendgateError,
)
from spendgate.models import RunReport
from spendgate.models.run import Ending

_PAUSED_LOOK_S = 5  # short, since a thread that waits for the gate cannot be interrupted
_OUTAGE_LOOK_S = 0.25

_log = logging.getLogger("spendgate")


class RunState:
    def __init__(self, gate: Connection, label: str, outage_wait_s: float) -> None:
        if not (isinstance(outage_wait_s, int | float) and 0 <= outage_wait_s < math.inf):
            raise InvalidInput(("outage_wait_s", "must be a finite number, zero or more"))
        self._gate, self._label, self._outage_wait_s = gate, label, outage_wait_s
        self.id = ""
        self.ended = False
        self.stop: AgentCancelled | None = None
        self.report_due = threading.Event()
        self._tripped: str | None = None

    def start(self) -> Flow[None]:
        if self.id:
            raise InvalidInput(("run", "has been used; call gate.run() again for a new one"))
        try:
            orders = yield from _run_calls.start(self._gate, self._label, remote_control=True)
        except RequestRefused as refusal:
            if refusal.status != 409:
                raise
            raise AgentCancelled(refusal.code, str(refusal)) from None
        self.id = orders.run_id

    def trip(self, stop: AgentCancelled) -> None:
        """Stop for a reason that the gate has yet to hear."""
        if self.stop is None:
            self.stop, self._tripped = stop, stop.code
            self.report_due.set()

    def raise_if_stopped(self) -> None:
        if self.stop is not None:
            raise self.stop.anew()
        if self.ended:
            raise AgentCancelled("run_ended", f"The run {self._label} has ended.")

    def may_go_on(self, *, paused: bool) -> Flow[bool]:
        """False while the run is paused. If it was `paused`, this waits a while for a change."""
        give_up_s = None
        while True:
            self.raise_if_stopped()
            try:
                wait_s = _PAUSED_LOOK_S if paused else 0
                orders = yield from _run_calls.await_orders(self._gate, self.id, "pause", wait_s)
            except (GateUnavailable, RequestRefused) as error:
                if isinstance(error, RequestRefused) and error.status in (401, 404):
                    self._obey("key_revoked" if error.status == 401 else "run_unknown")
                give_up_s = give_up_s or time.monotonic() + self._outage_wait_s
                if time.monotonic() < give_up_s:
                    yield Pause(_OUTAGE_LOOK_S)
                else:
                    words = f"The run {self._label} could not be confirmed. {error}"
                    self.trip(AgentCancelled("gate_unavailable", words))
                continue
            self.raise_if_stopped()  # another thread or task may have stopped it meanwhile
            if orders.order == "stop":
                self._obey(orders.code or "run_ended")
            return orders.order == "run"

    def _obey(self, code: str) -> NoReturn:
        self.stop = self.stop or AgentCancelled(code, f"The run {self._label} was stopped.")
        raise self.stop.anew()

    def heartbeat(self) -> Flow[object]:
        return _run_calls.report(self._gate, self.id, RunReport(tripped=self._tripped))

    def end(self, error: BaseException | None) -> Flow[None]:
        """The work is done, or not, whatever becomes of this report."""
        self.ended = True
        self.report_due.set()
        news = RunReport(ended="canceled" if self.stop else _ending(error), tripped=self._tripped)
        try:
            yield from _run_calls.report(self._gate, self.id, news)
        except SpendgateError as fault:
            _log.warning("The end of %s was not recorded: %s", self.id, fault)

    def raise_lost_stop(self, error: BaseException | None) -> None:
        """Raise a stop that the block swallowed, wrapped or replaced. Ctrl-C goes before it."""
        if self.stop and (error is None or isinstance(error, Exception | BaseExceptionGroup)):
            raise self.stop.anew()


def _ending(error: BaseException | None) -> Ending:
    if error is None or (isinstance(error, SystemExit) and not error.code):
        return "completed"
    return "failed" if isinstance(error, Exception | SystemExit) else "canceled"
