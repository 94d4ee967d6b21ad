"""The one question that is answered in GraphQL: fields of issue comments, by their ids."""

import re

from werkzeug import Response

from gatekeeper.sandbox.github import access, views
from gatekeeper.sandbox.github.issues import Comment
from gatekeeper.sandbox.github.routing import Call, api
from gatekeeper.sandbox.github.views import Json
from gatekeeper.sandbox.traffic import json_reply

_NODES = re.compile(r"nodes\(ids: \$ids\) \{ \.\.\. on IssueComment \{ id lastEditedAt \}")
MAX_NODES = 100


@api("POST", "/api/graphql", "installation")
def ask(call: Call) -> Response:
    ids = call.require("variables", dict).get("ids", [])
    if not _NODES.search(call.require("query", str)) or len(ids) > MAX_NODES:
        return json_reply({"errors": [{"message": "The stand-in can't answer this query."}]})
    repos = (repo for repo in call.github.repos.values() if access.can_see(call.caller, repo))
    nodes = [_node(c) for repo in repos for issue in repo.issues.values() for c in issue.comments]
    by_id = {node["id"]: node for node in nodes}
    return json_reply({"data": {"nodes": [by_id.get(each) for each in ids]}})


def _node(comment: Comment) -> Json:
    edited_at = comment.edited_at and views.stamp(comment.edited_at)
    return {"id": views.comment(comment)["node_id"], "lastEditedAt": edited_at}
