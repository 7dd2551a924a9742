import pytest

from tests.cli.running import invoke


@pytest.fixture
def as_owner(account):
    """The command, in this process, with the account's owner key in its environment."""
    return lambda *args, **variables: invoke(
        *args,
        **{"SPENDGATE_URL": account.gate.url, "SPENDGATE_OWNER_KEY": account.owner_key} | variables,
    )
