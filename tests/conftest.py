import os

import pytest

pytest_plugins = ["tests.support.servers", "tests.support.sandbox", "tests.support.world"]

_SETTINGS = ("GATEKEEPER_", "GITHUB_", "SLACK_", "DATABASE_URL", "REDIS_URL")


def pytest_configure():
    # The developer's own tokens and databases must not reach a test.
    for name in [name for name in os.environ if name.startswith(_SETTINGS)]:
        del os.environ[name]


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"It may not be skipped here: {report.longrepr}"
    return report
