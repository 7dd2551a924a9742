"""What a ledger adds up to: spend, denials and policy changes, as rows."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from typing import Any, NamedTuple

from policy_service.policies.words import differences
from policy_service.rules import entries
from policy_service.rules.tokens import normal_address
from spendgate.models import AccountPolicy, Policy
from spendgate.money import format_micros, read_micros

Row = dict[str, Any]

_GROUPS = ("credential", "domain", "payee", "day")


@dataclass(slots=True)
class _Spend:
    allows: int = 0
    micros: int = 0
    testnet_micros: int = 0
    released_micros: int = 0


class _Place(NamedTuple):
    payee: str
    day: str


class Report:
    """Takes every entry in order, and counts those dated within `span_s`."""

    def __init__(self, zone: tzinfo, span_s: range) -> None:
        self._zone, self._span_s = zone, span_s
        self._names: dict[str, str] = {}
        self._policies: dict[str | None, AccountPolicy] = {}
        self._spend: dict[str, dict[tuple[str, str], _Spend]] = {
            group: defaultdict(_Spend) for group in _GROUPS
        }
        self._allows: list[_Place | None] = []
        """By `seq`, for the allows that count. A release is shown on its allow's day."""
        self._places: dict[_Place, _Place] = {}
        """One copy of each, which many allows share."""
        self._denials: Counter[str] = Counter()
        self._changes: list[Row] = []

    def add(self, entry: entries.Entry) -> None:
        if entry["kind"] == "credential_issued":
            self._names[entry["credential_id"]] = entry["name"]
        elif entry["kind"] == "policy_set":
            self._add_policy(entry, entry["credential_id"], Policy.model_validate(entry["policy"]))
        elif entry["kind"] == "account_policy_set":
            self._add_policy(entry, None, AccountPolicy.model_validate(entry["policy"]))
        elif entry["kind"] == "spend_released":
            self._add_release(entry)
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
        payee = normal_address(terms["pay_to"] or "") if terms else ""
        place = _Place(payee, _day(allow["iat"] // 60, self._zone))
        self._allows += [None] * (allow["seq"] - len(self._allows))
        self._allows.append(self._places.setdefault(place, place))
        for spend in self._rows_of(allow, place):
            spend.allows += 1
            spend.micros += micros
            if "token" in allow and allow["token"]["testnet"]:
                spend.testnet_micros += micros

    def _add_release(self, release: entries.SpendReleased) -> None:
        if release["of"] < len(self._allows) and (place := self._allows[release["of"]]):
            for spend in self._rows_of(release, place):
                spend.released_micros += read_micros(release["amount"])

    def _rows_of(
        self, entry: entries.Decision | entries.SpendReleased, place: _Place
    ) -> list[_Spend]:
        currency = entry["currency"] or ""
        names = (self._names[entry["credential_id"]], entry["domain"], *place)
        return [
            self._spend[group][name, currency] for group, name in zip(_GROUPS, names, strict=True)
        ]

    def _add_policy(
        self,
        entry: entries.PolicySet | entries.AccountPolicySet,
        credential_id: str | None,
        after: AccountPolicy,
    ) -> None:
        before, self._policies[credential_id] = self._policies.get(credential_id), after
        if entry["iat"] in self._span_s:
            made = {
                "at": datetime.fromtimestamp(entry["iat"], self._zone).isoformat(),
                "credential": self._names[credential_id] if credential_id else "(account)",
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
                "of_which_released": format_micros(spend.released_micros, currency),
            }
            for (name, currency), spend in found
        ]


@lru_cache(maxsize=4)
def _day(minute: int, zone: tzinfo = UTC) -> str:
    return datetime.fromtimestamp(minute * 60, zone).date().isoformat()
