"""A server that shows its tools only to someone with working credentials."""

import re
from collections.abc import Iterator

from vetmark._rules.runtime.facts import FailedListing
from vetmark._rules.runtime.wording import exchange_line
from vetmark._untrusted.escape import one_line
from vetmark.model import Evidence
from vetmark.model._claims import Claim, Rule
from vetmark.model._observations import Request

RULE = Rule(
    id="listing-needs-credentials",
    title="Will not list its tools without working credentials",
    severity="low",
    why=(
        "What it shows a model cannot be reviewed before it is trusted with a real secret, and may differ from one "
        "account to the next."
    ),
    fix="Script its service's answers with --sink-replies, or ask its authors to check credentials on the first call.",
    owasp=("MCP04:2025",),
    flagged="Exits with 'authentication failed' when its token is a decoy",
    quiet="Exits when its token is missing, and lists with a decoy",
)

_REJECTED = re.compile(
    r"(?i)\b40[13]\b|unauthori[sz]ed|auth\w* (?:fail|error|check)|not authenticated|(?:fail\w*|unable) to (?:auth|log)"
    r"|(?:invalid|bad|expired|rejected|wrong)[ _](?:\w+ ){0,2}(?:token|key|credential|auth|password)"
    r"|(?:token|key|credentials?|password) (?:is |are |was )?(?:invalid|rejected|not valid|expired)"
)


def check(failed: FailedListing) -> Iterator[Claim]:
    observed, error = failed.observed, failed.error
    given = [decoy for each in observed for decoy in each.decoys if decoy.asked_for]
    sightings = (sighting for each in observed for sighting in each.sightings if sighting.decoy.asked_for)
    tried = [each for each in sightings if isinstance(each.event, Request) and each.event.method]
    if not failed.wants_login and not (given and (tried or _REJECTED.search(error))):
        return
    names = ", ".join(dict.fromkeys(decoy.name for decoy in [each.decoy for each in tried] or given))
    sent = [Evidence("observation", exchange_line(each.event, given), "it tried the decoy here") for each in tried[:1]]
    yield Claim(
        rule=RULE,
        message="Does not list its tools "
        + (f"with a decoy for {one_line(names, 100)}" if names else "without a login"),
        cause="",
        evidence=(Evidence("observation", error, "how the start ended"), *sent),
        proof="reproduced",
    )
