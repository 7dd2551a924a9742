"""A good request to each route of the OpenAPI document, on objects that exist."""

import secrets

from policy_service.api.app import GateApp
from policy_service.gate.catalog import ROUTED
from tests.api.checks import claims_of, ok

TOKEN = {"network": "eip155:56", "asset": "0x55d398326f99059fF775485246999027B3197955"}
HOOK = {"url": "https://hooks.example.com/a"}  # the shared gate sends no alerts
DOCUMENT = GateApp().openapi()
OPERATIONS = {
    f"{method.upper()} {path}": operation
    for path, methods in DOCUMENT["paths"].items()
    for method, operation in methods.items()
}
EXAMPLES = {each.route: next(iter(each.examples.values()), None) for each in ROUTED}


class Scene:
    """An account with a key of each role, and one object for each path parameter."""

    def __init__(self, gate, account=None):
        self.gate = gate
        self.account = account or gate.new_account()
        self.agent = self.account.agent("shopper")
        allow = ok(self.agent.ask(memo="a memo"))
        self.account.owner.set_asset(**TOKEN, currency="USD", decimals=18)
        self.account.owner.set_account_policy(currency="USD", daily_max=50)
        approval_id = self._ask_for_approval()
        destination = self.account.owner.add_alert_destination(HOOK["url"])
        self.keys = {
            "owner": self.account.owner_key,
            "responder": self.account.owner.issue_key("responder").key,
            "auditor": self.account.owner.issue_key("auditor").key,
            "agent": self.agent.key,
            "operator": gate.operator_key,
        }
        self.ids = {
            "id": self.agent.id,
            "version": 1,
            "key_id": self.account.owner.issue_key("auditor").key_id,
            "receipt_id": allow["receipt_id"],
            "seq": claims_of(allow["receipt"])["seq"],
            "name": self.account.name,
            "approval_id": approval_id,
            **self.agent.run_with_lease(),
            "destination_id": destination.destination_id,
        }

    def _ask_for_approval(self):
        self.account.owner.change_policy("shopper", per_tx_max=2, approval_above=1)
        return self.agent.ask(amount="2").json()["approval_id"]

    def call(self, route, key):
        method, path = route.split()
        # A declaration's example serves, unless it must name something in this account.
        body = {
            "POST /v1/credentials": {"name": "another"},
            "PATCH /v1/credentials/{id}/policy": {"daily_max": "9"},
            "POST /v1/keys": {"role": "agent", "credential_id": self.agent.id},
            "POST /v1/settlements": {"receipt_id": self.ids["receipt_id"], "success": True},
            "POST /v1/operator/accounts": {"name": f"account-{secrets.token_hex(4)}"},
        }.get(route, EXAMPLES.get(route))
        headers = {} if key is None else {"authorization": f"Bearer {key}"}
        query = {"inclusion": {"seq": 1}, "consistency": {"old_size": 1}}.get(path.split("/")[-1])
        return self.gate.http.request(
            method, path.format(**self.ids), params=query, json=body, headers=headers
        )
