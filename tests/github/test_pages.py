import pytest

from gatekeeper.errors import Unavailable
from gatekeeper.github import pages
from tests.github.scripted import Answer, with_etag

LABELS = "/repos/o/r/labels"
JOBS = "/repos/o/r/actions/runs/1/jobs"


def labels(count):
    return [{"name": f"label-{number}"} for number in range(count)]


def jobs_page(ids, total=None, size=100):
    def answer(asked):
        start = (int(asked.query.get("page", 1)) - 1) * size
        rows = [{"id": each, "name": "test"} for each in ids[start : start + size]]
        return {"total_count": len(ids) if total is None else total, "jobs": rows}

    return answer


def link(url):
    return {"Link": f'<{url}>; rel="next"'}


@pytest.mark.parametrize(
    ("count", "size"), [(0, 100), (100, 100), (101, 100), (350, 100), (70, 30)]
)
def test_a_counted_list_is_read_whole_and_in_order(server, client, count, size):
    server.on(JOBS, jobs_page(range(count), size=size))

    assert [job.id for job in client.repo("o/r").actions.jobs(1)] == list(range(count))


@pytest.mark.parametrize(
    "answer",
    [
        jobs_page(range(5), total=6),
        jobs_page(range(5), total=4),
        jobs_page([], total=3),
        jobs_page(range(200), total=250),
        jobs_page([*range(100), *range(99, 150)]),
        {"jobs": []},
        {"total_count": 0},
        [],
    ],
    ids=["short", "long", "empty", "page lost", "shifted", "no count", "no rows", "no object"],
)
def test_a_list_that_disagrees_with_its_count_never_looks_complete(server, client, answer):
    server.on(JOBS, answer)

    with pytest.raises(Unavailable):
        client.repo("o/r").actions.jobs(1)


def test_a_list_that_grew_while_it_was_read_is_read_again(server, client):
    server.on(JOBS, jobs_page(range(150)), jobs_page(range(151)))

    assert len(client.repo("o/r").actions.jobs(1)) == 151


def test_links_are_followed_also_from_a_kept_page(server, client):
    server.on(LABELS, with_etag(labels(100), headers=link(f"{server.url}/more")))
    server.on("/more", with_etag(labels(1)))

    assert [len(client.repo("o/r").issues.labels()) for _ in range(2)] == [101, 101]


def test_a_page_that_appears_behind_an_unchanged_full_one_is_found(server, client):
    server.on(LABELS, with_etag(labels(100)))
    assert len(client.repo("o/r").issues.labels()) == 100

    server.on(LABELS, with_etag(labels(100), headers=link(f"{server.url}/more")))
    server.on("/more", labels(1))

    assert len(client.repo("o/r").issues.labels()) == 101


def test_a_link_to_another_origin_fails_the_list(server, elsewhere, client):
    server.on(LABELS, Answer(labels(100), headers=link(f"{elsewhere.url}/more")))

    with pytest.raises(Unavailable, match="another host"):
        client.repo("o/r").issues.labels()
    assert elsewhere.asked == []


def test_a_later_page_that_is_missing_is_not_taken_for_no_rules(server, client):
    path = "/repos/o/r/rules/branches/main"
    server.on(path, Answer([{"type": "deletion"}], headers=link(f"{server.url}/missing")))

    with pytest.raises(Unavailable, match="later page"):
        client.repo("o/r").branches.required_checks("main")


def test_a_list_without_end_is_refused(server, client):
    server.on(LABELS, Answer(labels(1), headers=link(server.url + LABELS)))

    with pytest.raises(Unavailable, match=f"{pages.MAX_PAGES} pages"):
        client.repo("o/r").issues.labels()
