"""Render the stand-ins' pages. Whatever a scenario or the service wrote stays text."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from werkzeug import Response

# The only raw HTML that a check's summary may keep.
PLAIN_TAGS = re.compile(r"&lt;(/?(?:details|summary|b|br|sub|code)|details open)&gt;")
SLACK_MARKUP = (
    (r"&lt;(https?://[^|\s]+?)\|(.+?)&gt;", r'<a href="\1">\2</a>'),
    (r"`([^`\n]+)`", r"<code>\1</code>"),
    (r"(?<!\w)\*([^*\n]+)\*(?!\w)", r"<b>\1</b>"),
    (r"&amp;(amp|lt|gt);", r"&\1;"),
    (r"\n", "<br>"),
)


def markdown(text: str | None) -> Markup:
    html = MarkdownIt("js-default").render(text or "")
    return Markup(PLAIN_TAGS.sub(r"<\1>", html))


def mrkdwn(text: str) -> Markup:
    html = str(escape(text))
    for pattern, replacement in SLACK_MARKUP:
        html = re.sub(pattern, replacement, html)
    return Markup(html)


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("gatekeeper.sandbox"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"markdown": markdown, "mrkdwn": mrkdwn}
    return environment


def render(template: str, status: int = 200, **values: object) -> Response:
    reply = Response(
        _templates().get_template(template).render(values), status, mimetype="text/html"
    )
    reply.headers["Content-Security-Policy"] = "default-src 'none'; style-src 'unsafe-inline'"
    return reply
