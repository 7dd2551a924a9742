"""What a run has used so far, and its log."""

import hashlib
import json
import os
import time
from collections import Counter, deque
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from spendgate.models import RunUsage
from spendgate_supervisor.control import Control

_MINUTE_S = 60


class ToolCall(NamedTuple):
    name: str
    arguments_sha256: str

    @classmethod
    def of(cls, name: object, arguments: object) -> "ToolCall":
        """The order of keys and the spacing of JSON arguments make no difference."""
        if isinstance(arguments, str):
            with suppress(ValueError, RecursionError):
                arguments = json.loads(arguments or "{}")
        canonical = json.dumps(arguments, sort_keys=True, separators=(",", ":"))
        return cls(str(name), hashlib.sha256(canonical.encode()).hexdigest())


class Log:
    """JSON Lines, appended. A line is one write, so runs can share a file."""

    def __init__(self, path: Path | None) -> None:
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
        self._file = None if path is None else os.open(path, flags, 0o600)
        self.run_id = ""
        self.fault: str | None = None

    def write(self, event: str, **fields: object) -> None:
        if self._file is None:
            return
        at = datetime.now(UTC).isoformat(timespec="milliseconds")
        line = {"at": at, "run_id": self.run_id, "event": event, **fields}
        try:
            os.write(self._file, json.dumps(line, default="{:f}".format).encode() + b"\n")
        except OSError as error:
            self.fault = error.strerror


class Tally:
    def __init__(self, control: Control, log: Log) -> None:
        self._control, self.log = control, log
        self.calls = self.input_tokens = self.output_tokens = self.most_repeats = 0
        self.cost_usd: Decimal | None = None
        self.remarks = Counter[str]()
        """For the summary: each way in which calls were not counted exactly, or were refused."""
        self._streaks: dict[str, dict[ToolCall, int]] = {}
        self._last_minute: deque[tuple[float, int, Decimal]] = deque()

    def begin_call(self) -> int:
        self.calls += 1
        self._remember(1, Decimal(0))
        return self.calls

    def add(self, input_tokens: int, output_tokens: int, cost_usd: Decimal | None) -> None:
        self.input_tokens += input_tokens
        self.output_tokens += output_tokens
        if cost_usd is not None:
            self.cost_usd = (self.cost_usd or 0) + cost_usd
            self._remember(0, cost_usd)

    def _remember(self, calls: int, cost_usd: Decimal) -> None:
        now_s = time.monotonic()
        self._last_minute.append((now_s, calls, cost_usd))
        while self._last_minute[0][0] < now_s - _MINUTE_S:
            self._last_minute.popleft()

    def see_tool_calls(self, source: str, turn: int, calls: Iterable[ToolCall]) -> None:
        """Raises `Refusal` at one repeat too many. A turn with no tool call breaks no streak."""
        before, streaks = self._streaks.get(source, {}), dict[ToolCall, int]()
        for call in calls:
            streaks[call] = streaks.get(call, before.get(call, 0)) + 1
            self.log.write(
                "tool_call",
                turn=turn,
                tool=call.name,
                arguments_sha256=call.arguments_sha256,
                repeats=streaks[call],
            )
        if not streaks:
            return
        self._streaks[source] = streaks
        call, repeats = max(streaks.items(), key=lambda streak: streak[1])
        self.most_repeats = max(self.most_repeats, repeats)
        if (most := self._control.limits.max_repeats) is not None and repeats > most:
            message = f"{call.name} was called {repeats} times in a row with the same arguments."
            raise self._control.trip("guard_max_repeats", message)

    def usage(self) -> RunUsage:
        self._remember(0, Decimal(0))
        return RunUsage(
            model_calls=self.calls,
            input_tokens=self.input_tokens,
            output_tokens=self.output_tokens,
            cost_usd=self.cost_usd,
            calls_last_minute=sum(calls for _, calls, _ in self._last_minute),
            cost_usd_last_minute=sum((cost for _, _, cost in self._last_minute), Decimal(0)),
            repeats=self.most_repeats,
        )
