"""The pages. Each reads what is stored, and a POST to a page's own address acts on it."""

from urllib.parse import quote

from flask import Blueprint, request
from flask.blueprints import BlueprintSetupState

from gatekeeper.gate.ledger import STAGE_LABELS
from gatekeeper.gate.rows import LABELS
from gatekeeper.service.waive import MOST_DAYS
from gatekeeper.store.audit import SERVICE
from gatekeeper.store.repositories import RepoRecord
from gatekeeper.web import drafts
from gatekeeper.web.pages import audit, checklist, code, dashboard, failures, log, pull, release
from gatekeeper.web.rendering import this_page

blueprint = Blueprint("pages", __name__)
for _page in (dashboard, release, pull, log, failures, audit):
    blueprint.register_blueprint(_page.blueprint)


@blueprint.record_once
def _equip_templates(state: BlueprintSetupState) -> None:
    environment = state.app.jinja_env
    environment.globals.update(
        labels=LABELS,
        stage_labels=STAGE_LABELS,
        most_days=MOST_DAYS,
        service_actor=SERVICE,
        repo_url=_repo_url,
        release_url=lambda record, branch: (
            f"{_repo_url(record)}/releases/{quote(branch, errors='replace')}"
        ),
        draft=lambda: drafts.current(this_page()),
        tone_of=checklist.tone_of,
        diff_lines=code.diff_lines,
        conflict_lines=code.conflict_lines,
        excerpt_lines=code.excerpt_lines,
    )
    environment.filters["gist"] = checklist.gist
    # Text is escaped by then, so nobody can type this mark.
    environment.tests["holding_draft"] = lambda markup: ' data-draft=""' in markup


def _repo_url(record: RepoRecord) -> str:
    return f"{request.script_root}/repos/{record.full_name}"
