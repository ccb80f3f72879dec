"""Says which pin of a lock belongs to a server."""

import re
from collections.abc import Mapping, Sequence

import msgspec

from vetmark._targets.value_parts import concealed
from vetmark._untrusted.masking import HIDDEN
from vetmark._untrusted.secrets import REDACTED
from vetmark.model._lock import Pin, Setup

_PACKAGE = re.compile(r"(?i)(npm:@?[^@]+|pypi:[\w.-]+)(\[[\w., -]*\])?")
_IMAGE = re.compile(r"(?i)((?:oci|docker|podman):.+?)(?::[\w.-]+)?(?:@sha256:\w+)?")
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
