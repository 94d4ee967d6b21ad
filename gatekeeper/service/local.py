"""Opens a repository with someone's own token, for the commands that need no server."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from gatekeeper.github.client import GitHub
from gatekeeper.github.errors import RateLimited
from gatekeeper.service.context import Repo, Service, app_of, cache_folder, host_folder, record_of
from gatekeeper.settings import Settings
from gatekeeper.store import repositories
from gatekeeper.store.database import Database
from gatekeeper.store.migrations import open_database
from gatekeeper.store.repositories import RepoRecord


@contextmanager
def local_repo(settings: Settings, full_name: str) -> Iterator[Repo]:
    """On the service's own machine it sees the service's database, and so its waivers."""
    try:
        with _opened(settings, full_name) as repo:
            yield repo
    except RateLimited as error:
        if settings.github_token or app_of(settings):
            raise
        raise RateLimited(
            "GitHub's rate limit for callers with no token is reached. Set GITHUB_TOKEN."
        ) from error


@contextmanager
def _opened(settings: Settings, full_name: str) -> Iterator[Repo]:
    github = _client(settings, full_name)
    record = record_of(github.repo(full_name).get(), None)
    with closing(_service_database(settings, record) or _own_database(settings)) as database:
        with database.transaction() as conn:
            stored = repositories.get(conn, record.id)
            if stored:
                record = replace(
                    record, policy_commit=stored.policy_commit, policy_file=stored.policy_file
                )
            if not (stored and stored.installation_id):
                repositories.save(conn, record)
        yield Repo(Service(settings, database), record, github)


def _client(settings: Settings, full_name: str) -> GitHub:
    if not settings.github_token and (app := app_of(settings)):
        return app.installation(app.installation_of(full_name).id)
    token = settings.github_token.get_secret_value() if settings.github_token else None
    return GitHub.with_token(token, settings.github_api_url, cache_folder(settings))


def _service_database(settings: Settings, record: RepoRecord) -> Database | None:
    if settings.sqlite_file and not settings.sqlite_file.exists():
        return None
    database = open_database(settings.database_address)
    with database.reading() as conn:
        stored = repositories.get(conn, record.id)
    # The same id on another GitHub is another repository.
    if stored and stored.html_url == record.html_url:
        return database
    database.close()
    return None


def _own_database(settings: Settings) -> Database:
    host_folder(settings).mkdir(parents=True, exist_ok=True)
    return open_database(f"sqlite:///{host_folder(settings) / 'local.db'}", is_cache=True)
