"""The npm package: its own checks, and then its tarball as a user installs it."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import httpx2
from filelock import FileLock

from tests.support.gates import SPENDGATE, clean_environment
from tests.support.shared import REPOSITORY
from tests.support.tools import require

PACKAGE = REPOSITORY / "clients" / "typescript"
# Taken before the fixtures move HOME, where npm keeps its settings and its cache.
ENVIRONMENT = clean_environment(SPENDGATE_COMMAND=SPENDGATE, npm_config_update_notifier="false")
QUICKLY = ("--prefer-offline", "--no-audit", "--no-fund")


def run(folder, *command, **variables):
    ran = subprocess.run(
        command,
        cwd=folder,
        env=ENVIRONMENT | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    assert ran.returncode == 0, ran.stdout
    return ran.stdout


def install_tools():
    installed = PACKAGE / "node_modules" / ".package-lock.json"
    locked = PACKAGE / "package-lock.json"
    if not installed.exists() or installed.stat().st_mtime < locked.stat().st_mtime:
        run(PACKAGE, "npm", "ci", *QUICKLY)


def manual_example(containing):
    page = (REPOSITORY / "docs" / "typescript.md").read_text()
    (found,) = [code for code in re.findall(r"```ts\n(.*?)```", page, re.S) if containing in code]
    return found


@contextmanager
def example_seller():
    command = [sys.executable, REPOSITORY / "examples" / "seller.py", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as seller:
        try:
            yield seller.stdout.readline().strip()
        finally:
            seller.terminate()


def check_the_sdk_alone(project, agent):
    assert not (project / "node_modules" / "@x402").exists()
    (project / "ask.mjs").write_text(manual_example("authorizeSpend"))
    assert run(project, "node", "ask.mjs", **settings(agent)) == "pay now; 4.00 left\n"


def check_the_looping_buyer(project, agent):
    for name in ("@types", "@x402", "viem"):  # installing them again would be slow
        (project / "node_modules" / name).symlink_to(PACKAGE / "node_modules" / name)
    shutil.copy(REPOSITORY / "examples" / "typescript" / "buyer.mjs", project)
    with example_seller() as seller_url:
        lines = run(project, "node", "buyer.mjs", seller_url, **settings(agent)).splitlines()
        counted = httpx2.get(f"{seller_url}/signatures", trust_env=False).json()
    assert lines[:-1] == [f"Paid 1.00 USD; {left}.00 left." for left in (4, 3, 2, 1, 0)]
    assert "daily_cap_exceeded" in lines[-1]
    assert counted == {"signatures": 5}
    allows = agent.account.owner.decisions(credential=agent.id, outcome="allow")
    assert [allow.settlement.success for allow in allows] == [True] * 5


def check_the_types(project):
    (project / "pay.mts").write_text(manual_example("receiptFor"))
    options = "--strict --checkJs --noEmit --skipLibCheck --module nodenext --target es2023"
    tsc = PACKAGE / "node_modules" / ".bin" / "tsc"
    run(project, tsc, *options.split(), "ask.mjs", "buyer.mjs", "pay.mts")


def settings(agent):
    return {"SPENDGATE_URL": agent.account.gate.url, "SPENDGATE_AGENT_KEY": agent.key}


# One test, since each step needs the build, and other workers should not idle waiting for it.
def test_the_package_passes_its_checks_and_works_once_installed(account, tmp_path):
    require("Node", "npm")
    with FileLock(PACKAGE / ".test.lock"):
        install_tools()
        run(PACKAGE, "npm", "pack", "--pack-destination", tmp_path)  # which builds first
        run(PACKAGE, "npm", "run", "lint")
        run(PACKAGE, "npm", "test")

        (tarball,) = tmp_path.glob("*.tgz")
        (tmp_path / "package.json").write_text("{}")
        run(tmp_path, "npm", "install", *QUICKLY, tarball)
        check_the_sdk_alone(tmp_path, account.agent())
        check_the_looping_buyer(tmp_path, account.agent(allowed_domains=["127.0.0.1"]))
        check_the_types(tmp_path)


def test_the_lock_file_holds_no_download_address():
    assert '"resolved"' not in (PACKAGE / "package-lock.json").read_text()
