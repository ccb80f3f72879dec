"""What the judge finds that a tool hands to its caller, in the terms that capabilities take."""

from collections.abc import Iterable, Iterator

from vetmark._code.solver.values import HOLE
from vetmark._rules.dataflow.assessment import Assessment

_POWERS = {"query": "statement", "program": "command", "attribute": "attribute"}


def powers_given(assessed: Iterable[Assessment]) -> Iterator[tuple[str, str]]:
    """Each tool with a power that it offers, or that gets past the limit which it claims."""
    for each in assessed:
        entry, reach, verdict = each.flow.entry, each.flow.reach, each.flow.verdict
        if entry.kind != "tool" or not entry.name or reach.use not in _POWERS or verdict.state != "open":
            continue
        if reach.use == "query":
            is_whole = not reach.text.strip(HOLE + " ;\n")
            can_write = not reach.read_only and "cannot-write" not in reach.traits
            is_given = is_whole and can_write and (each.reason != "boundary" or each.severity == "high")
        else:
            is_given = reach.use == "attribute" or each.reason == "offered" or each.severity == "high"
        if is_given:
            yield entry.name, _POWERS[reach.use]
