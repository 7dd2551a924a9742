"""What a ledger adds up to: spend, denials and policy changes, as rows."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from typing import Any

from policy_service.policy_words import differences
from policy_service.rules import entries
from policy_service.rules.assets import normal_address
from spendgate.models import Policy
from spendgate.money import format_micros, read_micros

Row = dict[str, Any]

_GROUPS = ("credential", "domain", "payee", "day")


@dataclass(slots=True)
class _Spend:
    allows: int = 0
    micros: int = 0
    testnet_micros: int = 0


class Report:
    """Takes every entry in order, and counts those dated within `span_s`."""

    def __init__(self, zone: tzinfo, span_s: range) -> None:
        self._zone, self._span_s = zone, span_s
        self._names: dict[str, str] = {}
        self._policies: dict[str, Policy] = {}
        self._spend: dict[str, dict[tuple[str, str], _Spend]] = {
            group: defaultdict(_Spend) for group in _GROUPS
        }
        self._denials: Counter[str] = Counter()
        self._changes: list[Row] = []

    def add(self, entry: entries.Entry) -> None:
        if entry["kind"] == "credential_issued":
            self._names[entry["credential_id"]] = entry["name"]
        elif entry["kind"] == "policy_set":
            self._add_policy(entry)
        elif entry["iat"] not in self._span_s:
            return
        elif entry["kind"] == "denials_counted":
            self._denials["too_many_denials"] += entry["count"]
        elif entry["kind"] == "decision":
            self._denials.update(entry["reasons"])
            if entry["decision"] == "allow":
                self._add_allow(entry)

    def _add_allow(self, allow: entries.Decision) -> None:
        micros, terms = read_micros(allow["amount"] or "0"), allow.get("x402")
        names = (
            self._names[allow["credential_id"]],
            allow["domain"],
            normal_address(terms["pay_to"] or "") if terms else "",
            _day(allow["iat"] // 60, self._zone),
        )
        for group, name in zip(_GROUPS, names, strict=True):
            spend = self._spend[group][name, allow["currency"] or ""]
            spend.allows += 1
            spend.micros += micros
            if "token" in allow and allow["token"]["testnet"]:
                spend.testnet_micros += micros

    def _add_policy(self, entry: entries.PolicySet) -> None:
        before = self._policies.get(entry["credential_id"])
        after = self._policies[entry["credential_id"]] = Policy.model_validate(entry["policy"])
        if entry["iat"] in self._span_s:
            made = {
                "at": datetime.fromtimestamp(entry["iat"], self._zone).isoformat(),
                "credential": self._names[entry["credential_id"]],
                "version": entry["version"],
                "by": entry["by"],
            }
            self._changes += [made | each._asdict() for each in differences(before, after)]

    def sections(self) -> dict[str, list[Row]]:
        return {
            **{group: self._spend_rows(group) for group in _GROUPS},
            "denials": [{"reason": code, "denials": n} for code, n in self._denials.most_common()],
            "policies": self._changes,
        }

    def _spend_rows(self, group: str) -> list[Row]:
        found = sorted(self._spend[group].items())
        if group != "day":
            found.sort(key=lambda item: (item[0][1], -item[1].micros))
        return [
            {
                group: name or None,
                "currency": currency,
                "allows": spend.allows,
                "amount": format_micros(spend.micros, currency),
                "of_which_testnet": format_micros(spend.testnet_micros, currency),
            }
            for (name, currency), spend in found
        ]


@lru_cache(maxsize=4)
def _day(minute: int, zone: tzinfo = UTC) -> str:
    return datetime.fromtimestamp(minute * 60, zone).date().isoformat()
