"""The addresses of the web pages, for the check, comments and Slack to link to."""

from urllib.parse import quote

from gatekeeper.settings import Settings


def pull_page(settings: Settings, repository: str, number: int) -> str:
    return f"{settings.public_url}/repos/{repository}/pulls/{number}"


def release_page(settings: Settings, repository: str, branch: str) -> str:
    return f"{settings.public_url}/repos/{repository}/releases/{quote(branch)}"
