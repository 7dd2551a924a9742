"""PostgreSQL beside SQLite, with the database server on the same cores as the gate."""

from pathlib import Path
from shutil import which

from benchmarks import gates, wrk
from benchmarks.report import Report
from tests.support.postgres import INITDB, Postgres

CREDENTIALS = 1000


def server() -> Postgres:
    return Postgres(next(filter(which, INITDB), None) or wrk.tool("initdb", "Debian: postgresql"))


def run(scratch: Path, report: Report) -> None:
    with server() as postgres:
        for accounts in (1, 100):
            urls = {"SQLite": None, "PostgreSQL": postgres.new_database()}
            file, served = (
                gates.prepare(
                    scratch / f"{name}-{accounts}", CREDENTIALS, accounts=accounts, database_url=url
                )
                for name, url in urls.items()
            )
            with gates.serve(file) as on_file, gates.serve(served) as on_server:
                loads = wrk.in_turns([on_file.drive, on_server.drive], 64, seconds=3)
            with gates.serve(served, "--workers", "2") as replicas:
                loads += wrk.in_turns([replicas.drive], 64, seconds=3)
            spread = "one hot account" if accounts == 1 else f"{accounts} accounts"
            for name, load in zip([*urls, "PostgreSQL with 2 HTTP processes"], loads, strict=True):
                report.figure(f"{name}, {spread}", str(load))
            ratio = loads[1].per_s / loads[0].per_s
            report.at_least(f"PostgreSQL against SQLite, {spread}", ratio, 0.5, "x")
