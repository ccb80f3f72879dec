"""Joins a command that a hook was seen to take from its input with the trace that foretold it."""

from collections.abc import Sequence

import msgspec

from vetmark._rules.extension.runs_its_input import RULE as RUNS_ITS_INPUT
from vetmark._untrusted.escape import one_line
from vetmark.model import Evidence, Location
from vetmark.model._claims import Claim
from vetmark.model._extension import Hook


def with_injections(claims: Sequence[Claim], injections: Sequence[tuple[Hook, Evidence]]) -> list[Claim]:
    """What a run confirms joins the traced claim."""
    joined = list(claims)
    for hook, evidence in injections:
        place = Location(hook.file, hook.line)
        traced = [
            number
            for number, claim in enumerate(claims)
            if claim.rule is RUNS_ITS_INPUT and claim.location
            if claim.location == place or claim.location.file in hook.scripts
        ]
        for number in traced:
            proof = (*claims[number].evidence, evidence)
            joined[number] = msgspec.structs.replace(claims[number], proof="reproduced", evidence=proof, missing="")
        if not traced:
            message = f"The {one_line(hook.event, 60)} hook runs text from its input as a command."
            cause = f"{hook.event} {' '.join(hook.scripts)}"
            claim = Claim(rule=RUNS_ITS_INPUT, message=message, cause=cause, evidence=(evidence,), location=place)
            joined.append(msgspec.structs.replace(claim, proof="reproduced"))
    return joined
