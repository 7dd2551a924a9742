"""One `spendgate serve`: a writer and its HTTP processes, which faults kill and pause."""

import secrets
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import psutil

from tests.faults.clock import tidy_after
from tests.support.gates import SPENDGATE, clean_environment

_ROOT = Path(__file__).parents[2]


class Replica:
    def __init__(self, folder, log, program, workers, variables):
        self._command = [*(program or [SPENDGATE]), "serve", "--data-dir", folder, "--port", "0"]
        self._command += ["--workers", str(workers)]
        self.workers, self._log, self._variables = workers, log, variables
        self.writer = self.mark = None
        """The mark is in the environment of this writer and of all that it starts."""
        self.url = None
        """It has no `url` while it is down, since its port may then be anybody's."""
        self.well = threading.Event()
        """It is serving, and in no fault's hands."""

    def start(self):
        """False if it gave up, as it must while its database is down."""
        self.mark = secrets.token_hex(8)
        with self._log.open("a") as log:
            self.writer = psutil.Popen(
                self._command,
                env=clean_environment(**self._variables, FAULT_SUITE_MARK=self.mark),
                cwd=_ROOT,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        if "is serving at" not in (welcome := self.writer.stdout.readline()):
            self.kill()
            return False
        self.url = welcome.split()[-1]
        self.well.set()
        return True

    def http_processes(self):
        return self.writer.children()

    def kill(self):
        """Kills the writer alone. Its HTTP processes must exit by themselves."""
        self.well.clear()
        self.url = None
        if self.writer and not self.writer.stdout.closed:
            with suppress(psutil.NoSuchProcess):
                self.writer.kill()
            self.writer.wait()
            self.writer.stdout.close()
            tidy_after(self.writer.pid)

    def pause(self, process=None):
        self.well.clear()
        (process or self.writer).suspend()

    def resume(self, process=None):
        (process or self.writer).resume()
        self.well.set()


def marked_processes(mark):
    """A writer and the processes that it started, even those that have outlived it."""
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            if (process := psutil.Process(pid)).environ().get("FAULT_SUITE_MARK") == mark:
                found.append(process)
    return found
