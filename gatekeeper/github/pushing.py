"""Whether a token may itself write. GitHub's API shows only the role of its owner."""

import urllib3

from gatekeeper.errors import Unavailable
from gatekeeper.github.wire import Wire


def has_scopes(token: str) -> bool:
    """A classic or OAuth token, whose `repo` scope has no read-only form."""
    return token.startswith(("ghp_", "gho_"))


def may_push(api_url: str, clone_url: str, token: str) -> bool:
    """Makes the request with which git begins a push. It only lists refs, and changes nothing."""
    headers = urllib3.make_headers(basic_auth=f"x-access-token:{token}") | {"Accept": "*/*"}
    url = f"{clone_url}/info/refs?service=git-receive-pack"
    with Wire(api_url).send("GET", url, None, headers) as reply:
        if reply.status_code == 429 or reply.status_code >= 500:
            raise Unavailable(
                f"GitHub did not say what your token may do (HTTP {reply.status_code}). "
                "Try again shortly."
            )
        # A proxy's sign-in page is a 200 too.
        return reply.ok and "git-receive-pack" in reply.headers.get("Content-Type", "")
