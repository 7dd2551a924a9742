"""Public test data, which is read in place from a folder beside the checkout."""

import json
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
DATA = REPOSITORY.parent / "shared" / "data"


def public_json(name):
    if not (DATA / name).exists():
        pytest.skip(f"the public test data {name} is absent")
    return json.loads((DATA / name).read_bytes())
