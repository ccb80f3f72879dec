"""Says which pin of a lock belongs to a server."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from urllib.parse import unquote, urlsplit

import msgspec
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from vetmark._protocol.urls import is_loopback, origin_of
from vetmark._targets.value_parts import concealed
from vetmark._untrusted.masking import HIDDEN
from vetmark._untrusted.secrets import REDACTED
from vetmark.model._lock import Pin, Setup
from vetmark.model._subject import GitRepository, Image, Package, Source

_PACKAGE = re.compile(r"(?i)(npm:@?[^@]+|pypi:[\w.-]+)(\[[\w., -]*\])?")
_IMAGE = re.compile(r"(?i)((?:oci|docker|podman):.+?)(?::[\w.-]+)?(?:@sha256:\w+)?")
_IMAGE_VERSION = re.compile(r"(?::[\w.-]+)?(?:@sha256:\w+)?$")
_GIT_REF = re.compile(r"@[^/:@]*(?=#|$)")


def place_of(target: str) -> str:
    """The target without its version, so that an upgrade is drift and not a stranger."""
    if package := _PACKAGE.match(target):
        return package[1] if target.lower().startswith("npm:") else re.sub(r"[-_.]+", "-", package[1]).lower()
    if image := _IMAGE.fullmatch(target):
        return image[1]
    if target.lower().startswith(("http://", "https://")):
        # A lock may show what is hidden today.
        return HIDDEN.sub(REDACTED, concealed(target))
    return _GIT_REF.sub("", target) if target.startswith("git+") else target


def match(current: Sequence[Pin], locked: Sequence[Pin]) -> list[Pin | None]:
    """For each current server, its pin. Two configs can each have a server of one name, and those stay apart."""
    by_place: dict[str, dict[str, Pin]] = {}
    for pin in locked:
        by_place.setdefault(place_of(pin.target), {})[pin.name] = pin
    targets = [pin.target for pin in current]

    def find(pin: Pin) -> Pin | None:
        there = by_place.get(place_of(pin.target), {})
        # Outside a config a server names itself, and a new name is one more thing that changed.
        if not pin.entry and len(there) == 1 and targets.count(pin.target) == 1:
            return next(iter(there.values()))
        return there.get(pin.name)

    return list(map(find, current))


def extension_place(pin: Pin) -> tuple[str | None, ...]:
    """One file can hold hooks and settings, and one repository many skills."""
    return pin.kind, place_of(pin.target), pin.folder


def as_configured(pin: Pin, references: Mapping[str, str] | None = None) -> Pin:
    """A package's pin as it reads once the entry that `pin` printed stands in a config. Any other stays as it is."""
    package = _PACKAGE.match(pin.target)
    if pin.entry or pin.flags.command or not package or not pin.version:
        return pin
    scheme, _, name = package[0].partition(":")
    launcher = ("npx", "-y") if scheme.lower() == "npm" else ("uvx",)
    command = (*launcher, f"{name}@{pin.version}", *pin.flags.arguments)
    return msgspec.structs.replace(
        pin,
        entry=Setup(command=command, settings={**pin.flags.settings, **(references or {})}, secrets=pin.flags.secrets),
    )


def as_an_entry(pin: Pin) -> Setup:
    """The pin of a package or URL has no entry of a config, and stands for the plainest one."""
    if not pin.entry and pin.target.startswith(("http://", "https://")):
        return msgspec.structs.replace(pin.flags, url=pin.target)
    return as_configured(pin).setup


def without_version(source: Source) -> str:
    """The same for every version of a package, repository or image. Empty for anything else."""
    match source:
        case Package(ecosystem, name):
            return f"{ecosystem}:{canonicalize_name(name) if ecosystem == 'pypi' else name}"
        case GitRepository(url, _, folder):
            return f"git+{url.removesuffix('.git')}" + (f"#subdirectory={folder}" if folder else "")
        case Image(reference):
            return f"image {image_name(reference)}"
    return ""


def image_name(reference: str) -> str:
    return _IMAGE_VERSION.sub("", reference, 1)


def package_of(pin: Pin) -> str:
    """As `without_version` spells it."""
    ecosystem, _, name = (pin.package or "").removeprefix("pkg:").rpartition("@")[0].partition("/")
    return place_of(f"{ecosystem}:{unquote(name)}") if name else ""


def code_of(pin: Pin) -> object:
    """What a decision is about: its digest, or without one, where it is reached."""
    setup = as_an_entry(pin)
    return pin.sha256 or setup.url or setup.command or pin.target


def is_later(pin: Pin, than: Pin) -> bool:
    """Whether both hold a decision on one code, in this order."""
    first, second = than.decision, pin.decision
    if not first or not second or (second.time or second.date) <= (first.time or first.date):
        return False
    if pin.package and than.package and not (pin.sha256 and than.sha256):
        # A release can be refused unseen.
        return not (pin.files or than.files) and package_of(pin) == package_of(than) and is_same_version(pin, than)
    return code_of(pin) == code_of(than)


def is_same_version(one: Pin, other: Pin) -> bool:
    versions = [(pin.version or "").lstrip("=v") for pin in (one, other)]
    if package_of(one).startswith("pypi:"):
        with suppress(InvalidVersion):
            return Version(versions[0]) == Version(versions[1])
    return versions[0].partition("+")[0] == versions[1].partition("+")[0]


def marks_of(pin: Pin) -> Iterator[str]:
    """What a server that may be this one is looked up by."""
    yield from filter(None, (name_mark(pin.name), pin.sha256, package_of(pin)))
    for address in addresses_of(pin):
        if address.startswith("git+"):
            yield place_of(address).replace(".git#", "#").removesuffix(".git")
        elif not pin.sha256 or package_of(pin).startswith(("oci:", "docker:")):
            yield address if "://" in address else image_name(address)


def addresses_of(pin: Pin) -> set[str]:
    """Its URL, image or repository is among these."""
    target = pin.target.partition(":")[2] if _IMAGE.fullmatch(pin.target) else pin.target
    return {target, *pin.setup.command, pin.setup.url or target}


def endpoint_of(address: str) -> str:
    """The same for every spelling of a URL, whatever its query. Empty for anything else."""
    if not (origin := origin_of(address)):
        return ""
    host = "localhost" if is_loopback(origin.host) else origin.host.rstrip(".")
    port = "" if origin.port in (80, 443) else origin.port
    return f"{host}:{port}{posixpath.normpath('/' + unquote(urlsplit(address).path).lstrip('/'))}"


def name_mark(name: str) -> str:
    return f"named {name}"
