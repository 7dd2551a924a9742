"""Comparing what one account's clients saw with its ledger, promise by promise."""

from base64 import b64decode
from bisect import bisect_left
from collections import Counter, defaultdict
from decimal import Decimal
from itertools import accumulate, pairwise
from math import inf
from operator import itemgetter
from typing import NamedTuple

import jwt

from ledger.merkle import Frontier, leaf_hash
from tests.faults.caps import in_ledger_time, overspends, terms_of

_ENTRY_ENDINGS = {"freeze": "frozen", "unfreeze": "unfrozen", "revoke": "revoked"}
_STATUSES = {"spend": {None, 200, 403, 429, 503}}
_OWNERS_STATUSES = {None, 200, 201, 409, 503}
_TOLERATED_LAG_S = 5  # a gate waits for a clock that is no further behind its last entry


class Violation(NamedTuple):
    promise: int
    detail: str


class Checker:
    def __init__(self, calls, tokens, jwks):
        """`tokens` is the ledger as it was exported after the last call."""
        self.calls, self.tokens = calls, tokens
        self.spends = [call for call in calls if call.verb == "spend"]
        self.signed = [call for call in self.spends if call.status in (200, 403)]
        self.receipts = {call.reply["receipt"] for call in self.signed}
        self.claims, self._forged = {}, []
        key = jwt.PyJWK(jwks["keys"][0])
        for token in {*tokens, *self.receipts}:
            try:
                options = {"verify_exp": False, "verify_iat": False}
                self.claims[token] = jwt.decode(token, key, ["EdDSA"], options)
            except jwt.InvalidSignatureError:
                self.claims[token] = jwt.decode(token, options={"verify_signature": False})
                self._forged.append(self.claims[token]["seq"])
        self.entries = [self.claims[token] for token in tokens]
        self.lost = [self.claims[token] for token in self.receipts.difference(tokens)]
        # An allow that the ledger has lost was paid all the same.
        paid = [each for each in self.lost if each["decision"] == "allow"]
        self.happened = sorted(self.entries + paid, key=itemgetter("seq"))
        self.allows = [each for each in self.happened if each.get("decision") == "allow"]

    def violations(self):
        promises = (self._caps, self._durability, self._stops, self._failing_closed, self._history)
        return [
            Violation(number, detail)
            for number, broken in enumerate(promises, 1)
            for detail in broken()
        ]

    def confirmed(self, *verbs):
        return [call for call in self.calls if call.verb in verbs and call.status in (200, 201)]

    def _caps(self):
        yield from overspends(self.happened)
        for key, count in Counter(each["idempotency_key"] for each in self.allows).items():
            if count > 1:
                yield f"the idempotency key {key} was allowed {count} times"
        yield from self._ledger_time()

    def _ledger_time(self):
        """Time that ran ahead would empty windows early, and time that stood still never would."""
        made_during = {
            call.reply["receipt"]: call for call in self.signed if not call.reply["replayed"]
        }
        # How far ledger time is ahead of the clock's forward travel. It may only fall.
        least_lead_s = inf
        for token, (at_s, entry) in zip(self.tokens, in_ledger_time(self.entries), strict=True):
            if not (call := made_during.get(token)):
                continue
            before, after = call.clock_before, call.clock_after
            if (gain_s := at_s - after.travelled_s - least_lead_s) > 1:
                yield f"by entry {entry['seq']}, ledger time has gained {gain_s:.0f} s on the clock"
                least_lead_s = inf
            least_lead_s = min(least_lead_s, at_s - before.travelled_s)
            on_time = before.wall_s - 1 <= entry["iat"] <= after.wall_s + _TOLERATED_LAG_S
            if before.steps == after.steps and not on_time:
                yield f"entry {entry['seq']} is not dated by the clock"

    def _durability(self):
        for claims in self.lost:
            yield f"the receipt for {claims['decision']} {claims['seq']} is not in the ledger"
        policies = {
            (entry.get("credential_id"), entry["version"]): terms_of(entry["policy"])
            for entry in self.entries
            if "policy" in entry
        }
        for call in self.confirmed("policy", "issue"):
            sent = call.sent if call.verb == "policy" else call.sent.get("policy")
            version = call.reply.get("credential_id"), call.reply.get("version", 1)
            if sent and policies.get(version) != terms_of(sent):
                yield f"the confirmed policy {version} is not in the ledger as it was sent"
        unrecorded = Counter(
            (call.credential_id, _ENTRY_ENDINGS[call.verb])
            for call in self.confirmed(*_ENTRY_ENDINGS)
            if call.reply["changed"]
        ) - Counter(map(_switch, self.entries))
        for (scope, ending), count in unrecorded.items():
            yield f"{scope or 'the account'} was {ending} {count} more times than the ledger says"

    def _stops(self):
        for call in self.calls:
            if call.urgent and call.status not in (None, 200):
                yield f"a freeze on a full disk got {call.status}: {call.reply}"
        for call in self.sent_while_stopped():
            if call.status == 200:
                seq = self.claims[call.reply["receipt"]]["seq"]
                yield f"allow {seq} answered a request sent after a stop had returned"
        stopped = set()
        for entry in self.happened:
            scope, ending = _switch(entry)
            if ending in ("frozen", "revoked"):
                stopped.add((scope, ending))
            elif ending == "unfrozen":
                stopped.discard((scope, "frozen"))
            elif entry.get("decision") == "allow" and stopped.intersection(
                [(None, "frozen"), (scope, "frozen"), (scope, "revoked")]
            ):
                yield f"allow {entry['seq']} follows a stop in the ledger"

    def sent_while_stopped(self):
        """The decisions that began after a stop returned, and ended before it could be lifted."""
        unfreezes = defaultdict(list)
        for call in self.calls:
            if call.verb == "unfreeze":  # one that was never confirmed may have counted too
                unfreezes[call.credential_id].append(call)
        spans = defaultdict(list)
        for stop in self.confirmed("freeze", "revoke"):
            lifting = unfreezes[stop.credential_id] if stop.verb == "freeze" else ()
            end_s = min((u.sent_s for u in lifting if u.ended_s > stop.sent_s), default=inf)
            spans[stop.credential_id].append((stop.ended_s, end_s))
        held_until_s = {scope: _greatest_before(each) for scope, each in spans.items()}
        return [
            call
            for call in self.signed
            if any(
                call.ended_s < held_until_s[scope](call.sent_s)
                for scope in held_until_s.keys() & {None, call.credential_id}
            )
        ]

    def _failing_closed(self):
        for call in self.calls:
            if call.status not in _STATUSES.get(call.verb, _OWNERS_STATUSES):
                yield f"a {call.verb} got {call.status}: {call.reply}"
        for call in self.spends:
            if call.status not in (200, 403):
                if "receipt" in (call.reply or ()):
                    yield f"a {call.status} came with a receipt"
                continue
            claims = self.claims[call.reply["receipt"]]
            meant = "allow" if call.status == 200 else "deny"
            if {claims["decision"], call.reply["decision"]} != {meant}:
                yield f"a {call.status} came with {claims['decision']} {claims['seq']}"
            if _purchase(claims["credential_id"], claims) != _asked(call):
                yield f"receipt {claims['seq']} answered another request"
        asked, policies = set(map(_asked, self.spends)), {}
        for entry in self.happened:
            if entry["kind"] == "policy_set":
                policies[entry["credential_id"]] = entry["policy"]
            elif entry.get("decision") == "allow":
                policy = policies.get(entry["credential_id"], {})
                listed = entry["domain"] in policy.get("allowed_domains", ())
                if not listed or entry["currency"] != policy["currency"]:
                    yield f"no policy covers allow {entry['seq']}"
                if _purchase(entry["credential_id"], entry) not in asked:
                    yield f"nobody asked for allow {entry['seq']}"

    def _history(self):
        for seq in self._forged:
            yield f"entry {seq} has a bad signature"
        if [entry["seq"] for entry in self.entries] != list(range(len(self.entries))):
            yield "the entries are not numbered in order"
        for (before_s, _), (at_s, entry) in pairwise(in_ledger_time(self.entries)):
            if at_s < before_s:
                yield f"ledger time goes backwards at entry {entry['seq']}"
        for seq, count in Counter(claims["seq"] for claims in self.claims.values()).items():
            if count > 1:
                yield f"a fork: {count} entries were signed as number {seq}"
        tree, roots = Frontier(), {}
        for token in self.tokens:
            tree.append(leaf_hash(token.encode()))
            roots[tree.size] = tree.root()
        last_seq_before = _greatest_before(
            (call.ended_s, self.claims[call.reply["receipt"]]["seq"]) for call in self.signed
        )
        for call in self.confirmed("checkpoint"):
            _, size, root, *_ = call.reply.splitlines()
            if roots.get(int(size)) != b64decode(root):
                yield f"a fork: the ledger does not extend the checkpoint of size {size}"
            if last_seq_before(call.sent_s) >= int(size):
                yield f"the checkpoint of size {size} leaves out a receipt given before it"


def _switch(entry):
    return entry.get("credential_id"), entry["kind"].rpartition("_")[2]


def _purchase(credential_id, fields):
    names = ("idempotency_key", "domain", "currency")
    return credential_id, Decimal(fields["amount"]), *(fields[name] for name in names)


def _asked(call):
    return _purchase(call.credential_id, call.sent)


def _greatest_before(timed_values):
    """A function from a time to the greatest of the values before it."""
    ordered = sorted(timed_values)
    times_s = [time_s for time_s, _ in ordered]
    greatest = list(accumulate((value for _, value in ordered), max, initial=-inf))
    return lambda time_s: greatest[bisect_left(times_s, time_s)]
