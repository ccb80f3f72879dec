import re
from collections.abc import Iterator
from urllib.parse import unquote

from vetmark.model._artifact import Artifact
from vetmark.model._claims import Claim, Rule
from vetmark.model._findings import Evidence

RULE = Rule(
    id="provenance-other-repository",
    title="The release was built from another repository than it names",
    severity="medium",
    why="A package can name any repository, and borrow its stars and its readers' reviews. Its provenance shows the "
    "repository whose workflow really published it, and the code there may differ. A repository that was renamed, or "
    "a separate one for releases, looks the same.",
    fix="Review the repository that built it, and check that the project's own pages point to this package.",
    owasp=("MCP04:2025",),
    cwe=(345,),
    flagged="It names github.com/acme/notes, and was built from github.com/someone/notes",
    quiet="It names github.com/Acme/notes/tree/main/server, and was built from github.com/acme/notes",
)

_SHORTHANDS = {"github": "github.com", "gitlab": "gitlab.com", "bitbucket": "bitbucket.org"}


def check(artifact: Artifact) -> Iterator[Claim]:
    if not (attestation := artifact.attestation) or attestation.status == "invalid":
        return
    built, named = attestation.repository, artifact.repository
    if built and named and not _same_repository(named, built):
        how = ", ".join(filter(None, (attestation.commit, attestation.workflow)))
        yield Claim(
            rule=RULE,
            message=f"It names {named} as its repository, and was built from {built}.",
            cause=built,
            evidence=(
                Evidence("quote", named, "in its manifest"),
                Evidence("observation", f"{built} ({how})" if how else built, "in its verified signing certificate"),
            ),
        )


def _same_repository(named: str, built: str) -> bool:
    """A manifest may name a folder in it, or only its owner. With `..`, a browser would lead elsewhere."""
    return ".." not in unquote(named) and all(
        one == other for one, other in zip(_place(named), _place(built), strict=False)
    )


def _place(address: str) -> list[str]:
    """The host and the path, from any spelling that npm or git takes."""
    address = re.split(r"[?#]", address.strip().lower())[0]
    has_scheme, rest = "://" in address, address.split("://", 1)[-1]
    login, _, path = rest.partition("/")
    host, _, owner = login.rpartition("@")[2].removeprefix("www.").partition(":")
    parts = [_SHORTHANDS.get(host, host) if owner else host, "" if has_scheme and owner.isdecimal() else owner]
    is_bare = not (has_scheme or owner or "." in host)
    return [each.removesuffix(".git") for each in ["github.com"] * is_bare + parts + path.split("/") if each]
