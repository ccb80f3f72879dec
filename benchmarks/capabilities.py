"""Measures capabilities against labels, and how the time for capabilities and flows grows.

    python benchmarks/capabilities.py CORPUS
    python benchmarks/capabilities.py --marked-read TARGET...

CORPUS is a folder with `capabilities.jsonl` (a line: `tools`, and `labels` by tool name) and `benign.jsonl` (`tools`).
`--marked-read` prints each tool of the targets that is marked read, for a reader to find those that write or execute.
"""

import argparse
import json
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import msgspec

import vetmark
from vetmark._surface.capabilities import capabilities_of, profile_tools
from vetmark._surface.flows import flows_among
from vetmark._untrusted.escape import one_line
from vetmark.errors import InputError
from vetmark.model import Surface

Json = dict[str, Any]
MARKS = (("irreversible",), ("private",), ("ingress",), ("egress",), ("ingress", "egress"))


def rows(path: Path) -> list[Json]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def accuracy(servers: list[Json]) -> None:
    pairs = []
    for server in servers:
        found = capabilities_of(profile_tools(Surface(tools=tuple(server["tools"])), {}))
        pairs += [(label, found[name]) for name, label in server["labels"].items()]
    right = sum(label["effect"] == found.effect for label, found in pairs)
    print(f"effect: {right}/{len(pairs)} right")
    for marks in MARKS:
        answers = [(label[mark], getattr(found, mark)) for label, found in pairs for mark in marks]
        true, said = map(sum, zip(*answers, strict=True))
        hits = answers.count((True, True))
        print(f"{' and '.join(marks)}: recall {hits}/{true}, precision {hits}/{said}")


def marked_read(targets: list[str]) -> None:
    effects: list[str] = []
    for target in targets:
        try:
            (server,) = vetmark.audit(target).servers
        except InputError as error:
            print(one_line(f"left out: {error}"))
            continue
        effects += [each.effect for each in server.capabilities.values()]
        for tool in (each for each in server.surface.tools if server.capabilities[each["name"]].effect == "read"):
            print(one_line(f"{target} {tool['name']}: {tool.get('description') or ''}", 240))
    print(f"{len(effects)} tools, of which {len(effects) - effects.count('read')} are marked write or execute")


def cpu_seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once() for _ in range(3))


def judging(tools: list[Json]) -> float:
    surface = Surface(tools=tuple(tools))
    return cpu_seconds(lambda: profile_tools(surface, {}))


def chaining(tools: list[Json], servers: int) -> tuple[float, int]:
    supply = cycle(tools)
    group = {f"s{number}": profile_tools(Surface(tools=tuple(islice(supply, 50))), {}) for number in range(servers)}
    return cpu_seconds(lambda: flows_among(group)), len(msgspec.json.encode(flows_among(group)))


def speed(servers: list[Json]) -> None:
    tools = list(islice(cycle(tool for server in servers for tool in server["tools"]), 5000))
    wordy = [{**tool, "description": (tool.get("description") or "") * 10} for tool in tools]
    base = judging(tools)
    print(f"5,000 tools: {base:.2f} CPU s")
    print(f"  ten times the tools: {judging(tools * 10) / base:.1f} times as long")
    print(f"  ten times the text: {judging(wordy) / base:.1f} times as long")
    (seconds, size), (more_seconds, more_size) = chaining(tools, 20), chaining(tools, 200)
    print(f"flows among 20 servers of 50 tools: {seconds:.3f} CPU s, {size:,} bytes")
    print(
        f"  ten times the servers: {more_seconds / seconds:.1f} times as long, {more_size / size:.1f} times the bytes"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("corpus", type=Path, nargs="?")
    choice.add_argument("--marked-read", nargs="+", metavar="TARGET")
    given = parser.parse_args()
    if given.marked_read:
        marked_read(given.marked_read)
    else:
        accuracy(rows(given.corpus / "capabilities.jsonl"))
        speed(rows(given.corpus / "benign.jsonl"))
