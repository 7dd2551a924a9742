"""The account at a glance: spend over time, and who and where it went."""

from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from policy_service.gate.access import (
    READERS,
)
from policy_service.gate.account import AccountView
from policy_service.gate.admin.credentials import get_credential
from policy_service.gate.operations import Subject
from policy_service.rules.policy import AccountRules, parse_rules
from policy_service.rules.windows import DAY_S, HOUR_S
from policy_service.store import rankings
from spendgate.models import Credential
from spendgate.money import read_micros

STEPS_S = {1: HOUR_S, 7: 6 * HOUR_S, 30: DAY_S}
"""By the number of days shown."""

_MOST_AGENTS, _MOST_DOMAINS = 8, 6

declare = Subject("Ledger")


class Step(NamedTuple):
    start: datetime
    micros: int
    trailing_micros: int
    """In the 24 hours up to its end."""


class Spending(NamedTuple):
    currency: str
    steps: list[Step]
    micros: int
    allows: int
    daily_cap_micros: int | None
    cap_name: str
    domains: list[tuple[str, int]]


class Overview(NamedTuple):
    currencies: list[str]
    spending: Spending
    agent_count: int
    agents: list[Credential]
    """The agents that spent most in the last day."""


@declare.read(READERS)
def get_overview(account: AccountView, currency: str | None, days: int) -> Overview:
    account.saved_size()
    counts = rankings.policy_counts(account.tx, account.id)
    policies = [(parse_rules(text), count) for text, count in counts.items() if text]
    currencies = rankings.currencies(account.tx, account.id)
    currencies = currencies or sorted({rules.currency for rules, _ in policies}) or ["USD"]
    shared = account.state.rules.currency if account.state.rules else None
    currency = next(code for code in (currency, shared, *currencies) if code in currencies)
    cap, cap_name = _daily_micros(account.state.rules, currency), "The account's daily cap"
    if cap is None and policies:
        caps = [(_daily_micros(rules, currency), count) for rules, count in policies]
        totals = [micros * count for micros, count in caps if micros is not None]
        cap = sum(totals) if totals else None
        cap_name = "All agents' daily caps"
    top = rankings.top_credential_ids(account.tx, account.id, account.now_s - DAY_S, _MOST_AGENTS)
    return Overview(
        currencies,
        _spending(account, currency, currency, days, cap, cap_name),
        sum(counts.values()),
        [get_credential.function(account, credential_id) for credential_id in top],
    )


@declare.read(READERS)
def get_agent_spending(account: AccountView, id_or_name: str, days: int) -> Spending:
    credential = account.credential(id_or_name)
    currency = credential.rules.currency if credential.rules else "USD"
    cap = _daily_micros(credential.rules, currency)
    return _spending(account, credential.id, currency, days, cap, "Its daily cap")


def _daily_micros(rules: AccountRules | None, currency: str) -> int | None:
    if rules is None or rules.currency != currency or "daily_max" not in rules.policy:
        return None
    return read_micros(rules.policy["daily_max"])


def _spending(
    account: AccountView, spender: str, currency: str, days: int, cap: int | None, cap_name: str
) -> Spending:
    step_s, totals = STEPS_S[days], account.state.totals
    # The last step ends with this minute, so that its 24 hours are those that a cap counts.
    end_s = account.now_s - account.now_s % 60 + 60
    start_s = end_s - days * DAY_S - 60
    edges_s = [start_s, *range(start_s + 60 + step_s, end_s + 1, step_s)]
    wanted_s = {*edges_s, *(edge_s - DAY_S - 60 for edge_s in edges_s)}
    since = {at_s: totals[spender].since(at_s)[0] for at_s in wanted_s}
    steps = [
        Step(
            account.wall_moment(first_s),
            since[first_s] - since[last_s],
            since[last_s - DAY_S - 60] - since[last_s],
        )
        for first_s, last_s in pairwise(edges_s)
    ]
    scopes = rankings.top_domain_scopes(account.tx, account.id, spender, start_s, _MOST_DOMAINS)
    domains = [(scope.partition(" ")[2], totals[scope].since(start_s)[0]) for scope in scopes]
    domains = [(domain, micros) for domain, micros in domains if micros]
    return Spending(currency, steps, *totals[spender].since(start_s), cap, cap_name, domains)
