"""One command at a time: a source audit, a long tool list, and start-up."""

import json
import sys
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from benchmarks.speed import made_up
from benchmarks.speed.material import CHECKED_SERVERS, Material
from benchmarks.speed.measuring import VETMARK, Cost, Figure, check, cost_of, in_turns

LINES, CHECKS, TOOLS = 40_000, 1000, 5000
AUDIT = (VETMARK, "audit", "--offline", "--format", "json")
PARSE_ONLY = """
import pathlib, sys, tree_sitter, tree_sitter_python
parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_python.language()))
for path in pathlib.Path(sys.argv[1]).rglob("*.py"):
    parser.parse(path.read_bytes())
"""


def source(material: Material) -> Iterator[Figure]:
    bandit = (material.peer("bandit"), "-q", "-r", "-f", "json")
    tree, large = material.scratch / "source", material.scratch / "ten-times"
    flaws = made_up.python_server(tree, LINES)
    ours, theirs, parsing = in_turns(3, (*AUDIT, tree), (*bandit, tree), (sys.executable, "-c", PARSE_ONLY, tree))
    _check_flaws(ours, flaws)
    check(b'"results"' in theirs.output, "Bandit gave no report")
    own = f"{ours.seconds:.1f} s and {ours.megabytes:.0f} MB"
    yield Figure(
        f"Bandit's time to ours, on {LINES:,} made-up lines",
        f"{theirs.seconds:.1f} s to {own}",
        theirs.seconds / ours.seconds,
        at_least=2,
    )
    yield Figure("That audit to parsing alone", f"to {parsing.seconds:.2f} s", ours.seconds / parsing.seconds)

    flaws = made_up.python_server(large, 10 * LINES)
    _check_flaws(tenfold := cost_of((*AUDIT, large)), flaws)
    measured = f"{tenfold.seconds:.1f} s and {tenfold.megabytes:,.0f} MB"
    yield Figure("Ten times the lines to that audit", measured, tenfold.seconds / ours.seconds, at_most=13)
    yield Figure("The same, in memory", "", tenfold.megabytes / ours.megabytes, at_most=13)

    sizes = (CHECKS, 10 * CHECKS)
    few, many = (cost_of((*AUDIT, made_up.checking_server(material.scratch / f"checks-{n}", n))) for n in sizes)
    _check_flaws(many, 1)
    what, measured = (
        f"{sizes[1]:,} checks of one argument to {CHECKS:,}",
        f"{many.seconds:.1f} s to {few.seconds:.1f} s",
    )
    yield Figure(what, measured, many.seconds / few.seconds, at_most=13)
    measured = f"{many.megabytes:.0f} MB to {few.megabytes:.0f} MB"
    yield Figure("The same, in memory", measured, many.megabytes / few.megabytes, at_most=13)

    if wheels := [each for each in material.releases if each.startswith("pypi:")]:
        costs = [in_turns(1, (*AUDIT, each), (*bandit, _unpacked(each))) for each in wheels]
        ours_in_all, theirs_in_all = (sum(each.seconds for each in side) for side in zip(*costs, strict=True))
        yield Figure(
            f"Bandit's time to ours, on {len(wheels)} real Python releases, one command each",
            f"{theirs_in_all:.1f} s to {ours_in_all:.1f} s",
            theirs_in_all / ours_in_all,
            at_least=1.5,
        )


def text(material: Material) -> Iterator[Figure]:
    def saved(name: str, tools: list[dict[str, Any]]) -> Path:
        (path := material.scratch / f"{name}.json").write_text(json.dumps({"tools": tools}))
        return path

    tools = [{**tool, "name": f"{tool['name']}_{at}"} for at, tool in enumerate(islice(cycle(material.tools), TOOLS))]
    peer = (material.peer("mcp-tool-auditor"), "scan", "import", "--format", "json")
    ours, theirs = in_turns(5, (*AUDIT, path := saved("tools", tools)), (*peer, path), codes=(0, 1, 2))
    check(len(json.loads(ours.output)["servers"][0]["capabilities"]) == TOOLS, "the audit passed over some tools")
    check(theirs.output, "mcp-tool-auditor gave no report")
    yield Figure(
        f"mcp-tool-auditor's time to ours, on {TOOLS:,} {'real' if material.corpus else 'made-up'} tools",
        f"{theirs.seconds:.1f} s to {ours.seconds:.1f} s",
        theirs.seconds / ours.seconds,
        at_least=1,
    )

    prose = " ".join(str(tool.get("description")) for tool in material.tools)
    lists = (
        saved(f"size-{size}", [{"name": f"t{at}", "description": prose[at * size :][:size]} for at in range(100)])
        for size in (600, 6000)
    )
    short, long = in_turns(3, *((*AUDIT, each) for each in lists))
    measured = f"{long.seconds:.2f} s to {short.seconds:.2f} s"
    yield Figure("100 descriptions of ten times the length", measured, long.seconds / short.seconds, at_most=13)


def start_up(material: Material) -> Iterator[Figure]:
    project = material.scratch / "project"
    checking = (VETMARK, "check", project / "mcp.json", "--lock", project / "vetmark.lock", "--offline")
    first = cost_of(checking, codes=(0,))
    bare, helped, checked = in_turns(21, (sys.executable, "-c", "pass"), (VETMARK, "--help"), checking, codes=(0,))
    servers = f"{CHECKED_SERVERS} {'real releases' if material.corpus else 'made-up servers'}"

    def figure(what: str, cost: Cost, at_most: float | None) -> Figure:
        measured = f"{cost.seconds * 1000:,.0f} ms to {bare.seconds * 1000:.0f} ms"
        return Figure(f"{what} to a bare Python start", measured, cost.seconds / bare.seconds, at_most=at_most)

    yield figure("`--help`", helped, 6)
    yield figure(f"An unchanged `check` of {servers}", checked, 30)
    yield figure("The first such `check` of a day", first, None)


def _check_flaws(cost: Cost, planted: int) -> None:
    found = sum(each["rule"] == "command-injection" for each in json.loads(cost.output)["servers"][0]["findings"])
    check(found == planted, f"the audit found {found} of {planted} planted flaws")


def _unpacked(target: str) -> Path:
    from vetmark._releases.obtain import obtain
    from vetmark._targets.specs import pypi_package

    package = pypi_package(target.removeprefix("pypi:"))
    assert package
    return obtain(package, offline=True).root
