"""Alembic's entry point. `Database.migrate` hands it an open transaction."""

from alembic import context

from policy_service.store.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    transactional_ddl=True,
)
context.run_migrations()
