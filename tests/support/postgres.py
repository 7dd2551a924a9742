"""A throwaway PostgreSQL server, and PgBouncer, from Debian's packages."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

# Neither program runs as root.
AS_USER = {"user": "nobody", "group": "nogroup"} if os.geteuid() == 0 else {}
INITDB = [
    *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)),
    "initdb",
]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def await_server(url, process):
    deadline_s = time.monotonic() + 60
    while True:
        with suppress(psycopg.OperationalError):
            return psycopg.connect(url).close()
        assert process.poll() is None and time.monotonic() < deadline_s, "it did not start"
        time.sleep(0.03)


class Postgres:
    def __init__(self, initdb, parent=None):
        self.programs = Path(initdb).resolve().parent
        self.path, self.port = Path(tempfile.mkdtemp(prefix="postgres-", dir=parent)), free_port()
        if AS_USER:
            shutil.chown(self.path, **AS_USER)
        options = ["--auth=trust", "--username=gate", "--encoding=UTF8", "--no-locale", "--no-sync"]
        command = [initdb, *options, self.path / "data"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd="/", **AS_USER)

    def url(self, name="postgres"):
        return f"postgresql://gate@127.0.0.1:{self.port}/{name}"

    def execute(self, statement, name="postgres"):
        with psycopg.connect(self.url(name), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.description and cursor.fetchall()

    def new_database(self, options=""):
        name = f"gate_{secrets.token_hex(4)}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def start(self, **variables):
        command = [self.programs / "postgres", "-D", self.path / "data", "-p", str(self.port)]
        command += ["-h", "127.0.0.1", "-k", "", "-N", "200"]
        self.process = subprocess.Popen(
            command, stderr=subprocess.DEVNULL, cwd="/", env=os.environ | variables, **AS_USER
        )
        await_server(self.url(), self.process)

    def stop(self):
        """At once and without a checkpoint, as in a crash."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.path)

    @contextmanager
    def behind_pgbouncer(self, program):
        """Yields a function from a database's URL to its URL through a pool of transactions."""
        port, settings = free_port(), self.path / "pgbouncer.ini"
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port} user=gate\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 6\n"
        )

        def pooled(url):
            return url.replace(f":{self.port}/", f":{port}/")

        with subprocess.Popen([program, "-q", settings], cwd="/", **AS_USER) as process:
            try:
                await_server(pooled(self.url()), process)
                yield pooled
            finally:
                process.kill()
