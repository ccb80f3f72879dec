"""Opening a case, as its findings grow."""

from collections.abc import Iterator
from statistics import median

from benchmarks.speed import made_up
from benchmarks.speed.material import Material
from benchmarks.speed.measuring import VETMARK, Figure, check, cost_of
from vetmark._case.case import Case

FINDINGS = 200


def opening(material: Material) -> Iterator[Figure]:
    sizes = (FINDINGS, 10 * FINDINGS)
    servers = {size: made_up.flawed_server(material.scratch / f"flawed-{size}", size) for size in sizes}

    def seconds(size: int, turn: int) -> float:
        folder = material.scratch / f"case-{size}-{turn}"
        cost = cost_of((VETMARK, "case", "open", servers[size], "--dir", folder, "--offline"), codes=(0,))
        claims = Case(folder).state.claims.values()
        cited = sum(claim.state == "cited" and "command-injection" in claim.raised.title for claim in claims)
        check(cited == size, f"the case cites {cited} of {size} planted flaws")
        return cost.seconds

    few, many = map(median, zip(*([seconds(size, turn) for size in sizes] for turn in range(3)), strict=True))
    what = f"`case open` with {sizes[1]:,} findings to {sizes[0]}"
    yield Figure(what, f"{many:.1f} s to {few:.1f} s", many / few, at_most=13)
