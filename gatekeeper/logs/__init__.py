"""Bytes in, findings out: what failed in a CI log or a test report, and is it the same failure?"""

from gatekeeper.logs.combine import combine
from gatekeeper.logs.fingerprint import VERSION, refingerprint
from gatekeeper.logs.junit import read_junit, read_reports_zip
from gatekeeper.logs.notes import read_notes
from gatekeeper.logs.policy_rules import check_rule
from gatekeeper.logs.reader import read_log
from gatekeeper.logs.redact import redact
from gatekeeper.logs.reports import read_test_failures

__all__ = [
    "VERSION",
    "check_rule",
    "combine",
    "read_junit",
    "read_log",
    "read_notes",
    "read_reports_zip",
    "read_test_failures",
    "redact",
    "refingerprint",
]
