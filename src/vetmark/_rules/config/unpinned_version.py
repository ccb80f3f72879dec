from collections.abc import Iterator

from vetmark._rules.config.quoting import claim_on
from vetmark._targets.entry import ConfiguredServer, Download
from vetmark.model._claims import Claim, Rule
from vetmark.model._subject import GitRepository, Image, Package

RULE = Rule(
    id="unpinned-version",
    title="The config does not fix the version that runs",
    severity="medium",
    why=(
        "The launcher can fetch newer code at any start. What you reviewed is then not what runs, and whoever takes "
        "over the publisher's account gets your machine. A range or a version tag is low; no version, `latest` or a "
        "branch is medium."
    ),
    fix="Name an exact version, commit or image digest, and review each upgrade.",
    owasp=("MCP04:2025",),
    cwe=(829,),
    flagged='"command": "npx", "args": ["-y", "notes-mcp@latest"]',
    quiet='"command": "npx", "args": ["-y", "notes-mcp@1.2.3"]',
)


def check(server: ConfiguredServer) -> Iterator[Claim]:
    for download in server.invocation.downloads:
        if download.pinning != "exact":
            name, fix = _name_and_fix(download)
            loose = download.pinning == "loose"
            what = (
                "can stand for other code later"
                if loose
                else "is not fixed to a version, so any start can run new code"
            )
            message = f"{download.spec.text} {what}."
            yield claim_on(server, download.spec, RULE, message, cause=name, severity="low" if loose else None, fix=fix)


def _name_and_fix(download: Download) -> tuple[str, str]:
    match download.source:
        case Package(ecosystem, name):
            exact = f"{name}@VERSION" if ecosystem == "npm" else f"{name}==VERSION"
            return name, f"Write {exact} with the version that you reviewed."
        case GitRepository(url):
            return url, "Name the full hash of the commit that you reviewed."
        case Image(reference):
            return reference, "Name the image by its digest: IMAGE@sha256:DIGEST."
    return download.spec.text, ""
