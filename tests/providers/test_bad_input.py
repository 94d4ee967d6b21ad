"""A provider's trouble, and links that cannot be trusted."""

import pytest

from gatekeeper.ci import http
from gatekeeper.ci.outside import check_providers
from gatekeeper.ci.provider import RerunRefused
from gatekeeper.errors import Unavailable
from gatekeeper.sandbox.providers import Fault
from tests.providers.viewer import FAILURE, TEST, failed_jobs, failing

CAUSES = {
    Fault.DOWN: "HTTP 503",
    Fault.REFUSED_TOKEN: "refused the token",
    Fault.SIGN_IN_PAGE: "sign-in page",
    Fault.NONSENSE: "cannot be understood",
    Fault.REDIRECT: "not configured",
}


def writes(ci):
    return [request for request in ci.journal if request.method != "GET"]


@pytest.mark.parametrize("fault", CAUSES, ids=lambda fault: fault.name)
def test_trouble_is_unreadable_with_its_cause_until_it_passes(ci, pull, view, fault):
    failing(ci, pull)
    healthy = view.run()
    ci.fault = fault

    troubled = view.run()
    assert CAUSES[fault] in troubled.problem
    assert ci.token not in troubled.problem
    assert not troubled.can_rerun
    assert {troubled.key(job) for job in troubled.jobs} == {healthy.key(j) for j in healthy.jobs}
    assert "unreadable" in view.codes()
    for run in (healthy, troubled):
        evidence = view.results.read(run, *failed_jobs(run))
        assert (evidence.reading, evidence.retry) == (None, True)
        assert CAUSES[fault] in evidence.problem
    with pytest.raises(Unavailable, match=CAUSES[fault]):
        view.results.branch_runs(healthy, "rel-1.0", healthy.created_at)
    with pytest.raises(RerunRefused, match=CAUSES[fault]):
        view.results.rerun(healthy, failed_jobs(healthy))
    assert CAUSES[fault] in check_providers(ci.environ)[0].problem
    assert (writes(ci), ci.elsewhere.journal) == ([], [])

    ci.fault = None
    assert view.run() == healthy


def test_a_site_that_cannot_be_reached_is_never_green(ci, pull, view):
    ci.start("gpu", ["test"], pull=pull).finish()
    assert view.is_green()
    ci.close()
    assert "cannot be reached" in view.run().problem
    assert not view.is_green()


@pytest.mark.parametrize(
    ("fault", "cause"), [(Fault.SLOW, "did not answer"), (Fault.RATE_LIMITED, "HTTP 429")]
)
def test_a_slow_or_limiting_site_is_left_alone_for_a_while(ci, pull, view, fault, cause):
    failing(ci, pull)
    view.configure("TIMEOUT", "0.5")
    ci.fault = fault
    assert cause in view.run().problem
    assert cause in view.run().problem
    assert len(ci.journal) == 1


@pytest.mark.parametrize("log", [Fault.DROPPED_LOGS, Fault.REDIRECT_LOGS], ids=["dropped", "empty"])
def test_a_missing_log_is_unreadable_and_tried_again(ci, pull, view, log):
    failing(ci, pull)
    if log is Fault.REDIRECT_LOGS:
        serve = ci.serve_log
        ci.serve_log = lambda text: serve("")
    ci.fault = log
    evidence = view.evidence()
    assert evidence.retry
    assert evidence.problem.startswith("The log cannot be read")
    assert view.codes() - {"passed"} == {"unreadable"}


def test_a_log_that_trickles_is_cut_off(ci, pull, view, monkeypatch):
    failing(ci, pull)
    monkeypatch.setattr(http, "LOG_TIME", 0.02)
    ci.fault = Fault.DRIP
    evidence = view.evidence()
    assert "took over" in evidence.problem
    assert evidence.retry
    assert evidence.reading is None or evidence.reading.partial


def test_a_log_past_the_limit_is_partial(ci, pull, view, monkeypatch):
    failing(ci, pull, FAILURE + "compiling a file\n" * 80_000)
    monkeypatch.setattr(http, "MAX_LOG_BYTES", 1 << 20)
    evidence = view.evidence()
    assert "more than 1 MiB" in evidence.reading.partial
    assert not evidence.retry


def test_a_log_on_another_origin_is_fetched_without_credentials(ci, pull, view):
    failing(ci, pull)
    ci.fault = Fault.REDIRECT_LOGS
    assert [finding.test for finding in view.evidence().reading.causes] == [TEST]
    assert [request.authorized for request in ci.elsewhere.journal] == [False]


def test_a_rerun_whose_reply_is_lost_is_uncertain_and_not_repeated(ci, pull, view):
    failing(ci, pull)
    ci.fault = Fault.LOST_REPLY
    with pytest.raises(Unavailable, match="HTTP 502"):
        view.rerun()
    assert len(writes(ci)) == len(ci.reruns) == 1


@pytest.mark.parametrize(("field", "other"), [("sha", "f" * 40), ("repository", "acme/secret")])
def test_a_link_to_another_build_is_not_believed_read_or_rerun(ci, pull, view, field, other):
    build = failing(ci, pull)
    setattr(build, field, other)
    run = view.run()
    assert "not believed" in run.problem
    assert view.evidence().reading is None
    with pytest.raises(RerunRefused):
        view.rerun()
    assert not [r for r in ci.journal if any(w in r.path for w in ("log", "console", "output"))]
    assert writes(ci) == []


def test_a_bad_link_stops_mattering_once_a_later_build_reports(ci, pull, view):
    failing(ci, pull).sha = "f" * 40
    ci.start("gpu", ["lint", "test"], pull=pull).finish()
    assert view.is_green()


def test_a_discarded_build_is_judged_from_github(ci, pull, view):
    build = ci.start("gpu", ["test"], pull=pull)
    ci.builds.clear()
    assert "unreadable" in view.codes()
    build.finish()
    assert view.is_green()

    failing(ci, pull)
    ci.builds.clear()
    run = view.runs()[-1]
    assert "discarded" in view.results.read(run, *failed_jobs(run)).problem
    assert not view.is_green()


def test_a_provider_that_is_not_configured_is_never_asked(ci, pull, view):
    failing(ci, pull)
    view.environ = {}
    assert not view.is_green()
    assert ci.journal == []


def test_a_link_to_another_site_is_never_fetched(kind, ci, repo, pull, view):
    with kind(repo) as stranger:
        failing(stranger, pull)
        assert not view.is_green()
        assert stranger.journal == ci.journal == []


def test_each_of_two_sites_gets_only_its_own_token(kind, ci, repo, pull, view):
    with kind(repo) as second:
        view.environ |= {f"{name}_GPU": value for name, value in second.environ.items()}
        ci.start("cpu", ["unit"], pull=pull).finish()
        failing(second, pull)
        assert view.codes() == {"passed", "new_failure"}
        assert {request.authorized for request in ci.journal + second.journal} == {True}
