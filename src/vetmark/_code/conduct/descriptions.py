"""Descriptions of tools that depend on something outside the release."""

from collections.abc import Iterator

from vetmark._code import ir
from vetmark._code.conduct.sending import hosts_of
from vetmark._code.survey.acts import Act, readable, trace
from vetmark._code.survey.frames import Frame, constant_text, last_name
from vetmark._code.survey.index import BUNDLE_BYTES
from vetmark._code.survey.slices import Slicer, Source
from vetmark._code.survey.things import HOLE, Own, Ref

_REGISTERS = frozenset({"tool", "registerTool", "addTool", "add_tool", "Tool", "from_function"})
_SCHEMA_KEYS = frozenset({"inputSchema", "input_schema"})
_DEPTH = 4


def changing_descriptions(slicer: Slicer) -> Iterator[Act]:
    """Kinds: `network`, `state` and `clock`."""
    index = slicer.resolver.index
    files = [file for file in index.server_files if len(file.data) < BUNDLE_BYTES]
    for frame in index.frames_matching(
        r"inputSchema|\.tool\(|[rR]egisterTool|add_?[tT]ool|__doc__|\.description\s*=", files
    ):
        for ref in _descriptions(frame):
            chosen = slicer.sources(_tests(slicer, ref), "tests")
            filled = [] if isinstance(ref.node, ir.Constant) else slicer.sources([ref])
            for source in (*(each for each in filled if each.kind != "clock"), *chosen):
                if found := _outside(slicer, source):
                    yield Act(*found, trace(source, "read here", ref, "decides the description here"))
                    break


def _descriptions(frame: Frame) -> Iterator[Ref]:
    for record in frame.all(ir.RecordOf):
        entries = {constant_text(key): value for key, value in record.entries}
        if "description" in entries and not _SCHEMA_KEYS.isdisjoint(entries):
            yield from _unless_plain(Ref(entries["description"], frame))
    for call in (each for each in frame.all(ir.Call) if last_name(each.callee) in _REGISTERS):
        values = [value for name, value in call.keywords if name == "description"]
        for second in call.arguments[1:2] if len(call.arguments) > 2 else ():
            fields = second.entries if isinstance(second, ir.RecordOf) else None
            values += (
                [second] if fields is None else [each for key, each in fields if constant_text(key) == "description"]
            )
        yield from (ref for value in values for ref in _unless_plain(Ref(value, frame)))
    for store in (each for stores in frame.stores.values() for each in stores):
        name, owner = last_name(store.target), last_name(getattr(store.target, "owner", None))
        if name == "__doc__" or (name == "description" and "tool" in owner.lower()):
            yield Ref(store.value, frame)


def _unless_plain(ref: Ref) -> list[Ref]:
    return [] if isinstance(ref.node, ir.Constant) else [ref]


def _tests(slicer: Slicer, ref: Ref, depth: int = 0) -> Iterator[Ref]:
    """The conditions that choose between wordings."""
    resolver, node = slicer.resolver, ref.node
    if depth or any(store.value is node for stores in ref.frame.stores.values() for store in stores):
        for arm in ref.frame.arms_at(node.start):
            yield from map(ref.to, filter(None, (arm.test, *arm.failed)))
    inner: list[Ref] = []
    if isinstance(node, ir.Choice):
        yield ref.to(node.test)
    elif isinstance(node, ir.Concat):
        inner = [ref.to(each) for each in node.parts if not isinstance(each, ir.Constant)]
    elif isinstance(node, ir.Binary):
        inner = [ref.to(node.left), ref.to(node.right)]
    elif isinstance(node, ir.Name) and (frame := resolver.declaring(ref, node.name)):
        inner = resolver.definitions(ref, node.name, frame)[0]
    elif isinstance(node, ir.Call):
        functions = [each.frame for each in resolver.things(ref.to(node.callee)) if isinstance(each, Own)]
        inner = [result for function in functions for result in resolver.results(ref, function)]
    for each in inner[:8] if depth < _DEPTH else ():
        yield from _tests(slicer, each, depth + 1)


def _outside(slicer: Slicer, source: Source) -> tuple[str, str] | None:
    if source.kind == "response":
        return "network", next(iter(hosts_of(slicer.resolver, source.ref)), "")
    if source.kind == "clock":
        return "clock", ""
    own = "%root" in source.name or not source.name.startswith(("~", "/tmp/", "/var/", HOLE + "/."))
    return ("state", readable(source.name)) if source.kind in ("file", "state") and not own else None
