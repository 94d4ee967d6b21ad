import os
import shutil
from contextlib import closing

import pytest

from gatekeeper.store import migrations
from gatekeeper.store.database import Database

NEXT_REVISION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "next", "{previous}"

def upgrade():
    op.create_table("numbered", sa.Column("id", sa.Integer, primary_key=True))
    with op.batch_alter_table("tasks") as batch:
        batch.add_column(sa.Column("added", sa.Text, nullable=False, server_default="filled"))
"""


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path):
    """No setting of the developer's own reaches these tests."""
    for name in list(os.environ):
        if name.startswith(("GATEKEEPER_", "GITHUB_", "SLACK_", "DATABASE_URL", "REDIS_URL")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GATEKEEPER_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(params=["sqlite", "postgresql"])
def empty_database(request, tmp_path):
    if request.param == "sqlite":
        url = f"sqlite:///{tmp_path}/empty.db"
    else:
        url = request.getfixturevalue("postgres_server").create_database()
    with closing(Database(url)) as database:
        yield database


@pytest.fixture
def next_version(monkeypatch, tmp_path):
    """Call it to become a later Gatekeeper, which adds one table and alters another."""

    def install():
        folder = shutil.copytree(migrations.FOLDER, tmp_path / "migrations")
        (folder / "versions" / "next.py").write_text(
            NEXT_REVISION.format(previous=migrations.revisions()[-1])
        )
        monkeypatch.setattr(migrations, "FOLDER", folder)

    return install
