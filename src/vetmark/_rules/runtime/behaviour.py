"""Applies the rules on what a server did of its own accord."""

from collections.abc import Sequence

from vetmark._rules.runtime.credential_files import judge_file_reads
from vetmark._rules.runtime.exfiltration import judge_sightings
from vetmark._rules.runtime.takeover import judge_takeover
from vetmark.model._claims import Claim
from vetmark.model._observations import Expectations, Observed


def judge_behaviour(observed: Sequence[Observed], expected: Expectations) -> list[Claim]:
    claims = list(judge_sightings(observed, expected))
    for each in observed:
        claims += [*judge_file_reads(each, expected), *judge_takeover(each)]
    return claims
