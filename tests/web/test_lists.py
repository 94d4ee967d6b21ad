"""The dashboard, the audit trail and the ranked failures, on generated data."""

import csv
import html
import io
import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from benchmarks.pages import PAGES
from benchmarks.population import DEMO, REPO, REPO_ID, Size, populate
from gatekeeper.settings import Settings
from gatekeeper.store import audit
from gatekeeper.store.migrations import open_database
from gatekeeper.web import create_app
from tests.support.visitors import Visitor, words

MANY = Size(releases=22, pulls=66, open_pulls=2, job_results=2_000, flakes=25, failures=25)
AUDIT = f"/repos/{REPO}/audit"


def visitor_of(database, home, size):
    populate(database, size)
    return Visitor(create_app(Settings(home=home), database))


def every_page(visitor, path):
    while path:
        reply = visitor.get(path)
        yield reply.text
        later = re.search(r'rel="next" href="([^"#]+)', reply.text)
        path = later and html.unescape(later[1])


def queries_for(visitor, path):
    statements = []

    def note(_conn, _cursor, statement, *_):
        statements.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    try:
        assert visitor.get(path).status_code == 200
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)
    return len(statements)


def test_number_of_queries_does_not_grow_with_the_rows_shown(database, tmp_path):
    other = open_database(f"sqlite:///{tmp_path}/few.db")
    few, many = visitor_of(other, tmp_path, DEMO), visitor_of(database, tmp_path, MANY)

    for path in PAGES.values():
        assert queries_for(many, path) == queries_for(few, path), path
    other.close()


def test_long_lists_are_paged_and_lose_nothing(any_database, tmp_path):
    visitor = visitor_of(any_database, tmp_path, MANY)

    for path, row, expected in [
        ("/", r"releases/release/1\.\d+", MANY.releases),
        (PAGES["pull request"], r'id="row-\w+', MANY.failures + 1),
        (PAGES["flaky failures"], r'id="flake-\w+', MANY.flakes),
        (f"{AUDIT}?action=people", r'id="entry-\d+', MANY.pulls),
    ]:
        pages = list(every_page(visitor, path))
        assert len(pages) > 1, path
        assert len(set(re.findall(row, "".join(pages)))) == expected, path


def test_dashboard_names_each_obstacle_with_the_newest_release_first(database, tmp_path):
    text = words(visitor_of(database, tmp_path, replace(MANY, releases=11)).get("/"))

    assert "11 blocked" in text
    assert text.index("release/1.10 ") < text.index("release/1.9 ")
    assert "Pick the fix for bug 11" in text


def test_empty_dashboard_says_what_to_do(database, tmp_path):
    assert "gatekeeper serve" in words(
        Visitor(create_app(Settings(home=tmp_path), database)).get("/")
    )


def test_audit_filters_take_what_people_type(any_database, tmp_path):
    visitor = visitor_of(any_database, tmp_path, DEMO)
    at = datetime(2020, 5, 17, 23, 59, tzinfo=UTC)
    with any_database.transaction() as conn:
        audit.record(conn, audit.Entry(REPO_ID, "Admin", "freeze", "Sought", "", "rel-9", 77, at))

    for query in (
        "actor=+@admin",
        "action=freeze",
        "branch=rel-9",
        "pull=%2377",
        "since=2020-05-17&until=2020-05-17",
    ):
        page = visitor.get(f"{AUDIT}?{query}").text
        assert (page.count('id="entry-'), "Sought" in page) == (1, True), query
    assert "Nothing matches" in words(visitor.get(f"{AUDIT}?until=2020-05-16&actor=%00"))
    assert visitor.get(f"{AUDIT}?since=0001-01-01&until=9999-12-31").status_code == 200


@pytest.mark.parametrize(
    "query", ["pull=seven", "pull=99999999999999999999", "since=17.5.2020", "before=-1"]
)
def test_bad_filter_is_named(database, tmp_path, query):
    reply = visitor_of(database, tmp_path, DEMO).get(f"{AUDIT}?{query}")

    assert reply.status_code == 400
    assert f"“{query.partition('=')[0]}”" in words(reply)


def test_export_holds_every_entry_and_no_formula(database, tmp_path):
    visitor = visitor_of(database, tmp_path, DEMO)
    with database.transaction() as conn:
        for number in range(1_200):
            audit.record(conn, audit.Entry(REPO_ID, "admin", "waiver", f"={number}+1", 'é, "b"\nc'))
    reply = visitor.get(f"{AUDIT}.csv?actor=admin")
    rows = list(csv.DictReader(io.StringIO(reply.data.decode("utf-8-sig"))))

    assert [row["subject"] for row in rows] == [f"'={n}+1" for n in reversed(range(1_200))]
    assert rows[0]["detail"] == 'é, "b"\nc'
