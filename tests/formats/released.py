"""The first release's own code, from the repository's history."""

import subprocess
import sys

import pytest

from tests.support.gates import clean_environment
from tests.support.shared import REPOSITORY
from tests.support.tools import require

COMMIT = "df09569"
_PATHS = ("clients", "ledger", "policy_service")


def unpack_release(folder):
    command = [require("Git", "git"), "-C", REPOSITORY, "archive", COMMIT, *_PATHS]
    archive = subprocess.run(command, capture_output=True)
    if archive.returncode:
        pytest.skip(f"the released commit {COMMIT} is not in this checkout's history")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


def run_python(release, program, *args, **variables):
    """Runs a program that imports the release's packages, and not today's."""
    paths = [str(release), str(release / "clients" / "python")]
    prelude = (
        f"import sys; sys.path[:0] = {paths!r}; import spendgate\n"
        f"assert spendgate.__file__.startswith({paths[1]!r})\n"
    )
    return subprocess.run(
        [sys.executable, "-c", prelude + program, *args],
        cwd=release,
        env=clean_environment(**variables),
        capture_output=True,
        text=True,
        timeout=90,
    )
