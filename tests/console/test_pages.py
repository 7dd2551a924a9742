"""The console over plain HTTP: its guards, and what its forms do."""

import csv
import html
import re

import httpx2
import pytest

from policy_service.console import agents, home, ledger, lists, policy
from policy_service.console.policy_form import form_of
from policy_service.gate.refusals import Unavailable
from policy_service.gate.service import GateService
from tests.api.conftest import shared_gate  # noqa: F401  (on both databases)
from tests.api.routes import Scene
from tests.cli.running import invoke

ROUTES = [
    route for module in (agents, home, ledger, lists, policy) for route in module.pages.routes
]
POSTS = [route.path for route in ROUTES if "POST" in route.methods]
STOPS = {"/freeze", "/agents/{agent}/freeze", "/runs/{item}/pause", "/runs/{item}/stop"}


class Session:
    def __init__(self, gate, key):
        self.http = gate.closing.enter_context(
            httpx2.Client(base_url=f"{gate.url}/console", trust_env=False, verify=False)
        )
        self.signing_in = self.http.post("/sign-in", data={"key": key})
        found = re.search(r'name="csrf" value="(\w+)"', self.http.get("/keys").text)
        self.csrf = found and found[1]

    def text(self, path):
        return html.unescape(self.http.get(path).raise_for_status().text)

    def post(self, path, headers=None, **form):
        return self.http.post(path, data={"csrf": self.csrf, **form}, headers=headers)


@pytest.fixture
def owner(gate, account):
    return Session(gate, account.owner_key)


def filled(path, scene):
    items = {"approvals": "approval_id", "runs": "run_id", "alerts": "destination_id"}
    item = scene.ids[items.get(path.split("/")[1], "key_id")]
    return path.format(number=5, agent=scene.agent.id, item=item, **scene.ids)


GOOD_FORM = {"name": "new", "currency": "USD", "per_tx_max": "1", "daily_max": "2", "old": "1"}
GOOD_FORM |= {"allowed_domains": "*", "action": "save", "role": "owner", "format": "standard"}
GOOD_FORM |= {"url": "https://hooks.example.com/"}


def test_each_role_changes_only_what_it_may(gate):
    scene = Scene(gate)
    auditor, responder = (Session(gate, scene.keys[role]) for role in ("auditor", "responder"))
    stranger, size = Session(gate, Scene(gate).keys["owner"]), scene.account.size()
    for path in POSTS:
        assert auditor.post(filled(path, scene), **GOOD_FORM).status_code == 403, path
        if path not in STOPS:
            assert responder.post(filled(path, scene), **GOOD_FORM).status_code == 403, path
        if "{" in path:
            assert stranger.post(filled(path, scene), **GOOD_FORM).status_code == 404, path
    assert scene.account.size() == size
    for path in sorted(STOPS, reverse=True, key=lambda path: ("pause" in path, path)):
        assert responder.post(filled(path, scene)).status_code == 303, path
    assert scene.account.size() == size + len(STOPS)


def test_every_form_works_for_an_owner(gate):
    for path in POSTS:
        scene = Scene(gate)
        reply = Session(gate, scene.keys["owner"]).post(filled(path, scene), **GOOD_FORM)
        assert reply.status_code in (200, 303), (path, reply.text)


def test_every_page_needs_a_session_and_has_the_guarding_headers(gate):
    scene = Scene(gate)
    owner, nobody = Session(gate, scene.keys["owner"]), Session(gate, scene.keys["agent"])
    assert nobody.signing_in.status_code == 403
    for route in ROUTES:
        path = filled(route.path.replace("{rest:path}", ""), scene)
        method = "POST" if "POST" in route.methods else "GET"
        assert "/console/sign-in" in nobody.http.request(method, path).headers["location"]
        if method == "GET":
            headers = owner.http.get(path).raise_for_status().headers
            assert "frame-ancestors 'none'" in headers["content-security-policy"]
            assert headers["cache-control"] == "no-store"


def test_forms_from_elsewhere_are_refused(owner, account, gate):
    for headers in ({"sec-fetch-site": "same-site"}, {"origin": "http://127.0.0.1:1"}):
        assert owner.post("/freeze", headers).status_code == 403
        signing_in = owner.http.post("/sign-in", data={"key": account.owner_key}, headers=headers)
        assert signing_in.status_code == 403
    for csrf in ("", "é", Session(gate, account.owner_key).csrf):
        assert owner.post("/freeze", csrf=csrf).status_code == 403
    assert account.owner.account().state == "active"
    for back in ("//other.example", "https://other.example/console/", "/console/..//other.example"):
        assert owner.post("/freeze", back=back).headers["location"] == "/console/"


def test_a_session_is_no_key_and_ends(gate, account, clock):
    owner, later = (Session(gate, account.owner_key) for _ in range(2))
    cookie = owner.signing_in.headers["set-cookie"]
    assert {"HttpOnly", "SameSite=lax", "Path=/console"} <= set(cookie.split("; "))
    secret = owner.http.cookies["spendgate_session"]
    assert gate.call(secret, "GET", "/v1/account").status_code == 401
    owner.post("/sign-out")
    again = owner.http.get("/", headers={"cookie": f"spendgate_session={secret}"})
    assert (again.status_code, later.http.get("/").status_code) == (303, 200)
    link = account.owner.console_link().partition("#")[2]
    clock.advance(121)
    assert Session(gate, link).signing_in.status_code == 401
    clock.advance(30 * 86400)
    assert later.http.get("/").status_code == 303


def test_rotating_ones_own_key_still_shows_the_new_one(owner, account, gate):
    (key,) = account.owner.keys()
    new = re.search(r"sg_owner_\w+", owner.post(f"/keys/{key.key_id}/rotate").text)[0]
    assert (owner.http.get("/").status_code, Session(gate, new).http.get("/").status_code) == (
        303,
        200,
    )


def test_the_form_changes_only_what_was_edited(owner, account):
    limits = [{"window": "week", "max": 9, "max_count": 0, "per_domain": True, "timezone": "UTC"}]
    agent = account.agent(
        limits=limits, allowed_payees=[], repeat_brake={"count": 2, "window": "1m"}
    )
    before, path = account.owner.policy(agent.id).policy, f"/agents/{agent.id}/policy"
    form = form_of(before) | {"action": "save", "version": "1", "limits.0.per_domain": "on"}
    bad = owner.post(path, **form | {"limits.0.window": "1y"})
    assert (bad.status_code, "Further limits, entry 1, window:" in bad.text) == (422, True)
    assert owner.post(path, **form | {"daily_max": "7"}).status_code == 303
    assert account.owner.policy(agent.id).policy == before.model_copy(update={"daily_max": "7.00"})
    assert owner.post(path, **form | {"daily_max": "8"}).status_code == 409
    assert "7.00 USD</del>" in owner.text(f"{path}/versions?old=1")
    owner.post(f"{path}/restore", old="1", version="2")
    assert account.owner.policy(agent.id).policy == before


def test_only_what_was_previewed_is_saved(owner, account, agent):
    path = f"/agents/{agent.id}/policy"
    form = form_of(account.owner.policy(agent.id).policy) | {"version": "1", "daily_max": "7"}

    def hidden_in(reply):
        found = re.findall(r'name="(version|previewed)" value="(\w+)"', reply.text)
        return dict(found) | {"action": "save"}

    form |= hidden_in(owner.post(path, **form, action="try"))
    edited = owner.post(path, **form | {"daily_max": "700"})
    assert (edited.status_code, "<ins>700.00 USD" in edited.text) == (409, True)
    assert account.owner.policy(agent.id).version == 1

    account.owner.change_policy(agent.id, approval_above="0.5")
    stale = owner.post(path, **form)
    assert (stale.status_code, 'name="approval_above" value="0.50"' in stale.text) == (409, True)
    assert owner.post(path, **form | hidden_in(stale), approval_above="0.50").status_code == 303
    saved = account.owner.policy(agent.id).policy
    assert (saved.daily_max, saved.approval_above) == ("7.00", "0.50")


def test_a_list_that_allows_nothing_does_not_look_like_one_that_allows_any(owner, account):
    agent = account.agent(allowed_payees=[])
    path = f"/agents/{agent.id}/policy"
    assert ">none</textarea>" in owner.text(path)
    owner.post(path, action="save", allowed_payees="", allowed_networks="None")
    saved = account.owner.policy(agent.id).policy
    assert (saved.allowed_payees, saved.allowed_networks) == (None, [])


def test_a_link_does_not_swap_accounts_unasked(owner, account, gate):
    for whose, status in [(gate.new_account(), 403), (account, 303)]:
        link = whose.owner.console_link().partition("#")[2]
        assert owner.post("/sign-in", key=link).status_code == status
        assert account.name in owner.text("/")


def test_signing_in_leads_back_to_the_same_filters(gate):
    reply = gate.http.get("/console/ledger?show=deny", follow_redirects=True)
    assert 'name="back" value="/console/ledger?show=deny"' in reply.text


def test_a_freeze_works_when_no_page_can_be_read(owner, account, monkeypatch):
    def fail(*_):
        raise Unavailable("database_unavailable", "No reads.")

    with monkeypatch.context() as patch:
        patch.setattr(GateService, "_view", fail)
        reply = owner.http.get("/")
        assert (reply.status_code, 'action="/console/freeze"' in reply.text) == (503, True)
        assert owner.post("/freeze").status_code == 303
    assert account.owner.account().state == "frozen"


def test_agents_that_cannot_spend_are_shown_so(owner, account, agent):
    account.owner.change_policy(agent.id, daily_max=3)
    agent.ask()
    account.owner.revoke(agent.id)
    assert "$2.00" not in owner.text("/agents")
    pages = owner.text(f"/agents/{agent.id}") + owner.text(
        f"/agents/{agent.id}/policy/versions?old=1"
    )
    assert re.findall("Rotate|Restore|Edit policy", pages) == []
    account.owner.issue_credential("bare")
    assert "denied everything" in owner.text("/agents/bare/policy/versions")
    account.agent(currency="EUR")
    assert "daily caps" not in owner.text("/")  # no agent is left in dollars


def test_the_overview_opens_in_the_currency_of_the_shared_limits(owner, account, agent):
    agent.ask()
    account.agent(currency="EUR").ask(currency="EUR")
    account.owner.set_account_policy(currency="USD", daily_max=9)
    assert "The account's daily cap: $9.00" in owner.text("/")


def test_a_long_domain_keeps_its_end_and_a_long_memo_its_start(owner, agent):
    agent.ask(url=f"https://api.example.com.{'a' * 60}.other.example", memo="m" * 1000)
    page = owner.text("/")
    assert re.search(r">…a+\.other\.example<", page) and f">{'m' * 119}…<" in page


def test_the_overview_agrees_with_the_budgets_and_the_ledger(owner, account, clock):
    small, large = (account.agent(name, allowed_domains=["*"]) for name in ("small", "large"))
    small.ask(url="https://old.example")
    clock.advance(2 * 86400)
    small.ask(amount="0.001", url="https://a.example")
    for host in ("b", "b", "a-b"):
        large.ask(url=f"https://{host}.example")
    account.agent("yen", currency="JPY").ask(currency="JPY", amount="100")
    page = owner.text("/?currency=USD")
    assert "<b>$3.001</b>" in page and "All agents' daily caps: $10.00" in page
    domains = re.findall(r'<li><span>(\S+)</span><b class="figure">(.*?)</b>', page)
    assert domains == [("b.example", "$2.00"), ("a-b.example", "$1.00"), ("a.example", "$0.001")]
    assert page.index(">large<") < page.index(">small<")
    assert "<b>$4.001</b>" in owner.text("/?currency=USD&days=7")
    assert "<b>100 JPY</b>" in owner.text("/")


def test_the_ledger_is_filtered_paged_and_downloaded(owner, agent, account, tmp_path):
    for _ in range(60):
        agent.ask(memo="=1+1")

    def seqs(query):
        return [int(seq) for seq in re.findall(r">#(\d+)<", owner.text(f"/ledger?{query}"))]

    assert seqs("") + seqs("cursor=14") == list(range(64, -1, -1))
    assert seqs("show=allow") == [9, 8, 7, 6, 5]
    assert (seqs("show=changes&agent=shopper"), seqs("to=2020-01-01")) == ([4, 3, 2], [])
    bad = owner.http.get("/ledger?from=soon&agent=shopper")
    assert (bad.status_code, "From: " in bad.text, 'value="shopper"' in bad.text) == (
        422,
        True,
        True,
    )
    assert owner.text("/ledger/5").count("Verified") == 2

    rows = list(csv.DictReader(owner.text("/ledger/csv?show=deny").splitlines()))
    assert (len(rows), rows[0]["memo"]) == (55, "'=1+1")
    (tmp_path / "export").write_bytes(owner.http.get("/ledger/export").content)
    trust = f"--public-key={account.owner.key_set().keys[0].x}"
    assert invoke("audit", "verify", tmp_path / "export", trust).code == 0


def test_an_entry_that_was_tampered_with_fails_its_checks(owner, agent, monkeypatch):
    agent.ask()
    real = ledger.browsing._browsed

    def tampered(account, entry):
        return real(account, entry)._replace(token=entry.jws[:-4] + "AAAA")

    monkeypatch.setattr(ledger.browsing, "_browsed", tampered)
    assert owner.text("/ledger/5").count(">Failed<") == 2


def test_the_command_prints_a_link_but_gives_no_script_the_owners_key(own_gate):
    folder = ("--data-dir", own_gate.folder.path)
    assert invoke("console", "--print", *folder).code == 2
    key = own_gate.first_account().owner_key
    link = invoke("console", "--print", *folder, SPENDGATE_OWNER_KEY=key).out.strip()
    assert Session(own_gate, link.partition("#")[2]).csrf
