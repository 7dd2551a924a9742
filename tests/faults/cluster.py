"""A PostgreSQL primary with a synchronous standby, which can take over again and again."""

import shutil
import subprocess

from tests.faults.clock import tidy_after
from tests.support.postgres import AS_USER, Postgres, free_port

# The time-outs go by the wall clock, so its steps would keep ending the replication.
_SETTINGS = """
synchronous_standby_names = '*'
wal_sender_timeout = 0
wal_receiver_timeout = 0
wal_retrieve_retry_interval = 50ms
wal_keep_size = 32MB
max_wal_size = 48MB
min_wal_size = 32MB
"""


class Standby(Postgres):
    def __init__(self, primary, path):
        self.programs, self.path, self.port = primary.programs, path, free_port()
        path.mkdir()
        if AS_USER:
            shutil.chown(path, **AS_USER)
        options = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest"]
        command = [self.programs / "pg_basebackup", *options, "-d", primary.url(), "-D"]
        subprocess.run([*command, path / "data"], check=True, cwd="/", **AS_USER)


class Cluster:
    def __init__(self, initdb, path, variables):
        """Both servers keep their files in `path`."""
        self._path, self._variables, self._standbys_made = path, variables, 0
        self.primary, self._standby = Postgres(initdb, path), None
        with (self.primary.path / "data/postgresql.conf").open("a") as settings:
            settings.write(_SETTINGS)

    def start(self):
        self.primary.start(**self._variables)
        self.add_standby()

    def add_standby(self):
        """Until there is one, every commit waits."""
        self._standbys_made += 1
        self._standby = Standby(self.primary, self._path / f"standby-{self._standbys_made}")
        self._standby.start(**self._variables)

    def crash_primary(self):
        self._restart(self.primary)

    def dead_servers(self):
        return [each for each in (self.primary, self._standby) if each.process.poll() is not None]

    def restart_the_dead(self):
        for server in self.dead_servers():
            self._restart(server)

    def _restart(self, server):
        _stop(server)
        server.start(**self._variables)

    def promote_standby(self):
        """The primary is lost with its files, in the middle of whatever it was doing."""
        _stop(self.primary)
        shutil.rmtree(self.primary.path)
        self.primary, self._standby = self._standby, None
        if self.primary.execute("SELECT pg_promote()") != [(True,)]:
            raise TimeoutError("The standby was not promoted.")

    def close(self):
        for server in (self.primary, self._standby):
            if hasattr(server, "process"):
                _stop(server)


def _stop(server):
    server.stop()
    tidy_after(server.process.pid)
