import json

import pytest

from spendgate import Gate
from tests.cli.running import FLAGS

YAML = """\
currency: USD
per_tx_max: 0.29
daily_max: 999999999999.999999
allowed_domains:
  - api.example.com
  - "*.example.org"
"""
JSON = """{
\t"currency": "USD",
\t"per_tx_max": 0.29,
\t"daily_max": 999999999999.999999,
\t"allowed_domains": ["api.example.com", "*.example.org"]
}
"""
IN_THE_FILES = {
    "currency": "USD",
    "per_tx_max": "0.29",
    "daily_max": "999999999999.999999",
    "allowed_domains": ["api.example.com", "*.example.org"],
    "timezone": None,
}


def test_adding_prints_only_what_the_agent_needs(account, as_owner):
    lines = as_owner("agent", "add", "my shopper", *FLAGS).exports()
    url, key, public_key = (
        lines.pop(f"SPENDGATE_{name}") for name in ("URL", "AGENT_KEY", "PUBLIC_KEY")
    )
    assert not lines
    with Gate(url, key, public_key=public_key) as gate:
        receipt = gate.authorize_spend(domain="api.example.com", amount=1, currency="USD")
    assert receipt.remaining == 4
    assert [each["name"] for each in as_owner("agent", "list", "--json").json()] == ["my shopper"]


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--daily", "5"], "needs --per-purchase and --domain"),
        ([*FLAGS, "--daily", "$5"], "--daily: must be digits"),
        ([*FLAGS, "--per-purchase", "-1"], "--per-purchase: must not be negative"),
        ([*FLAGS, "--domain", "*.com"], "--domain '*.com': would allow anybody's"),
        ([*FLAGS, "--currency", "dollars"], "--currency: must be an ISO"),
        ([*FLAGS, "--timezone", "Mars"], "--timezone: must be an IANA"),
        ([*FLAGS, "--timezone", ""], "--timezone: must be an IANA"),
        (["--daily", "5", "--file", "policy.json"], "cannot go with --daily"),
        (["--file", "absent.json"], "absent.json: No such file"),
    ],
)
def test_a_refused_flag_is_named_and_changes_nothing(account, as_owner, args, cause):
    account.owner.issue_credential("bare")
    size = account.size()
    for command in (["agent", "add", "new"], ["policy", "set", "bare"]):
        ran = as_owner(*command, *args)
        assert (ran.code, ran.out) == (2, "")
        assert cause in ran.err
    assert account.size() == size


def test_flags_change_only_what_they_name(account, as_owner):
    account.agent("yen", currency="JPY", timezone="Asia/Tokyo")
    before = account.owner.policy("yen").policy
    ran = as_owner("policy", "set", "yen", "--daily", "900")
    assert ran.out == "yen now has policy version 2.\n  daily: 500 JPY -> 900 JPY\n"
    assert account.owner.policy("yen").policy == before.model_copy(update={"daily_max": "900"})
    as_owner("policy", "set", "yen", "--timezone", "none")
    assert account.owner.policy("yen").policy.timezone is None
    history = as_owner("policy", "history", "yen").out.splitlines()
    assert history[3].endswith("day: calendar day in Asia/Tokyo -> any 24 hours")
    assert "daily: 500 JPY" in as_owner("policy", "show", "yen", "--version", 1).out


def test_a_stale_version_or_an_empty_change_is_refused(account, agent, as_owner):
    change = ("policy", "set", "shopper", "--daily", "9", "--expected-version", 1)
    assert [as_owner(*change).code, as_owner(*change).code] == [0, 3]
    assert as_owner("policy", "set", "shopper").code == 2
    assert account.owner.policy("shopper").version == 2


@pytest.mark.parametrize("name", ["policy.json", "policy.yaml"])
def test_an_exported_policy_is_taken_back(account, as_owner, tmp_path, name):
    account.agent("first", timezone="Europe/Oslo", allowed_domains=["*", "http://[::1]:81"])
    (tmp_path / name).write_text(as_owner("policy", "show", "first", "--export").out)
    assert as_owner("agent", "add", "copy", "--file", tmp_path / name).code == 0
    assert account.owner.policy("copy").policy == account.owner.policy("first").policy


@pytest.mark.parametrize(
    ("name", "text"), [("p.yml", YAML), ("p.json", JSON)], ids=["yaml", "json"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_replaces_the_policy_exactly(account, as_owner, tmp_path, name, text, encoding):
    account.agent("shopper", timezone="Asia/Tokyo")
    (tmp_path / name).write_text(text, encoding=encoding, newline="\r\n")
    saved = as_owner("policy", "set", "shopper", "--file", tmp_path / name, "--json").json()
    assert saved["policy"] == IN_THE_FILES


BAD_FILES = [
    *(
        ("p.yaml", YAML.replace("0.29", text), f"line 2: per_tx_max: {text} is ambiguous")
        for text in ("010", "1_000", "1:30", "0x10", "no", ".inf", "1_0.5")
    ),
    ("p.yaml", YAML.replace("0.29", "1,000"), "per_tx_max: must be digits"),
    ("p.yaml", YAML.replace("0.29", ""), "line 2: per_tx_max: has no value"),
    ("p.yaml", YAML + "allowed_payees:\n#  - 0x1\n", "line 7: allowed_payees: has no value"),
    ("p.yaml", YAML + "approval_above:\n", "line 7: approval_above: has no value"),
    ("p.yaml", YAML + "limits: [{per_domain: yes}]", "line 7: per_domain: yes is ambiguous"),
    ("p.yaml", YAML.replace("  - api", "\t- api"), "line 5: has a tab"),
    ("p.yaml", YAML.replace(": USD", ":\xa0USD"), "line 1: has a no-break space"),
    ("p.yaml", f"```yaml\n{YAML}```", "line 1: remove the ``` lines"),
    ("p.json", f"```json\n{JSON}```", "line 1: remove the ``` lines"),
    ("p.json", "// caps\n" + JSON, "line 1: JSON has no comments"),
    ("p.json", JSON.replace("]", "],"), "line 5: remove the comma"),
    ("p.json", " \n", "must hold fields"),
    ("p.yaml", YAML.replace("api.example.com", "no"), "line 5: allowed_domains: no is ambiguous"),
    ("p.yaml", YAML.replace('"', ""), "line 6: put quotes around"),
    ("p.yaml", YAML.replace('"*.example.org"', "*"), "line 6: put quotes around"),
    ("p.yaml", YAML.replace('"*.example.org"', "*local"), "line 6: put quotes around"),
    ("p.yaml", YAML.replace("0.29", "!!float 0.29"), "line 2: put quotes around"),
    ("p.yaml", YAML.replace("example.org", "org"), "allowed_domains '*.org': would allow"),
    ("p.yaml", YAML + "daily_max: 5\n", "daily_max: is given twice"),
    ("p.yaml", YAML + "daily_max_minor: 5\n", "daily_max: give either"),
    ("p.yaml", YAML + "dayly_max: 5\n", "dayly_max: is not a known field"),
    ("p.yaml", YAML + "name: shopper\n", "name: is not a known field"),
    ("p.yaml", YAML + "---\n" + YAML, "line 7: is not valid YAML"),
    ("p.yaml", YAML + "[a]: 1\n", "line 1: the policy: has a field whose name is not text"),
    ("p.yaml", "", "must hold fields"),
    ("p.yaml", "#" * 300_000, "is over 256 KiB"),
    ("p.json", "{}", "currency: is required"),
    ("p.json", JSON.replace("{", '{"daily_max": 5,'), "daily_max: is given twice"),
    ("p.json", JSON.replace("0.29", "NaN"), "per_tx_max: must be a finite number"),
    ("p.json", JSON.replace("0.29", "1e-999999999"), "the number 1e-999999999 has too many"),
    ("p.json", JSON.replace("0.29", "010"), "line 3, column 17: is not valid JSON"),
    ("p.json", json.dumps([IN_THE_FILES]), "must hold fields"),
    ("p.json", "[" * 100_000, "is nested too deeply"),
]


@pytest.mark.parametrize(("name", "text", "cause"), BAD_FILES, ids=[bad[2] for bad in BAD_FILES])
def test_a_bad_file_is_refused_by_name_and_field(account, as_owner, tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    ran = as_owner("agent", "add", "shopper", "--file", tmp_path / name)
    assert ran.code == 2
    assert f"{tmp_path / name}: {cause}" in ran.err
    assert list(account.owner.credentials()) == []


def test_yaml_takes_a_bare_address_and_true_in_any_case(as_owner, agent, tmp_path):
    payee = "0x" + "1A" * 20
    more = f"allowed_payees: [{payee}]\nlimits: [{{window: 1h, max: 1, per_domain: True}}]\n"
    (tmp_path / "p.yaml").write_text(YAML + more + "timezone: null\n")
    saved = as_owner("policy", "set", "shopper", "--file", tmp_path / "p.yaml", "--json").json()
    assert saved["policy"] == IN_THE_FILES | {
        "allowed_payees": [payee.lower()],
        "limits": [{"window": "1h", "max": "1.00", "per_domain": True}],
    }
