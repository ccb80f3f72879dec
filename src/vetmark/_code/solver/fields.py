"""The fields of text and of unknown values, such as a URL's host or a path's ending."""

import re
from pathlib import PurePosixPath

from msgspec.structs import replace

from vetmark._code.names import Names
from vetmark._code.solver.knowledge import NO_DASH, NOTHING, TOKENS, Knowledge, Origin, lacks
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import (
    CHANGED,
    IN_COLUMN,
    INSPECTED,
    MANY,
    PATH,
    STRING,
    UNCERTAIN,
    UNKNOWN,
    Const,
    Data,
    Items,
    Taint,
    Value,
)
from vetmark._code.source_file import Site

_MAX_FIELD_PATH = 4
_OF_A_MATCH = re.compile(r".*part\.\d+-\w+")
_A_WORD = Knowledge(lacks(*TOKENS) | {NO_DASH})


def of_text(machine: Machine, text: str, name: str) -> Value | None:
    names = machine.names
    if name in names.length:
        return Const(len(text))
    if name in names.folder:
        return Const(text.rpartition("/")[0])
    if name in names.folders:
        return Items(machine.heap.clock, [Const(str(each)) for each in PurePosixPath(text).parents])
    if name in names.base_name and "/" in text:
        return Const(PurePosixPath(text).name)
    if name in names.stem:
        return Const(PurePosixPath(text).stem)
    if name in names.ending:
        return Const(PurePosixPath(text).suffix)
    return Const(text) if name in names.url_text or (name in names.url_path and text.startswith("%root")) else None


def of_data(names: Names, owner: Data, name: str, site: Site) -> Value:
    taints: list[Taint] = []
    for taint in owner.taints:
        origin = taint.origin
        if UNCERTAIN in taint.marks and IN_COLUMN + name.lower() in taint.marks:
            taints.append(replace(taint, marks=taint.marks - {UNCERTAIN}))
        elif taint.view in ("address", "member"):
            taints += [taint] if name not in names.length else []
        elif CHANGED not in taint.marks and {STRING, MANY} <= taint.marks:
            continue
        elif CHANGED not in taint.marks and name not in names.length:
            if len(origin.path) < _MAX_FIELD_PATH:
                step = replace(taint.step, site=site) if not origin.path and not taint.step.previous else taint.step
                taint = replace(taint, origin=Origin(origin.kind, (*origin.path, name)), step=step)
            taints.append(taint)
        elif taint.view == "host":
            taints.append(replace(taint, marks=taint.marks | {INSPECTED}))
        elif name in names.whole:
            taints.append(taint)
        elif name in names.host:
            taints += [replace(taint, view="host", before="")] if "/" not in taint.before.rpartition("://")[2] else []
        elif name in names.scheme:
            taints.append(replace(taint, view="scheme", known=_A_WORD, before=""))
        elif name in names.pieces or name in names.folders:
            taints.append(replace(taint, view="piece" if name in names.pieces else "parents", before=""))
        elif name not in names.inert and (PATH in taint.marks or not _is_a_sentence(owner.text)):
            known, view = taint.known, f"part.{name}"
            if PATH in taint.marks and name in (*names.base_name, *names.stem, *names.ending):
                known, view = known._replace(holds=known.holds | lacks("/")), "ending" if name in names.ending else view
            elif name in names.url_path and NO_DASH in known.holds:
                # The parser that refuses all but URLs also takes each step up.
                known = known._replace(holds=known.holds | lacks(".."))
            elif name in ("input", "string") and _OF_A_MATCH.fullmatch(taint.view):
                known, view = NOTHING, ""
            elif _OF_A_MATCH.fullmatch(taint.view):
                view = taint.view if name == "groups" else f"{taint.view}.{name}"
            taints.append(replace(taint, view=view, known=known, before=""))
    return Data(tuple(taints)) if taints else UNKNOWN


def _is_a_sentence(text: str) -> bool:
    """A message that is given in place of an object has none of its fields."""
    return text[:1].isalpha() and " " in text[:200]
