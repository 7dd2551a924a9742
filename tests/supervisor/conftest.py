import json
from contextlib import ExitStack
from itertools import count

import pytest

from tests.supervisor.supervised import PRICES, Supervised
from tests.support.providers import Provider


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider


@pytest.fixture
def supervised(provider, tmp_path):
    """Starts `spendgate run` with these flags, in front of the stand-in."""
    numbers, prices = count(), tmp_path / "prices.json"
    prices.write_text(json.dumps({"prices": PRICES}))
    with ExitStack() as runs:

        def start(*flags, agent=None, verb=("run",), **options):
            if agent:
                options |= {"SPENDGATE_URL": agent.account.gate.url}
                options |= {"SPENDGATE_AGENT_KEY": agent.key}
            log = tmp_path / f"log-{next(numbers)}.jsonl"
            arguments = (*verb, "--policy", prices, "--log", log, *flags)
            run = Supervised(arguments, log, **provider.variables | options)
            runs.callback(run.close)
            return run

        yield start
