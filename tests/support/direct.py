"""The gate's operations without HTTP, for tests that must control what shares a batch."""

import asyncio
from contextlib import asynccontextmanager

from policy_service.folder import DataFolder, Given
from policy_service.gate.admin import credentials
from policy_service.gate.spending.decisions import authorize_spend
from policy_service.gate.startup import open_gate
from spendgate.models import CredentialInput, SpendRequest
from tests.support.gates import POLICY, PURCHASE, Clock


class DirectGate:
    def __init__(self, service, owner, clock):
        self.service, self.owner, self.clock = service, owner, clock

    async def run(self, operation, *args):
        return await self.service.run(self.owner, operation, *args)

    async def agent(self, name="shopper", **policy):
        wanted = CredentialInput(name=name, policy=POLICY | policy)
        issued = await self.run(credentials.issue_agent_credential, wanted)
        return await self.service.authenticate(issued.key)

    def ask(self, agent, **fields):
        """Requests that are asked for together reach the writer together."""
        request = SpendRequest(**PURCHASE | fields)
        return asyncio.ensure_future(self.service.run(agent, authorize_spend, request))


@asynccontextmanager
async def direct_gate(path, clock=None, database_url=None):
    folder, clock = DataFolder(path, Given(database_url)), clock or Clock()
    async with open_gate(folder, "operator", clock) as service:
        owner = await service.authenticate(folder.owner_key.read_text().strip())
        yield DirectGate(service, owner, clock)
