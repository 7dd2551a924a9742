"""What the gate of rules 1 saved in `1-rules`, by way of `make_rules.py`. Never remake it."""

import gzip
import json
from pathlib import Path

from spendgate import jws

SAVED = Path(__file__).with_name("1-rules")
KEY_SET = SAVED / "jwks.json"


def read(name):
    return gzip.decompress((SAVED / f"{name}.gz").read_bytes())


def unpack(folder, *names):
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).write_bytes(read(name))
    return folder


ENTRIES = read("export.txt").decode().partition("\n\n")[0].split()
CLAIMS = [jws.unverified_claims(entry) for entry in ENTRIES]
DECISIONS = [claims for claims in CLAIMS if claims["kind"] == "decision"]
ANSWERS = json.loads(read("answers.json"))
KEYS = json.loads(read("keys.json"))
