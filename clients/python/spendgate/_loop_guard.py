"""Noticing that an agent is going in circles."""

import json
import math
import threading
import time
from contextlib import suppress
from pprint import saferepr

from spendgate._run import BaseRun, current_run
from spendgate.errors import AgentCancelled, InvalidInput


class LoopGuard:
    """Raises `AgentCancelled` at a limit, and at every call after that. None lifts a limit.

    It needs no gate. Inside a run, a trip stops the run and is reported. Make one for each task.
    """

    def __init__(
        self,
        *,
        max_repeats: int | None = 2,
        max_same_errors: int | None = 2,
        max_turns: int | None = 50,
        max_runtime_s: float | None = None,
    ) -> None:
        self._max_repeats = _count("max_repeats", max_repeats)
        self._max_same_errors = _count("max_same_errors", max_same_errors)
        self._max_turns = _count("max_turns", max_turns)
        if max_runtime_s is not None and not (
            type(max_runtime_s) in (int, float) and max_runtime_s > 0
        ):
            raise InvalidInput(("max_runtime_s", "must be a number above zero, or None"))
        self._max_runtime_s = max_runtime_s or math.inf
        self._started_s = time.monotonic()
        self._turns = self._repeats = 0
        self._last_call: tuple[str, str] | None = None
        self._errors_by_tool: dict[str, list[str]] = {}
        self._stop: AgentCancelled | None = None
        self._lock = threading.RLock()
        self._last_run = current_run.get()

    def turn(self) -> None:
        """Call it before each model call."""
        with self._lock:
            self._turns += 1
            if self._turns > self._max_turns:
                self._trip("guard_max_turns", f"The agent has had its {self._max_turns} turns.")
            self.check()

    def tool_call(self, name: str, arguments: object = None) -> None:
        """Call it before each tool. `arguments` may be JSON text; the order of keys is ignored."""
        if isinstance(arguments, str):
            with suppress(ValueError, RecursionError):
                arguments = json.loads(arguments)
        call = name, saferepr(arguments)
        with self._lock:
            self._repeats = self._repeats + 1 if call == self._last_call else 1
            self._last_call = call
            if self._repeats > self._max_repeats:
                words = f"The agent asked for the same {name!r} call {self._repeats} times running."
                self._trip("guard_max_repeats", words)
            self.check()

    def tool_failed(self, name: str, error: BaseException | str) -> None:
        """Two errors are the same if their tool, type and text are."""
        text = error if isinstance(error, str) else f"{type(error).__name__}: {error}"
        with self._lock:
            errors = self._errors_by_tool.setdefault(name, [])
            errors.append(text)
            if errors.count(text) >= self._max_same_errors:
                words = f"The tool {name!r} has met its limit of identical errors."
                self._trip("guard_repeated_error", words)
            self.check()

    def tool_succeeded(self, name: str) -> None:
        """Forget this tool's errors, so that rare faults in a long task do not add up."""
        with self._lock:
            self._errors_by_tool.pop(name, None)

    def check(self) -> None:
        """Raises if the guard has tripped or its time is up. It counts nothing."""
        with self._lock:
            if time.monotonic() - self._started_s >= self._max_runtime_s:
                self._trip("guard_max_runtime", f"The agent has had its {self._max_runtime_s:g} s.")
            if self._stop is not None:
                if run := self._run():
                    run._trip(self._stop)
                raise self._stop.anew()

    def checkpoint(self) -> None:
        """The checkpoint of the guard's run, if there is one, and then `check`."""
        if run := self._run():
            run.checkpoint()
        self.check()

    async def checkpoint_async(self) -> None:
        if run := self._run():
            await run.checkpoint_async()
        self.check()

    def _run(self) -> BaseRun | None:
        # Remembered, since a framework may call from a thread that has not inherited the context.
        self._last_run = current_run.get() or self._last_run
        return self._last_run

    def _trip(self, code: str, words: str) -> None:
        self._stop = self._stop or AgentCancelled(code, words)


def _count(field: str, limit: int | None) -> float:
    if limit is None:
        return math.inf
    if type(limit) is not int or limit < 1:
        raise InvalidInput((field, "must be a whole number, 1 or more, or None"))
    return limit
