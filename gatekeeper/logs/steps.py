"""How a job's failed steps, and the errors after a fault of its machinery, bear on each other."""

import re
from dataclasses import replace

from gatekeeper.gate.findings import Finding, Kind, Reading
from gatekeeper.logs.aftermath import (
    AFTERMATH_LINES,
    MISSING,
    OF_A_TRANSFER,
    may_lack,
)
from gatekeeper.logs.fingerprint import cut_excerpt
from gatekeeper.logs.framing import Framing, Outcome, Step
from gatekeeper.logs.note import Note
from gatekeeper.logs.ranking import OWN_FAULTS
from gatekeeper.logs.redact import redact

# Steps that run nothing of the project's.
_MACHINERY = re.compile(
    r"Run (?:actions/(?:checkout|cache|download-artifact)|docker/(?:login|setup-)|aws-actions/)"
    r"|Checkout |Initialize (?:job|containers)|Set up job|git clone --depth=50 "
)
# Steps that are usually set to run even after a failure.
_WRAPS_UP = re.compile(
    r"(?i)upload|report|publish|summar|clean|logs?\b|cover|codecov|junit|artifact|post job"
    r"|stop|down"
    r"|kill|notif|slack|comment|stats|dump|debug|cache|Complete job|Run (?:cat|echo|ls|df|rm) "
)
_SETS_UP = re.compile(
    r"(?:Run )?(?:sudo )?(?:\S+/(?:checkout|setup-|cache)|(?:git|apt-get|export|cd|source|nvm|rvm"
    r"|brew|curl|wget|(?:pip3?|npm|gem|bundle|composer) install) [^&;\n]*$)"
)
# After so many findings come the root causes of so many other steps.
ROOTS = 3


def blame_machinery(step: Step, reading: Reading) -> Reading:
    """Whatever stops a checkout is infrastructure, even in words that no rule knows."""
    if not (reading.causes and reading.kind is Kind.UNKNOWN and _MACHINERY.match(step.name or "")):
        return reading
    first, *rest = reading.findings
    return replace(reading, findings=(replace(first, kind=Kind.INFRA), *rest))


def what_is_missing(reading: Reading) -> set[str]:
    """The words by which the root cause, and each failed test, may name something missing."""
    if not reading.causes or reading.kind is Kind.INFRA:
        return set()
    root = reading.findings[0]
    words = may_lack(root.source if root.test or root.path_line else root.excerpt)
    for finding in reading.findings[1:]:
        if words and finding.test:
            words &= may_lack(finding.source)
    return words


def blame_download(reading: Reading, outage: Note) -> Reading:
    first, *rest = reading.findings
    cause = f"An earlier step's download failed, in line {outage.line}: {outage.text}"
    excerpt = cut_excerpt(f"{redact(cause)}\n{first.excerpt}")
    return replace(reading, findings=(replace(first, kind=Kind.INFRA, excerpt=excerpt), *rest))


def after_infra(finding: Finding, root: Finding) -> Finding:
    """A broken fetch or a full disk draws several complaints, one under the other."""
    distance = finding.line - root.line
    related = (
        finding.kind is Kind.INFRA
        or MISSING.search(finding.text)
        or (distance <= AFTERMATH_LINES and OF_A_TRANSFER.search(finding.text))
    )
    follows = distance > 0 and related and finding.kind not in OWN_FAULTS
    return replace(finding, consequence=True) if follows else finding


def in_order(failed: dict[Step, Reading], framing: Framing) -> list[Reading]:
    """The step that failed the job first. All still count, as a log can't prove tolerance."""
    # Travis goes on after any failed command of its script.
    telling = len(failed) > 1 and framing.service != "travis"
    tolerated = _seem_tolerated(failed, framing.steps) if telling else set()
    readings = [reading for step, reading in failed.items() if step not in tolerated]
    if readings[0].kind is Kind.INFRA:
        readings[1:] = map(_step_after_infra, readings[1:])
    return own_faults_first(readings) + [failed[step] for step in failed if step in tolerated]


def own_faults_first(readings: list[Reading]) -> list[Reading]:
    return sorted(readings, key=lambda reading: reading.kind not in OWN_FAULTS)


def each_step_early(whole: Reading, steps: list[Reading]) -> Reading:
    """One step's many findings don't push another step's root cause out of sight."""
    roots = {step.findings[0].fingerprint for step in steps[1 : 1 + ROOTS] if step.causes}
    if not roots:
        return whole
    rest = sorted(whole.findings[ROOTS:], key=lambda f: f.consequence or f.fingerprint not in roots)
    return replace(whole, findings=(*whole.findings[:ROOTS], *rest))


def only_sets_up(step: Step) -> bool:
    return _SETS_UP.match(step.script or step.name or "") is not None


def wraps_up(step: Step) -> bool:
    return _WRAPS_UP.search(step.name or "") is not None


def _seem_tolerated(failed: dict[Step, Reading], steps: list[Step]) -> set[Step]:
    """Steps after which the job went on with its work, up to a later failure."""
    tolerated: set[Step] = set()
    waiting: list[Step] = []
    worked_on = False
    for step in steps:
        works = bool(step.name) and not wraps_up(step)
        if step in failed:
            if worked_on and works:
                tolerated.update(waiting)
                waiting = []
            waiting.append(step)
            worked_on = False
        elif works and step.outcome is Outcome.PASSED:
            worked_on = True
    return tolerated


def _step_after_infra(reading: Reading) -> Reading:
    """Steps that always run go on to miss the files that a broken one never brought."""
    if reading.kind is not Kind.UNKNOWN or not any(MISSING.search(f.text) for f in reading.causes):
        return reading
    return replace(reading, findings=tuple(replace(f, consequence=True) for f in reading.findings))
