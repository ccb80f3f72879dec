"""Probes copies of real servers with shell calls planted in them, as `planted.py` places them.

    python benchmarks/probing.py [--timeout SECONDS] TARGET...

A target is `npm:NAME` or `pypi:NAME`. It counts the tools with an ordinary call that succeeds, and the planted flaws
that are reproduced. Misses and other reproduced findings are printed, to be read.
The servers run only in the sandbox.
"""

import argparse
import dataclasses
import re
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import msgspec
from planted import plant

from vetmark._audit.collecting import with_release, with_run, with_source
from vetmark._audit.dossier import Dossier
from vetmark._audit.opening import open_dossiers
from vetmark._code.stack import on_deep_stack
from vetmark._releases.folders import tree_digest
from vetmark.errors import VetmarkError
from vetmark.model._claims import Claim
from vetmark.model._options import Options

WANTED = 0.7
# They print nothing and never fail, so that an ordinary call goes on as it would have.
CALLS = {
    "python": "import os as _os; _os.system('true planted ' + str({}))\n",
    "javascript": "try {{ __planted('true planted ' + {}); }} catch {{}} ",
}
IMPORTS = {
    True: b"\nimport { execSync as __planted } from 'child_process';\n",
    False: b"\nfunction __planted(line) { require('child_process').execSync(line); }\n",
}


def planted_in(dossier: Dossier, folder: Path) -> tuple[Dossier, list[tuple[str, int]]]:
    """Puts a changed copy in the release's place."""
    release = dossier.release
    assert release
    copy = shutil.copytree(release.root, folder / "server", copy_function=shutil.copyfile)
    places = [(path, line) for path, line, _ in on_deep_stack(lambda: plant(release, copy, CALLS))]
    for file in {copy / path for path, _ in places if not path.endswith(".py")}:
        code = file.read_bytes()
        file.write_bytes(code + IMPORTS[bool(re.search(rb"(?m)(?:^|;)(?:import|export)[ {*]", code))])
    artifact = msgspec.structs.replace(release.artifact, sha256=tree_digest(copy, release.files))
    return dataclasses.replace(dossier, release=msgspec.structs.replace(release, root=copy, artifact=artifact)), places


def stands_at(claim: Claim, place: tuple[str, int]) -> bool:
    locations = (each.location for each in claim.evidence if each.location)
    return claim.rule.id == "command-injection" and any((each.file, each.line) == place for each in locations)


def measured(target: str, timeout: float) -> Counter[str]:
    (dossier,), _ = open_dossiers([target], Options(run=True, dynamic=True, timeout=timeout), lambda _: None)
    dossier = with_release(dossier)
    with tempfile.TemporaryDirectory() as folder:
        dossier, places = planted_in(dossier, Path(folder)) if dossier.release else (dossier, [])
        dossier = with_source(dossier)
        if not dossier.surface.tools:
            print(f"{target}: its source shows no tools, so it may be no server", flush=True)
            return Counter()
        dossier = with_run(dossier)
    called = re.search(r"succeeded for (\d+) of (\d+)", " ".join(dossier.notes))
    reproduced = [claim for claim in dossier.claims if claim.proof == "reproduced" and claim.reproduction]
    counts = Counter(servers=1, planted=len(places))
    missed = [place for place in places if not any(stands_at(claim, place) for claim in reproduced)]
    counts["reproduced"] = len(places) - len(missed)
    if called:
        counts.update(started=1, succeeded=int(called[1]), tools=int(called[2]), planted_in_started=len(places))
    print(f"{target}: {dict(counts)}; {dossier.coverage['runtime'].reason[:300]!a}", flush=True)
    for place in missed if called else ():
        state = "traced" if any(stands_at(claim, place) for claim in dossier.claims) else "in no claim's evidence"
        print("  missed, {}: {}:{}".format(state, *place))
    for claim in (each for each in reproduced if "true planted" not in each.evidence[-1].text):
        print(
            f"  {claim.severity} {claim.rule.id}: {claim.evidence[-2].text[:150]!a} {claim.evidence[-1].text[:150]!a}"
        )
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("targets", nargs="+")
    parser.add_argument("--timeout", type=float, default=Options().timeout)
    chosen = parser.parse_args()
    total: Counter[str] = Counter()
    for target in chosen.targets:
        try:
            total.update(measured(target, chosen.timeout))
        except VetmarkError as error:
            print(f"not read: {target} {error}")
    print(f"started: {total['started']} of {total['servers']} servers")
    print(f"tools of those with an ordinary call that succeeds: {total['succeeded']} of {total['tools']}")
    print(f"planted flaws reproduced: {total['reproduced']} of {total['planted']}", end=" ")
    print(f"({total['planted_in_started']} in servers that started)")
    return total["succeeded"] < WANTED * total["tools"] or total["reproduced"] < WANTED * total["planted"]


if __name__ == "__main__":
    sys.exit(main())
