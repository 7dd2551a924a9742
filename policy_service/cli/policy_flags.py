"""The flags that name a policy's fields, and how each is read."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from policy_service.cli.options import duration

_LIMIT = re.compile(r"([^/]+?)(x?)/([^/]+)(/domain)?")
_ADDS = "It adds to the list; 'none' first empties it."
_WHOLE = "Repeat it to give the whole list."


class Flag(NamedTuple):
    name: str
    metavar: str
    help: str
    read: Callable[[str], Any] = str
    repeats: bool = False
    removable: bool = True
    """Whether `none` removes the rule."""
    adds: bool = False
    """Whether it adds to its list, as it must where replacing the list would lift a rule."""


def _limit(text: str) -> dict[str, Any]:
    match = _LIMIT.fullmatch(text.strip())
    if match is None or (match[2] and not match[1].isdecimal()):
        raise ValueError("must be like 20/7d (money), 100x/1h (purchases) or 2/day/domain")
    most = {"max_count": int(match[1])} if match[2] else {"max": match[1]}
    return {**most, "window": match[3], "per_domain": bool(match[4])}


def _brake(text: str) -> dict[str, Any]:
    match = re.fullmatch(r"([0-9]{1,9})x?/([^/]+)", text.strip())
    if match is None:
        raise ValueError("must be a count and a window, such as 3/10m")
    return {"count": int(match[1]), "window": match[2]}


def _expiry(text: str) -> datetime:
    try:
        if text[-1:] in tuple("smhd"):
            return datetime.now(UTC) + duration(text)
        return datetime.fromisoformat(text).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError("must be a time such as 2030-01-31T09:00, or 12h or 7d from now") from None


def _seconds(text: str) -> int:
    return duration(text) // timedelta(seconds=1)


FLAGS = {
    "per_tx_max": Flag(
        "--per-purchase", "AMOUNT", "The most that one purchase may cost.", removable=False
    ),
    "daily_max": Flag("--daily", "AMOUNT", "The most that a day's purchases may cost."),
    "allowed_domains": Flag(
        "--domain",
        "HOST",
        f"A host, host:port, '*.example.com' or '*'. {_WHOLE}",
        repeats=True,
        removable=False,
    ),
    "currency": Flag("--currency", "CODE", "USD unless given; it is final.", removable=False),
    "timezone": Flag("--timezone", "ZONE", "Count calendar days in this IANA zone."),
    "limits": Flag(
        "--limit",
        "MOST/WINDOW",
        f"20/7d, 500/month, 90/lifetime, 100x/1h (purchases) or 2/day/domain. {_ADDS}",
        _limit,
        repeats=True,
        adds=True,
    ),
    "blocked_domains": Flag(
        "--block", "HOST", f"Denied even if allowed. {_ADDS}", repeats=True, adds=True
    ),
    "allowed_payees": Flag("--payee", "ADDRESS", f"Pay only these. {_WHOLE}", repeats=True),
    "allowed_networks": Flag("--network", "NAME", f"Pay only on these. {_WHOLE}", repeats=True),
    "allowed_assets": Flag("--asset", "ADDRESS", f"Pay only in these. {_WHOLE}", repeats=True),
    "max_validity_s": Flag("--max-validity", "SPAN", "How long x402 terms may last.", _seconds),
    "expires_at": Flag("--expires", "TIME", "Deny from this time, or in 12h or 7d.", _expiry),
    "repeat_brake": Flag("--max-repeats", "N/WINDOW", "Of the same purchase: 3/10m.", _brake),
    "denial_brake": Flag("--freeze-after", "N/WINDOW", "So many denials: 20/5m.", _brake),
    "approval_above": Flag("--approve-above", "AMOUNT", "Above this, an owner must approve."),
    "daily_model_cost_max": Flag(
        "--daily-model-cost", "USD", "The most that a day's model calls may cost, in all runs."
    ),
    "approval_ttl_s": Flag("--approval-ttl", "SPAN", "How long an approval lasts: 1h.", _seconds),
}
