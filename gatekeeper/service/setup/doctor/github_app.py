"""Examines the GitHub App: its credentials, permissions, events, webhook and installations."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from gatekeeper.gate.words import count, listing
from gatekeeper.github.app import App, AppInfo, Delivery
from gatekeeper.github.client import Installation
from gatekeeper.github.errors import NotFound
from gatekeeper.github.webhooks import SUBSCRIPTIONS
from gatekeeper.service.context import app_of
from gatekeeper.service.setup import permissions
from gatekeeper.service.setup.doctor.notes import Level, Note, probe
from gatekeeper.service.setup.manifest import NO_WEBHOOK, WEBHOOK_PATH
from gatekeeper.settings import Settings

SECTION = "GitHub App"
MOST_DELIVERIES = 50
MOST_REPOSITORIES = 10
_GRANT = "Grant that under “Permissions & events” in the App's settings."
_BY_STATUS = {
    401: "Give the App and GITHUB_WEBHOOK_SECRET the same secret.",
    404: f"Make the App's webhook URL end in {WEBHOOK_PATH}.",
    405: f"Make the App's webhook URL end in {WEBHOOK_PATH}.",
    413: "Let the proxy pass requests of 25 MB.",
}
_UNREACHED = "Check that the service runs, and that GitHub can reach it, with no redirect."


def examine(settings: Settings, full_name: str | None, names: list[str]) -> Iterator[Note]:
    """Adds to `names` the repositories that are worth examining."""
    yield from probe(SECTION, "Credentials", _app(settings, full_name, names))
    if full_name and not names and settings.github_token:
        names.append(full_name)


def _app(settings: Settings, full_name: str | None, names: list[str]) -> Iterator[Note]:
    app = app_of(settings)
    if app is None:
        yield Note(
            Level.PROBLEM,
            "No App is set up.",
            "Open the link that `gatekeeper serve` gives, or set both GITHUB_APP_ID and "
            "GITHUB_PRIVATE_KEY.",
        )
        return
    info = app.get()
    yield Note(Level.OK, f"GitHub knows the key as that of {info.name} (App {info.id}).")
    if not (settings.github_client_id and settings.github_client_secret):
        remedy = "Set GITHUB_CLIENT_ID and GITHUB_CLIENT_SECRET to the App's."
        yield Note(Level.WARNING, "Nobody can sign in to the pages.", remedy)
    yield from probe(SECTION, "Permissions", _permissions(info))
    yield from probe(SECTION, "Events", _events(info))
    yield from probe(SECTION, "Webhook", _webhook(settings, app))
    yield from probe(SECTION, "Installation", _installations(app, info, full_name, names))


def _permissions(info: AppInfo) -> Iterator[Note]:
    held = info.permissions
    if missing := permissions.lacking(held, permissions.ESSENTIAL):
        yield Note(Level.PROBLEM, f"The gate lacks {permissions.spelled(missing)}.", _GRANT)
    else:
        yield Note(Level.OK, "It has all that the gate needs.")
    for feature in permissions.FEATURES:
        if missing := permissions.lacking(held, feature.permissions):
            yield Note(Level.INFO, f"Without {permissions.spelled(missing)}, {feature.loss}.")
    if spare := permissions.lacking(permissions.permissions_for(permissions.FEATURES), held):
        yield Note(Level.INFO, f"It can do without {permissions.spelled(spare)}.")


def _events(info: AppInfo) -> Iterator[Note]:
    # Writing checks subscribes an App to their events.
    implied = ("check_run", "check_suite") if info.permissions.get("checks") == "write" else ()
    if missing := [each for each in SUBSCRIPTIONS if each not in (*info.events, *implied)]:
        text = f"It does not hear of {listing(missing, len(missing))}, so checks lag behind."
        yield Note(Level.PROBLEM, text, "Subscribe under “Permissions & events” in its settings.")
    else:
        yield Note(Level.OK, "It is subscribed to all that matter.")


def _webhook(settings: Settings, app: App) -> Iterator[Note]:
    own = (settings.url or "https://YOUR-HOST") + WEBHOOK_PATH
    remedy = f"In the App's settings, set the webhook URL to {own}, and tick Active."
    try:
        config = app.hook_config()
    except NotFound:
        config = None
    if config is None or config.url in ("", NO_WEBHOOK):
        text = "There is none, so comments and buttons do nothing, and checks wait for the sweep."
        yield Note(Level.WARNING, text, remedy)
        return
    if not settings.github_webhook_secret:
        yield Note(Level.PROBLEM, "With no secret, every event is refused.", _BY_STATUS[401])
    if config.content_type == "form":
        yield Note(Level.PROBLEM, "Events are sent as forms.", "Set the content type to json.")
    # Its user, password and query may be secrets.
    parts = urlsplit(config.url)
    shown = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    # The first ping comes before the set-up page has the secret, and is refused.
    deliveries = [d for d in app.deliveries(MOST_DELIVERIES) if d.accepted or d.event != "ping"]
    yield _deliveries(shown, deliveries)
    if settings.url and shown != own:
        text = f"It is not under GATEKEEPER_URL, which is {settings.url}."
        yield Note(Level.WARNING, text, f"Unless it is a tunnel to this service, make it {own}.")


def _deliveries(url: str, deliveries: list[Delivery]) -> Note:
    if not deliveries:
        remedy = "If PRs have moved in the last days, tick Active in the App's settings."
        return Note(Level.INFO, f"GitHub has sent nothing to {url} lately.", remedy)
    failed = [each for each in deliveries if not each.accepted]
    if not failed:
        return Note(Level.OK, f"{url} took the last {count(len(deliveries), 'event')}.")
    last = failed[0]
    text = (
        f"{len(failed)} of the last {count(len(deliveries), 'event')} did not get to {url}, "
        f"the latest at {last.delivered_at:%Y-%m-%d %H:%M} UTC ({last.status})."
    )
    if deliveries[0].accepted:
        return Note(Level.INFO, text, "It works again, and the sweep has made up for them.")
    return Note(Level.PROBLEM, text, _BY_STATUS.get(last.status_code, _UNREACHED))


def _installations(
    app: App, info: AppInfo, full_name: str | None, names: list[str]
) -> Iterator[Note]:
    install = f"Install it at {info.html_url}/installations/new."
    try:
        found = [app.installation_of(full_name)] if full_name else app.installations()
    except NotFound:
        found = []
    if not found:
        where = f"on {full_name}, or no such repository exists" if full_name else "anywhere"
        yield Note(Level.PROBLEM, f"It is not installed {where}.", install)
    for each in found:
        yield from probe(SECTION, "Installation", _installation(app, info, each, full_name, names))
    if len(names) > MOST_REPOSITORIES:
        text = f"Only {MOST_REPOSITORIES} of its {len(names)} repositories are examined."
        del names[MOST_REPOSITORIES:]
        yield Note(Level.INFO, text, "For another, run `gatekeeper doctor OWNER/REPO`.")


def _installation(
    app: App, info: AppInfo, installation: Installation, full_name: str | None, names: list[str]
) -> Iterator[Note]:
    account, page = installation.login, installation.html_url
    if installation.suspended_at:
        yield Note(Level.PROBLEM, f"It is suspended on {account}.", f"Lift that at {page}.")
        return
    if pending := permissions.lacking(installation.permissions, info.permissions):
        text = f"{account} has not yet granted {permissions.spelled(pending)}."
        yield Note(Level.PROBLEM, text, f"Have an owner accept the request at {page}.")
    else:
        yield Note(Level.OK, f"It is installed on {full_name or account}.")
    if full_name:
        names.append(full_name)
    else:
        listed = app.installation(installation.id).installed_repositories()
        names.extend(each.full_name for each in listed if not each.archived)
