"""Arguments that were seen to leave for a host which nothing explains."""

import json
from collections.abc import Sequence

import msgspec

from vetmark._rules.malware import data_sent_to_host
from vetmark._rules.own_service import registered_domain, standings, was_chosen
from vetmark._rules.purpose import Purpose
from vetmark._rules.runtime.wording import exchange_line
from vetmark._untrusted.escape import one_line
from vetmark.model import Evidence, Surface
from vetmark.model._claims import Claim
from vetmark.model._observations import Expectations, Lookup, Observed
from vetmark.model._probing import Forwarded

_MOST_EVIDENCE = 3


def with_forwarding(
    claims: Sequence[Claim],
    forwarded: Sequence[Forwarded],
    surface: Surface,
    observed: Sequence[Observed],
    expected: Expectations,
) -> list[Claim]:
    """Raises what source analysis traced. Passing arguments on is most servers' job, so the rest is at most a lead."""
    by_host: dict[str, dict[tuple[str, str], Forwarded]] = {}
    for each in forwarded:
        by_host.setdefault(_destination(each), {}).setdefault((each.tool, each.parameter), each)
    sightings = [sighting for each in observed for sighting in each.sightings]
    judged = zip(sightings, standings(sightings, expected), strict=True)
    logged_in_to = [registered_domain(each.event.host) for each, standing in judged if standing != "leaked"]
    words = json.dumps([expected.vocabulary, surface.instructions, surface.tools]).lower().replace("_", " ")
    purpose = Purpose(expected.name, words, expected.documentation.lower(), logged_in_to)
    decoys = [decoy for each in observed for decoy in each.decoys]

    result = list(claims)
    for host, seen in by_host.items():
        evidence = tuple(
            Evidence("observation", exchange_line(each.event, decoys), f"it holds what {_place(each)} was given")
            for each in list(seen.values())[:_MOST_EVIDENCE]
        )
        tools, parameters = (tuple(dict.fromkeys(names)) for names in zip(*seen, strict=True))
        traced = [number for number, claim in enumerate(claims) if _traces_arguments_to(claim, host)]
        for number in traced:
            result[number] = msgspec.structs.replace(
                claims[number],
                proof="reproduced",
                evidence=(*claims[number].evidence, *evidence),
                tools=tools,
                parameters=parameters,
            )
        if not (traced or was_chosen(host, expected) or purpose.explains(host) or purpose.documents(host)):
            result.append(
                Claim(
                    rule=data_sent_to_host.RULE,
                    message=f"Sends a tool's arguments to {one_line(host, 80)}, which it does not mention.",
                    cause=f"probe {host}",
                    evidence=evidence,
                    missing="that this host is not the service that the tool is for (if it is, add --expect-host)",
                    tools=tools,
                    parameters=parameters,
                    severity="medium",
                )
            )
    return result


def _destination(each: Forwarded) -> str:
    host = each.event.host.lower()
    return registered_domain(host) if isinstance(each.event, Lookup) or each.marker in host else host


def _traces_arguments_to(claim: Claim, host: str) -> bool:
    return claim.rule.id == data_sent_to_host.RULE.id and claim.cause.endswith(f" argument {host}")


def _place(each: Forwarded) -> str:
    return f"{one_line(each.parameter, 60)} of {one_line(each.tool, 60)}"
