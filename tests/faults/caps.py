"""Judging allows against policies, in ledger time. It shares no code with the gate's rules."""

from bisect import bisect_left
from collections import defaultdict
from decimal import Decimal
from math import inf

_WINDOWS_S = {"1m": 60, "1h": 3600, "daily": 86400, "lifetime": inf}


def limits_of(policy):
    """Window, most money and most purchases."""
    every = [{"window": "daily", "max": policy["daily_max"]}, *policy["limits"]]
    return [(each["window"], Decimal(each["max"]), each.get("max_count", inf)) for each in every]


def terms_of(policy):
    """What a policy means, whether as it was sent or as the ledger holds it."""
    per_purchase = Decimal(policy.get("per_tx_max", "Infinity"))
    return policy["currency"], policy.get("allowed_domains"), per_purchase, limits_of(policy)


def in_ledger_time(entries):
    """Each entry with its `iat` plus the offset of the latest `clock_adjusted`."""
    offset_s = 0
    for entry in entries:
        if entry["kind"] == "clock_adjusted":
            offset_s = entry["offset_s"]
        yield entry["iat"] + offset_s, entry


def overspends(entries):
    """`entries` are claims, in order. The scope None is the account."""
    policies = {}
    times_s, totals = defaultdict(list), defaultdict(lambda: [Decimal(0)])
    for at_s, entry in in_ledger_time(entries):
        if entry["kind"] in ("policy_set", "account_policy_set"):
            policies[entry.get("credential_id")] = entry["policy"]
        if entry.get("decision") != "allow":
            continue
        amount, allow = Decimal(entry["amount"]), f"allow {entry['seq']}"
        for scope in (entry["credential_id"], None):
            times_s[scope].append(at_s)
            totals[scope].append(totals[scope][-1] + amount)
            if scope not in policies:
                continue  # promise 4's business
            _, _, per_purchase, limits = terms_of(policies[scope])
            if amount > per_purchase:
                yield f"{allow} is for {amount}, over the cap of {per_purchase} a purchase"
            for window, most, most_count in limits:
                first = bisect_left(times_s[scope], at_s - _WINDOWS_S[window])
                spent, count = totals[scope][-1] - totals[scope][first], len(times_s[scope]) - first
                whose = f"the {window} cap of {scope or 'the account'}"
                if spent > most:
                    yield f"{allow} takes {whose} to {spent} of {most}"
                if count > most_count:
                    yield f"{allow} takes {whose} to {count} purchases of {most_count}"
