"""The checklist, and what an audit can find. `docs/audit.md` has the same numbers."""

from enum import Enum


class Check(Enum):
    FORM = 1, "The export is whole and every entry is well formed"
    SIGNATURES = (
        2,
        "Every entry is signed by the key then in use, which a trusted key vouches for",
    )
    ORDER = 3, "The entries are of one ledger, with no gap, repeat or reordering"
    AUTHORITY = 4, "Every entry was made by a live key whose role may make it"
    DECISIONS = 5, "Every decision follows from the policy, caps and stops then in force"
    CHECKPOINT = 6, "The signed checkpoint covers exactly these entries"
    SINCE = 7, "The ledger extends the earlier checkpoint"
    RECEIPTS = 8, "Every kept receipt is in the ledger"

    def __init__(self, number: int, claim: str) -> None:
        self.number = number
        self.claim = claim


class Finding(Exception):
    """A check failed. `seq` is the position of the first bad entry, if one is to blame."""

    def __init__(self, check: Check, detail: str, seq: int | None = None) -> None:
        super().__init__(check, detail, seq)
        self.check = check
        self.detail = detail
        self.seq = seq

    def __str__(self) -> str:
        where = "" if self.seq is None else f" at entry {self.seq}"
        return (
            f"Check {self.check.number} ({self.check.name.lower()}) failed{where}: {self.detail}."
        )


def against_rules(detail: str) -> Finding:
    return Finding(Check.DECISIONS, detail)
