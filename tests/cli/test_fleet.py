"""The optional rules, approvals, releases, backtests and alerts, through the command."""

import pytest

from tests.cli.running import FLAGS, invoke

EVERY_FLAG = f"""--limit 20/7d --limit 100x/1h/domain --block ads.example.com --payee 0x{"1" * 40}
    --network base --asset 0x{"2" * 40} --max-validity 10m --expires 2090-01-01T00:00Z
    --max-repeats 3/10m --freeze-after 20/5m --approve-above 0.5 --approval-ttl 2h
    --daily-model-cost 3""".split()


def as_agent(agent, *args):
    return invoke(*args, SPENDGATE_URL=agent.account.gate.url, SPENDGATE_AGENT_KEY=agent.key)


def test_every_flag_survives_an_export_and_none_removes_it(as_owner, account, tmp_path):
    assert as_owner("agent", "add", "bot", *FLAGS, *EVERY_FLAG).code == 0
    policy = account.owner.policy("bot").policy
    assert [name for name, value in policy if value is None] == ["timezone"]
    shown = as_owner("policy", "show", "bot").out
    assert "limits: 20.00 USD in any 7d; 100 purchases in any 1h for each domain" in shown
    for name in ("policy.json", "policy.yaml"):
        (tmp_path / name).write_text(as_owner("policy", "show", "bot", "--export").out)
        assert (
            "the same as before" in as_owner("policy", "set", "bot", "--file", tmp_path / name).out
        )
    removing = [word for flag in set(EVERY_FLAG[::2]) for word in (flag, "none")]
    assert "-> removed" in as_owner("policy", "set", "bot", *removing).out
    assert len(account.owner.policy("bot").policy.model_dump(exclude_none=True)) == 4


@pytest.mark.parametrize(
    "flags",
    ["--limit 20", "--limit 20/1y", "--limit 1.5x/1h", "--limit $2/1h", "--max-repeats 3",
     "--freeze-after 0/1m", "--expires soon", "--approval-ttl 5", "--asset USDC", "--daily none"],
)  # fmt: skip
def test_a_bad_flag_is_named(as_owner, agent, flags):
    for command in ("set", "backtest"):
        ran = as_owner("policy", command, agent.name, *flags.split())
        assert (ran.code, flags.split()[0] in ran.err) == (2, True), ran


def test_adding_a_limit_or_a_block_drops_no_other(as_owner, agent):
    def after(flags):
        policy = as_owner("policy", "set", agent.name, *flags.split(), "--json").json()["policy"]
        return policy.get("limits"), policy.get("blocked_domains")

    after("--limit 20/7d --limit 9x/1h --block a.example")
    assert after("--limit 3/1h --block b.example") == (
        [{"window": "7d", "max": "20.00"}, {"window": "1h", "max": "3.00", "max_count": 9}],
        ["b.example", "a.example"],
    )
    assert after("--limit none --limit 1/day --block none") == (
        [{"window": "day", "max": "1.00"}],
        None,
    )


def test_the_accounts_policy(as_owner, agent):
    assert "policy version 1" in as_owner("policy", "set", "--account", "--daily", "1.5").out
    assert [agent.codes(), agent.codes()] == [[], ["account_limit_exceeded"]]
    assert "account's daily cap: 1.00 of 1.50 USD" in as_owner("status").out
    assert "Newly allowed: 1" in as_owner("policy", "backtest", "--account", "--daily", "2").out
    assert "daily: 1.50 USD" in as_owner("policy", "history", "--account").out
    assert "--domain" in as_owner("policy", "set", "--account", "--domain", "a.example").err
    assert "--account" in as_owner("policy", "set", "--daily", "1").err


def test_a_backtest(as_owner, agent):
    for _ in range(6):
        agent.ask()
    assert "Of 6 decisions, none would change" in as_owner("policy", "backtest", agent.name).out
    ran = as_owner("policy", "backtest", agent.name, "--limit", "2x/1h")
    assert ran.out.count("count_exceeded") == 3 and "worth 3.00 USD" in ran.out


def test_approving_releasing_and_dry_runs(as_owner, account):
    agent = account.agent(approval_above="0.5")
    assert as_agent(agent, "dry-run", "api.example.com", "0.5").code == 4
    assert as_agent(agent, "dry-run", "api.example.com", "1").code == 1
    denied = as_agent(agent, "authorize", "api.example.com", "1")
    (waiting,) = as_owner("approval", "list", "--json").json()
    assert f"approve {waiting['approval_id']}" in denied.out
    assert waiting["approval_id"] in as_owner("approval", "list").out
    assert "Approved 1.00 USD" in as_owner("approval", "approve", waiting["approval_id"]).out
    allow = as_agent(agent, "authorize", "api.example.com", "1", "--json").json()
    assert "is used" in as_owner("approval", "reject", waiting["approval_id"]).err
    assert "Released 0.25" in as_owner("release", allow["receipt_id"], "--amount", "0.25").out
    assert "released 0.25" in as_owner("log").out


def test_alerts(as_owner):
    secret = as_owner("alert", "add", "https://hooks.example.com/secret").exports()[
        "WEBHOOK_SECRET"
    ]
    (listed,) = as_owner("alert", "list", "--json").json()
    assert secret.startswith("whsec_") and "secret" not in str(listed)
    assert as_owner("alert", "test", listed["destination_id"]).code == 0
    assert "pending" in as_owner("alert", "log").out
    assert as_owner("alert", "remove", listed["destination_id"]).code == 0
    assert "its destination was removed" in as_owner("alert", "log").out


def test_a_backtest_refuses_a_currency_that_could_not_be_set(as_owner, agent):
    ran = as_owner("policy", "backtest", agent.name, "--currency", "EUR")
    assert (ran.code, "--currency: must stay USD" in ran.err) == (2, True)
