"""The outside CI providers that the environment configures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from gatekeeper.ci.azure import Azure
from gatekeeper.ci.buildkite import Buildkite
from gatekeeper.ci.circleci import CircleCI
from gatekeeper.ci.jenkins import Jenkins
from gatekeeper.ci.provider import OutsideProvider
from gatekeeper.ci.remote import RemoteProvider
from gatekeeper.ci.sites import Site, read_sites
from gatekeeper.errors import Unavailable

ADAPTERS: Sequence[type[RemoteProvider]] = (Azure, Jenkins, CircleCI, Buildkite)


@dataclass(frozen=True, slots=True)
class ProviderCheck:
    provider: str
    url: str
    problem: str | None = None


def outside_providers(environ: Mapping[str, str], repository: str) -> list[OutsideProvider]:
    """The adapters for one repository. Makes no request."""
    return list(_adapters(environ, repository))


def check_providers(environ: Mapping[str, str], repository: str = "") -> list[ProviderCheck]:
    """Whether each configured site answers and accepts its token."""
    checks = []
    for adapter in _adapters(environ, repository):
        for client in adapter.clients:
            problem = None
            try:
                adapter.check(client)
            except Unavailable as error:
                problem = str(error)
            checks.append(ProviderCheck(adapter.title, str(client.site.url), problem))
    return checks


def _adapters(environ: Mapping[str, str], repository: str) -> list[RemoteProvider]:
    sites = {kind: tuple(read_sites(environ, kind.prefix, kind.default_url)) for kind in ADAPTERS}
    # Azure's checks need grouping even where Azure itself cannot be asked.
    return [
        _adapter(kind, sites[kind], repository) for kind in ADAPTERS if sites[kind] or kind is Azure
    ]


# Kept between evaluations, since an adapter's clients remember the timelines of ended builds.
@lru_cache(maxsize=256)
def _adapter(
    kind: type[RemoteProvider], sites: tuple[Site, ...], repository: str
) -> RemoteProvider:
    return kind(sites, repository)
