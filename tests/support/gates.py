"""Real gates for tests: on a thread with a clock that the test moves, or in a process."""

import os
import secrets
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import httpx2

from policy_service.folder import DataFolder, Given
from policy_service.server import serve_in_background
from policy_service.settings import BRIEFLY
from spendgate import Gate, Owner

POLICY = {
    "currency": "USD",
    "per_tx_max_minor": 100,
    "daily_max_minor": 500,
    "allowed_domains": ["api.example.com"],
}
PURCHASE = {"url": "https://api.example.com/search", "amount": "1", "currency": "USD"}
SPENDGATE = str(Path(sys.executable).with_name("spendgate"))


def clean_environment(**variables):
    """The environment of a new terminal, without any Spendgate setting but those given."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("SPENDGATE_")}
    return kept | {name: str(value) for name, value in variables.items()}


class Clock:
    """The real time, until a test sets or moves it. From then on it stands still."""

    def __init__(self):
        self.fixed_s = None

    def __call__(self):
        return time.time() if self.fixed_s is None else self.fixed_s

    def set(self, unix_s):
        self.fixed_s = unix_s

    def advance(self, seconds):
        self.fixed_s = self() + seconds


class Agent:
    def __init__(self, account, issued):
        self.account = account
        self.id, self.name = issued.credential_id, issued.name
        self.key, self.key_id = issued.key, issued.key_id

    def ask(self, **fields):
        """The raw reply to PURCHASE with these fields changed. None leaves a field out."""
        body = {name: value for name, value in (PURCHASE | fields).items() if value is not None}
        return self.account.gate.call(self.key, "POST", "/v1/authorize_spend", json=body)

    def codes(self, **fields):
        """The reasons for a signed decision; an allow has none."""
        return [reason["code"] for reason in self.ask(**fields).json()["reasons"]]

    def call(self, method, path, **options):
        return self.account.gate.call(self.key, method, path, **options)

    def run_with_lease(self):
        body = {"label": "nightly", "remote_control": True}
        run_id = self.call("POST", "/v1/runs", json=body).json()["run_id"]
        lease = self.call("POST", f"/v1/runs/{run_id}/leases", json={"at_least": "0.1"}).json()
        return {"run_id": run_id, "lease_id": lease["lease_id"]}

    def sdk(self, **options):
        gate = self.account.gate
        return gate.closing.enter_context(Gate(gate.url, self.key, **options))


class Account:
    def __init__(self, gate, name, owner_key):
        self.gate, self.name, self.owner_key = gate, name, owner_key
        self.owner = gate.closing.enter_context(Owner(gate.url, owner_key))

    def call(self, method, path, **options):
        return self.gate.call(self.owner_key, method, path, **options)

    def agent(self, name=None, **policy):
        """A new credential under POLICY with these fields changed. None leaves a field out."""
        policy = {field: value for field, value in (POLICY | policy).items() if value is not None}
        name = name or f"agent-{secrets.token_hex(4)}"
        return Agent(self, self.owner.issue_credential(name, policy))

    def size(self):
        return self.owner.account().ledger_size


class _RunningGate:
    """Start it again after stopping it, and it has the same folder and a new address."""

    def __init__(self, path, database_url=None):
        self.folder = DataFolder(path, Given(database_url))

    def _connect(self, serving):
        self.url, self.operator_key = serving.url, serving.operator_key
        limits = httpx2.Limits(max_connections=None)
        self.http = self.closing.enter_context(
            httpx2.Client(
                base_url=self.url, trust_env=False, verify=False, timeout=30, limits=limits
            )
        )

    def call(self, key, method, path, headers=None, **options):
        headers = {"authorization": f"Bearer {key}", **(headers or {})}
        return self.http.request(method, path, headers=headers, **options)

    def first_account(self):
        return Account(self, "default", self.folder.owner_key.read_text().strip())

    def new_account(self, name=None):
        name = name or f"account-{secrets.token_hex(4)}"
        reply = self.call(self.operator_key, "POST", "/v1/operator/accounts", json={"name": name})
        return Account(self, name, reply.raise_for_status().json()["key"])

    def stop(self):
        self.closing.close()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class ThreadGate(_RunningGate):
    def __init__(self, path, settings=BRIEFLY, database_url=None):
        super().__init__(path, database_url)
        self.clock, self.settings = Clock(), settings

    def start(self):
        self.closing = ExitStack()
        self._connect(
            self.closing.enter_context(serve_in_background(self.folder, self.clock, self.settings))
        )


class ProcessGate(_RunningGate):
    """`spendgate serve`, as users run it."""

    def __init__(self, path, *options, database_url=None, **variables):
        super().__init__(path, database_url)
        self.options, self.variables = list(map(str, options)), variables
        if database_url:
            self.variables["SPENDGATE_DATABASE_URL"] = database_url

    def start(self):
        self.launch()
        self.await_ready()

    def launch(self):
        self.closing = ExitStack()
        command = [SPENDGATE, "serve", "--data-dir", str(self.folder.path), "--port", "0"]
        self.process = subprocess.Popen(
            command + self.options,
            env=clean_environment(**self.variables),
            stdout=subprocess.PIPE,
            text=True,
        )
        self.closing.enter_context(self.process)
        self.closing.callback(self.process.terminate)

    def await_ready(self):
        welcome = self.process.stdout.readline()
        assert "is serving at" in welcome, "the gate exited"
        url = welcome.split()[-1]
        self._connect(next(s for s in self.folder.servings() if url in (s.url, s.tls_url)))

    def kill(self):
        self.process.kill()
        self.process.wait()
