"""Ways to run the command: in this process for speed, or as a process of its own."""

import json
import os
import pty
import shlex
import socket
import subprocess
from contextlib import contextmanager
from typing import NamedTuple

from typer.testing import CliRunner

from policy_service.cli.main import app
from tests.support.gates import SPENDGATE, clean_environment

FLAGS = ("--per-purchase", "1", "--daily", "5", "--domain", "api.example.com")


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    def exports(self):
        assert self.code == 0, self.err
        lines = [shlex.split(line) for line in self.out.splitlines()]
        assert {word for word, _ in lines} == {"export"}
        return dict(assignment.split("=", 1) for _, assignment in lines)


def invoke(*args, **variables):
    env = {name: str(value) for name, value in variables.items()}
    result = CliRunner().invoke(app, list(map(str, args)), env=env, catch_exceptions=False)
    return Ran(result.exit_code, result.stdout, result.stderr)


def start(*args, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, **variables):
    return subprocess.Popen(
        [SPENDGATE, *map(str, args)],
        env=clean_environment(**variables),
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    try:
        out, err = process.communicate(timeout=90)
    finally:
        process.kill()
    return Ran(process.returncode, out, err)


def run(*args, **options):
    return finish(start(*args, **options))


@contextmanager
def terminal(typed=""):
    keyboard, device = pty.openpty()
    try:
        os.write(keyboard, typed.encode())
        yield device
    finally:
        os.close(keyboard)
        os.close(device)


@contextmanager
def vacant_url():
    """A loopback address that refuses connections, and that nothing else can take meanwhile."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
