"""The trust score."""

from collections.abc import Sequence

from vetmark.model import Coverage, Finding, Score


def trust_score(findings: Sequence[Finding], coverage: Sequence[Coverage]) -> Score:
    return Score(reason="not built yet")
