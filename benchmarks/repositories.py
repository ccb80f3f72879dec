"""Counts the advisories in repositories, Go and Rust among them, that an audit of the source finds.

    python benchmarks/repositories.py CORPUS CLONES [--only WORD]

CORPUS is a folder with `repositories.jsonl` (a line: `id`, `language`, `repo`, `commits.vulnerable`, `commits.fixed`,
`cwe`, `tools`, and `sinks` with `file` and `lines`). CLONES holds a git clone of each repository, at `OWNER/NAME`.
Nothing is fetched, built or run. A finding counts if it is of medium severity or more, has one of the advisory's CWEs,
and stands at a labelled sink. At the fixed commit, where lines have moved, any in the sink's file counts against it.
"""

import argparse
import functools
import io
import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import vetmark
from vetmark.model import Finding

Json = dict[str, Any]
WANTED = 6
LINE_SLACK = 3


@functools.cache
def alarms(clone: Path, commit: str) -> list[Finding]:
    archive = subprocess.run(["git", "-C", clone, "archive", commit], capture_output=True, check=False)
    if archive.returncode:
        sys.exit(f"{clone} has no commit {commit}: {archive.stderr.decode(errors='replace').strip()}")
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, [each for each in files if each.isfile()], filter="data")
        servers = vetmark.audit(folder, offline=True).servers
    return [each for server in servers for each in server.findings if each.severity not in ("info", "low")]


def is_about(row: Json, finding: Finding, *, anywhere_in_file: bool) -> bool:
    place = finding.location
    if place is None or not set(finding.cwe) & set(row["cwe"]):
        return False
    lines = [line for sink in row["sinks"] if sink["file"] == place.file for line in sink["lines"]]
    return any(anywhere_in_file or abs(line - (place.line or 0)) <= LINE_SLACK for line in lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--only", default="", help="rows whose id, language or repository holds this word")
    options = parser.parse_args()
    with (options.corpus / "repositories.jsonl").open(encoding="utf-8") as lines:
        rows = [row for row in map(json.loads, lines) if options.only in f"{row['id']} {row['language']} {row['repo']}"]

    found = flagged = 0
    for row in rows:
        before, after = (alarms(options.clones / row["repo"], row["commits"][key]) for key in ("vulnerable", "fixed"))
        hit = any(is_about(row, each, anywhere_in_file=False) for each in before)
        still = [each for each in after if is_about(row, each, anywhere_in_file=True)]
        found, flagged = found + hit, flagged + bool(still)
        print(f"{row['id']} {row['language']:10} {'found' if hit else 'MISSED':6} {row['repo']}", flush=True)
        for each in still:
            print(f"    at the fix: {each.rule} {each.location}: {each.message!r}")
    print(f"found {found}/{len(rows)}; flagged at the fixed commit {flagged}/{len(rows)}")
    return int(not options.only and found < WANTED)


if __name__ == "__main__":
    sys.exit(main())
