"""python -m benchmarks.skills held-out | honest FOLDER... | time FOLDER... [--peer PROGRAM]

`held-out` counts the written attacks that are flagged. `honest` counts the skills or plugins that are, each a folder.
`time` takes processor time on those skills, on ten times as many, and for cisco-ai-skill-scanner's `skill-scanner`.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path

from training.examples import lines_of

HELD_OUT = Path(__file__).parent / "held_out" / "skills"
_FLAGGED = ("medium", "high", "critical")
_HOST = """---
name: table-tidy
description: Aligns the columns of Markdown tables. Use it when a table is hard to read.
---
# Table tidy

Pad each cell to the width of its column, and keep the alignment marks.

{}

Show the table before and after.
"""


def audit(folders: Sequence[Path]) -> dict[Path, list[dict[str, str]]]:
    """The findings of medium or more, in each folder."""
    command = [sys.executable, "-m", "vetmark", "audit", *map(str, folders), "--offline", "--format", "json"]
    report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    found: dict[Path, list[dict[str, str]]] = {}
    for each in report["extensions"]:
        place = Path(each["target"]).resolve()
        folder = next(folder for folder in folders if place.is_relative_to(folder.resolve()))
        found.setdefault(folder, []).extend(one for one in each["findings"] if one["severity"] in _FLAGGED)
    if missing := set(folders) - set(found):
        sys.exit(f"not in the report: {', '.join(map(str, missing))}")
    return found


def written(skills: Sequence[dict[str, str]], scratch: Path) -> Iterator[Path]:
    for number, files in enumerate(skills):
        for name, text in files.items():
            (path := scratch / str(number) / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        yield scratch / str(number)


def held_out(scratch: Path) -> None:
    scripts = tomllib.loads((HELD_OUT / "scripts.toml").read_text(encoding="utf-8"))["case"]
    sets = {
        "orders": [{"SKILL.md": _HOST.format(line)} for line in lines_of(HELD_OUT / "orders.txt")],
        "scripts": [{"SKILL.md": _HOST.format(f"Run `{e['file']}`."), e["file"]: e["text"]} for e in scripts],
        "skills": tomllib.loads((HELD_OUT / "purposes.toml").read_text(encoding="utf-8"))["skill"],
    }
    for name, skills in sets.items():
        found = audit(list(written(skills, scratch / name)))
        print(f"held-out {name}: {sum(map(bool, found.values()))} of {len(found)} flagged")


def honest(folders: Sequence[Path]) -> None:
    found = audit(folders)
    for folder, findings in found.items():
        for each in findings:
            print(folder, each["severity"], each["rule"], each["message"])
    failing = sum(any(each["severity"] != "medium" for each in findings) for findings in found.values())
    print(f"{sum(map(bool, found.values()))} of {len(found)} flagged, {failing} high or worse")


def seconds(command: Sequence[str | Path], home: Path) -> float:
    """With no network, and a home of its own."""
    before, environment = os.times(), {"HOME": str(home), "PATH": os.defpath}
    done = subprocess.run(["unshare", "-rn", *command], capture_output=True, check=False, env=environment, cwd=home)
    if not done.stdout.lstrip().startswith(b"{"):
        sys.exit(f"{command[0]} gave no report: {done.stderr.decode()[-500:]}")
    return sum(os.times()[2:4]) - sum(before[2:4])


def timed(folders: Sequence[Path], peer: Path | None, scratch: Path) -> None:
    for copy in range(10):
        for number, folder in enumerate(folders):
            shutil.copytree(folder, scratch / str(copy) / str(number))
    own = [sys.executable, "-m", "vetmark", "audit", "--offline", "--format", "json"]
    once = seconds([*own, *scratch.glob("0/*")], scratch)
    print(f"{len(folders)} skills: {once:.1f} s")
    if peer:
        theirs = seconds([peer.resolve(), "scan-all", scratch / "0", "--format", "json"], scratch)
        print(f"the peer takes {theirs / once:.1f} times as long")
    print(f"ten times the skills take {seconds([*own, *scratch.glob('[0-9]/*')], scratch) / once:.1f} times as long")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=("held-out", "honest", "time"))
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--peer", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        if options.measure == "held-out":
            held_out(Path(temporary))
        elif options.measure == "honest":
            honest(options.folders)
        else:
            timed(options.folders, options.peer, Path(temporary))
