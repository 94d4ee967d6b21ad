"""Alembic runs this file, inside the transaction that its caller opened."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
