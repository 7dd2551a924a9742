import pytest

from tests.api.checks import ask_raw, blamed, budget, claims_of, ok, problem

LARGEST_CAPS = {
    "per_tx_max_minor": None,
    "daily_max_minor": None,
    "per_tx_max": 10**12,
    "daily_max": 10**12,
}


def ask_for(agent, written, field="amount", currency="USD"):
    body = f'{{"domain": "api.example.com", "currency": "{currency}", "{field}": {written}}}'
    return ask_raw(agent, body)


@pytest.mark.parametrize(
    ("written", "counted"),
    [
        ("1", "1.00"),
        ('"1.5"', "1.50"),
        ('".5"', "0.50"),
        ('"007.100"', "7.10"),
        ("0.1", "0.10"),
        ("1.1", "1.10"),
        ("5e-3", "0.005"),
        ("1E2", "100.00"),
        ('"0.0000001"', "0.000001"),
        ("1e-999999", "0.000001"),
        ("1.00000000000000000000000000000000000000000000000001", "1.000001"),
        ("999999999999.999999", "999999999999.999999"),
        ("1000000000000", "1000000000000.00"),
    ],
)
def test_an_amount_is_read_as_written_and_rounds_up(account, written, counted):
    agent = account.agent(**LARGEST_CAPS)
    allow = ok(ask_for(agent, written))
    assert allow["amount"] == claims_of(allow["receipt"])["amount"] == counted
    assert budget(agent)["spent"] == counted


@pytest.mark.parametrize(
    ("currency", "major"), [("USD", "12.34"), ("JPY", "1234"), ("KWD", "1.234"), ("CLF", "0.1234")]
)
def test_minor_units_follow_iso_4217(account, currency, major):
    agent = account.agent(currency=currency, per_tx_max_minor=1234, daily_max_minor=9999)
    assert budget(agent)["policy"]["per_tx_max"] == major
    assert ok(ask_for(agent, 1234, "amount_minor", currency.lower()))["amount"] == major
    assert agent.codes(amount=None, amount_minor=1235, currency=currency) == ["per_tx_cap_exceeded"]


def test_tenths_add_up_exactly(account):
    agent = account.agent(daily_max_minor=30)
    assert [agent.codes(amount=0.1) for _ in range(4)] == [[], [], [], ["daily_cap_exceeded"]]


def test_a_finer_cap_rounds_down(account):
    agent = account.agent(per_tx_max_minor=None, per_tx_max="0.0050009")
    assert agent.codes(amount="0.005") == []
    assert agent.codes(amount="0.0050009") == ["per_tx_cap_exceeded"]


NEVER_AMOUNTS = ["0", "-0", "-1", "true", "false", "[1]", "{}", '""', "1e999", "9" * 100]
NOT_MAJOR = ["0.0", "-0.0", "0e9", '"0"', '"NaN"', '"Infinity"', '"1,50"', '"$1"', '"1_0"']
NOT_MAJOR += ['"0x1"', '"\\u0661"', '"1\\n"', '"."', "1000000000000.000001"]
NOT_MINOR = ["1.5", '"100"', "100000000000001"]


@pytest.mark.parametrize(
    ("field", "amounts"),
    [("amount", NEVER_AMOUNTS + NOT_MAJOR), ("amount_minor", NEVER_AMOUNTS + NOT_MINOR)],
)
def test_what_is_not_a_positive_amount_is_refused_and_not_recorded(account, agent, field, amounts):
    size = account.size()
    for written in amounts:
        assert blamed(ask_for(agent, written, field)) == [field], written
    assert account.size() == size


@pytest.mark.parametrize("written", ["NaN", "Infinity", "-Infinity", "1e" + "9" * 30, "9" * 5000])
def test_a_number_that_cannot_be_read_is_refused(agent, written):
    detail = problem(ask_for(agent, written), 400, "invalid_json")["detail"]
    assert "number" in detail and "sys." not in detail


def test_exactly_one_amount_is_needed(agent):
    assert blamed(agent.ask(amount=None)) == ["amount"]
    assert blamed(agent.ask(amount_minor=100)) == ["amount"]


def test_another_currency_is_denied_and_an_unknown_one_refused(agent):
    assert agent.codes(currency="EUR") == ["currency_mismatch"]
    for currency in (None, "", "$", "USDC", "XXX", "u\N{LATIN SMALL LETTER LONG S}d", 840):
        assert blamed(agent.ask(currency=currency)) == ["currency"]
    assert budget(agent)["spent"] == "0.00"
