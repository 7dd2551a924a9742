"""The console in a real Chromium."""

import re
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.console.scene import SIZES, busy_account, chromium, signed_in
from tests.support.gates import PURCHASE, clean_environment
from tests.support.tools import require

HERE = Path(__file__).parent
ENVIRONMENT = clean_environment()  # before the fixtures move HOME, where npm keeps its settings
MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>\u202e'

expect.set_options(timeout=20_000)


@pytest.fixture
def browser():
    # For one test, since Playwright keeps an event loop running that other tests cannot share.
    with chromium(require("Chromium", "chromium")) as browser:
        yield browser


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@pytest.mark.parametrize("size", SIZES)
def test_the_story(browser, gate, account, size):
    page, complaints = browser.new_page(viewport=SIZES[size]), []
    page.on("pageerror", complaints.append)
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(gate.url)
    page.get_by_label("Key").fill(account.owner_key)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Add an agent").click()
    page.get_by_label("Name").fill("shopper")
    page.get_by_label("Allowed domains").fill("api.example.com")
    press(page, "Add agent")
    key = re.search(r"sg_agent_\w+", page.locator("#lines").inner_text())[0]

    def ask(**fields):
        reply = gate.call(key, "POST", "/v1/authorize_spend", json=PURCHASE | fields).json()
        return [reason["code"] for reason in reply["reasons"]]

    page.get_by_role("link", name="Done").click()
    expect(page.get_by_text("No decisions yet")).to_be_visible()
    assert [ask(amount="0.001", memo=MARKUP), ask()] == [[], []]
    decisions = page.locator("#decisions")
    expect(decisions).to_contain_text("$0.001")  # with no reload
    expect(decisions).to_contain_text(MARKUP.replace("\u202e", "\\u202e"))
    assert (decisions.locator("img, script").count(), page.title()) == (0, "shopper · Spendgate")

    page.get_by_role("link", name="Edit policy").click()
    page.get_by_label("Ask for approval above").fill("0.50")
    page.keyboard.press("Enter")
    expect(page.locator("#preview")).to_contain_text("Newly denied: 1, worth $1.00")
    assert account.owner.policy("shopper").version == 1
    press(page, "Save policy")
    expect(page.get_by_text("version 2")).to_be_visible()

    assert ask() == ["approval_required"]
    page.get_by_role("link", name="Approvals").click()
    press(page, "Approve")
    press(page, "Approve it")
    expect(page.get_by_text("Nothing waits for approval")).to_be_visible()
    assert ask() == []

    press(page, "Freeze")
    press(page, "Freeze everything")
    expect(page.get_by_role("status")).to_contain_text("The account is frozen.")
    assert ask(amount="0.1") == ["account_frozen"]
    page.get_by_role("link", name="Overview").click()
    expect(decisions.locator("tbody tr").first).to_contain_text("The account is frozen.")

    page.goto(f"{gate.url}/console/agents/shopper")
    press(page, "Freeze this agent")
    # A second tap or a held key neither lifts a stop nor does what cannot be undone.
    for name in ("Unfreeze this agent", "Revoke this agent"):
        page.get_by_role("button", name=name).press("Enter")
        expect(page.get_by_role("button", name="Cancel")).to_be_focused()
        page.keyboard.press("Enter")
    assert account.owner.credential("shopper").stop is not None
    assert complaints == []


def test_a_link_works_once_and_an_auditor_sees_no_way_to_change_anything(browser, gate, agent):
    agent.ask(memo="private")
    auditor = agent.account.owner.issue_key("auditor")
    link = gate.url + gate.call(auditor.key, "POST", "/v1/console/links").json()["path"]
    page, second = browser.new_page(), browser.new_page()
    page.goto(link)
    page.wait_for_url("**/console/")
    second.goto(link)
    expect(second.get_by_role("alert")).to_contain_text("has been used")
    for path in ["", "agents", f"agents/{agent.id}", "approvals", "runs", "keys", "ledger/5"]:
        page.goto(f"{gate.url}/console/{path}")
        expect(page.locator("form[method=post]")).to_have_text(["Sign out"])
        assert "private" not in page.content()
    agent.account.owner.revoke_key(auditor.key_id)
    page.wait_for_url(re.compile("/sign-in"))


def test_every_page_is_accessible_and_fits_its_screen(browser, own_gate):
    axe = HERE / "node_modules" / "axe-core" / "axe.min.js"
    if not axe.exists():
        install = [
            require("Node", "npm"),
            "install",
            "--no-package-lock",
            "--no-audit",
            "--no-fund",
        ]
        subprocess.run(install, cwd=HERE, env=ENVIRONMENT, check=True)
    full, full_pages = busy_account(own_gate)
    faults = []
    for account, paths, size, scheme in [
        (own_gate.first_account(), ["", "alerts", "sign-in"], "desktop", "dark"),
        (full, full_pages, "desktop", "light"),
        (full, full_pages, "phone", "dark"),
    ]:
        page = signed_in(browser, account, size, scheme)
        page.add_init_script(path=axe)
        for path in paths:
            page.goto(f"{own_gate.url}/console/{path}")
            found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
            faults += [
                (path, size, each["id"], each["nodes"][0]["html"])
                for each in found
                if each["impact"] in ("serious", "critical")
            ]
            if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
                faults.append((path, size, "scrolls sideways"))
    assert faults == []
