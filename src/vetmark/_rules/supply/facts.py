"""What the rules of this family can take."""

from collections.abc import Sequence
from dataclasses import dataclass

from vetmark.model._advisory import Advisory
from vetmark.model._artifact import Artifact, Dependency


@dataclass(frozen=True)
class Names:
    ecosystem: str
    name: str | None
    dependencies: Sequence[str] = ()
    from_registry: bool = True


@dataclass(frozen=True)
class Advisories:
    found: Sequence[Advisory]
    own: Dependency | None
    """The server's own package."""
    is_published: bool
    """The files are a release archive, and not a working copy that merely bears the name."""


FACTS = (Artifact, Names, Advisories)
