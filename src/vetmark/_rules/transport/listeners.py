"""What the rules on a listening server have in common."""

from collections.abc import Iterator, Sequence

import msgspec
from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from vetmark._code.conduct.acts import Step
from vetmark._code.listeners.passing import Checks
from vetmark._code.listeners.ports import Port
from vetmark._code.listeners.ways import EVERY_INTERFACE
from vetmark._rules.transport.facts import Listener
from vetmark.model import Severity
from vetmark.model._claims import Claim


def who(listener: Listener) -> str:
    return "Over HTTP, it" if listener.offers_stdio else "It"


def open_address(port: Port) -> str | None:
    """The address that stands for every interface, if that is its default."""
    return next((each for each in port.hosts if each in EVERY_INTERFACE), None)


def serves(port: Port) -> list[Step]:
    return [] if port.endpoint == port.listener else [Step(port.endpoint, "serves MCP")]


def listens(port: Port) -> list[Step]:
    address = open_address(port)
    where = "" if address is None else f", on {address or 'every address'} by default"
    return [Step(port.listener, f"listens here{where}")] if port.listener else []


def switched_off(port: Port, checks: Checks) -> list[Step]:
    return [Step(port.switched_off[checks], "off by default")] if checks in port.switched_off else []


def not_started(flaw: Claim) -> Claim:
    message = f"{flaw.message} This configuration starts it on stdio, where that does not apply."
    return msgspec.structs.replace(flaw, severity="low", message=message)


def host_check(port: Port, requirements: Sequence[str]) -> tuple[Severity | None, str]:
    if not port.guarded_since:
        if port.opts_out:
            return "medium", "turns its library's Host check off"
        if "loose" in port.defences:
            return "medium", "tests only a part of Host or Origin"
        if "same-origin" in port.defences:
            return "medium", "only compares Origin with Host"
        off = port.switched_off.keys() & {"host", "origin"}
        return "medium", "has its Host and Origin check off by default" if off else "checks neither Host nor Origin"
    library, _, since = port.guarded_since.partition(">=")
    if port.pinned is not None:
        lacking = f"checks neither Host nor Origin ({library} does so from {since}, and it uses {port.pinned})"
        return ("medium", lacking) if port.pinned and _version(port.pinned) < Version(since) else (None, "")
    declared = next((each.specifier for each in _parsed(requirements) if each.name.lower() == library), None)
    floors = [_version(each.version) for each in declared or () if each.operator in (">=", ">", "==", "~=")]
    if floors and max(floors) >= Version(since):
        return None, ""
    lacking = f"checks Host only with {library} {since} or later"
    if declared is None:
        return "low", f"{lacking}, and does not require that"
    stuck = not declared.contains(since) and not declared.contains(f"{Version(since).major}.999")
    generation_behind = bool(floors) and max(floors).major < Version(since).major
    return "medium" if stuck or generation_behind else "low", f"{lacking}, but accepts {library}{declared}"


def _parsed(requirements: Sequence[str]) -> Iterator[Requirement]:
    for text in requirements:
        try:
            yield Requirement(text)
        except InvalidRequirement:
            continue


def _version(text: str) -> Version:
    try:
        return Version(text.removesuffix(".*"))
    except InvalidVersion:
        return Version("0")
