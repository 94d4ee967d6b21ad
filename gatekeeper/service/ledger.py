from collections.abc import Sequence

from gatekeeper.gate.commits import Pick
from gatekeeper.service.gather.snapshot import Checkout


def unrequested_sources(checkout: Checkout, picks: Sequence[Pick]) -> frozenset[str]:
    if not checkout.policy.require_request:
        return frozenset()
    return frozenset(source.sha for pick in picks for source in pick.sources)
