from tests.support.terms import offer

TOKEN = {"network": "eip155:56", "asset": "0x" + "ab" * 20}


def test_adding_listing_and_removing_a_token(as_owner, agent):
    assert as_owner("asset", "add", *TOKEN.values(), "--decimals", 4).code == 0
    assert agent.ask(**offer(**TOKEN)).json()["amount"] == "1.00"
    assert as_owner("asset", "list").out.splitlines()[1].split()[:2] == list(TOKEN.values())
    assert "Up to 1.00 USD" in as_owner("freeze").out
    assert as_owner("asset", "remove", *TOKEN.values()).code == 0
    assert "unknown_asset" in agent.codes(**offer(**TOKEN))
