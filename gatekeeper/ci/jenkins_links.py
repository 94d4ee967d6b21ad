"""What a link to Jenkins says: the job and build, and the pipeline and PR that those are of."""

import re
from collections.abc import Sequence

from gatekeeper.ci.http import Client
from gatekeeper.ci.provider import Report
from gatekeeper.ci.remote import Link
from gatekeeper.ci.sites import Address

PULL_REQUEST = re.compile(r"PR-([0-9]{1,10})(-merge|-head)?")
NUMBER = re.compile(r"[0-9]{1,10}")
CONTEXT = "continuous-integration/jenkins/"


def parse(client: Client, path: tuple[str, ...]) -> Link | None:
    names, rest = _blue_ocean(path) if path[:1] == ("blue",) else _classic(path)
    if names and rest and NUMBER.fullmatch(rest[0]):
        return Link(client, names, rest[0])
    # The status of a queued build links to its job.
    return Link(client, names) if names and rest in ((), ("display", "redirect")) else None


def _classic(path: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The job's names from its outermost folder inwards, and the rest of the path."""
    names = []
    while len(path) >= 2 and path[0] in ("job", "view"):
        if path[0] == "job":
            names.append(path[1])
        path = path[2:]
    return tuple(names), path


def _blue_ocean(path: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    match path:
        case ("blue", "organizations", _, full_name, "detail", branch, *rest):
            names = tuple(full_name.split("/"))
            # A job that has no branches repeats its own name in the branch's place.
            inner = () if branch == names[-1] else (branch.replace("/", "%2F"),)
            return names + inner, tuple(rest)
    return (), ()


def looks_multibranch(link: Link, reports: Sequence[Report]) -> bool:
    of_branch = any(report.name == f"{CONTEXT}branch" for report in reports)
    return len(link.subject) > 1 and (of_branch or bool(PULL_REQUEST.fullmatch(link.subject[-1])))


def pipeline(link: Link, multibranch: bool) -> str:
    path = "/".join(link.subject[:-1] if multibranch else link.subject)
    # Two controllers may each have a job of this name.
    label = link.client.site.suffix.lstrip("_").lower()
    return f"{label}:{path}" if label else path


def event(link: Link, multibranch: bool) -> str:
    if not multibranch:
        return ""
    if not (pull := PULL_REQUEST.fullmatch(link.subject[-1])):
        return "push"
    return "pull_request_head" if pull[2] == "-head" else "pull_request"


def pulls(link: Link, multibranch: bool) -> tuple[tuple[int, str], ...]:
    """A job's name gives its PR, but not that PR's base."""
    pull = PULL_REQUEST.fullmatch(link.subject[-1])
    return ((int(pull[1]), ""),) if pull and multibranch else ()


def address(link: Link) -> Address:
    return link.client.root.join(*(part for name in link.subject for part in ("job", name)))
