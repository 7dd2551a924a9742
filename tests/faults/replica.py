"""One `spendgate serve` process, which faults kill, pause and start again."""

import signal
import subprocess
import threading
from pathlib import Path

from tests.faults.clock import tidy_after
from tests.support.gates import SPENDGATE, clean_environment

_ROOT = Path(__file__).parents[2]


class Replica:
    def __init__(self, folder, log, program, variables):
        self._command = [*(program or [SPENDGATE]), "serve", "--data-dir", folder, "--port", "0"]
        self._log, self._variables = log, variables
        self.url = self.process = None
        """No `url` while it is down, since its port may then be anybody's."""
        self.well = threading.Event()
        """Serving, and in no fault's hands."""

    def start(self):
        """False if it gave up, as it must while its database is down."""
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                self._command,
                env=clean_environment(**self._variables),
                cwd=_ROOT,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        if "is serving at" not in (welcome := self.process.stdout.readline()):
            self.kill()
            return False
        self.url = welcome.split()[-1]
        self.well.set()
        return True

    def kill(self):
        self.well.clear()
        self.url = None
        if self.process and not self.process.stdout.closed:
            self.process.kill()
            self.process.wait()
            self.process.stdout.close()
            tidy_after(self.process.pid)

    def pause(self):
        self.well.clear()
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)
        self.well.set()
