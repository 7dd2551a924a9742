"""A gate on each kind of database, and the faults that it can suffer.

A fault returns once it has struck, so none is counted that hit nothing. Recovery goes on behind it.
"""

import fcntl
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from tests.faults.clock import SteppedClock, faked
from tests.faults.cluster import Cluster
from tests.faults.disk import MIB, CannotMount, small_disk
from tests.faults.proxy import AFTER_COMMIT, BEFORE_COMMIT, HOLDING_LOCK, Proxy, Trap
from tests.faults.replica import Replica, marked_processes
from tests.support.postgres import AS_USER

PATIENCE_S = 60
DECISIONS_BETWEEN_FAULTS = 25
_DAY_S, _YEAR_S = 86400, 365 * 86400
_WAL_WRITE_LOCK_AT, _WAL_FRAME_COUNT_AT = 120, 16  # in the -shm file: sqlite.org/walformat.html
_WAL_HEADER_BYTES, _WAL_FRAME_BYTES = 32, 24 + 8192


def until(condition, what, every_s=0.005):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        if time.monotonic() > deadline_s:
            raise TimeoutError(f"Waited {PATIENCE_S} s for {what}.")
        time.sleep(every_s)
    return result


class Rig:
    def __init__(self, path, history, fault_count, program=None):
        self.folder, self.replicas, self.disk = path / "gate", [], None
        self.urgent_freeze = None
        """A context in which an owner has frozen an agent. It is set once there are agents."""
        self._path, self._history, self._program = path, history, program
        self._fault_count, self._furthest_offset_s = fault_count, 0
        self._closing, self._recoveries = ExitStack(), []

    def __enter__(self):
        with self._closing:
            self._set_up()
            for replica in self.replicas:
                self._closing.callback(_end, replica)
            self._background = self._closing.enter_context(ThreadPoolExecutor())
            if not all(self._background.map(Replica.start, self.replicas)):
                raise RuntimeError(f"The gate did not start. Its log is in {self._path}.")
            self._closing = self._closing.pop_all()
        return self

    def __exit__(self, *_):
        self._closing.close()

    def faults(self):
        """Each with its weight. Those that cost a start are the rarer."""
        return {
            self.kill_writer: 3,
            self.kill_http_process: 3,
            self.pause_writer: 8,
            self.pause_http_process: 5,
            self.step_clock_forwards: 8,
            self.step_clock_backwards: 5,
            self.jump_a_year_and_return: 2,
            self.step_back_and_return: 3,
            **({self.fill_disk: 4} if self.disk else {}),
        }

    def _mount_disk(self, path, size_bytes):
        """Without the right to mount, `path` is a plain folder and the disk is never filled."""
        with suppress(CannotMount):
            self.disk = self._closing.enter_context(small_disk(path, size_bytes))
        return path

    def _add_replica(self, workers, variables):
        log = self._path / f"replica-{len(self.replicas)}.log"
        self.replicas.append(Replica(self.folder, log, self._program, workers, variables))
        return self.replicas[-1]

    def await_decisions(self, count=DECISIONS_BETWEEN_FAULTS):
        enough = self._history.decisions() + count
        until(lambda: self._history.decisions() >= enough, "the gate to decide again")

    def await_recovery(self):
        while self._recoveries:
            self._recoveries.pop().result()

    def _recover(self, *work):
        self._recoveries.append(self._background.submit(*work))

    def _victim(self, random):
        """Of several replicas, one more is well, so that something goes on without the victim."""

        def enough():
            well = [each for each in self.replicas if each.well.is_set()]
            return len(well) >= min(2, len(self.replicas)) and well

        well = until(enough, "the gate to start again")
        return well[int(random.random() * len(well))]

    def _restart(self, replica):
        replica.kill()
        self._recover(_await_no_orphans, replica.mark)
        self._recover(until, replica.start, "a restart")

    def kill_writer(self, random):
        replica = self._victim(random)
        if len(marked_processes(replica.mark)) != 1 + replica.workers:
            raise RuntimeError("A gate is not one writer and its HTTP processes.")
        self._restart(replica)

    def kill_http_process(self, random):
        replica = self._victim(random)
        replica.well.clear()
        killed = random.choice(replica.http_processes())
        killed.kill()

        def is_replaced():
            processes = replica.http_processes()  # a zombie is still among them
            return killed not in processes and len(processes) == replica.workers

        until(is_replaced, "an HTTP process to be replaced")
        replica.well.set()

    def pause_writer(self, random):
        replica = self._victim(random)
        self._pause(replica, replica.writer, random)

    def pause_http_process(self, random):
        replica = self._victim(random)
        self._pause(replica, random.choice(replica.http_processes()), random)

    def _pause(self, replica, process, random):
        replica.pause(process)
        pause_s = random.uniform(0.02, 0.3)
        self._recover(lambda: time.sleep(pause_s) or replica.resume(process))

    def step_clock_forwards(self, random):
        start_s = random.choice([self.clock.offset_s, self._furthest_offset_s])
        self.clock.set(start_s + random.choice([1, 7, 30, 59, 61, 90, 3600, _DAY_S - 30]))
        self._furthest_offset_s = max(self._furthest_offset_s, self.clock.offset_s)

    def step_clock_backwards(self, random):
        self.clock.set(self.clock.offset_s - random.choice([1, 7, 30, 61, 3600, _DAY_S]))

    def jump_a_year_and_return(self, random):
        right_s = self.clock.offset_s
        self.clock.set(right_s + _YEAR_S)
        self.await_decisions()
        self.clock.set(right_s)

    def step_back_and_return(self, random):
        """The return may age nothing but the time that has really passed."""
        right_s, began_s = self.clock.offset_s, time.monotonic()
        self.await_decisions()
        self.clock.set(right_s - random.choice([61, 3600, _DAY_S, _YEAR_S]))
        self.await_decisions()
        self.clock.set(right_s, counts_as_s=time.monotonic() - began_s + 1)

    @contextmanager
    def _full_disk(self, has_struck=lambda: False):
        """The block begins once three purchases have been refused, or else it `has_struck`."""
        refused = self._history.statuses[503]

        def is_refusing():
            self.disk.fill()  # again, since the database may have given some room back
            return self._history.statuses[503] >= refused + 3 or has_struck()

        try:
            until(is_refusing, "a full disk to fail a request")
            yield
        finally:
            self.disk.empty()


def _await_no_orphans(mark):
    try:
        until(lambda: not marked_processes(mark), "a dead writer's processes to exit", 0.05)
    except TimeoutError:
        for process in marked_processes(mark):
            process.kill()
        raise


def _end(replica):
    if replica.writer:
        replica.kill()
        _await_no_orphans(replica.mark)


class SqliteRig(Rig):
    def faults(self):
        return super().faults() | {
            self.kill_before_commit: 3,
            self.kill_after_commit: 3,
            self.tear_a_write: 7,
        }

    def _set_up(self):
        size_bytes = 64 * MIB + self._fault_count * MIB // 4
        self.folder = self._mount_disk(self._path / "disk", size_bytes) / "gate"
        self.clock = SteppedClock(self._path)
        self._add_replica(2, self.clock.variables)

    def fill_disk(self, random):
        self._victim(random)
        with ExitStack() as frozen, self._full_disk():
            frozen.enter_context(self.urgent_freeze())

    @contextmanager
    def _wal_index(self):
        with (self.folder / "spendgate.db-shm").open("rb", buffering=0) as index:
            yield index

    def kill_before_commit(self, random):
        """It is stopped with the write lock held, and killed there."""
        replica = self._victim(random)

        def caught_writing():
            replica.pause()
            until(lambda: replica.writer.status() == psutil.STATUS_STOPPED, "a pause", every_s=0)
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
            replica.writer.kill()
        self._restart(replica)

    def tear_a_write(self, random):
        """The WAL may grow only a little more, so that the write which fails is torn."""
        pid = self._victim(random).writer.pid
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

        until(is_refusing, "the limit to fail a request")
        resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)


def _committed_frames(index):
    index.seek(_WAL_FRAME_COUNT_AT)
    return int.from_bytes(index.read(4), sys.byteorder)


class PostgresRig(Rig):
    def __init__(self, path, history, fault_count, initdb, program=None):
        super().__init__(path, history, fault_count, program)
        self._initdb, self._proxies = initdb, {}

    def faults(self):
        return super().faults() | {
            self.pause_holding_lock: 1,
            self.crash_database: 3,
            self.promote_standby: 3,
            self.cut_before_commit: 9,
            self.cut_after_commit: 9,
            self.fail_wal_write: 2,
        }

    def _set_up(self):
        # The servers run as another user, who may not enter the run's own folder.
        path = Path(self._closing.enter_context(tempfile.TemporaryDirectory(prefix="postgres-")))
        path.chmod(0o755)
        self.clock = SteppedClock(path)
        disk = self._mount_disk(path / "disk", 384 * MIB + self._fault_count * MIB // 2)
        self._cluster = Cluster(self._initdb, disk, self.clock.variables)
        self._closing.callback(self._cluster.close)
        self._cluster.start()
        # Their own clocks are years out, and that must not show.
        for workers, skew in ((2, "+0"), (1, "+1000d"), (1, "-1000d")):
            proxy, primary = Proxy(self._cluster), self._cluster.primary
            self._closing.callback(proxy.close)
            url = primary.url().replace(f":{primary.port}/", f":{proxy.port}/")
            replica = self._add_replica(workers, faked(FAKETIME=skew, SPENDGATE_DATABASE_URL=url))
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
        self._cluster.crash_primary()

    def promote_standby(self, random):
        self._cluster.promote_standby()
        self._cluster.add_standby()

    def fill_disk(self, random):
        """Both servers are on it. One that cannot recover on it exits, and is started again."""
        with self._full_disk(self._cluster.dead_servers):
            pass
        enough = self._history.decisions() + DECISIONS_BETWEEN_FAULTS

        def has_recovered():
            self._cluster.restart_the_dead()
            return self._history.decisions() >= enough

        until(has_recovered, "PostgreSQL to recover from a full disk")

    def fail_wal_write(self, random):
        """The primary's processes can write no more. It panics at the WAL, and recovers."""
        limited = psutil.Process(self._cluster.primary.process.pid).children()
        for child in limited:
            # As the server's user, who needs no privilege for it.
            command = ["prlimit", f"--pid={child.pid}", "--fsize=0:"]
            subprocess.run(command, stderr=subprocess.DEVNULL, cwd="/", **AS_USER)
        until(lambda: not any(map(psutil.Process.is_running, limited)), "PostgreSQL to panic")
