import shutil
import time

import pytest

from tests.cli.running import invoke


class Auditor:
    def __init__(self, gate, pins):
        self.gate, self.pins = gate, pins
        self.key = gate.first_account().owner.issue_key("auditor").key

    def run(self, *args):
        variables = {"SPENDGATE_URL": self.gate.url, "SPENDGATE_AUDITOR_KEY": self.key}
        return invoke("audit", *args, "--pins", self.pins, **variables)

    def look(self):
        return self.run("watch", "--once")

    def alarm(self):
        pinned = (self.pins / "checkpoint.txt").read_text()
        ran = self.look()
        assert ran.code == 1, ran
        assert (self.pins / "checkpoint.txt").read_text() == pinned
        assert (self.pins / "contradicting-checkpoint.txt").exists()
        return ran.err


@pytest.fixture
def auditor(own_gate, tmp_path):
    auditor = Auditor(own_gate, tmp_path / "pins")
    assert auditor.run("init").code == 0
    return auditor


def test_it_follows_an_honest_gate_through_a_rotation(auditor, own_gate, tmp_path):
    account = own_gate.first_account()
    assert "0 new" in auditor.look().out
    account.agent().ask()
    assert "4 new" in auditor.look().out
    own_gate.call(own_gate.operator_key, "POST", "/v1/operator/signing_key/rotate")
    assert auditor.run("watch", "--once", "--json").json()["size"] == account.size()
    assert "0 new" in auditor.look().out

    export = tmp_path / "ledger.txt"
    invoke("audit", "export", "--out", export, "--data-dir", own_gate.folder.path)
    keys, since = auditor.pins / "jwks.json", auditor.pins / "checkpoint.txt"
    assert invoke("audit", "verify", export, "--keys", keys, "--since", since).code == 0


@pytest.mark.parametrize(("agents", "words"), [(0, "shortened"), (1, "forked"), (2, "forked")])
def test_a_gate_put_back_to_an_older_copy(auditor, own_gate, tmp_path, agents, words):
    own_gate.stop()
    shutil.copytree(own_gate.folder.path, tmp_path / "copy")
    own_gate.start()
    own_gate.first_account().agent()
    assert auditor.look().code == 0
    own_gate.stop()
    shutil.copytree(tmp_path / "copy", own_gate.folder.path, dirs_exist_ok=True)
    own_gate.start()
    for _ in range(agents):
        own_gate.first_account().agent()
    assert words in auditor.alarm()


def test_an_entry_from_the_future(auditor, own_gate):
    own_gate.clock.advance(3600)
    own_gate.first_account().agent()
    assert "too late" in auditor.alarm()


def test_an_entry_dated_before_the_last_look(auditor, own_gate):
    (auditor.pins / "seen-at.txt").write_text(str(int(time.time()) + 3600))
    own_gate.first_account().agent()
    assert "too early" in auditor.alarm()


def test_another_accounts_ledger(auditor, own_gate):
    auditor.key = own_gate.new_account().owner_key
    assert "another account" in auditor.alarm()


def test_another_gates_key(auditor, account):
    auditor.gate, auditor.key = account.gate, account.owner_key
    assert "no trusted key" in auditor.alarm()


def test_init_keeps_old_pins_and_checks_a_given_key(auditor, own_gate, account, tmp_path):
    assert "holds pins already" in auditor.run("init").err
    auditor.pins = tmp_path / "more"
    assert "audit init" in auditor.look().err
    assert auditor.run("init", f"--public-key={account.owner.key_set().keys[0].x}").code == 1
    right = own_gate.first_account().owner.key_set().keys[0].x
    assert auditor.run("init", f"--public-key={right}").code == 0


def test_a_small_step_back_passes_but_not_a_clock_that_goes_to_and_fro(auditor, own_gate):
    clock = own_gate.clock
    clock.set(int(time.time()) + 60)
    agent = own_gate.first_account().agent()

    def gain_a_minute():
        for step_s in (-60, 30, 30):
            clock.advance(step_s)
            agent.ask()

    for _ in range(5):
        gain_a_minute()
        assert auditor.look().code == 0
    gain_a_minute()
    assert "has gained 300 s" in auditor.alarm()
