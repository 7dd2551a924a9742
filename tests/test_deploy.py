"""The gate reaches PostgreSQL over TLS though it cannot read its user's home folder."""

import re
import shutil
import subprocess

import pytest
import trustme

from tests.support.gates import SPENDGATE, clean_environment
from tests.support.postgres import AS_USER, INITDB, Postgres
from tests.support.shared import REPOSITORY
from tests.support.tools import require

AUTHORITY = trustme.CA()
UNIT = (REPOSITORY / "deploy" / "spendgate.service").read_text()


@pytest.fixture(scope="module")
def database():
    """It takes plain connections too, and lets the role `certified` in only by a certificate."""
    server = Postgres(require("PostgreSQL", *INITDB))
    data = server.path / "data"
    AUTHORITY.cert_pem.write_to_path(data / "root.crt")
    AUTHORITY.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(data / "tls.pem")
    (data / "tls.pem").chmod(0o600)
    if AS_USER:
        shutil.chown(data / "tls.pem", **AS_USER)
    (data / "postgresql.auto.conf").write_text(
        "ssl=on\nssl_cert_file='tls.pem'\nssl_key_file='tls.pem'\nssl_ca_file='root.crt'\n"
    )
    (data / "pg_hba.conf").write_text("hostssl all certified all cert\nhost all gate all trust\n")
    with server:
        server.execute("CREATE ROLE certified LOGIN SUPERUSER")
        yield server


@pytest.fixture
def encrypted(database, tmp_path):
    """Serves from `tmp_path` under an unreadable home, and says whether every connection is TLS."""
    home = tmp_path / "protected"
    home.mkdir(mode=0)
    # Root reads any folder until it gives up its capabilities.
    unprivileged = [require("setpriv", "setpriv"), "--bounding-set=-all"] if AS_USER else []

    def serve(query="", **variables):
        url = database.new_database()
        settings = {"HOME": home / "spendgate", "SPENDGATE_DATABASE_URL": url + query} | variables
        command = [*unprivileged, SPENDGATE, "serve", "--data-dir", tmp_path, "--port", "0"]
        environment = clean_environment(**settings)
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as gate:
            try:
                assert "is serving at" in gate.stdout.readline(), "the gate exited"
                return database.execute(
                    "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) "
                    f"WHERE datname = '{url.rpartition('/')[2]}' AND client_addr IS NOT NULL"
                )[0][0]
            finally:
                gate.terminate()

    yield serve
    home.chmod(0o700)


def test_the_unit_lets_libpq_find_its_files_in_the_data_folder(encrypted, tmp_path):
    (tmp_path / ".postgresql").mkdir()
    AUTHORITY.cert_pem.write_to_path(tmp_path / ".postgresql" / "root.crt")
    unit = UNIT.replace("/var/lib/spendgate", str(tmp_path))
    variables = dict(re.findall(r"^Environment=(\w+)=(.*)", unit, re.M))
    assert encrypted("?sslmode=verify-full", **variables)


def test_an_unreadable_home_does_not_turn_tls_off(encrypted):
    assert encrypted()


def test_an_unreadable_home_does_not_fail_verification(encrypted, tmp_path):
    AUTHORITY.cert_pem.write_to_path(tmp_path / "ca.pem")
    assert encrypted(f"?sslmode=verify-full&sslrootcert={tmp_path}/ca.pem")


def test_a_client_certificate_that_is_named_is_still_sent(encrypted, tmp_path):
    pem = tmp_path / "client.pem"
    issued = AUTHORITY.issue_cert("client.test", common_name="certified")
    issued.private_key_and_cert_chain_pem.write_to_path(pem)
    pem.chmod(0o600)
    assert encrypted("?user=certified", PGSSLCERT=pem, PGSSLKEY=pem)
