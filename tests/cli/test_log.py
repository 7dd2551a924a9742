import json
import signal
import threading
import time
from datetime import UTC, datetime

import pytest

from tests.cli.running import finish, invoke, start

HOSTILE = "[red]x[/red]\x1b]0;title\x07\x9b2J\u202egnp\nforged line"


def test_filters(account, agent, as_owner, clock):
    def amounts(*args):
        ran = as_owner("log", "--json", *args)
        assert ran.code == 0
        return [json.loads(line)["amount"] for line in ran.out.splitlines()]

    clock.set(time.time())
    agent.ask(amount="0.10")
    clock.advance(10)
    between = datetime.fromtimestamp(clock() - 5, UTC).isoformat()
    agent.ask(amount="2")
    account.agent("other").ask(amount="0.30")
    assert amounts() == amounts("--since", "1h") == ["0.10", "2.00", "0.30"]
    assert amounts("-n", 2) == amounts("--since", between) == ["2.00", "0.30"]
    assert amounts("--until", between) == ["0.10"]
    assert amounts("--agent", "shopper", "--outcome", "deny") == ["2.00"]
    assert amounts("-n", 0) == amounts("--until", "1h") == []
    assert "latest 2" in as_owner("log", "-n", 2).err


@pytest.mark.parametrize(
    "args", [["--since", "01/02/2030"], ["--outcome", "maybe"], ["--follow", "--until", "1h"]]
)
def test_unclear_filters_are_refused(as_owner, args):
    assert as_owner("log", *args).code == 2


def test_an_agents_text_stays_text(agent, as_owner):
    agent.ask(memo=HOSTILE, url="https://api.example.com/\u202e[b]")
    agent.sdk().freeze_self(HOSTILE)
    spelt_out = r"[red]x[/red]\x1b]0;title\x07\x9b2J\u202egnp\nforged line"
    for command in ("log", "status"):
        shown = as_owner(command).out
        assert spelt_out in shown
        assert shown.isascii()
    as_json = as_owner("log", "--json")
    assert as_json.out.isascii()
    assert as_json.json()["memo"] == HOSTILE
    assert "\u202e" not in invoke("status", HOSTILE).err


def test_following_misses_and_repeats_nothing_across_a_restart(own_gate):
    agent = own_gate.first_account().agent()

    def ask(times):
        return [agent.ask().json()["receipt_id"] for _ in range(times)]

    def read(lines):
        return [json.loads(follower.stdout.readline())["receipt_id"] for _ in range(lines)]

    made = ask(2)
    follower = start("log", "--follow", "--json", "--data-dir", own_gate.folder.path)
    watchdog = threading.Timer(60, follower.kill)
    watchdog.start()
    try:
        seen = read(2)
        made += ask(5)
        own_gate.stop()
        assert "Waiting for the gate" in follower.stderr.readline()
        own_gate.start()
        made += ask(3)
        seen += read(8)
        made += ask(1)
        seen += read(1)
    finally:
        watchdog.cancel()
        follower.send_signal(signal.SIGINT)
        ended = finish(follower)
    assert seen == made
    assert (ended.code, ended.out) == (130, "")
    assert "Traceback" not in ended.err
