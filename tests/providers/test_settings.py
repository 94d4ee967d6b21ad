"""The environment variables, and which links they make an adapter claim."""

from datetime import UTC, datetime

import pytest

from gatekeeper.ci.outside import check_providers, outside_providers
from gatekeeper.ci.provider import Report
from gatekeeper.ci.sites import names_repository
from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.runs import Outcome

SECRET = "s3cret-t0ken"
SITES = {
    "AZURE_PIPELINES_URL": "https://dev.azure.com/Acme/",
    "JENKINS_URL": " https://ci.example/jenkins/\r\n",
    "CIRCLECI_TOKEN": SECRET,
    "BUILDKITE_URL": "https://buildkite.com/acme",
    "BUILDKITE_TOKEN": SECRET,
}


def providers(settings):
    environ = {f"GATEKEEPER_{name}": value for name, value in settings.items()}
    return outside_providers(environ, "acme/runtime")


def claimed(url):
    """The provider that claims the link, and where it takes it to lead. Nothing is fetched."""
    report = Report("1", "ci/circleci: x", "a" * 40, Outcome.FAILED, datetime.now(UTC), url=url)
    for provider in providers(SITES):
        if provider.claims(report):
            link = provider.locate(url)
            return f"{provider.name} {'/'.join(link.subject)} {link.build}".strip()
    return None


def test_nothing_is_configured_by_default():
    environ = {"JENKINS_URL": "https://ci.example", "GATEKEEPER_CIRCLECI_TOKEN": " "}
    assert [each.name for each in outside_providers(environ, "a/b")] == ["azure-pipelines"]
    assert check_providers(environ) == []


@pytest.mark.parametrize(
    ("url", "place"),
    [
        (
            "https://dev.azure.com/acme/p/_build/results?buildId=7&view=logs",
            "azure-pipelines p/7 7",
        ),
        ("https://acme.visualstudio.com/p/_build/results?buildId=7", "azure-pipelines p/7 7"),
        ("https://CI.example:443/jenkins/job/a/job/PR-7/3/display/redirect", "jenkins a/PR-7 3"),
        ("https://ci.example/jenkins/job/a/job/PR-7/display/redirect", "jenkins a/PR-7"),
        ("https://ci.example/jenkins/view/all/job/a%20b/3/console", "jenkins a b 3"),
        ("https://ci.example/jenkins/job/a/job/rel%252F1/3/", "jenkins a/rel%2F1 3"),
        (
            "https://ci.example/jenkins/blue/organizations/jenkins/f%2Fa/detail/rel%2F1/3/pipeline",
            "jenkins f/a/rel%2F1 3",
        ),
        ("https://ci.example/jenkins/blue/organizations/jenkins/a/detail/a/3/", "jenkins a 3"),
        ("https://circleci.com/gh/Acme/runtime/36?utm_source=x", "circleci gh/acme/runtime 36"),
        (
            "https://app.circleci.com/pipelines/github/acme/runtime/9/workflows/w-1/jobs/36",
            "circleci gh/acme/runtime w-1",
        ),
        (
            "https://app.circleci.com/pipelines/circleci/O/P/9/workflows/w-1",
            "circleci circleci/O/P w-1",
        ),
        ("https://circleci.com/workflow-run/w-1", "circleci gh/acme/runtime w-1"),
        ("https://buildkite.com/acme/gpu/builds/5#job", "buildkite gpu 5"),
    ],
)
def test_links_are_understood(url, place):
    assert claimed(url) == place


@pytest.mark.parametrize(
    "url",
    [
        "",
        "javascript:alert(1)",
        "https://[bad/jenkins/job/a/1/",
        "http://ci.example/jenkins/job/a/1/",
        "https://ci.example:8443/jenkins/job/a/1/",
        "https://ci.example.other.example/jenkins/job/a/1/",
        "https://ci.example@other.example/jenkins/job/a/1/",
        "https://other.example\\@ci.example/jenkins/job/a/1/",
        "https://ci.example/jenkins-old/job/a/1/",
        "https://ci.example/jenkins/job/../../other/job/a/1/",
        "https://ci.example/jenkins/job/%2E%2E/1/",
        "https://ci.example/jenkins/job/..%2F..%2Fscript/1/",
        "https://ci.example/jenkins/job/a/doDelete",
        "https://dev.azure.com/acme-other/p/_build/results?buildId=7",
        "https://other.visualstudio.com/p/_build/results?buildId=7",
        "https://dev.azure.com/acme/p/_build/results?buildId=x",
        "https://circleci.com/gh/acme/secret/36",
        "https://buildkite.com/other/gpu/builds/5",
    ],
)
def test_other_links_are_not_claimed(url):
    assert claimed(url) is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"JENKINS_TOKEN_GPU": SECRET}, "GATEKEEPER_JENKINS_URL_GPU is not set"),
        ({"JENKINS_URL": "ci.example"}, "JENKINS_URL is not valid"),
        ({"JENKINS_URL": f"https://me:{SECRET}@ci.example"}, "no user name or password"),
        ({"JENKINS_URL": "https://ci.example", "JENKINS_TOKEN": SECRET}, "JENKINS_USER is not set"),
        ({"JENKINS_URL": "http://ci.example", "JENKINS_TOKEN": SECRET}, "unencrypted"),
        ({"JENKINS_URL": "https://ci.example", "JENKINS_PUBLIC": "maybe"}, "JENKINS_PUBLIC is not"),
        ({"CIRCLECI_TOKEN": f"{SECRET}\nmore"}, "line break"),
        ({"CIRCLECI_TOKEN": SECRET, "CIRCLECI_TIMEOUT": "0"}, "CIRCLECI_TIMEOUT is not valid"),
        ({"CIRCLECI_URL": "https://circleci.example"}, "CIRCLECI_TOKEN is not set"),
        ({"AZURE_PIPELINES_URL": "https://dev.azure.com"}, "one organisation"),
        ({"BUILDKITE_URL": "https://buildkite.com", "BUILDKITE_TOKEN": SECRET}, "one organisation"),
        ({"BUILDKITE_URL": "https://kite.example/a", "BUILDKITE_TOKEN": SECRET}, "API_URL is not"),
    ],
)
def test_a_bad_setting_is_named_and_no_secret_is_shown(settings, message):
    with pytest.raises(GatekeeperError, match=message) as caught:
        providers(settings)
    assert SECRET not in str(caught.value)


def test_plain_http_can_be_allowed():
    settings = {"URL": "http://ci.example", "USER": "me", "TOKEN": SECRET, "ALLOW_HTTP": "TRUE"}
    _, jenkins = providers({f"JENKINS_{name}": value for name, value in settings.items()})
    assert SECRET not in repr(jenkins.clients[0].site)


@pytest.mark.parametrize(
    ("remote", "matches"),
    [
        ("git@github.com:Acme/Runtime.git", True),
        ("https://github.example/acme/runtime/", True),
        ("https://github.com/not-acme/runtime", False),
        ("https://github.com/acme/runtime-private.git", False),
    ],
)
def test_a_remote_names_the_repository(remote, matches):
    assert names_repository(remote, "acme/runtime") is matches
