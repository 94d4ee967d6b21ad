"""Paging, filters and the number of queries, on both databases."""

from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from benchmarks.api import READS
from benchmarks.population import REPO, REPO_ID, Size, branch_name, populate
from gatekeeper.settings import Settings
from gatekeeper.store import audit
from gatekeeper.store.migrations import open_database
from gatekeeper.web import create_app
from gatekeeper.web.api.operations import OPERATIONS
from tests.api.support import Caller

ROOT = f"/api/repos/{REPO}"
FEW = Size(releases=1, pulls=1, open_pulls=1, job_results=100, flakes=1)
MANY = Size(releases=4, pulls=40, open_pulls=8, job_results=2_000, flakes=21, failures=9)


def reader_of(database, size, home, **settings):
    populate(database, size)
    return Caller(create_app(Settings(home=home, **settings), database))


@contextmanager
def statements():
    sent = []

    def note(_conn, _cursor, statement, *_):
        sent.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    yield sent
    sa.event.remove(sa.Engine, "before_cursor_execute", note)


def test_every_read_is_measured():
    reads = {endpoint for endpoint, each in OPERATIONS.items() if each.method == "GET"}
    assert {f"api.{name}" for name in READS} == reads


def test_the_number_of_queries_does_not_grow_with_the_rows(database, tmp_path):
    def counts(client):
        for name, path in READS.items():
            with statements() as sent:
                assert client.get(path).status_code == 200 or name == "get_waiver"
            yield name, len(sent)

    other = open_database(f"sqlite:///{tmp_path}/many.db")
    many = dict(counts(reader_of(other, MANY, tmp_path)))
    other.close()
    assert dict(counts(reader_of(database, FEW, tmp_path))) == many
    assert min(many.values()) > 0


def test_following_the_links_gives_each_entry_once(any_database, tmp_path):
    client = reader_of(any_database, MANY, tmp_path)
    for name, path in READS.items():
        if name.startswith("list_"):
            whole = [each for page in client.pages(f"{path}?per_page=100") for each in page]
            pages = list(client.pages(f"{path}?per_page=3"))
            assert [each for page in pages for each in page] == whole, name
            assert len(pages) == max(1, -(-len(whole) // 3)), name


def test_filters_hold_from_page_to_page(database, tmp_path):
    client, branch = reader_of(database, MANY, tmp_path), branch_name(1)

    def listed(path, field):
        return [each[field] for page in client.pages(f"{path}&per_page=2") for each in page]

    assert listed(f"{ROOT}/pulls?base={branch}&status=merged", "number") == [38, 34]
    assert listed(f"{ROOT}/audit?branch={branch}&people_only=true", "pull") == [*range(38, 0, -4)]
    assert listed(f"{ROOT}/audit?since=2999-01-01T00:00:00Z", "id") == []
    assert listed(f"{ROOT}/pulls/1/rows?state=open", "code") == ["new_failure"] * 9
    assert listed(f"{ROOT}/releases/{branch}/ledger?stage=landed", "pull") == [34, 38]


def test_a_new_entry_does_not_shift_the_next_page(database, tmp_path):
    pages = reader_of(database, FEW, tmp_path).pages(f"{ROOT}/audit?per_page=2")
    first = next(pages)
    with database.transaction() as conn:
        audit.record(conn, audit.Entry(REPO_ID, "manager", "freeze"))
    assert [each["id"] for each in first + next(pages)] == [4, 3, 2, 1]


@pytest.mark.parametrize("prefix", ["", "/gate"], ids=["stripped", "kept"])
def test_links_use_the_public_address_behind_a_proxy(database, tmp_path, prefix):
    client = reader_of(database, FEW, tmp_path, url="https://ci.example/gate")
    link = client.get(f"{prefix}{ROOT}/audit?per_page=1").headers["Link"]
    assert link == f'<https://ci.example/gate{ROOT}/audit?per_page=1&before=4>; rel="next"'
    description = client.get(f"{prefix}/api/openapi.json")
    assert description.json["servers"] == [{"url": "https://ci.example/gate"}]
