"""A SQLite that is too old is refused in plain words, before anything is written."""

import subprocess
import sys

import pytest

from tests.bad_day.helpers import command
from tests.support.gates import ThreadGate, clean_environment

ON_OLD_SQLITE = """
import sqlite3
sqlite3.sqlite_version_info, sqlite3.sqlite_version = (3, 34, 1), "3.34.1"
from policy_service.cli.main import main
main()
"""


@pytest.mark.parametrize("name", ["serve", "restore"])
def test_sqlite_before_3_35_is_refused(tmp_path, name):
    folder, backup = tmp_path / "new", tmp_path / "backup"
    with ThreadGate(tmp_path / "gate") as gate:
        assert command(gate, "backup", "--out", backup).code == 0
    arguments = ["--port", "0"] if name == "serve" else [backup]
    with subprocess.Popen(
        [sys.executable, "-c", ON_OLD_SQLITE, name, *arguments, "--data-dir", folder],
        env=clean_environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            assert process.stdout.readline() == ""
            complaint = process.communicate(timeout=60)[1]
        finally:
            process.terminate()
    assert process.returncode != 0
    assert "SQLite" in complaint and "3.35" in complaint and "3.34" in complaint
    assert "Traceback" not in complaint
    assert not (folder / "spendgate.db").exists()
