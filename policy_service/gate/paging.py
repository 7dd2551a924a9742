"""Pages of lists. A cursor is the `seq` of the ledger entry behind a page's first item."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from spendgate.models import Page

Found = TypeVar("Found")
Item = TypeVar("Item")


def page_of(
    found: Sequence[Found], limit: int, seq: Callable[[Found], int], show: Callable[[Found], Item]
) -> Page[Item]:
    """`found` must be fetched with room for `limit + 1`, which tells whether more follow."""
    following = seq(found[limit]) if len(found) > limit else None
    return Page(items=[show(each) for each in found[:limit]], next=following)
