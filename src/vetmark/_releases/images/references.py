"""The parts of an image's name."""

import re
from typing import NamedTuple

from packageurl import PackageURL

_DEFAULT_REGISTRY = re.compile(r"^(?:(?:docker\.io|localhost)/)?(?:library/)?")


class Reference(NamedTuple):
    repository: str
    tag: str = ""
    digest: str = ""

    @property
    def short(self) -> str:
        """As Docker shows it. Podman spells out what Docker leaves unsaid."""
        return _DEFAULT_REGISTRY.sub("", self.repository)

    def purl(self, sha256: str) -> str:
        namespace, _, name = self.short.lower().rpartition("/")
        return PackageURL("docker", namespace or None, name.strip() or "image", f"sha256:{sha256}").to_string()


def split(reference: str) -> Reference:
    name, _, digest = reference.partition("@")
    repository, colon, tag = name.rpartition(":")
    return Reference(repository, tag, digest) if colon and "/" not in tag else Reference(name, "", digest)
