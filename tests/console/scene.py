"""An account with a believable day behind it, and the console's pages on it.

python -m tests.console.scene FOLDER  saves a screenshot of every page, empty and full.
"""

import random
import shutil
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.gates import ThreadGate
from tests.support.terms import offer

SIZES = {"desktop": {"width": 1280, "height": 900}, "phone": {"width": 375, "height": 740}}
EMPTY_PAGES = [
    "",
    "agents",
    "agents/new",
    "approvals",
    "runs",
    "ledger",
    "limits",
    "limits/versions",
    "alerts",
    "keys",
    "nowhere",
]
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
_SELLERS = ["api.search.example", "data.weather.example", "llm.gateway.example", "maps.example"]


@contextmanager
def chromium(program):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_QUIET)
        yield browser
        browser.close()


def busy_account(gate):
    """Returns it, and the pages that it has."""
    rng, now_s = random.Random(4), time.time()
    gate.clock.set(now_s - 40 * 3600)
    account = gate.new_account("research")
    owner = account.owner
    owner.set_account_policy(currency="USD", daily_max=40, limits=[{"window": "month", "max": 600}])
    owner.add_alert_destination("https://hooks.example.com/spendgate")  # this gate sends none
    owner.issue_key("responder", label="On-call phone")
    caps = {"shopper": 5, "researcher": 25, "nightly-report": 10, "translator": 2}
    agents = [
        account.agent(
            name, per_tx_max_minor=500, daily_max_minor=100 * cap, allowed_domains=_SELLERS
        )
        for name, cap in caps.items()
    ]
    shopper, researcher = agents[:2]
    owner.change_policy("researcher", approval_above=2, limits=[{"window": "1h", "max_count": 100}])
    for step in range(160):
        gate.clock.set(now_s - (160 - step) * 900)
        for _ in range(rng.choice([0, 1, 1, 2, 3 if step > 100 else 0])):
            agent, domain = (
                rng.choices(agents, [1, 8, 3, 1])[0],
                rng.choices(_SELLERS, [6, 3, 2, 1])[0],
            )
            amount = rng.choice(["0.001", "0.02", "0.05", "0.25", "0.40"])
            agent.ask(url=f"https://{domain}/v1/query", amount=amount)
    gate.clock.set(None)
    for _ in range(5):
        shopper.ask(url=f"https://{_SELLERS[0]}/v1/query", memo="Compare flight prices")
    researcher.ask(
        url=f"https://{_SELLERS[1]}/archive",
        memo="Ten years of rainfall",
        **offer(amount="4500000"),
    )
    researcher.ask(url=f"https://{_SELLERS[2]}/v1/chat", amount="0.001")
    owner.freeze("translator", reason="Testing a new prompt")
    for agent, report in [
        (agents[2], {"tripped": "guard_max_cost", "ended": "canceled", "exit_code": 124}),
        (researcher, {}),
    ]:
        usage = {"model_calls": 212, "input_tokens": 913_400, "cost_usd": "3.18", "repeats": 7}
        usage |= {"calls_last_minute": 31, "cost_usd_last_minute": "0.42"}
        run_id = agent.run_with_lease()["run_id"]
        agent.call("POST", f"/v1/runs/{run_id}/report", json={"usage": usage, **report})
    its_page = f"agents/{researcher.id}"
    allow = next(owner.decisions(outcome="allow"))
    more = [
        its_page,
        f"{its_page}/policy",
        f"{its_page}/policy/versions?old=1",
        f"ledger/{allow.seq}",
    ]
    return account, [*EMPTY_PAGES, *more]


def signed_in(browser, account, size, scheme="light"):
    page = browser.new_context(viewport=SIZES[size], color_scheme=scheme, locale="en-GB").new_page()
    page.goto(account.owner.console_link())
    page.wait_for_url("**/console/")
    return page


def save_screenshots(folder):
    with (
        tempfile.TemporaryDirectory() as path,
        ThreadGate(Path(path)) as gate,
        chromium(shutil.which("chromium")) as browser,
    ):
        for state, (account, paths) in {
            "empty": (gate.first_account(), EMPTY_PAGES),
            "full": busy_account(gate),
        }.items():
            for size, scheme in [("desktop", "light"), ("phone", "dark")]:
                page = signed_in(browser, account, size, scheme)
                for number, path in enumerate(paths):
                    page.goto(f"{gate.url}/console/{path}")
                    page.screenshot(path=folder / f"{state}-{size}-{number:02}.png", full_page=True)


if __name__ == "__main__":
    save_screenshots(Path(sys.argv[1]))
