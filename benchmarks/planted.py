"""Plants shell calls deep inside copies of real servers, and counts those that an audit finds.

    python benchmarks/planted.py TARGET...

A target is `npm:NAME`, `pypi:NAME` or a folder. Nothing is run. The places are chosen without the tracer: from each
handler, a text parameter is followed by name alone, through calls of functions whose name is unique, and the call is
planted at the start of the deepest function that gets it. A value that is checked on the way is no flaw, so each miss
is printed, to be read.
"""

import argparse
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import vetmark
from vetmark._code import ir
from vetmark._code.analysis import Analysis
from vetmark._code.program import Program
from vetmark._code.schemas.annotations import unwrapped
from vetmark._code.solver.values import Closure
from vetmark._code.stack import on_deep_stack
from vetmark._releases.obtain import obtain
from vetmark._surface.source.lists import surface_from_source
from vetmark.errors import VetmarkError
from vetmark.model._release import Release
from vetmark.model._subject import Folder, Package

PLANTS_IN_A_SERVER = 4
MAX_DEPTH = 8
WHOLE = "*"
"""All of a tool's arguments, as one object."""
CALLS = {
    "python": "import os as _os; _os.system('wc -w ' + {})\n",
    "javascript": "require('child_process').execSync('wc -w ' + {});",
}


class Place(NamedTuple):
    depth: int
    function: Closure
    variable: str


def nodes(statements: Any) -> Iterator[ir.Node]:
    for node in statements:
        yield node
        yield from nodes(node.body.statements if isinstance(node, ir.Function) else ir.children(node))


class Walk:
    def __init__(self, analysis: Analysis, texts: set[str]) -> None:
        self.texts, self.places = texts, {}
        self.named = defaultdict(list)
        for each in analysis.machine.closures.values():
            self.named[each.node.name].append(each)

    def holds(self, node: ir.Node, known: dict[str, str]) -> str | None:
        """The name of the parameter that the expression is."""
        if isinstance(node, ir.Name):
            return known.get(node.name)
        if isinstance(node, ir.Logical) and node.operator != "and":
            return self.holds(node.operands[0], known)
        owner = key = None
        if isinstance(node, (ir.Member, ir.Index)):
            owner, key = node.owner, node.name if isinstance(node, ir.Member) else getattr(node.key, "value", None)
        elif isinstance(node, ir.Call) and isinstance(node.callee, ir.Member) and node.arguments:
            if node.callee.name == "parse":
                return WHOLE if self.holds(node.arguments[0], known) == WHOLE else None
            owner, key = node.callee.owner, node.callee.name == "get" and getattr(node.arguments[0], "value", None)
        if owner is None or not isinstance(key, str) or self.holds(owner, known) != WHOLE:
            return None
        return WHOLE if key in ("params", "arguments") else key if key in self.texts else None

    def follow(self, function: Closure, known: dict[str, str], depth: int) -> None:
        given = next((name for name, held in known.items() if held != WHOLE and name.isidentifier()), None)
        earlier = self.places.get(id(function.node))
        if depth > MAX_DEPTH or earlier is not None:
            return
        self.places[id(function.node)] = Place(depth, function, given or "")
        for node in nodes(function.node.body.statements):
            if isinstance(node, ir.Assign) and isinstance(node.target, ir.Name):
                if held := self.holds(node.value, known):
                    known[node.target.name] = held
                else:
                    known.pop(node.target.name, None)
            elif isinstance(node, ir.Call) and len(found := self.named.get(getattr(node.callee, "name", ""), ())) == 1:
                self.enter(found[0], node, known, depth)

    def enter(self, callee: Closure, call: ir.Call, known: dict[str, str], depth: int) -> None:
        if isinstance(call.callee, ir.Member) != bool(callee.owner):
            return
        skipped = bool(callee.owner) and callee.node.receiver in ("first", "class")
        names = [each.name for each in callee.node.body.parameters[skipped:] if each.kind in ("plain", "keyword-only")]
        pairs = [*zip(names, call.arguments, strict=False), *(each for each in call.keywords if each[0] in names)]
        if passed := {name: held for name, value in pairs if (held := self.holds(value, known))}:
            self.follow(callee, passed, depth + 1)


def is_text(schema: Any) -> bool:
    options = schema.get("anyOf", [schema]) if isinstance(schema, dict) else []
    return any(
        each.get("type") == "string" and not {"enum", "const", "pattern", "format"} & {*each} for each in options
    )


def places_in(release: Release) -> list[Place]:
    analysis = Analysis(Program(release.root, release.files))
    analysis.discover(release.entry)
    tools = surface_from_source(analysis)[0].tools
    properties = [each for tool in tools for each in tool.get("inputSchema", {}).get("properties", {}).items()]
    texts = {name for name, _ in properties} - {name for name, each in properties if not is_text(each)}
    # To a dispatcher, `name` is the tool's.
    walk = Walk(analysis, texts - {"name"} if analysis.registry.dispatchers else texts)
    handlers = [each.handler for each in analysis.registry.registrations if each.kind == "tool" and each.handler]
    handlers += [each.handler for each in analysis.registry.dispatchers if each.method == "tools/call"]
    for function in filter(None, map(unwrapped, handlers)):
        names = [each.name for each in function.node.body.parameters]
        whole = names[:1] if function.file.language == "javascript" else [each for each in names if each == "arguments"]
        walk.follow(function, {name: name for name in names if name in walk.texts} | dict.fromkeys(whole, WHOLE), 0)
    usable = (each for each in walk.places.values() if each.variable and each.function.file.language in CALLS)
    return sorted(usable, key=lambda each: (-each.depth, each.function.site.order))


def planting(program: Program, place: Place, calls: dict[str, str]) -> tuple[int, bytes] | None:
    """Where the function's first statement starts, and what to put before it."""
    file, node = place.function.file, place.function.node
    body = program.tree(file).root_node.descendant_for_byte_range(node.start, node.end).child_by_field_name("body")
    if body is None or body.type not in ("block", "statement_block") or not body.named_children:
        return None
    statements = [each for each in body.named_children if not each.text.startswith((b'"', b"'", b"#", b'r"'))]
    if not statements:
        return None
    indent = " " * statements[0].start_point.column * (file.language == "python")
    return statements[0].start_byte, (calls[file.language].format(place.variable) + indent).encode()


def plant(release: Release, copy: Path, calls: dict[str, str] = CALLS) -> list[tuple[str, int, Place]]:
    program = Program(release.root, release.files)
    chosen = [(place, *found) for place in places_in(release) if (found := planting(program, place, calls))]
    chosen = sorted(chosen[:PLANTS_IN_A_SERVER], key=lambda each: each[1])
    planted = []
    for file in dict.fromkeys(place.function.file for place, _, _ in chosen):
        data, shift = file.data, 0
        for place, offset, code in (each for each in chosen if each[0].function.file is file):
            planted.append((file.path, data.count(b"\n", 0, offset + shift) + 1, place))
            data, shift = data[: offset + shift] + code + data[offset + shift :], shift + len(code)
        (copy / file.path).write_bytes(data)
    return planted


def outcomes(target: str) -> Iterator[tuple[str, str]]:
    ecosystem, _, name = target.partition(":")
    release = obtain(Package(ecosystem, name) if ecosystem in ("npm", "pypi") else Folder(Path(target)))
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(release.root, Path(folder) / "server", copy_function=shutil.copyfile)
        planted = on_deep_stack(lambda: plant(release, copy))
        server = vetmark.audit(copy, offline=True).servers[0] if planted else None
    for path, line, place in planted:

        def stands(statement: Any, at: tuple[str, int] = (path, line)) -> bool:
            places = [statement.location, *(each.location for each in statement.evidence)]
            return statement.rule == "command-injection" and any(e and (e.file, e.line) == at for e in places)

        is_whole = not any(each.incomplete for each in server.coverage)
        missed = "lead" if any(map(stands, server.leads)) else "missed" if is_whole else "incomplete"
        where = f"{path}:{line} {place.function.node.name}({place.variable}), {place.depth} calls deep"
        yield "found" if any(map(stands, server.findings)) else missed, where


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("targets", nargs="+")
    counts: Counter[str] = Counter()
    servers = 0
    for target in parser.parse_args().targets:
        try:
            found = list(outcomes(target))
        except VetmarkError as error:
            print(f"not read: {target} {error}")
            continue
        servers += bool(found)
        counts.update(outcome for outcome, _ in found)
        for outcome, where in found:
            if outcome != "found":
                print(f"{outcome}: {target} {where}", flush=True)
    print(f"{counts.total()} planted in {servers} servers:", ", ".join(f"{n} {each}" for each, n in counts.items()))
    return counts["found"] < 0.9 * counts.total()


if __name__ == "__main__":
    sys.exit(main())
