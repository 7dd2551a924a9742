import os
import pty
import signal
import subprocess
import sys

import psutil
import pytest

from spendgate import InvalidInput
from spendgate_supervisor.environment import upstreams
from tests.supervisor.supervised import eventually, living, python
from tests.support.gates import SPENDGATE, clean_environment

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps every orphan")

# Each prints its id once it is set up. The last line comes only in the grace period.
UNRULY_TREE = """
import os, signal, time
def spawn(prepare):
    if os.fork() == 0:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        prepare()
        os.write(1, b"%d\\n" % os.getpid())
        time.sleep(60)
        os._exit(0)
signal.signal(signal.SIGTERM, lambda *_: spawn(os.setsid))
spawn(lambda: None)
spawn(os.setsid)
spawn(lambda: (os.setsid(), os.fork() and os._exit(0)))
os.write(1, b"%d\\n" % os.getpid())
time.sleep(60)
"""
COUNTING = """
import os, signal
wanted = {signal.SIGINT, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
while signal.sigwait(wanted) == signal.SIGINT:
    print("interrupted", flush=True)
raise SystemExit(7)
"""


def kill_keeper(run, pids):
    children = psutil.Process(run.process.pid).children()
    (keeper,) = [child for child in children if child.children()]
    keeper.kill()


@pytest.mark.parametrize(
    ("flags", "act", "code"),
    [
        (("--max-runtime", "0.7s"), lambda run, pids: None, 124),
        ((), lambda run, pids: run.process.kill(), -9),  # R2
        ((), kill_keeper, 3),
    ],
    ids=["limit", "supervisor killed", "keeper killed"],
)
def test_no_process_survives(supervised, flags, act, code):
    run = supervised("--stop-grace", "0.3", *flags, command=python(UNRULY_TREE))
    pids = {int(run.line()) for _ in range(4)}
    act(run, pids)
    pids.add(int(run.line()))
    assert (run.process.wait(30), len(pids)) == (code, 5)
    if code < 0:
        eventually(lambda: not living(pids))
    assert not living(pids)


def test_killing_the_whole_group_ends_those_outside_it(supervised):
    run = supervised("--stop-grace", "0s", command=python(UNRULY_TREE))
    pids = {int(run.line()) for _ in range(4)}
    os.killpg(run.process.pid, signal.SIGKILL)
    eventually(lambda: not living(pids))


def test_a_server_does_not_outlive_an_agent_that_exits(supervised):  # R1, R9
    wrapper = "setsid sh -c 'sleep 60 & echo $$ $!; wait' & read line; exit 5"
    run = supervised("--max-cost-usd", 1, command=["sh", "-c", wrapper])
    pids = set(map(int, run.line().split()))
    assert len(living(pids)) == 2
    ran = run.finish()
    assert (ran.code, living(pids)) == (5, [])
    assert "nothing was metered" in ran.err and "USD" not in ran.err


def test_each_signal_reaches_the_command_once(supervised):
    run = supervised(command=python(COUNTING))
    assert run.line() == "ready"
    os.kill(run.process.pid, signal.SIGINT)
    assert run.line() == "interrupted"
    os.killpg(run.process.pid, signal.SIGINT)
    assert run.line() == "interrupted"
    run.process.terminate()
    assert run.ended()[:2] == (7, "")


def test_the_command_keeps_the_terminal_and_dies_of_ctrl_c(provider):
    keyboard, device = pty.openpty()
    script = 'read line </dev/tty; echo "got $line"; exec sleep 60'
    with subprocess.Popen(
        ["setsid", "--ctty", SPENDGATE, "run", "sh", "-c", script],
        env=clean_environment(**provider.variables),
        stdin=device,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        os.write(keyboard, b"hello\n")
        assert process.stdout.readline() == "got hello\n"
        eventually(
            lambda: "sleep" in [p.name() for p in psutil.Process(process.pid).children(True)]
        )
        os.write(keyboard, b"\x03")
        assert process.wait(30) == -signal.SIGINT
    os.close(keyboard)
    os.close(device)


def test_a_command_that_cannot_start(supervised, tmp_path):
    runs = [supervised(command=[str(path)]) for path in (tmp_path / "absent", tmp_path)]
    assert [run.ended().code for run in runs] == [127, 126]


def test_the_command_inherits_no_privileged_secret(supervised, agent):
    secrets = {
        f"SPENDGATE_{name}": f"secret-{name}"
        for name in ("OWNER_KEY", "RESPONDER_KEY", "AUDITOR_KEY", "DATABASE_URL", "SIGNING_KEY")
    }
    secrets |= {"SPENDGATE_NEXT_SIGNING_KEY": "next", "DATABASE_URL": "secret-DATABASE_URL"}
    secrets |= {"MY_HEADER": f"Bearer {agent.account.owner_key}"}
    seen = supervised(agent=agent, **secrets, NO_PROXY="intranet").environment
    assert not secrets.keys() & seen.keys()
    assert (seen["SPENDGATE_AGENT_KEY"], seen["NO_PROXY"]) == (agent.key, "intranet,127.0.0.1")


def test_an_upstream_is_the_earlier_base_url_or_the_default():
    found = {each.variable: each.url for each in upstreams({"OPENAI_API_BASE": "http://llm/v1/"})}
    assert found["OPENAI_BASE_URL"] == found["OPENAI_API_BASE"] == "http://llm/v1"
    assert found["ANTHROPIC_BASE_URL"] == "https://api.anthropic.com"
    with pytest.raises(InvalidInput, match="OPENAI_BASE_URL"):
        upstreams({"OPENAI_BASE_URL": "localhost:4000"})


def suspended(pid):
    return psutil.Process(pid).status() == psutil.STATUS_STOPPED


@pytest.mark.parametrize("keys", [b"\x1a", b"suspend yourself\n"], ids=["ctrl-z", "by itself"])
def test_nothing_runs_while_the_job_is_suspended(provider, keys):
    keyboard, device = pty.openpty()
    script = "setsid sleep 60 & echo $!; read a; [ ${#a} = 2 ] || kill -TSTP $$; read b"
    job = '"$0" run sh -c "$1; exit 6"; echo $?; read go; fg >&2; echo $?'
    with subprocess.Popen(
        ["setsid", "--ctty", "bash", "-mc", job, SPENDGATE, script],
        env=clean_environment(**provider.variables),
        stdin=device,
        stdout=subprocess.PIPE,
        stderr=device,
        text=True,
    ) as shell:
        try:
            daemon = int(shell.stdout.readline())
            eventually(lambda: os.getsid(daemon) == daemon)
            os.write(keyboard, keys)
            eventually(lambda: suspended(daemon))
            assert int(shell.stdout.readline()) == 128 + signal.SIGTSTP
            os.write(keyboard, b"go\n")
            eventually(lambda: not suspended(daemon))
            os.write(keyboard, b"ok\nok\n")
            assert (int(shell.stdout.readline()), living({daemon})) == (6, [])
        finally:
            os.close(keyboard)
            os.close(device)
