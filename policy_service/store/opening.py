"""Opening a gate's database, of whichever kind it is."""

from policy_service.folder import DataFolder
from policy_service.store.database import Database, UnusableDatabase
from policy_service.store.sqlite import Sqlite


def database_of(folder: DataFolder, *, read_only: bool = False) -> Database:
    url = folder.postgres_url()
    return postgres_at(url) if url else Sqlite(folder.database, read_only=read_only)


def postgres_at(url: str) -> Database:
    try:
        from policy_service.store.postgres import Postgres
    except ImportError as error:
        raise UnusableDatabase(
            f"PostgreSQL needs the extra: install 'spendgate[postgres]' ({error})."
        ) from None
    return Postgres(url)
