"""Code that refuses a request for its Host or Origin, or for want of a credential."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from vetmark._code import ir
from vetmark._code.listeners.wiring import Wiring
from vetmark._code.survey.frames import Frame, constant_text, last_name
from vetmark._code.survey.headers import CREDENTIAL_HEADER, header_read
from vetmark._code.survey.roles import Role, roles_of
from vetmark._code.survey.slices import Slicer
from vetmark._code.survey.things import Ref

Checks = Literal["host", "origin", "same-origin", "auth"]
_HEADER_MARKS = r"(?i)[.\"'](host|hostname|origin|authorization|x-[\w-]*(key|token|secret|auth)[\w-]*|api-key)\b"
_REFUSES = re.compile(rb"(?i)\b(40[013]|421)\b|forbidden|unauthori[sz]ed|misdirected")
_DENIES = re.compile(rb"(?i)\b(40[13]|421)\b|forbidden|unauthori[sz]ed|misdirected")
_AFTER_BRANCH = 200
_LIBRARY_GUARDS: dict[Role, Checks] = {"host-guard": "host", "auth-guard": "auth"}


class Guard(NamedTuple):
    checks: Checks
    ref: Ref


def guards(slicer: Slicer, wiring: Wiring) -> Iterator[Guard]:
    index = slicer.resolver.index
    files = [file for file in index.server_files if b"eader" in file.data or b"req" in file.data]
    for frame in index.frames_matching(_HEADER_MARKS, files):
        for checks, read in _reads(slicer, frame):
            if refusal := _refusal(slicer, wiring, read):
                weak = checks != "auth" and _only_compares_headers(slicer, frame)
                yield Guard("same-origin" if weak else checks, refusal)
    for role, checks in _LIBRARY_GUARDS.items():
        yield from (Guard(checks, ref) for ref in library_uses(wiring, role) if not _allows_any_host(wiring, ref))


def _only_compares_headers(slicer: Slicer, frame: Frame) -> bool:
    """Origin is held against Host and against no list. Under DNS rebinding both are the attacker's name."""

    def headers(node: ir.Node) -> set[str]:
        return {each.name for each in slicer.sources([Ref(node, frame)]) if each.kind == "header"} & {"host", "origin"}

    tests = [each for each in frame.all(ir.Binary) if each.operator in ("==", "in")]
    sides = [pair for each in tests[:40] if any(pair := (headers(each.left), headers(each.right)))]
    listed = re.search(rb"(?i)\.(includes|has|some|test|match)\(|allowed|loopback", frame.text)
    return bool(sides) and all(map(all, sides)) and not listed


def library_uses(wiring: Wiring, role: Role) -> Iterator[Ref]:
    """Calls of something with this role, and calls that are handed it, as a middleware class is."""
    defaults, index = wiring.defaults, wiring.defaults.index
    yield from defaults.calls_to(role, index.server_files)
    for file in index.server_files:
        names = roles_of(file.language).names.get(role)
        for word in (each for each in (names.words if names else ()) if index.has(file, each)):
            for frame in index.frames_at(file, list(index.mentions(file, word))):
                for call in frame.all(ir.Call):
                    first = call.arguments[0] if call.arguments else None
                    if first and last_name(first) == word and role in defaults.roles(Ref(first, frame)):
                        yield Ref(call, frame)


def _allows_any_host(wiring: Wiring, call: Ref) -> bool:
    defaults = wiring.defaults
    allowed = defaults.argument(call, ["allowed_hosts"])
    if b"TrustedHost" in call.code and not allowed:
        return True
    return "*" in defaults.texts(item for each in allowed for item in defaults.items(each))


def _checks(header: str | None) -> Checks | None:
    if header in ("host", "origin"):
        return "host" if header == "host" else "origin"
    return "auth" if header and CREDENTIAL_HEADER.fullmatch(header) else None


def _reads(slicer: Slicer, frame: Frame) -> Iterator[tuple[Checks, Ref]]:
    # A Host header that is only pasted into a URL is not being checked.
    pasted = [each for each in frame.all(ir.Concat) if b"://" in Ref(each, frame).code[:40]]
    for node in (*frame.all(ir.Member), *frame.all(ir.Index), *frame.all(ir.Call)):
        checks = _checks(header_read(slicer.resolver, Ref(node, frame)))
        if checks and not any(each.start <= node.start < each.end for each in pasted):
            yield checks, Ref(node, frame)
    for node in frame.all(ir.Binary) if b"headers" in frame.text else ():
        if node.operator == "==" and (checks := _checks((constant_text(node.right) or "").lower())):
            yield checks, Ref(node, frame)


def _refusal(slicer: Slicer, wiring: Wiring, read: Ref) -> Ref | None:
    """The read, if a refusal depends on it in its function, or the call by which a refusing caller asks it."""
    frame, data = read.frame, read.frame.file.data
    if isinstance(read.node, ir.Binary) and _DENIES.search(frame.text):
        return read
    for arm in (each for each in frame.arms if each.test and each.branch.end > read.node.start):
        near = data[arm.branch.start : min(arm.branch.end + _AFTER_BRANCH, frame.end)]
        if arm.test and (_REFUSES.search(data[arm.start : arm.end]) or _DENIES.search(near)):
            sources = slicer.sources([Ref(arm.test, frame)], "tests")
            if arm.test.start <= read.node.start < arm.test.end or any(each.ref.node is read.node for each in sources):
                # In `if (token && given !== token) refuse()`, the refusal is what an unset token turns off.
                optional = _REFUSES.search(data[arm.start : arm.end])
                return read.to(ir.Unknown(arm.start, arm.end)) if optional else read
    if not frame.name or not [*frame.all(ir.Return), *frame.all(ir.Throw)] or frame.end - frame.start > 3000:
        return None
    if frame.all(ir.Throw) and frame.arms:
        return read
    uses = wiring.uses(frame)
    for use in (*uses, *(outer for each in uses[:8] if each.frame.name for outer in wiring.uses(each.frame))):
        if _DENIES.search(use.frame.file.data[use.node.end : min(use.node.end + 900, use.frame.end)]):
            return use
    return None
