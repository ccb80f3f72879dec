from collections.abc import Iterator

from vetmark.model._artifact import Artifact
from vetmark.model._claims import Claim, Rule
from vetmark.model._findings import Evidence

RULE = Rule(
    id="invalid-provenance",
    title="The release's provenance does not verify",
    severity="high",
    why="A registry accepts only an attestation that is signed, and is for the very archive that it comes with. If "
    "that no longer holds, the archive or the attestation was changed after it was published, or on its way to you.",
    fix="Do not install these bytes. Fetch the release from its own registry, and tell whoever runs your mirror.",
    owasp=("MCP04:2025",),
    cwe=(347,),
    flagged="An attestation whose signature is wrong, or that names another archive's digest",
    quiet="A release with no attestation, or a mirror that serves none",
)


def check(artifact: Artifact) -> Iterator[Claim]:
    if (attestation := artifact.attestation) and attestation.status == "invalid":
        yield Claim(
            rule=RULE,
            message=f"The registry serves an attestation for this release that fails: {attestation.reason}.",
            cause=artifact.sha256,
            evidence=(Evidence("observation", attestation.reason, f"checked against sha256:{artifact.sha256}"),),
        )
