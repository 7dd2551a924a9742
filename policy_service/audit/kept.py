"""Check 8: receipts that agents kept are the gate's own word on what its ledger holds."""

from collections.abc import Iterable

from ledger.merkle import leaf_hash
from policy_service.audit.findings import Check, Finding
from policy_service.audit.replay import Replay
from spendgate import jws
from spendgate.trust import TrustedKeys


class KeptReceipts:
    """`receipts` is read twice, so that only a hash of each stays in memory."""

    def __init__(self, receipts: Iterable[tuple[str, str]]) -> None:
        self._receipts = receipts
        self._unseen = {leaf_hash(token.encode()) for _, token in receipts}
        self.count = len(self._unseen)

    def tick_off(self, hashed_leaf: bytes) -> None:
        self._unseen.discard(hashed_leaf)

    def check_none_missing(self, replay: Replay, keys: TrustedKeys) -> None:
        for place, token in self._receipts if self._unseen else ():
            if leaf_hash(token.encode()) in self._unseen:
                raise _missing(replay, keys, place, token)
        if self._unseen:
            raise Finding(Check.RECEIPTS, "a kept receipt is not in the ledger")


def _missing(replay: Replay, keys: TrustedKeys, place: str, token: str) -> Finding:
    try:
        claims = jws.verify(token, keys.by_id).claims
        origin, seq = str(claims["iss"]), int(claims["seq"])
    except (ValueError, KeyError, TypeError) as error:
        return Finding(Check.RECEIPTS, f"{place} is not a receipt of this gate: {error}")
    if origin not in replay.origins:
        return Finding(Check.RECEIPTS, f"the receipt at {place} is from another ledger, {origin}")
    if origin != replay.state.origin:
        why = "it is from before a restore, which may have lost it"
    elif seq >= replay.state.size:
        why = "the ledger was shortened, or the export is older than the receipt"
    else:
        why = "another entry stands in its place, so history was rewritten"
    return Finding(Check.RECEIPTS, f"the receipt at {place} is not in the ledger: {why}", seq)
