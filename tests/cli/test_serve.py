import signal
import subprocess
from importlib.metadata import version

import pytest
from typer.main import get_command

from policy_service.cli import demo, serve
from policy_service.cli.main import app
from policy_service.folder import DataFolder
from tests.cli.running import finish, invoke, run, start, terminal
from tests.support.gates import SPENDGATE, clean_environment


def test_the_printed_commands_start_the_story_in_another_terminal(tmp_path):
    folder = DataFolder(tmp_path / "the owner's $gate")
    server = start("serve", SPENDGATE_DATA_DIR=folder.path, SPENDGATE_PORT=0)
    try:
        welcome = [server.stdout.readline() for _ in range(8)]
        add, authorize = welcome[5:7]
        script = f"{add}{authorize}" + f"{authorize.strip()} >/dev/null; echo $?\n" * 5
        with terminal() as device:
            pasted = subprocess.run(
                ["sh", "-c", script],
                env=clean_environment(PATH="/usr/bin:/bin"),
                cwd="/",
                stdin=device,
                capture_output=True,
                text=True,
                timeout=90,
            )
        assert folder.serving().url in welcome[0]
        assert "sg_" not in "".join(welcome)
        first, *codes = pasted.stdout.splitlines()
        assert first.startswith("Allowed 1.00 USD to api.example.com; 4.00 USD left")
        assert codes == ["0", "0", "0", "0", "1"]
        assert run("freeze", "--data-dir", folder.path).out.startswith("Froze the account")
    finally:
        server.terminate()
        ended = finish(server)
    assert (ended.code, ended.err) == (0, "")
    assert folder.serving() is None


def test_ctrl_c_ends_quietly(tmp_path):
    server = start("serve", "--data-dir", tmp_path / "gate", "--port", 0)
    server.stdout.readline()
    server.send_signal(signal.SIGINT)
    ended = finish(server)
    assert (ended.code, ended.err) == (0, "")


def test_a_second_gate_on_a_folder_is_a_one_line_error(gate):
    ran = run("serve", "--data-dir", gate.folder.path, "--port", 0)
    assert ran.code == 3
    assert ran.err.startswith("Error: Another gate is serving")
    assert ran.err.count("\n") == 1


@pytest.mark.parametrize(
    ("args", "variables", "cause"),
    [
        (["--database-url", "mysql://u:hunter2@/db"], {}, "must start with postgresql"),
        ([], {"SPENDGATE_DATABASE_URL": "mysql://u:hunter2@/db"}, "must start with postgresql"),
        (["--tls-key", "key.pem"], {}, "needs --tls-cert"),
        (["--alerts-allow", "intranet"], {}, "--alerts-allow"),
        (["--host", ""], {}, "--host is empty"),
        (["--data-dir", ""], {}, "Invalid value for '--data-dir'"),
    ],
)
def test_settings_that_cannot_be_honoured_are_refused(tmp_path, args, variables, cause):
    ran = invoke("serve", "--port", 0, *args, SPENDGATE_DATA_DIR=tmp_path / "gate", **variables)
    assert ran.code == 2
    assert cause in ran.err
    assert "hunter2" not in ran.err
    assert not (tmp_path / "gate").exists()


def test_the_short_name_is_printed_only_where_a_new_terminal_has_it(monkeypatch, tmp_path):
    monkeypatch.setattr("sys.argv", [SPENDGATE])
    monkeypatch.setenv("PATH", str(tmp_path))
    assert serve._program() == SPENDGATE
    (tmp_path / "spendgate").symlink_to(SPENDGATE)
    assert serve._program() == "spendgate"
    monkeypatch.setattr("sys.prefix", str(tmp_path))  # now PATH is an activated environment's
    assert serve._program() == SPENDGATE


def test_the_demo_plays_the_story_and_ignores_the_users_settings():
    ran = invoke("demo", SPENDGATE_PUBLIC_KEY="another", SPENDGATE_OWNER_KEY="another")
    assert ran.code == 0
    assert (ran.out.count("Allowed"), ran.out.count("Denied")) == (5, 2)
    assert ran.out.index("daily_cap_exceeded") < ran.out.index("account_frozen")


def test_the_demo_fails_if_the_sixth_purchase_passes(monkeypatch):
    monkeypatch.setitem(demo._POLICY, "daily_max", "6")
    ran = invoke("demo")
    assert ran.code == 3
    assert "an allow, not daily_cap_exceeded" in ran.err


def test_version():
    assert invoke("--version").out == f"spendgate {version('spendgate')}\n"


def command_paths(command, path=()):
    if not hasattr(command, "commands"):
        return [path]
    return [p for name, sub in command.commands.items() for p in command_paths(sub, (*path, name))]


@pytest.mark.parametrize("path", command_paths(get_command(app)), ids=" ".join)
def test_every_help_has_an_example(path):
    ran = invoke(*path, "--help")
    assert ran.code == 0
    assert f"spendgate {' '.join(path)}" in ran.out.partition("Example:")[2]


def test_a_freeze_loads_no_server_library(account):
    ran = run(
        "freeze",
        SPENDGATE_URL=account.gate.url,
        SPENDGATE_OWNER_KEY=account.owner_key,
        PYTHONPROFILEIMPORTTIME=1,
    )
    loaded = {line.rpartition("|")[2].strip() for line in ran.err.splitlines()}
    assert ran.code == 0
    assert "typer" in loaded
    assert not loaded & {"fastapi", "sqlalchemy", "uvicorn", "yaml", "rich"}
