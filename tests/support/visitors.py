"""Someone at a browser with no script: signs in, reads pages and sends their forms."""

import html
import re
from html.parser import HTMLParser

import requests


class _Forms(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found, self._textarea = [], None
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.found.append((given.get("action"), {}))
        elif tag == "input" and (given.get("type") != "radio" or "checked" in given):
            self.found[-1][1][given["name"]] = given.get("value") or ""
        elif tag == "textarea" and "name" in given:
            self._textarea = given["name"]
            self.found[-1][1][self._textarea] = ""

    def handle_data(self, data):
        if self._textarea:
            self.found[-1][1][self._textarea] += data

    def handle_endtag(self, tag):
        self._textarea = None


def forms(reply, action=None):
    """Each form's address and fields; with `action`, only those for that action."""
    return [form for form in _Forms(reply.text).found if action in (None, form[1].get("action"))]


def words(reply):
    """The page as it reads."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", reply.text)).split())


def authorize(url, login):
    """Answer the sandbox's sign-in page. Returns where it sends the browser."""
    return requests.post(url, {"login": login}, allow_redirects=False, timeout=10).headers[
        "Location"
    ]


class Visitor:
    def __init__(self, app, login=None):
        self.client = app.test_client()
        # The cookie belongs to the host that GitHub sends people back to.
        self.base = app.extensions["gatekeeper"].service.settings.public_url
        if login:
            self.sign_in(login)

    def get(self, path, **options):
        return self.client.get(self._absolute(path), **options)

    def post(self, path, data=None, **options):
        return self.client.post(self._absolute(path), data=data, **options)

    def follow(self, reply):
        return self.get(reply.location) if reply.location else reply

    def sign_in(self, login, start="/login"):
        return self.follow(self.get(authorize(self.get(start).location, login)))

    def form(self, path, action):
        return forms(self.get(path), action)[0]

    def send(self, form, **typed):
        address, fields = form
        return self.follow(self.post(address, fields | typed))

    def _absolute(self, path):
        return path if "://" in path else re.match(r"\w+://[^/]+", self.base)[0] + path
