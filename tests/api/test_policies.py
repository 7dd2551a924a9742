import pytest

from tests.api.checks import blamed, budget, ledger, ok, problem
from tests.support.gates import POLICY

PATH = "/v1/credentials/shopper/policy"
NORMAL_FORM = {
    "currency": "USD",
    "per_tx_max": "1.00",
    "daily_max": "5.00",
    "allowed_domains": ["api.example.com"],
    "timezone": None,
}


def test_versions_count_from_one_and_all_stay_readable(account):
    ok(account.call("POST", "/v1/credentials", json={"name": "shopper"}), 201)
    problem(account.call("GET", PATH), 404)
    made = [ok(account.call("PUT", PATH, json=POLICY | {"daily_max_minor": n})) for n in (1, 2, 3)]
    assert [(each["version"], each["policy"]["daily_max"]) for each in made] == [
        (1, "0.01"),
        (2, "0.02"),
        (3, "0.03"),
    ]
    assert ok(account.call("GET", PATH)) == made[-1]
    assert ok(account.call("GET", f"{PATH}/versions")) == {"items": made, "next": None}
    assert [ok(account.call("GET", f"{PATH}/versions/{n}")) for n in (1, 2, 3)] == made
    for missing in (0, -1, 4, 10**30):
        problem(account.call("GET", f"{PATH}/versions/{missing}"), 404)


def test_patch_keeps_what_it_does_not_name_and_put_does_not(account, agent):
    def changed(method, body):
        return ok(account.call(method, PATH, json=body))["policy"]

    in_tokyo = NORMAL_FORM | {"timezone": "Asia/Tokyo"}
    assert changed("PATCH", {"timezone": " asia/tokyo"}) == in_tokyo
    assert changed("PATCH", {"daily_max_minor": 900}) == in_tokyo | {"daily_max": "9.00"}
    assert changed("PUT", POLICY) == NORMAL_FORM
    assert changed("PUT", in_tokyo) == in_tokyo
    assert changed("PATCH", {"timezone": None}) == NORMAL_FORM


@pytest.mark.parametrize("field", POLICY)
def test_no_part_of_a_policy_can_be_left_out_or_nulled(account, agent, field):
    without = {name: value for name, value in POLICY.items() if name != field}
    for method, body in [
        ("PUT", without),
        ("PUT", POLICY | {field: None}),
        ("PATCH", {field: None}),
    ]:
        assert blamed(account.call(method, PATH, json=body)) == [field.removesuffix("_minor")]
    assert budget(agent)["policy_version"] == 1


@pytest.mark.parametrize("method", ["PUT", "PATCH"])
def test_a_wrong_field_is_named_and_changes_nothing(account, agent, method):
    size = account.size()
    for field, value in [
        ("currency", "EUR"),
        ("per_tx_max", "1"),
        ("daily_max", "-1"),
        ("daily_max_minor", -1),
        ("daily_max_minor", True),
        ("daily_max_minor", 5.5),
        ("daily_max_minor", 10**15),
        ("allowed_domains", "api.example.com"),
        ("timezone", "Tokyo"),
        ("timezone", ""),
        ("timezone", "localtime"),
        ("timezone", "../UTC"),
        ("weekly_max", "1"),
    ]:
        assert blamed(account.call(method, PATH, json=POLICY | {field: value})) == [field]
    assert account.size() == size


@pytest.mark.parametrize("method", ["PUT", "PATCH"])
def test_a_stale_expected_version_conflicts(account, agent, method):
    for stale in (0, 2):
        reply = account.call(method, PATH, json=POLICY | {"expected_version": stale})
        problem(reply, 409, "stale_version")
    assert ok(account.call(method, PATH, json=POLICY | {"expected_version": 1}))["version"] == 2


def test_a_new_version_resets_no_total(account, agent):
    ok(agent.ask())
    ok(agent.ask())
    account.owner.set_policy(agent.id, **POLICY | {"daily_max_minor": 150})
    deny = ok(agent.ask(amount="0.01"), 403)
    assert (deny["policy_version"], deny["remaining"]) == (2, "0.00")
    account.owner.change_policy(agent.id, daily_max="3", allowed_domains=["other.example"])
    allow = ok(agent.ask(url="https://other.example/"))
    assert (allow["policy_version"], allow["remaining"]) == (3, "0.00")


def test_a_credential_whose_first_policy_is_refused_is_not_made(account):
    size = account.size()
    for change, field in [
        ({"allowed_domains": ["*.com"]}, "allowed_domains.0"),
        ({"daily_max_minor": -1}, "daily_max_minor"),
    ]:
        body = {"name": "shopper", "policy": POLICY | change}
        [named] = blamed(account.call("POST", "/v1/credentials", json=body))
        assert named.endswith(field)
    assert account.size() == size


def test_names_are_unique_in_an_account_and_work_as_ids_do(gate, account):
    agent = account.agent("Büro bot@night")
    reply = account.call("POST", "/v1/credentials", json={"name": " Büro bot@night "})
    problem(reply, 409, "name_taken")
    assert gate.new_account().agent(agent.name).id != agent.id
    assert account.owner.credential(agent.name) == account.owner.credential(agent.id)
    for name in ("", " ", "a/b", "..", "a\nb", "a" * 65, agent.id, 7):
        assert blamed(account.call("POST", "/v1/credentials", json={"name": name})) == ["name"]
    assert [each["kind"] for each in ledger(account)].count("credential_issued") == 1
