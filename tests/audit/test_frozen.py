"""Nothing that a later release may edit can change a replay."""

import json
import subprocess
import sys
from dataclasses import astuple
from hashlib import sha256
from itertools import product
from string import ascii_uppercase

import grimp

from policy_service.audit.replay import Replay
from policy_service.rules.apply import KINDS, apply
from policy_service.rules.decide import decide
from policy_service.rules.leases import lease_objections
from policy_service.rules.state import MOST_ACCOUNT_DOMAINS, MOST_CREDENTIAL_DOMAINS
from policy_service.rules.tokens import TOKENS, V1_NETWORKS
from spendgate.canonical import DEFAULT_PORTS, format_micros
from spendgate.trust import HANDOVER_GRACE_S
from tests.audit.by_hand import AGENT, NOON_S, POLICY, allow, opened
from tests.formats.rules_1 import KEY_SET, unpack
from tests.support.shared import REPOSITORY

# It runs in a process of its own, so that the edits come before the replay is imported.
EDITED_REPLAY = """
import sys
from pathlib import Path
import iso4217
from policy_service import assets
from spendgate import hosts, models, money
from spendgate.models import policy, spend, x402

assets.NETWORK_NAMES |= {"story": "eip155:1514", "base": "eip155:1"}
assets.BUILT_IN.clear()
for typed in (x402.Terms, spend.Purchase):
    typed.__annotations__["extra"] = str
models.Policy = models.AccountPolicy = policy.Policy = policy.AccountPolicy = None
hosts.parse_authority = hosts.parse_url = x402.price_field = iso4217.Currency = None
money.MAX_MAJOR = money.MAX_MICROS = 0

from policy_service.audit.files import Export, read_keys
from policy_service.audit.verify import verify

proved = verify(Export(open(sys.argv[1], "rb")), trusted=read_keys(Path(sys.argv[2])))
print(proved.allows, proved.denies, sum("The facts behind" in each for each in proved.unproved))
"""


def digest(table):
    return sha256(json.dumps(table, sort_keys=True).encode()).hexdigest()[:16]


def test_the_frozen_tables_are_as_they_were_released():
    assert digest(V1_NETWORKS) == "6e071ee3aaac1430"
    assert digest(sorted(map(astuple, TOKENS.values()))) == "766ce7b9c1c84c23"
    codes = map("".join, product(ascii_uppercase, repeat=3))
    assert digest({code: format_micros(10**6, code) for code in codes}) == "299fba8950522a95"
    assert (DEFAULT_PORTS, HANDOVER_GRACE_S) == ({"https": 443, "http": 80}, 360)
    assert (MOST_CREDENTIAL_DOMAINS, MOST_ACCOUNT_DOMAINS) == (10_000, 100_000)


def test_the_makers_under_rules_1_are_as_they_were_released():
    makers = [(name, r) for name, kind in KINDS.items() for r in kind.makers if kind.makers[r] == 1]
    assert digest(sorted(makers)) == "c2552eb02ea33689"


def test_the_replay_imports_nothing_that_may_be_edited():
    graph = grimp.build_graph(
        "policy_service", "spendgate", "ledger", exclude_type_checking_imports=True, cache_dir=None
    )
    imported = graph.find_upstream_modules("policy_service.audit.replay")
    frozen = ("policy_service.audit.", "policy_service.rules", "ledger.")
    assert {name for name in imported if not name.startswith(frozen)} == {
        "spendgate.canonical",
        "spendgate.jws",
    }


def test_edits_to_the_wire_models_and_the_gates_tables_change_no_verdict(tmp_path):
    export = unpack(tmp_path, "export.txt") / "export.txt"
    command = [sys.executable, "-c", EDITED_REPLAY, export, KEY_SET]
    assert subprocess.check_output(command, cwd=REPOSITORY, text=True) == "38 68 0\n"


def test_a_rule_that_is_not_known_denies():
    """No ledger can hold this verdict, since such a policy fails the audit."""
    ledger = opened()
    replay = Replay(ledger.trusted)
    list(replay.entries(map(str.encode, ledger.entries)))
    state = replay.state
    newer = {"version": 2, "seq": len(ledger), "policy": POLICY | {"weekly_max": "0.00"}}
    apply(state, ledger.claims(-1) | newer)
    assert decide(state, allow(), NOON_S).claims()["reasons"] == ["unknown_rule"]
    credential, now = state.credentials[AGENT["credential_id"]], state.clock.now(NOON_S, {})
    assert [each.code for each in lease_objections(state, credential, 1, now)] == ["unknown_rule"]
