"""Prints the share of each package's lines that the tests ran in their own processes."""

import json
from collections import Counter
from pathlib import Path

if __name__ == "__main__":
    run, lines = Counter[str](), Counter[str]()
    for file, counted in json.loads(Path("coverage.json").read_text(encoding="utf-8"))["files"].items():
        for package in (Path(file).parts[2], "all"):
            run[package] += len(counted["executed_lines"])
            lines[package] += len(counted["executed_lines"]) + len(counted["missing_lines"])
    print("Lines run, leaving out those in the commands, guards and sandboxes that tests start:")
    for package in sorted(lines, key=lambda each: (each == "all", each)):
        print(f"{package:14} {run[package] / lines[package]:4.0%} of {lines[package]:6,}")
