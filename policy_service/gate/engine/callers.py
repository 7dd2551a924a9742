"""Finding who holds a key. Every operation checks again that it is not revoked."""

import asyncio
import hmac
from collections.abc import Awaitable, Callable
from itertools import islice

from policy_service.gate.access import THE_OPERATOR, Caller, hash_secret
from policy_service.gate.engine.client import WriterClient
from policy_service.gate.refusals import UnknownKey
from policy_service.store.transaction import Values

_MOST_CACHED = 100_000
_MOST_A_QUERY = 512

Query = Callable[[list[bytes]], Awaitable[dict[bytes, Values]]]
_Answers = list[asyncio.Future[Values | None]]


class Lookup:
    """Secrets that come together share one query, so a flood of guesses delays no stop."""

    def __init__(self, query: Query, writer: WriterClient) -> None:
        self._query, self._writer = query, writer
        self._asked: dict[bytes, _Answers] = {}
        self._looking: asyncio.Task[None] | None = None

    async def holder_of(self, digest: bytes) -> Caller:
        answer: asyncio.Future[Values | None] = asyncio.get_running_loop().create_future()
        self._asked.setdefault(digest, []).append(answer)
        self._looking = self._looking or asyncio.create_task(self._look())
        if (row := await answer) is None:
            self._writer.count("unknown_keys")
            raise UnknownKey
        return Caller(*row)

    async def _look(self) -> None:
        try:
            while self._asked:
                asked = {d: self._asked.pop(d) for d in list(islice(self._asked, _MOST_A_QUERY))}
                await self._answer(asked)
        finally:
            self._looking = None

    async def _answer(self, asked: dict[bytes, _Answers]) -> None:
        failure, found = None, {}
        try:
            found = await self._query(list(asked))
        except Exception as error:
            failure = error
        for digest, answers in asked.items():
            for answer in answers:
                if not answer.done():
                    answer.set_exception(failure) if failure else answer.set_result(
                        found.get(digest)
                    )


class Callers:
    def __init__(self, operator_key: str, lookup: Lookup) -> None:
        self._operator_hash, self._lookup = hash_secret(operator_key), lookup
        self._known: dict[bytes, Caller] = {}

    async def holder_of(self, secret: str) -> Caller:
        digest = hash_secret(secret)
        if caller := self._known.get(digest):
            return caller
        if hmac.compare_digest(digest, self._operator_hash):
            return THE_OPERATOR
        caller = await self._lookup.holder_of(digest)
        if len(self._known) >= _MOST_CACHED:
            self._known.clear()
        self._known[digest] = caller
        return caller

    def forget(self, account_id: int) -> None:
        self._known = {d: who for d, who in self._known.items() if who.account_id != account_id}
