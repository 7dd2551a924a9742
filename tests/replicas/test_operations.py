"""Readiness, TLS, metrics and logs."""

import json
import logging
import ssl
import threading

import httpx2
import pytest
import trustme
from prometheus_client.parser import text_string_to_metric_families

from policy_service import logs
from policy_service.gate.service import GateService
from policy_service.store.sqlite import Sqlite
from tests.api.checks import AUTHORIZE, ok, problem
from tests.cli.running import FLAGS, invoke, run
from tests.process.load import at_once
from tests.replicas.fleet import ask, until
from tests.support.gates import PURCHASE, ProcessGate
from tests.support.postgres import INITDB, Postgres, free_port
from tests.support.tools import require
from tests.upkeep.folders import upkeep


def samples(reply):
    families = text_string_to_metric_families(reply.raise_for_status().text)
    return {
        (sample.name, sample.labels.get("agent")): sample.value
        for family in families
        for sample in family.samples
    }


def test_readiness_and_the_log_follow_the_database(tmp_path, capfd):
    with Postgres(require("PostgreSQL", *INITDB)) as server:
        url = server.new_database().replace("gate@", "gate:hunter2@")
        with ProcessGate(tmp_path, database_url=url) as gate:
            agent = gate.new_account().agent()
            assert agent.codes() == []

            def await_status(status):
                until(lambda: gate.http.get("/readyz").status_code == status)

            for read_only, status in (("on", 503), ("off", 200)):
                server.execute(f"ALTER SYSTEM SET default_transaction_read_only = {read_only}")
                server.execute("SELECT pg_reload_conf()")
                await_status(status)
            server.stop()
            try:
                problem(gate.http.get("/readyz"), 503)
                ok(gate.http.get("/healthz"))
                refused = agent.ask(memo="a-memo")
                problem(refused, 503, "not_confirmed")
                assert "retry-after" in refused.headers
            finally:
                server.start()
            assert agent.codes() == []
            ok(gate.http.get("/readyz"))

    logged = capfd.readouterr().err
    lines = [json.loads(line) for line in logged.splitlines()]
    assert all({"time", "level", "logger", "pid", "message"} <= line.keys() for line in lines)
    assert any("read-only" in line["message"] for line in lines)
    assert any("OperationalError" in line.get("error", "") for line in lines)
    assert not any(text in logged for text in ("hunter2", "a-memo", agent.key))


def test_a_crowd_of_probes_shares_one_look_at_the_database(gate, monkeypatch):
    looks, arrived = [], threading.Semaphore(0)
    check_ready = GateService.check_ready

    def counted(self):
        arrived.release()
        return check_ready(self)

    def look(*_):
        looks.append(len(looks) or all(arrived.acquire(timeout=30) for _ in range(10)))

    monkeypatch.setattr("policy_service.gate.service._READY_WAIT_S", 60)
    monkeypatch.setattr(GateService, "check_ready", counted)
    monkeypatch.setattr(Sqlite, "check_writable", look)
    assert all(reply.is_success for reply in at_once([lambda: gate.http.get("/readyz")] * 10))
    assert len(looks) <= 2  # the last may arrive as the first look ends


def test_the_log_hides_each_kind_of_secret(agent):
    private_key = agent.account.gate.folder.signing_key.read_text()
    hidden = [agent.key, agent.account.gate.operator_key, json.loads(private_key)["d"], "hunter2"]
    text = f"{hidden[:2]} {private_key} postgresql://u:hunter2@h password=hunter2 whsec_hunter2"
    record = logging.makeLogRecord({"msg": text, "exc_info": (OSError, OSError(text), None)})
    line = logs.JsonLines().format(record)
    assert "postgresql://[hidden]h" in json.loads(line)["error"]
    assert not any(secret[-20:] in line for secret in hidden)


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    path, authority, metrics_port = tmp_path_factory.mktemp("tls"), trustme.CA(), free_port()
    certificate = authority.issue_cert("gate.example")
    certificate.cert_chain_pems[0].write_to_path(path / "cert.pem")
    certificate.private_key_pem.write_to_path(path / "key.pem")
    options = ["--tls-cert", path / "cert.pem", "--tls-key", path / "key.pem"]
    with ProcessGate(path / "gate", *options, "--metrics-port", metrics_port) as gate:
        gate.trust, gate.metrics_port = ssl.create_default_context(), metrics_port
        authority.configure_trust(gate.trust)
        yield gate


def test_tls_serves_agents_and_refuses_plain_http(secured):
    agent, url = secured.new_account().agent(), secured.folder.serving().tls_url
    with httpx2.Client(verify=secured.trust, trust_env=False) as client:
        reply = client.post(
            url + AUTHORIZE,
            json=PURCHASE,
            headers={"authorization": f"Bearer {agent.key}"},
            extensions={"sni_hostname": "gate.example"},
        )
        assert ok(reply)["decision"] == "allow"
        with pytest.raises(httpx2.TransportError):
            client.get(url.replace("https", "http") + "/healthz")


def test_local_commands_work_although_the_certificate_is_for_another_name(secured):
    local = {"SPENDGATE_DATA_DIR": secured.folder.path}
    owner_key = secured.first_account().owner_key
    added = invoke("agent", "add", "a", *FLAGS, SPENDGATE_OWNER_KEY=owner_key, **local).exports()
    assert added["SPENDGATE_URL"] == secured.folder.serving().tls_url
    buy = ["authorize", PURCHASE["url"], 1]
    local["SPENDGATE_AGENT_KEY"] = added["SPENDGATE_AGENT_KEY"]
    assert invoke(*buy, **local).code == 0
    assert invoke("freeze", SPENDGATE_URL=added["SPENDGATE_URL"], **local).code == 0
    assert invoke(*buy, **local).code == 1
    assert upkeep(secured, "status").code == 0


def test_a_bad_certificate_is_named(tmp_path):
    (tmp_path / "cert.pem").write_text("not one")
    ran = run("serve", "--data-dir", tmp_path, "--port", 0, "--tls-cert", tmp_path / "cert.pem")
    assert ran.code == 3 and "Cannot use --tls-cert" in ran.err


def test_the_metrics_port_names_no_account_or_agent(secured):
    agent = secured.new_account().agent("secret-shopper")
    url = f"http://127.0.0.1:{secured.metrics_port}/metrics"
    before = samples(secured.http.get(url))
    ok(agent.ask())
    ok(secured.call("sg_agent_guess", "GET", "/v1/budget"), 401)
    reply = secured.http.get(url)
    for name in ("spendgate_entries_total", "spendgate_unknown_keys_total"):
        assert samples(reply)[name, None] == before[name, None] + 1
    families = text_string_to_metric_families(reply.text)
    assert {label for each in families for one in each.samples for label in one.labels} == {"le"}
    assert agent.name not in reply.text and agent.account.name not in reply.text


def test_metrics_show_the_callers_account_alone_on_every_replica(replicas):
    agent, stranger = (replicas[0].new_account().agent(name) for name in ("ours", "theirs"))
    account = agent.account
    ok(stranger.ask())
    for gate, amount in zip(replicas, ("1", "0.25", "2"), strict=True):
        ask(gate, agent, amount=amount)
    account.owner.freeze(agent.id)
    auditor = account.owner.issue_key("auditor").key
    for gate in replicas:
        assert samples(gate.call(auditor, "GET", "/metrics")) == {
            ("spendgate_ledger_entries_total", None): account.size(),
            ("spendgate_account_frozen", None): 0,
            ("spendgate_agent_allows", "ours"): 2,
            ("spendgate_agent_denials_total", "ours"): 1,
            ("spendgate_agent_spent", "ours"): 1.25,
            ("spendgate_agent_remaining", "ours"): 3.75,
            ("spendgate_agent_stopped", "ours"): 1,
        }
    problem(gate.http.get("/metrics"), 401)
    problem(gate.call(agent.key, "GET", "/metrics"), 403)
