"""A guarded client's connections to its gate."""

import threading
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

import anyio

from spendgate import AsyncGate, Gate, InvalidInput
from spendgate.x402._reporter import Reporter

AnyGate = TypeVar("AnyGate", Gate, AsyncGate)


class Link(Generic[AnyGate]):
    """What it closes opens again on demand, since a closed requests session still works."""

    def __init__(self, kind: type[AnyGate], given: AnyGate | None) -> None:
        self._kind: type[AnyGate] = kind
        self._gate: AnyGate | None = given
        self._owns_gate = given is None
        self._reporter: Reporter | None = None
        self._opening = threading.RLock()  # or racing threads would open some that none closes
        self.identity = _identity(self.gate)  # and a missing key is found now, not at the first 402

    @property
    def gate(self) -> AnyGate:
        with self._opening:
            self._gate = self._gate or self._kind()
            return self._gate

    @property
    def reporter(self) -> Reporter:
        with self._opening:
            self._reporter = self._reporter or Reporter(self.gate)
            return self._reporter

    def close(self) -> None:
        reporter, gate = self._let_go()
        if reporter:
            reporter.close()
        if gate:
            gate.close()

    async def aclose(self) -> None:
        reporter, gate = self._let_go()
        if reporter:
            await anyio.to_thread.run_sync(reporter.close)
        if gate:
            await gate.aclose()

    def _let_go(self) -> tuple[Reporter | None, Any]:
        with self._opening:
            reporter, self._reporter, gate = self._reporter, None, None
            if self._owns_gate:
                gate, self._gate = self._gate, None
            return reporter, gate


def link_to(kind: type[AnyGate], gate: object, existing: Iterable[Link[Any]]) -> Link[AnyGate]:
    """A client that is guarded again keeps the link that it has."""
    if not (gate is None or isinstance(gate, kind)):
        wrong = type(gate).__name__
        raise InvalidInput(("gate", f"must be spendgate.{kind.__name__} here, not {wrong}"))
    for link in existing:
        if gate is not None and _identity(gate) != link.identity:
            raise InvalidInput(("gate", "differs from the gate or key that guards this client"))
        return link
    return Link(kind, gate)


def _identity(gate: Gate | AsyncGate) -> object:
    return gate._gate.url, gate._gate._headers
