"""The API's tests run on both databases."""

import pytest

from tests.support.gates import ThreadGate


@pytest.fixture(scope="session")
def shared_gate(tmp_path_factory, new_database):
    with ThreadGate(tmp_path_factory.mktemp("gate"), database_url=new_database()) as gate:
        yield gate


@pytest.fixture
def own_gate(tmp_path, new_database):
    with ThreadGate(tmp_path / "gate", database_url=new_database()) as gate:
        yield gate
