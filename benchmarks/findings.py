"""Prints the data-flow findings on a batch of servers, for a reader to judge as real, declared or wrong.

    python benchmarks/findings.py TARGETS.txt               each finding of medium severity or more, with its trace
    python benchmarks/findings.py TARGETS.txt --unmodelled  the calls with no model that most of the servers reach

TARGETS.txt holds one target a line. Nothing is started, and no advisory is looked up.
"""

import argparse
from collections import Counter
from pathlib import Path

from vetmark._audit.collecting import with_release, with_source
from vetmark._audit.evidence import weigh
from vetmark._audit.opening import open_dossiers
from vetmark._audit.unmodelled import unmodelled_calls
from vetmark._rules.registry import rules_of
from vetmark._untrusted.escape import one_line
from vetmark.errors import VetmarkError
from vetmark.model import Finding
from vetmark.model._base import JsonObject
from vetmark.model._options import Options


def findings_of(target: str) -> list[tuple[Finding, str]]:
    """Each with what its first tool says of itself, by which a reader tells a declared power."""
    (dossier,), _ = open_dossiers([target], Options(), lambda _: None)
    dossier = with_release(dossier)
    dossier = with_source(dossier)
    findings, _ = weigh([claim for claim in dossier.claims if claim.rule in rules_of("dataflow")], dossier.surface)
    print(f"{target}: {len(dossier.surface.tools)} tools, in {dossier.release and dossier.release.root}", flush=True)
    tools = {tool["name"]: tool for tool in dossier.surface.tools}
    alarms = (finding for finding in findings if finding.severity not in ("info", "low"))
    return [(finding, said_by(tools.get(next(iter(finding.tools), ""), {}), finding)) for finding in alarms]


def said_by(tool: JsonObject, finding: Finding) -> str:
    name = next(iter(finding.parameters), "")
    parameter = tool.get("inputSchema", {}).get("properties", {}).get(name, {})
    own = f" | {name}: {str(parameter['description'])[:200]}" if "description" in parameter else ""
    return str(tool.get("description", ""))[:400] + own


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("targets", type=Path)
    parser.add_argument("--unmodelled", action="store_true")
    options = parser.parse_args()
    targets = options.targets.read_text().split()
    if options.unmodelled:
        for each in unmodelled_calls(targets, Options(), lambda _: None):
            print(f"{each.servers:4} {each.places:5} {each.language} {one_line(each.call)}")
        return
    counts: Counter[str] = Counter()
    for target in targets:
        try:
            findings = findings_of(target)
        except VetmarkError as error:
            print(f"{target}: not read: {error}")
            continue
        for finding, description in findings:
            counts[finding.severity] += 1
            print(one_line(f"{finding.severity} {finding.rule} {list(finding.tools[:4])}: {finding.message}"))
            print("    " + one_line(f"says: {description}"))
            for step in finding.evidence:
                place = f"{step.location.file}:{step.location.line}" if step.location else ""
                print("    " + one_line(f"{place} {step.text} ({step.note})"))
    print(dict(counts))


if __name__ == "__main__":
    main()
