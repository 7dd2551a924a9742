"""Agents and owners that keep a gate busy, and write down all that they see."""

import math
import secrets
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from decimal import Decimal
from functools import partial
from random import Random
from typing import NamedTuple

import httpx2

from policy_service.folder import DataFolder
from tests.faults.history import Call

DOMAIN = "api.example.com"
_AGENTS_AN_ACCOUNT = 3
_SPENDERS, _OWNERS = 9, 3
_MOST_TRIES = 5
_WINDOWS = ("1m", "1h", "lifetime")


class Agent(NamedTuple):
    id: str
    key: str


class Account(NamedTuple):
    name: str
    owner_key: str
    agents: list[Agent]
    idle: list[Agent]
    """Revoked, or never given a policy. They ask too, now and then."""
    read_chance: float
    """How often an owner reads the totals before moving a cap. A read makes the gate save them."""
    spent: defaultdict[str | None, Decimal]
    """What owners go by between reads, by credential. None stands for the account."""


class Client:
    """It asks its own replica first, so that a paused one does not collect every client."""

    def __init__(self, rig, history, seed, number):
        self._rig, self._history, self.random = rig, history, Random(f"{seed} {number}")
        self._home = rig.replicas[number % len(rig.replicas)]
        self.http = httpx2.Client(trust_env=False, verify=False, timeout=30)
        self._asked = []

    def _call(self, account, verb, agent, method, path, body=None, *, urgent=False):
        """The first answer that is not worth a retry, or None."""
        key = agent.key if verb == "spend" else account.owner_key
        for attempt in range(_MOST_TRIES):
            up = [url for each in self._rig.replicas if (url := each.url)]
            if url := (not attempt and self._home.url) or (up and self.random.choice(up)):
                before, sent_s = self._rig.clock.read(), time.monotonic()
                outcome = self._send(key, method, url + path, body)
                asked = account.name, verb, agent and agent.id, body
                call = Call(*asked, sent_s, *outcome, before, self._rig.clock.read(), urgent)
                self._history.add(call)
                if call.status not in (None, 503):
                    return call.reply if call.status < 300 else None
            time.sleep(0.01 * 2**attempt)
        return None

    def _send(self, key, method, url, body):
        try:
            headers = {"authorization": f"Bearer {key}"}
            reply = self.http.request(method, url, json=body, headers=headers)
        except httpx2.TimeoutException:
            return math.inf, None, None
        except httpx2.TransportError:
            return time.monotonic(), None, None
        is_json = "json" in reply.headers.get("content-type", "")
        return time.monotonic(), reply.status_code, reply.json() if is_json else reply.text

    def spend(self, accounts):
        random = self.random
        account = random.choice(accounts)
        agent = random.choice(account.idle if random.random() < 0.05 else account.agents)
        purchase = {
            "domain": DOMAIN if random.random() < 0.98 else "other.example.com",
            "amount": str(Decimal(random.randint(1, 1_000_000)) / 1_000_000),
            "currency": "USD" if random.random() < 0.98 else "EUR",
            "idempotency_key": secrets.token_hex(8),
        }
        if self._asked and random.random() < 0.15:  # as if an earlier reply had been lost
            account, agent, purchase = random.choice(self._asked)
        self._asked = [*self._asked[-20:], (account, agent, purchase)]
        allow = self._call(account, "spend", agent, "POST", "/v1/authorize_spend", purchase)
        if allow and not allow["replayed"]:
            for scope in (agent.id, None):
                account.spent[scope] += Decimal(allow["amount"])
        time.sleep(random.uniform(0, 0.02))

    def govern(self, accounts):
        acts = {self.set_caps: 12, self.freeze: 5, self.keep_checkpoint: 2, self.replace_agent: 0.5}
        (act,) = self.random.choices(list(acts), acts.values())
        account = self.random.choice(accounts)
        act(account, self.random.choice([None, *account.agents]))
        time.sleep(self.random.uniform(0, 0.02))

    def set_caps(self, account, agent):
        """One cap goes near what is spent, so that there are always allows and always a limit."""
        scope = agent and agent.id
        if self.random.random() >= account.read_chance:
            usage = [{"spent": account.spent[scope], "count": 10**6}] * 4
        elif standing := self._call(account, "read", agent, "GET", _path(agent)):
            usage = standing["usage"]
            account.spent[scope] = Decimal(usage[-1]["spent"])
        else:
            return
        policy = self._policy(agent, usage)
        self._call(account, "policy", agent, "PUT", f"{_path(agent)}/policy", policy)

    def _policy(self, agent, usage=()):
        used = [(Decimal(each["spent"]), each["count"]) for each in usage] or [(0, 0)] * 4
        random, scale = self.random, 1 if agent else _AGENTS_AN_ACCOUNT
        room = [1000] * 5
        room[random.randrange(len(room))] = random.randint(-1, 6) * scale
        daily, *caps = [str(max(0, spent + room.pop())) for spent, _ in used]
        limits = [{"window": each, "max": cap} for each, cap in zip(_WINDOWS, caps, strict=True)]
        limits[0]["max_count"] = max(0, used[1][1] + 2 * room.pop())
        policy = {"currency": "USD", "daily_max": daily, "limits": limits}
        own = {"per_tx_max": random.choice(["0.9", "1"]), "allowed_domains": [DOMAIN]}
        return policy | own if agent else policy

    def freeze(self, account, agent):
        self._call(account, "freeze", agent, "POST", f"{_path(agent)}/freeze")
        time.sleep(self.random.uniform(0.02, 0.1))
        self._call(account, "unfreeze", agent, "POST", f"{_path(agent)}/unfreeze")

    @contextmanager
    def urgent_freeze(self, account):
        """Freezes an agent that no other owner touches, so that the gate has to write."""
        agent = account.idle[0]
        self._call(account, "freeze", agent, "POST", f"{_path(agent)}/freeze", urgent=True)
        yield
        self._call(account, "unfreeze", agent, "POST", f"{_path(agent)}/unfreeze")

    def keep_checkpoint(self, account, _=None):
        self._call(account, "checkpoint", None, "GET", "/v1/ledger/checkpoint")

    def replace_agent(self, account, _):
        if new := self._issue(account, with_policy=True):
            place = self.random.randrange(_AGENTS_AN_ACCOUNT)
            old = account.agents[place]
            self._call(account, "revoke", old, "POST", f"{_path(old)}/revoke")
            time.sleep(0.05)  # its spenders carry on
            account.agents[place] = new
            account.idle.append(old)

    def _issue(self, account, *, with_policy):
        wanted = {"name": f"agent-{secrets.token_hex(4)}"}
        if with_policy:
            wanted["policy"] = self._policy(agent=True)
        issued = self._call(account, "issue", None, "POST", "/v1/credentials", wanted)
        return issued and Agent(issued["credential_id"], issued["key"])

    def open_account(self, name, read_chance):
        serving = DataFolder(self._rig.folder).serving()
        address = f"{serving.url}/v1/operator/accounts"
        _, _, opened = self._send(serving.operator_key, "POST", address, {"name": name})
        account = Account(name, opened["key"], [], [], read_chance, defaultdict(Decimal))
        self._call(account, "policy", None, "PUT", "/v1/account/policy", self._policy(None))
        account.idle.append(self._issue(account, with_policy=False))
        for _ in range(_AGENTS_AN_ACCOUNT):
            account.agents.append(self._issue(account, with_policy=True))
        self.keep_checkpoint(account)
        return account


def _path(agent):
    return f"/v1/credentials/{agent.id}" if agent else "/v1/account"


@contextmanager
def traffic(rig, history, seed):
    """Yields the accounts. There are two, since batches mix accounts and locks part them."""
    clients = [Client(rig, history, seed, number) for number in range(_SPENDERS + _OWNERS)]
    # The second is seldom read, so that faults find many entries whose totals are unsaved.
    accounts = [clients[0].open_account("one", 1), clients[0].open_account("two", 0.003)]
    done = threading.Event()

    def work(client, act):
        with closing(client.http):
            while not done.is_set():
                act(client, accounts)

    acts = [Client.spend] * _SPENDERS + [Client.govern] * _OWNERS
    responder = Client(rig, history, seed, len(clients))
    rig.urgent_freeze = partial(responder.urgent_freeze, accounts[0])
    with closing(responder.http), ThreadPoolExecutor(len(clients)) as threads:
        working = threads.map(work, clients, acts)
        try:
            yield accounts
        finally:
            done.set()
            list(working)  # raises what a client raised
