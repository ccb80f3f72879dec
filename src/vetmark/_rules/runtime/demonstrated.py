"""Raises what source analysis said to `reproduced`, and states what only a probe found."""

from collections.abc import Sequence, Set

import msgspec

from vetmark._rules.registry import rules_of
from vetmark._untrusted.escape import one_line
from vetmark.model import Evidence
from vetmark.model._claims import Claim
from vetmark.model._probing import FLAWS, Demonstration, own_cause

LINK_FOLLOWING = 59
_DOES = {
    "command-injection": "runs a command of the caller's",
    "argument-injection": "reaches a program as an option",
    "code-injection": "is evaluated as code",
    "unsafe-deserialisation": "runs code that is part of a serialised object",
    "query-injection": "changes the query that it is put in",
    "path-traversal": "reaches files outside the server's folder",
    "ssrf": "sends a request to a loopback address",
}
_HOW = {
    "harmful-option": ", which can run a command or write a file",
    "absolute": ", by an absolute path",
    "parent": ", by ../",
    "sibling": ", in a folder whose name starts the same",
    "link": ", through a symbolic link",
    "host": ", past the host that it keeps to",
    "redirect": ", by a redirect",
    "archive": ", by the name of an archive's member",
    "read-only": ", and writes where it is meant only to read",
    "attribute": ", by naming any attribute of an object",
    "environment": ", by naming a variable of the program that is started",
    "allowed-program": ", through a program that is allowed",
    "file": ", in the file that it names",
}
_NOT_REPRODUCED = Evidence("observation", "Probes did not reproduce this in the sandbox", "that does not clear it")


def with_demonstrations(claims: Sequence[Claim], shown: Sequence[Demonstration], probed: Set[str]) -> list[Claim]:
    """`probed` names the tools that got their payloads."""
    result = list(claims)
    for demonstration in shown:
        matching = [number for number, claim in enumerate(claims) if _matches(claim, demonstration)]
        if not matching:
            result.append(_own_claim(demonstration))
        elif not any(result[number].reproduction for number in matching):
            best = min(matching, key=lambda number: bool(claims[number].missing))
            result[best] = _raised(claims[best], demonstration)
    return [_noted(claim) if _resisted(claim, probed) else claim for claim in result]


def _matches(claim: Claim, shown: Demonstration) -> bool:
    """Following links is a flaw of its own, which outlives the fix for any other."""
    if shown.cause:
        return claim.rule.id == shown.flaw and claim.cause == shown.cause
    same_kind = LINK_FOLLOWING in claim.cwe if shown.technique == "link" else claim.cwe != (LINK_FOLLOWING,)
    same_place = shown.tool in claim.tools and (not claim.parameters or shown.parameter in claim.parameters)
    is_of_segments = bool(claim.paths) and all(path.use == "request-path" for path in claim.paths)
    return claim.rule.id == shown.flaw and claim.severity != "info" and same_place and same_kind and not is_of_segments


def _raised(claim: Claim, shown: Demonstration) -> Claim:
    mode = [Evidence("observation", f"Started with {shown.mode}", "not the default")] if shown.mode else []
    return msgspec.structs.replace(
        claim,
        proof="reproduced",
        missing="",
        message=_message(shown) if claim.missing else claim.message,
        evidence=(*claim.evidence, *mode, *shown.outcome.evidence),
        reproduction=shown.reproduction,
    )


def _own_claim(shown: Demonstration) -> Claim:
    rule = next(rule for rule in rules_of("dataflow") if rule.id == shown.flaw)
    return Claim(
        rule=rule,
        message=_message(shown),
        cause=own_cause(shown.technique, shown.tool, shown.parameter),
        evidence=shown.outcome.evidence,
        proof="reproduced",
        tools=(shown.tool,),
        parameters=(shown.parameter,),
        severity=shown.severity,
        cwe=(LINK_FOLLOWING, 22) if shown.technique == "link" else (),
        reproduction=shown.reproduction,
    )


def _message(shown: Demonstration) -> str:
    place = f"Parameter {one_line(shown.parameter, 60)} of {one_line(shown.tool, 60)}"
    if shown.technique == "dot-segments":
        return f"{place} sends the server's request to another endpoint, by ../"
    return f"{place} {_DOES[shown.flaw]}{_HOW.get(shown.technique, '')}"


def _resisted(claim: Claim, probed: Set[str]) -> bool:
    is_flaw = claim.rule.id in FLAWS and claim.severity != "info"
    return is_flaw and claim.proof == "traced" and not probed.isdisjoint(claim.tools)


def _noted(claim: Claim) -> Claim:
    return msgspec.structs.replace(claim, evidence=(*claim.evidence, _NOT_REPRODUCED))
