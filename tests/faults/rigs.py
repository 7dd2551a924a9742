"""A gate on each kind of database, and the faults that it can suffer.

A fault returns once it has struck, so none is counted that hit nothing. Recovery goes on behind it.
"""

import fcntl
import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psutil

from tests.faults.clock import SteppedClock, faked, tidy_after
from tests.faults.proxy import AFTER_COMMIT, BEFORE_COMMIT, HOLDING_LOCK, Proxy, Trap
from tests.faults.replica import Replica
from tests.support.postgres import AS_USER, Postgres

PATIENCE_S = 60
_DAY_S = 86400
_WAL_WRITE_LOCK_AT, _WAL_FRAME_COUNT_AT = 120, 16  # in the -shm file: sqlite.org/walformat.html
_WAL_HEADER_BYTES, _WAL_FRAME_BYTES = 32, 24 + 4096


def until(condition, what, every_s=0.005):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        if time.monotonic() > deadline_s:
            raise TimeoutError(f"Waited {PATIENCE_S} s for {what}.")
        time.sleep(every_s)
    return result


class Rig:
    def __init__(self, path, history, program=None):
        self.folder, self.replicas = path / "gate", []
        self._path, self._history, self._program = path, history, program
        self._closing, self._recoveries = ExitStack(), []

    def __enter__(self):
        with self._closing:
            self._set_up()
            for replica in self.replicas:
                self._closing.callback(replica.kill)
            self._background = self._closing.enter_context(ThreadPoolExecutor(len(self.replicas)))
            if not all(self._background.map(Replica.start, self.replicas)):
                raise RuntimeError(f"The gate did not start. Its log is in {self._path}.")
            self._closing = self._closing.pop_all()
        return self

    def __exit__(self, *_):
        self._closing.close()

    def _add_replica(self, variables):
        log = self._path / f"replica-{len(self.replicas)}.log"
        self.replicas.append(Replica(self.folder, log, self._program, variables))
        return self.replicas[-1]

    def await_recovery(self):
        while self._recoveries:
            self._recoveries.pop().result()

    def _victim(self, random):
        """Of several replicas, one more is well, so that something goes on without the victim."""

        def enough():
            well = [each for each in self.replicas if each.well.is_set()]
            return len(well) >= min(2, len(self.replicas)) and well

        well = until(enough, "the gate to start again")
        return well[int(random.random() * len(well))]

    def _restart(self, replica):
        replica.kill()
        self._recoveries.append(self._background.submit(until, replica.start, "a restart"))

    def kill(self, random):
        self._restart(self._victim(random))

    def pause(self, random):
        replica = self._victim(random)
        replica.pause()
        pause_s = random.uniform(0.02, 0.3)
        self._recoveries.append(
            self._background.submit(lambda: time.sleep(pause_s) or replica.resume())
        )

    def step_clock_forwards(self, random):
        start_s = random.choice([self.clock.offset_s, self.clock.furthest_offset_s])
        self.clock.set(start_s + random.choice([1, 7, 30, 59, 61, 90, 3600, _DAY_S - 30]))

    def step_clock_backwards(self, random):
        self.clock.set(self.clock.offset_s - random.choice([1, 7, 30, 61, 3600, _DAY_S]))


class SqliteRig(Rig):
    def faults(self):
        """Each with its weight. Those that cost a start are the rarer."""
        return {
            self.kill: 3,
            self.kill_before_commit: 3,
            self.kill_after_commit: 3,
            self.pause: 10,
            self.fill_disk: 11,
            self.step_clock_forwards: 12,
            self.step_clock_backwards: 8,
        }

    def _set_up(self):
        self.clock = SteppedClock(self._path)
        self._add_replica(self.clock.variables)

    @contextmanager
    def _wal_index(self):
        with (self.folder / "spendgate.db-shm").open("rb", buffering=0) as index:
            yield index

    def kill_before_commit(self, random):
        """It is stopped with the write lock held, and killed there."""
        replica = self._victim(random)
        process = psutil.Process(replica.process.pid)

        def caught_writing():
            replica.pause()
            until(lambda: process.status() == psutil.STATUS_STOPPED, "a pause", every_s=0)
            with self._wal_index() as index:  # closing it drops our own lock
                try:
                    fcntl.lockf(index, fcntl.LOCK_SH | fcntl.LOCK_NB, 1, _WAL_WRITE_LOCK_AT)
                except (BlockingIOError, PermissionError):
                    return True
            return replica.resume()

        until(caught_writing, "a transaction", every_s=0.002)
        self._restart(replica)

    def kill_after_commit(self, random):
        """As soon as the WAL's index shows a new commit."""
        replica = self._victim(random)
        with self._wal_index() as index:
            frames = _committed_frames(index)
            until(lambda: _committed_frames(index) != frames, "a commit", every_s=0)
            replica.process.kill()
        self._restart(replica)

    def fill_disk(self, random):
        """The WAL may grow a little more, so that the write which fails is torn."""
        pid = self._victim(random).process.pid
        with self._wal_index() as index:
            used_bytes = _WAL_HEADER_BYTES + _committed_frames(index) * _WAL_FRAME_BYTES
        usual = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        room_bytes = random.randrange(20 * _WAL_FRAME_BYTES)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (used_bytes + room_bytes, usual[1]))
        began = self._history.statuses[200] + self._history.statuses[403]
        refused = self._history.statuses[503]

        def is_refusing():
            statuses = self._history.statuses
            if statuses[200] + statuses[403] > began + 200:  # a checkpoint has rewound the WAL
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (room_bytes, usual[1]))
            return statuses[503] >= refused + 3

        until(is_refusing, "a full disk to fail a request")
        resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)


def _committed_frames(index):
    index.seek(_WAL_FRAME_COUNT_AT)
    return int.from_bytes(index.read(4), sys.byteorder)


class PostgresRig(Rig):
    def __init__(self, path, history, initdb, program=None):
        super().__init__(path, history, program)
        self._initdb, self._proxies = initdb, {}

    def faults(self):
        return {
            self.kill: 5,
            self.pause: 9,
            self.pause_holding_lock: 1,
            self.crash_database: 3,
            self.cut_before_commit: 9,
            self.cut_after_commit: 9,
            self.fill_disk: 2,
            self.step_clock_forwards: 8,
            self.step_clock_backwards: 4,
        }

    def _set_up(self):
        self._server = server = Postgres(self._initdb)
        self.clock = SteppedClock(server.path)
        server.start(**self.clock.variables)
        self._closing.callback(lambda: tidy_after(server.process.pid))
        self._closing.push(server)
        # Their own clocks are years out, and that must not show.
        for skew in ("+0", "+1000d", "-1000d"):
            proxy = Proxy(server.port)
            self._closing.callback(proxy.close)
            url = server.url().replace(f":{server.port}/", f":{proxy.port}/")
            replica = self._add_replica(faked(FAKETIME=skew, SPENDGATE_DATABASE_URL=url))
            self._proxies[replica] = proxy

    def _spring(self, replica, trap):
        self._proxies[replica].arm(trap)
        if not trap.done.wait(PATIENCE_S):
            raise TimeoutError(f"Waited {PATIENCE_S} s for a link to end {trap.moment}.")

    def cut_before_commit(self, random):
        self._spring(self._victim(random), Trap(BEFORE_COMMIT))

    def cut_after_commit(self, random):
        self._spring(self._victim(random), Trap(AFTER_COMMIT))

    def pause_holding_lock(self, random):
        """Until the lock is taken from it.

        libfaketime shows the server's alarm handler the real time, so time-outs are out by the
        clock's offset. This fault needs them, and puts the clock right while it lasts.
        """
        replica, offset_s = self._victim(random), self.clock.offset_s
        self.clock.set(0)
        self._spring(replica, Trap(HOLDING_LOCK, replica.pause))
        replica.resume()
        self.clock.set(offset_s)

    def crash_database(self, random):
        self._server.stop()
        tidy_after(self._server.process.pid)
        self._server.start(**self.clock.variables)

    def fill_disk(self, random):
        """The server's processes can write no more. It panics at the WAL, and recovers."""
        limited = psutil.Process(self._server.process.pid).children()
        for child in limited:
            # As the server's user, who needs no privilege for it.
            command = ["prlimit", f"--pid={child.pid}", "--fsize=0:"]
            subprocess.run(command, stderr=subprocess.DEVNULL, cwd="/", **AS_USER)
        until(lambda: not any(map(psutil.Process.is_running, limited)), "PostgreSQL to panic")
