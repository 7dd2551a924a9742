"""Finding who holds a key. Every operation checks again that it is not revoked."""

import asyncio
import hmac
from collections.abc import Awaitable, Callable
from itertools import islice

from policy_service.gate import metrics
from policy_service.gate.access import Caller, hash_secret
from policy_service.gate.refusals import UnknownKey
from policy_service.rules.entries import OPERATOR
from policy_service.store.transaction import Values

THE_OPERATOR = Caller(0, OPERATOR, "operator")

_MOST_CACHED = 100_000
_MOST_A_QUERY = 512


class Callers:
    """Keys that it has not seen share one query, so a flood of guesses delays nobody's stop."""

    def __init__(
        self, operator_key: str, look_up: Callable[[list[bytes]], Awaitable[dict[bytes, Values]]]
    ) -> None:
        self._operator_hash, self._look_up = hash_secret(operator_key), look_up
        self._known: dict[bytes, Caller] = {}
        self._asked: dict[bytes, list[asyncio.Future[Caller | None]]] = {}
        self._looking: asyncio.Task[None] | None = None

    def known(self, secret: str) -> Caller | None:
        return self._known.get(hash_secret(secret))

    async def holder_of(self, secret: str) -> Caller:
        digest = hash_secret(secret)
        if caller := self._known.get(digest):
            return caller
        if hmac.compare_digest(digest, self._operator_hash):
            return THE_OPERATOR
        answer: asyncio.Future[Caller | None] = asyncio.get_running_loop().create_future()
        self._asked.setdefault(digest, []).append(answer)
        self._looking = self._looking or asyncio.create_task(self._look())
        if (caller := await answer) is None:
            metrics.UNKNOWN_KEYS.inc()
            raise UnknownKey
        return caller

    def forget(self, account_id: int) -> None:
        self._known = {d: who for d, who in self._known.items() if who.account_id != account_id}

    async def _look(self) -> None:
        try:
            while self._asked:
                asked = {d: self._asked.pop(d) for d in list(islice(self._asked, _MOST_A_QUERY))}
                await self._answer(asked)
        finally:
            self._looking = None

    async def _answer(self, asked: dict[bytes, list[asyncio.Future[Caller | None]]]) -> None:
        failure, found = None, {}
        try:
            found = {d: Caller(*row) for d, row in (await self._look_up(list(asked))).items()}
        except Exception as error:
            failure = error
        if len(self._known) >= _MOST_CACHED:
            self._known.clear()
        self._known |= found
        for digest, answers in asked.items():
            for answer in answers:
                if answer.cancelled():
                    continue
                if failure:
                    answer.set_exception(failure)
                else:
                    answer.set_result(found.get(digest))
