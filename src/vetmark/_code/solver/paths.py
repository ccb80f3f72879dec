"""Actions on file paths, and the tests that keep one inside a folder."""

import posixpath
import re
from collections.abc import Sequence

from msgspec.structs import replace

from vetmark._code.solver.checks import EMPTY, MAYBE, arguments_in, learn, outcomes, result, tested
from vetmark._code.solver.formatting import ending_marks
from vetmark._code.solver.joins import concatenated, text_of, usual_value
from vetmark._code.solver.knowledge import (
    ABSOLUTE,
    AS_RELATIVE,
    CONTAINED,
    LINKS_RESOLVED,
    NO_DASH,
    NOT_ABSOLUTE,
    NOTHING,
    both,
    lacks,
)
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.use import Use, action
from vetmark._code.solver.values import (
    CHANGED,
    HOLE,
    MANY,
    NORMALISED,
    PATH,
    REAL,
    RESETS,
    UNKNOWN,
    Const,
    Data,
    External,
    Value,
    options_of,
    string_of,
    taints_of,
)
from vetmark._code.source_file import Site

ROOT = "%root"
"""Stands for the release's own folder."""
_SYSTEM_FOLDER = re.compile(r"(?:^/(?:etc|proc|sys|dev|boot|s?bin|root)|/\.(?:ssh|aws|gnupg|kube|docker))/?$")


def joined_path(machine: Machine, parts: Sequence[Value], site: Site, *marks: str, resets: bool = False) -> Value:
    parts = [_rejoined(part) for part in parts]
    joined = concatenated([piece for part in parts for piece in (Const("/"), part)][1:])
    if (text := string_of(joined)) is not None:
        return Const(posixpath.normpath(text) if text else text)
    if not isinstance(joined, Data):
        return machine.noted(joined, site, "joined into a path", PATH, *marks)
    overriding = {t.origin for part in parts[1:] for t in taints_of(part) if not t.before} if resets else set()
    # A path that was resolved and is then extended has to be resolved again, unless only constants were added.
    stale = {t.origin for part in parts[1:] for t in taints_of(part)}
    taints = [
        replace(
            t,
            marks=(t.marks - {MANY} - ({NORMALISED, REAL} if t.origin in stale else set()))
            | ({RESETS} if t.origin in overriding else set()),
        )
        for t in joined.taints
    ]
    note = "joined into a path" if len(parts) > 1 else "made a path"
    return machine.noted(Data(tuple(taints), joined.text, True), site, note, PATH, *marks, *ending_marks(joined))


def _rejoined(part: Value) -> Value:
    """Each piece of a split path lacks a separator, and a path made of several does not."""
    if not isinstance(part, Data) or not any(taint.view == "piece" for taint in part.taints):
        return part
    whole = (replace(t, view="", known=t.known._replace(holds=t.known.holds - lacks("/"))) for t in part.taints)
    return Data(tuple(whole), part.text)


@action("join-path")
def _join_path(use: Use) -> Value:
    """With `value = "resets"`, an absolute part replaces all before it."""
    if not use.operands:
        return UNKNOWN
    return joined_path(use.machine, use.operands, use.site, *use.summary.marks, resets=use.summary.value == "resets")


@action("resolve-path", pure=True)
def _resolve_path(use: Use) -> Value:
    """`marks` says how far: `normalised`, and `real` where links are followed."""
    if isinstance(use[0], Const):
        return use[0]
    resolved = use.machine.derived([use[0]], PATH, *use.summary.marks)
    rooted = use.summary.value != "relative"
    taints = [
        replace(t, known=t.known._replace(holds=t.known.holds | {NO_DASH})) if rooted else t for t in resolved.taints
    ]
    return use.machine.noted(Data(tuple(taints), text_of(use[0]).rstrip("/"), True), use.site, "resolved")


@action("parent-path", pure=True)
def _parent_path(use: Use) -> Value:
    if (text := string_of(use[0])) is not None:
        return Const(posixpath.dirname(text))
    return use.machine.derived([use[0]], PATH)


@action("relative-path")
def _relative_path(use: Use) -> Value:
    """The operands are the folder, then the path."""
    return use.machine.derived(
        [use[1]], NORMALISED, view="part" if _is_under_own_folder(use[1], use[0]) else "relative"
    )


def _is_under_own_folder(path: Value, folder: Value) -> bool:
    """A file found under the caller's own folder is named relative to it, which tests nothing."""
    return {taint.origin for taint in arguments_in(path)} <= {taint.origin for taint in arguments_in(folder)}


@action("common-path")
def _common_path(use: Use) -> Value:
    """`value` is `common`, or `common-text` for a comparison by characters."""
    return use.machine.derived([use[0]], view=str(use.summary.value))


def refusal_of(machine: Machine, path: Value, folder: Value, site: Site) -> Value | None:
    """A test for a folder that no server is kept to, which is an entry of a deny-list."""
    if not any(_SYSTEM_FOLDER.search(text_of(option)) for option in options_of(folder)):
        return None
    return tested(machine, path, site, "denied-folder", EMPTY, on=False, whole=True)


def containment(machine: Machine, path: Value, site: Site, *, separated: bool, on: bool = True) -> Value:
    """The result of a test that a path starts with a folder."""
    taints = arguments_in(path)
    if not separated:
        kind, gives = "prefix-without-separator", EMPTY
    elif not all(NORMALISED in taint.marks or lacks("..") <= taint.known.holds for taint in taints):
        kind, gives = "prefix-before-resolving", frozenset({NOT_ABSOLUTE})
    elif any(REAL in taint.marks for taint in taints):
        kind, gives = "containment", frozenset({CONTAINED, LINKS_RESOLVED})
    else:
        kind, gives = "containment", frozenset({CONTAINED})
    if CONTAINED in gives and all(t.before and RESETS not in t.marks for t in taints):
        gives |= {AS_RELATIVE}
    return tested(machine, path, site, kind, gives | {NO_DASH}, on=on, whole=True)


@action("is-within")
def _is_within(use: Use) -> Value:
    if _is_under_own_folder(use[0], use[1]):
        return MAYBE
    path = use.machine.derived([use[0]], *use.summary.marks)
    return refusal_of(use.machine, path, use[1], use.site) or containment(use.machine, path, use.site, separated=True)


@action("require-within")
def _require_within(use: Use) -> Value:
    """Throws unless the path is inside the folder."""
    machine = use.machine
    inside, outside = outcomes(machine, _is_within(use) or MAYBE, use.site)
    machine.thrown.append(both(machine.facts, outside or {}))
    machine.facts = both(machine.facts, inside or {})
    return machine.derived([use[0]])


def is_absolute(machine: Machine, path: Value, site: Site) -> Value:
    if not any(taint.view != "relative" and not taint.before for taint in arguments_in(path)):
        return MAYBE
    absolute = learn(path, site, "absolute", frozenset({ABSOLUTE, NO_DASH}))
    return result(absolute, learn(path, site, "not-absolute", frozenset({NOT_ABSOLUTE})))


@action("is-absolute", pure=True)
def _is_absolute(use: Use) -> Value:
    return is_absolute(use.machine, use[0], use.site)


@action("is-link")
def _is_link(use: Use) -> Value | None:
    """Looking at a path without following it is how code refuses links."""
    machine = use.machine
    machine.facts = both(machine.facts, learn(use[0], use.site, "link", frozenset({LINKS_RESOLVED}), whole=True))
    return UNKNOWN


@action("read-shipped")
def _read_shipped(use: Use) -> Value | None:
    """The text of a file of the release's own, such as a description kept in Markdown."""
    path = text_of(usual_value(use[0]))
    if HOLE in path or not path.startswith(ROOT + "/") or len(options_of(use[0])) > 2:
        return None
    text = use.machine.program.read_text(path.removeprefix(ROOT + "/"))
    return Const(text) if 0 < len(text) < 200_000 else None


@action("archive-members")
def _archive_members(use: Use) -> Value | None:
    """An archive that the caller chose, whose members' names are then the caller's too."""
    receiver = use.invocation.receiver
    made_from = [each for link in receiver.chain() for each in link.arguments] if isinstance(receiver, External) else []
    chosen = use.machine.derived([*use.operands[:1], *use.invocation.keywords.values(), *made_from], view="member")
    if not chosen.taints or "w" in text_of(use[1]):
        return None
    taints = tuple(replace(taint, known=NOTHING, before="", marks=frozenset({CHANGED})) for taint in chosen.taints)
    named = use.machine.noted(Data(taints), use.site, "names an archive, and so its members")
    return External(use.invocation.name + "()", None, taints_of(named), site=use.site)


def ends_in_separator(value: Value) -> bool:
    return any(text_of(option).endswith(("/", "\\")) for option in options_of(value))


@action("found-under")
def _found_under(use: Use) -> Value | None:
    """The paths that listing a folder of the caller's gives. `value = "walk"` gives each with its names."""
    if not any(map(arguments_in, use.operands)):
        return None
    found = joined_path(use.machine, [*use.operands, UNKNOWN][:2], use.site)
    return use.items([use.items([found, UNKNOWN, UNKNOWN], True) if use.summary.value == "walk" else found])
