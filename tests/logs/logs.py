"""Builds logs as CI services frame them."""

from gatekeeper.logs import read_log


def read(text, rules=()):
    return read_log([text if isinstance(text, bytes) else text.encode()], rules)


def samples_in(path):
    """Each starts at `###`, with its title."""
    return f"\n{path.read_text(encoding='utf-8')}".split("\n### ")[1:]


def texts(reading):
    return [finding.text for finding in reading.causes]


def names(reading):
    return [finding.test for finding in reading.causes if finding.test]


def explained(log, by):
    mine = read(log).fingerprints
    return bool(mine) and mine <= read(by).fingerprints


def step(script, output="", failed=False):
    lines = script.splitlines()
    echo = [f"\x1b[36;1m{line}\x1b[0m" for line in lines]
    head = [f"##[group]Run {lines[0]}", *echo, "shell: /usr/bin/bash -e {0}", "##[endgroup]"]
    end = ["##[error]Process completed with exit code 1."] if failed else []
    return [*head, *output.splitlines(), *end]


def action(name, output=""):
    return [
        f"##[group]Run {name}",
        "with:",
        "  fail-on-error: true",
        "##[endgroup]",
        *output.splitlines(),
    ]


def actions_log(*steps, day=1):
    lines = ["Current runner version: '2.330.0'", *(line for part in steps for line in part)]
    lines += [
        "Post job cleanup.",
        "error: could not unset a git key",
        "Cleaning up orphan processes",
    ]
    return "\ufeff" + "".join(
        f"2026-03-{day:02}T10:00:00.{number:07}Z {line}\n" for number, line in enumerate(lines)
    )


def failed_step(output, script="./ci.sh", day=1):
    return actions_log(step(script, output, failed=True), day=day)


def pytest_run(**errors):
    lines = ["=" * 20 + " test session starts " + "=" * 20, "=" * 20 + " FAILURES " + "=" * 20]
    for name, error in errors.items():
        lines += [f"{f' {name} ':_^60}", "", ">       check()", f"E       {error}", ""]
        lines.append("tests/test_ops.py:12: AssertionError")
    lines.append("=" * 20 + " short test summary info " + "=" * 20)
    lines += [f"FAILED tests/test_ops.py::{name} - {error[:8]}" for name, error in errors.items()]
    return "\n".join([*lines, f"===== {len(errors)} failed, 9 passed in 1.20s ====="]) + "\n"
