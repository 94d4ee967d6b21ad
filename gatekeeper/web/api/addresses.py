"""The API's addresses. Each matches one operation at most, so 404 and 405 mean what they say."""

from flask import Blueprint
from flask.blueprints import BlueprintSetupState
from werkzeug.routing import BaseConverter, PathConverter

REPO = "/repos/<owner>/<name>"
PULL = f"{REPO}/pulls/<number:number>"
RELEASE = f"{REPO}/releases/<path:branch>"
# The release itself. Its branch may hold slashes, but must not swallow the name of a part.
BARE_RELEASE = f"{REPO}/releases/<bare_branch:branch>"

LARGEST_IN_ADDRESS = 999_999_999


class _Number(BaseConverter):
    # Werkzeug's own `int` checks its bounds after matching, and then may answer 405.
    regex = "[1-9][0-9]{0,8}"

    def to_python(self, value: str) -> int:
        return int(value)


def add_converters(blueprint: Blueprint, rules: list[str]) -> None:
    """`rules` is read when the blueprint is registered, by when it is complete."""

    @blueprint.record_once
    def add(state: BlueprintSetupState) -> None:
        parts = {rule.removeprefix(RELEASE) for rule in rules if rule.startswith(RELEASE)}

        class BareBranch(PathConverter):
            regex = f"(?!.*(?:{'|'.join(sorted(parts))})$){PathConverter.regex}"
            part_isolating = False

        state.app.url_map.converters.update(number=_Number, bare_branch=BareBranch)
