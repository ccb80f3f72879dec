"""Weighs a claim on a server that listens only when asked to."""

import msgspec

from vetmark._rules.auth import foreign_origin_accepted
from vetmark._untrusted.escape import one_line
from vetmark.model._claims import Claim
from vetmark.model._findings import rank


def only_when_asked_for(claim: Claim, opted_in_by: str) -> Claim:
    """For a server that listens only if its operator says so. Most never do, and it weighs less."""
    unasked = "that a browser would send such a request, which takes the server's consent to its preflight"
    return msgspec.structs.replace(
        claim,
        message=f"{claim.message} It was started on HTTP with {one_line(opted_in_by, 100)}.",
        severity=min(claim.severity or claim.rule.severity, "medium", key=rank),
        missing=claim.missing or (unasked if claim.rule is foreign_origin_accepted.RULE else ""),
    )
