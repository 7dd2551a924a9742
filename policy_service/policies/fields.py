"""One declaration for each policy field. Drafts, flags, forms and wording are made from these."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple
from zoneinfo import available_timezones

from policy_service.assets import normal_network
from policy_service.policies.domains import normalize_allowed_entry, normalize_entry
from policy_service.rules.tokens import normal_address
from spendgate.models import AccountPolicy, Policy

Kind = StrEnum("Kind", "TEXT AMOUNT COUNT SECONDS TIME SWITCH ALLOWLIST BLOCKLIST LIMITS BRAKE")
SECTIONS = ("Caps", "Domains", "Further limits", "Approvals and brakes", "x402")
CAPS, DOMAINS, LIMITS, BRAKES, X402 = SECTIONS


class Flag(NamedTuple):
    name: str
    metavar: str
    help: str


class Part(NamedTuple):
    """One input of a field that has several in the console's form."""

    name: str
    kind: Kind
    label: str
    hint: str = ""


class FormField(NamedTuple):
    section: str
    label: str
    hint: str = ""
    account_hint: str | None = None  # This replaces the hint in the account's policy.
    suggested: str = ""  # The form for a new agent starts with this.
    parts: tuple[Part, ...] = ()


class Wording(NamedTuple):
    rule: str
    template: str = "{}"
    unset: str | None = None


class Field(NamedTuple):
    name: str
    kind: Kind
    wording: Wording
    flag: Flag
    form: FormField
    normal: Callable[[Any], Any] = lambda value: value  # For a list, this takes one entry.
    currency: str | None = None  # An amount is in the policy's currency unless this is set.

    @property
    def shared(self) -> bool:
        """Whether the account's policy has this field too."""
        return self.name in AccountPolicy.model_fields

    @property
    def required(self) -> bool:
        """Whether an agent's policy must have this field."""
        return Policy.model_fields[self.name].is_required()


def _address(text: str) -> str:
    if not re.fullmatch(r"[!-~]{1,128}", text := text.strip()) or re.fullmatch(r"\D{1,12}", text):
        raise ValueError("must be an address as x402 terms give it, not a name or a symbol")
    return normal_address(text)


def _whole_second(given: datetime) -> datetime:
    if not 2000 <= given.year < 9000:
        raise ValueError("must be in a year from 2000 to 8999")
    return given.astimezone(UTC).replace(microsecond=0)


def normal_time_zone(text: str) -> str:
    name = _time_zones().get(text.strip().lower())
    if name is None:
        raise ValueError("must be an IANA time zone, such as Asia/Tokyo or UTC")
    return name


@cache
def _time_zones() -> dict[str, str]:
    # "localtime" is left out, because it names a different zone on each machine.
    return {name.lower(): name for name in available_timezones() - {"localtime"}}


_ANY = "Empty allows any; the word none, nothing."
# fmt: off
FIELDS = {field.name: field for field in (
    Field("currency", Kind.TEXT, Wording("currency"),
          Flag("--currency", "CODE", "USD unless given; it is final."),
          FormField(CAPS, "Currency", "It cannot change later.", account_hint="", suggested="USD")),
    Field("per_tx_max", Kind.AMOUNT, Wording("per purchase"),
          Flag("--per-purchase", "AMOUNT", "The most that one purchase may cost."),
          FormField(CAPS, "Most for one purchase", suggested="1")),
    Field("daily_max", Kind.AMOUNT, Wording("daily"),
          Flag("--daily", "AMOUNT", "The most that a day's purchases may cost."),
          FormField(CAPS, "Most in a day", account_hint="For all agents together.", suggested="5")),
    Field("timezone", Kind.TEXT, Wording("day", "calendar day in {}", unset="any 24 hours"),
          Flag("--timezone", "ZONE", "Count calendar days in this IANA zone."),
          FormField(CAPS, "Time zone", "Such as Asia/Tokyo. Without one, a day is any 24 hours."),
          normal_time_zone),
    Field("allowed_domains", Kind.ALLOWLIST, Wording("domains"),
          Flag("--domain", "HOST", "A host, host:port, '*.example.com' or '*'."),
          FormField(DOMAINS, "Allowed domains",
                    "One to a line: api.example.com, *.example.com, or * for any."),
          normalize_allowed_entry),
    Field("blocked_domains", Kind.BLOCKLIST, Wording("blocked domains"),
          Flag("--block", "HOST", "Denied even if allowed."),
          FormField(DOMAINS, "Blocked domains", "Denied even if allowed."), normalize_entry),
    Field("limits", Kind.LIMITS, Wording("limits"),
          Flag("--limit", "MOST/WINDOW",
               "20/7d, 500/month, 90/lifetime, 100x/1h (purchases) or 2/day/domain."),
          FormField(LIMITS, "Further limits", "A window is from 1m to 31d, or day, week, month or "
                    "lifetime. Empty a row to remove its limit.", parts=(
              Part("max", Kind.AMOUNT, "Most money"),
              Part("max_count", Kind.COUNT, "Most purchases"),
              Part("window", Kind.TEXT, "Window"),
              Part("timezone", Kind.TEXT, "Its own time zone"),
              Part("per_domain", Kind.SWITCH, "For each domain")))),
    Field("allowed_payees", Kind.ALLOWLIST, Wording("payees"),
          Flag("--payee", "ADDRESS", "Pay only these."),
          FormField(X402, "Allowed payees", f"Addresses. {_ANY}"), _address),
    Field("allowed_networks", Kind.ALLOWLIST, Wording("networks"),
          Flag("--network", "NAME", "Pay only on these."),
          FormField(X402, "Allowed networks", f"Such as base. {_ANY}"),
          lambda text: normal_network(text.strip())),
    Field("allowed_assets", Kind.ALLOWLIST, Wording("assets"),
          Flag("--asset", "ADDRESS", "Pay only in these."),
          FormField(X402, "Allowed tokens", f"Addresses. {_ANY}"), _address),
    Field("max_validity_s", Kind.SECONDS, Wording("x402 validity", "{} s"),
          Flag("--max-validity", "SPAN", "How long x402 terms may last."),
          FormField(X402, "Longest validity, in seconds", "8 days unless set.")),
    Field("expires_at", Kind.TIME, Wording("expires", "{:%Y-%m-%d %H:%M:%S} UTC"),
          Flag("--expires", "TIME", "Deny from this time, or in 12h or 7d."),
          FormField(BRAKES, "Expires at", "Such as 2030-01-31T00:00:00Z."), _whole_second),
    Field("repeat_brake", Kind.BRAKE, Wording("same purchase", "at most {0.count} in {0.window}"),
          Flag("--max-repeats", "N/WINDOW", "Of the same purchase: 3/10m."),
          FormField(BRAKES, "Same purchase", parts=(
              Part("count", Kind.COUNT, "Same purchase, at most"),
              Part("window", Kind.TEXT, "Repeats within", "Such as 10m.")))),
    Field("denial_brake", Kind.BRAKE, Wording("freeze at", "{0.count} denials in {0.window}"),
          Flag("--freeze-after", "N/WINDOW", "So many denials: 20/5m."),
          FormField(BRAKES, "Freeze after denials", parts=(
              Part("count", Kind.COUNT, "Freeze after so many denials"),
              Part("window", Kind.TEXT, "Denials within", "Such as 5m.")))),
    Field("approval_above", Kind.AMOUNT, Wording("approval above"),
          Flag("--approve-above", "AMOUNT", "Above this, an owner must approve."),
          FormField(BRAKES, "Ask for approval above")),
    Field("approval_ttl_s", Kind.SECONDS, Wording("approvals last", "{} s"),
          Flag("--approval-ttl", "SPAN", "How long an approval lasts: 1h."),
          FormField(BRAKES, "Approvals last, in seconds", "3600 unless set.")),
    Field("daily_model_cost_max", Kind.AMOUNT, Wording("daily model costs"),
          Flag("--daily-model-cost", "USD",
               "The most that a day's model calls may cost, in all runs."),
          FormField(BRAKES, "Most for model calls in a day", "In US dollars, over all its runs."),
          currency="USD"),
)}
# fmt: on
