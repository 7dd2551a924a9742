"""A real `spendgate run`. Its usual command only prints its environment and waits, so that the
test itself can be the agent, and the SDKs are loaded once."""

import json
import subprocess
import sys
import time
from functools import cached_property

import psutil

from tests.cli.running import Ran
from tests.support.gates import SPENDGATE, clean_environment

# A thousand output tokens cost ten cents.
PRICES = {
    "stand-in": {"input_mtok": 0, "output_mtok": 100},
    "cached": {"input_mtok": 2, "cache_read_mtok": "0.5", "output_mtok": 8},
}
HELLO = [{"role": "user", "content": "A private prompt"}]
WAITING = "import json, os; print(json.dumps(dict(os.environ)), flush=True); os.read(0, 1)"


def python(code):
    return [sys.executable, "-S", "-c", code]


def eventually(check):
    deadline_s = time.monotonic() + 30
    while not (found := check()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.01)
    return found


def living(pids):
    processes = psutil.process_iter(["status"])
    return [p.pid for p in processes if p.pid in pids and p.info["status"] != psutil.STATUS_ZOMBIE]


class Supervised:
    def __init__(self, arguments, log, command=None, **variables):
        self._log = log
        self.process = subprocess.Popen(
            [SPENDGATE, *map(str, arguments), "--", *(command or python(WAITING))],
            env=clean_environment(**variables),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def line(self):
        line = self.process.stdout.readline()
        assert line, self.finish().err
        return line.strip()

    @cached_property
    def environment(self):
        return json.loads(self.line())

    @cached_property
    def openai(self):
        import openai

        return openai.OpenAI(base_url=self.environment["OPENAI_BASE_URL"], api_key="sk-private")

    @cached_property
    def anthropic(self):
        import anthropic

        url = self.environment["ANTHROPIC_BASE_URL"]
        return anthropic.Anthropic(base_url=url, api_key="sk-private", timeout=60)

    def chat(self, model="stand-in", **options):
        return self.openai.chat.completions.create(model=model, messages=HELLO, **options)

    def logged(self, event):
        lines = map(json.loads, self._log.read_text().splitlines())
        return [line for line in lines if line["event"] == event]

    @property
    def id(self):
        return eventually(lambda: self._log.exists() and self.logged("start"))[0]["run_id"]

    def ended(self):
        """Waits for it to end with no help from the test."""
        self.process.wait(60)
        return self.finish()

    def finish(self):
        out, err = self.process.communicate(timeout=60)
        return Ran(self.process.returncode, out, err)

    def close(self):
        self.process.kill()
        with self.process:
            pass
