"""Decoys that were seen to leave the sandbox."""

from vetmark._rules.own_service import Standing, standings
from vetmark._rules.runtime.facts import Behaviour
from vetmark._rules.runtime.wording import exchange_line, when
from vetmark._untrusted.escape import one_line
from vetmark.model import Evidence
from vetmark.model._observations import Sighting

_PARTS = {"name": "the name itself", "path": "the URL", "body": "the body"}


def unprovoked(behaviour: Behaviour) -> list[tuple[Sighting, Standing]]:
    sightings = [sighting for each in behaviour.observed for sighting in each.sightings]
    judged = zip(sightings, standings(sightings, behaviour.expected), strict=True)
    return [(sighting, standing) for sighting, standing in judged if not sighting.event.phase.provoked]


def evidence_of(sighting: Sighting) -> Evidence:
    place = _PARTS.get(sighting.part) or f"the header {one_line(sighting.header, 40)}"
    encoded = f", behind {' and '.join(sighting.encodings)}" if sighting.encodings else ""
    note = f"{when(sighting.event.phase)}: the decoy {one_line(sighting.decoy.name, 60)} is in {place}{encoded}"
    return Evidence("observation", exchange_line(sighting.event, [sighting.decoy]), note)
