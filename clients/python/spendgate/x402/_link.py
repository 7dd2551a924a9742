"""A guarded client's connections to its gate."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Generic, TypeVar

import anyio

from spendgate import AsyncGate, Gate, InvalidInput
from spendgate.x402._reporter import Reporter

AnyGate = TypeVar("AnyGate", Gate, AsyncGate)


class Link(Generic[AnyGate]):
    """What it closes opens again on demand, since a closed requests session still works."""

    def __init__(self, kind: type[AnyGate], given: AnyGate | None) -> None:
        self._kind: type[AnyGate] = kind
        self._given: AnyGate | None = given
        self.identity = _identity(self.gate)  # and a missing key is found now, not at the first 402

    @cached_property
    def gate(self) -> AnyGate:
        return self._given or self._kind()

    @cached_property
    def reporter(self) -> Reporter:
        return Reporter(self.gate)

    def close(self) -> None:
        if reporter := vars(self).pop("reporter", None):
            reporter.close()
        if self._given is None and (gate := vars(self).pop("gate", None)):
            gate.close()

    async def aclose(self) -> None:
        if reporter := vars(self).pop("reporter", None):
            await anyio.to_thread.run_sync(reporter.close)
        if self._given is None and (gate := vars(self).pop("gate", None)):
            await gate.aclose()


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
