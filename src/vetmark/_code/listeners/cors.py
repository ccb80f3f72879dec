"""Code that lets a page of any origin read the server's replies."""

from collections.abc import Iterator

from vetmark._code import ir
from vetmark._code.listeners.guards import library_uses
from vetmark._code.listeners.wiring import Wiring
from vetmark._code.survey.frames import constant_text, last_name
from vetmark._code.survey.slices import Slicer
from vetmark._code.survey.things import Known, Ref

_HEADER = "access-control-allow-origin"
_ORIGINS = ("allow_origins", "allow_origin_regex", "origins", "0.origin", "1.origin")


def open_origins(slicer: Slicer, wiring: Wiring) -> Iterator[Ref]:
    defaults = wiring.defaults
    for call in library_uses(wiring, "cors"):
        given = [item for each in defaults.argument(call, _ORIGINS) for item in defaults.items(each)]
        plain = all(isinstance(each, ir.RecordOf) for each in call.call.arguments) and not call.call.keywords
        values = set(defaults.all_things(given))
        if (plain and not given) or (values & {Known("*"), Known(".*"), Known(True)} and Known(False) not in values):
            yield call
    for frame in defaults.index.frames_matching(f"(?i){_HEADER}", defaults.index.server_files):
        pairs = [
            (constant_text(each.arguments[0]), each.arguments[1], each)
            for each in frame.all(ir.Call)
            if each.arguments[1:]
        ]
        entries = [(constant_text(key), value, value) for each in frame.all(ir.RecordOf) for key, value in each.entries]
        stores = [(last_name(each.target), each.value, each) for some in frame.stores.values() for each in some]
        for name, value, whole in (*pairs, *entries, *stores):
            if (name or "").lower() == _HEADER and _is_open(slicer, wiring, Ref(value, frame)):
                yield Ref(whole, frame)


def _is_open(slicer: Slicer, wiring: Wiring, value: Ref) -> bool:
    if "*" in wiring.defaults.texts([value]):
        return True
    echoed = any(each.kind == "header" and each.name == "origin" for each in slicer.sources([value], "whole"))
    tests = [arm.test for arm in value.frame.arms if arm.test and arm.branch.start < value.node.start]
    checked = any(
        b"rigin" in Ref(each, value.frame).code and not isinstance(each, ir.Name | ir.Member) for each in tests
    )
    return echoed and not checked and not isinstance(value.node, ir.Choice)
