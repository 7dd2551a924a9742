"""Go's sumdb packages share no code with ours, and must accept what the gate serves."""

import json
import os
import subprocess
from pathlib import Path

from ledger.note import verifier_key
from spendgate import jws
from tests.support.tools import require

# Where Debian's golang-golang-x-mod-dev puts them. Taken before the fixtures move HOME.
ENVIRONMENT = os.environ | {"GO111MODULE": "off", "GOPATH": "/usr/share/gocode"}


def test_go_accepts_checkpoints_and_proofs(agent, tmp_path):
    go, program = require("Go", "go"), tmp_path / "sumdb"
    source = Path(__file__).with_name("sumdb") / "main.go"
    subprocess.run([go, "build", "-o", program, source], env=ENVIRONMENT, check=True)

    owner, checkpoints = agent.account.owner, {}
    for _ in range(30):
        agent.ask()
        checkpoints[agent.account.size()] = owner.checkpoint()
    entries = list(owner.entries())
    steps = [
        {
            "Checkpoint": checkpoint,
            "Entry": entries[size - 1],
            "Inclusion": owner.inclusion_proof(size - 1).hashes,
            "Consistency": owner.consistency_proof(size).hashes,
        }
        for size, checkpoint in checkpoints.items()
    ]
    key = verifier_key(owner.account().origin, jws.parse_public_key(owner.key_set().keys[0].x))

    def check():
        given = json.dumps({"Key": key, "Last": owner.checkpoint(), "Steps": steps})
        return subprocess.run([program], input=given, capture_output=True, text=True)

    assert check().stdout == "30\n"
    steps[7]["Entry"] = entries[0]
    assert "invalid transparency proof" in check().stderr
