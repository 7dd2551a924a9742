"""A temporary gate stops a looping buyer from overpaying a local seller. Nothing touches a chain.

python examples/demo.py
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
from rich.console import Console

from policy_service.folder import DataFolder
from policy_service.server import serve_in_background
from spendgate import Owner

EXAMPLES = Path(__file__).parent

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def play(owner: Owner, seller_url: str) -> None:
    heading("1. The owner gives an agent $1 a purchase and $5 a day, at one seller.")
    policy = {"currency": "USD", "per_tx_max": 1, "daily_max": 5, "allowed_domains": [seller_url]}
    issued = owner.issue_credential("shopper", policy)
    say(f"The seller at {seller_url} asks $1 of test USDC for a search, through x402.")
    environment = os.environ | {
        "SPENDGATE_URL": owner.url,
        "SPENDGATE_AGENT_KEY": issued.key,
        "SPENDGATE_PUBLIC_KEY": owner.key_set().keys[0].x,
    }

    heading("2. The agent gets stuck in a loop, buying the same search again and again.")
    run_buyer(seller_url, environment)
    check(owner, seller_url, denied_for="daily_cap_exceeded")

    heading("3. The owner freezes the account. Even with the cap raised to $100, nothing passes.")
    owner.freeze(reason="The agent is looping.")
    owner.change_policy("shopper", daily_max=100)
    run_buyer(seller_url, environment)
    check(owner, seller_url, denied_for="account_frozen")

    heading("4. The ledger holds every decision, signed, and what became of each payment.")
    for decision in owner.decisions(order="oldest"):
        if decision.decision == "deny":
            outcome = decision.reasons[0].code
        elif decision.settlement and decision.settlement.success:
            outcome = f"settled as {decision.settlement.transaction!s:.18}..."
        else:
            sys.exit(f"The story went wrong: {decision.receipt_id} was not reported settled.")
        say(f"{decision.decision:<5}  {decision.amount} {decision.currency}  {outcome}")
    console.print("\nTo run a gate of your own: make run")


def run_buyer(seller_url: str, environment: dict[str, str]) -> None:
    with example("buyer.py", seller_url, environment=environment) as lines:
        for line in lines:
            say(line.rstrip(), "green" if line.startswith("Paid") else "red")


def check(owner: Owner, seller_url: str, denied_for: str) -> None:
    signatures = httpx.get(f"{seller_url}/signatures", trust_env=False).json()["signatures"]
    say(f"The seller has received {signatures} signatures in all.")
    codes = [reason.code for last in list(owner.decisions())[:1] for reason in last.reasons]
    if (signatures, codes) != (5, [denied_for]):
        sys.exit(f"The story went wrong: it should be 5, and then a deny for {denied_for}.")


@contextmanager
def example(
    script: str, *arguments: str, environment: dict[str, str] | None = None
) -> Iterator[Iterator[str]]:
    """The lines that another of the examples prints."""
    command = [sys.executable, str(EXAMPLES / script), *arguments]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield iter(process.stdout or ())
        finally:
            process.terminate()


def heading(line: str) -> None:
    console.print(f"\n{line}", style="bold")


def say(line: str, style: str | None = None) -> None:
    console.print(f"   {line}", style=style)


def main() -> None:
    with (
        tempfile.TemporaryDirectory(prefix="spendgate-demo-") as path,
        example("seller.py", "--port", "0") as seller_says,
        serve_in_background(folder := DataFolder(Path(path))) as serving,
        Owner(serving.url, folder.owner_key.read_text()) as owner,
    ):
        play(owner, next(seller_says, "").strip() or sys.exit("The seller did not start."))


if __name__ == "__main__":
    main()
