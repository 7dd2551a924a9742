"""Gates that do nothing of their own accord, so that a test decides when a sweep goes on."""

import math
from contextlib import asynccontextmanager

from policy_service.folder import DataFolder, Given
from policy_service.gate.housekeeping import Housekeeper
from policy_service.gate.startup import open_writer
from policy_service.settings import Settings
from tests.support.direct import DirectGate


@asynccontextmanager
async def bare_gate(path, clock, database_url=None):
    """Closing it leaves the database as a crash would, unless `tidy_up` is called first."""
    folder = DataFolder(path, Given(database_url))
    settings = Settings(keeps_house=False, sends_alerts=False)
    with folder.held():
        async with open_writer(folder, "operator", clock, settings) as (service, writer):
            owner = await service.authenticate(folder.owner_key.read_text().strip())
            gate = DirectGate(service, owner, clock)
            gate.writer, gate.tidy_up = writer, Housekeeper(service, writer, 0).tidy_up
            yield gate


def shrink_sweeps(monkeypatch, *, at_entries, rows):
    """A sweep then begins after `at_entries`, and saves about `rows` with each batch."""
    for name, value in {
        "gate.account.SWEEP_AT_ENTRIES": at_entries,
        "gate.account.SWEEP_AFTER_S": math.inf,
        "gate.account._SWEEP_ROWS": rows,
        "gate.account._SWEEP_ROWS_AN_ENTRY": 0,
        "gate.account._HURRIED_ROWS": 4 * rows,
        "store.backlog._STEP_ROWS": 2,
    }.items():
        monkeypatch.setattr(f"policy_service.{name}", value)
