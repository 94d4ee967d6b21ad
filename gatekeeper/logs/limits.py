"""Where reading stops. Past any of these the reading is partial, and so excuses nothing."""

MIB = 1024 * 1024

LOG_BYTES = 2048 * MIB
LINE_BYTES = 4 * MIB
STEPS = 5000
FINDINGS = 2000
NOTES = 20_000
BODY_LINES = 500_000
FAILURE_LINES = 50_000
REPORT_BYTES = 256 * MIB
REPORT_OUTPUT_BYTES = 8 * MIB
REPORT_DEPTH = 100
ARCHIVE_BYTES = 512 * MIB
ARCHIVE_FILES = 20_000
RULE_LENGTH = 2000
RULE_SECONDS = 2.0

TOO_MANY_LINES = f"over {FAILURE_LINES:,} of its lines report failures"
TOO_MANY = f"it holds over {FINDINGS:,} distinct failures"
NAMES_ONLY = (
    "it names failed test programs but not their errors; have the runner print those, "
    "as `ctest --output-on-failure` does"
)


class LimitReached(Exception):
    """Its message says why the rest was not read."""
