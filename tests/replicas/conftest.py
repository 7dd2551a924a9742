import pytest

from tests.replicas.fleet import serving_together
from tests.support.gates import ProcessGate
from tests.support.tools import require


@pytest.fixture(scope="session")
def replicas(postgres, tmp_path_factory):
    """Three that share a folder, and start together on an empty database."""
    path, url = tmp_path_factory.mktemp("replicas"), postgres.new_database()
    with serving_together([ProcessGate(path, database_url=url) for _ in range(3)]) as gates:
        yield gates


@pytest.fixture(scope="session")
def pooled_replicas(postgres, tmp_path_factory):
    """Two behind PgBouncer in transaction mode."""
    program = require("PgBouncer", "pgbouncer", "/usr/sbin/pgbouncer")
    with postgres.behind_pgbouncer(program) as pooled:
        path, url = tmp_path_factory.mktemp("pooled"), pooled(postgres.new_database())
        with serving_together([ProcessGate(path, database_url=url) for _ in range(2)]) as gates:
            yield gates


@pytest.fixture(params=["replicas", "pooled_replicas"])
def fleet(request):
    return request.getfixturevalue(request.param)
