import sqlite3
from contextlib import closing

from tests.cli.running import invoke


def upkeep(gate, *args):
    return invoke(*args, "--data-dir", gate.folder.path)


def execute(database, statement, *values):
    with closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def leave_unsigned_denials(database):
    """As a gate does that is killed within a minute of a flood of denials."""
    execute(database, "INSERT INTO unsigned_denials SELECT account_id, id, 7 FROM credentials")
