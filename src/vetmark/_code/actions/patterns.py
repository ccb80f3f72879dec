"""Actions that match text against a pattern, or replace parts of it."""

import re
from zlib import crc32

from msgspec.structs import replace

from vetmark._code.solver import patterns
from vetmark._code.solver.checks import (
    BACKSLASHED,
    DOUBLED,
    EMPTY,
    FIXED_ENDING,
    FIXED_ORIGIN,
    arguments_in,
    learn,
    outcomes,
    result,
    tested,
)
from vetmark._code.solver.conditions import note_test
from vetmark._code.solver.joins import MAX_TEXT, concatenated, either, text_of
from vetmark._code.solver.knowledge import (
    BY_PATTERN,
    HOST_FIXED,
    NO_DASH,
    NOT_ABSOLUTE,
    QUOTED_WITH_OTHERS,
    TOKENS,
    Check,
    Facts,
    Knowledge,
    both,
    escaped,
    lacks,
    quoted,
    safe_for,
)
from vetmark._code.solver.members import is_tool_name
from vetmark._code.solver.use import Use, action
from vetmark._code.solver.values import (
    HOLE,
    NONE,
    NORMALISED,
    POSITIVE,
    UNCERTAIN,
    UNKNOWN,
    Const,
    Data,
    Pattern,
    Record,
    Taint,
    Value,
    is_callable,
    is_none,
    string_of,
    taints_of,
)
from vetmark._code.source_file import Site

_POSIX_QUOTES = ("'\\''", "'\"'\"'", "'\\\\''")
_FILE_ENDINGS = re.compile(r"\\\.[\w()|?:]+\$$")


@action("pattern", pure=True)
def _pattern(use: Use) -> Value | None:
    source = string_of(use[0])
    if source is None:
        return use[0] if isinstance(use[0], Pattern) else UNKNOWN
    return Pattern(source, _flags(use[1]))


def _flags(value: Value) -> str:
    """Of those that are constants of a library, only the one that makes anchors match at each line matters."""
    return string_of(value) or "m" * getattr(value, "name", "").endswith((".M", ".MULTILINE"))


def _source_of(value: Value) -> str | None:
    return value.source if isinstance(value, Pattern) else string_of(value)


@action("matches", pure=True)
def _matches(use: Use) -> Value | None:
    """The operands are the pattern, then the text. `value` says where the call anchors it: `start` or `both`."""
    pattern, subject = (use[1], use[0]) if isinstance(use[1], Pattern) else (use[0], use[1])
    if arguments_in(pattern) and not arguments_in(subject):
        pattern, subject = subject, pattern
    machine, site, source = use.machine, use.site, _source_of(pattern)
    if not arguments_in(subject):
        return UNKNOWN if source or is_tool_name(subject) else None
    note_test(machine, subject, "matches", [source or ""])
    allowed = patterns.when_matched(source, str(use.summary.value or "")) if source is not None else None
    if any(taint.view in ("host", "address") for taint in arguments_in(subject)):
        fixed = bool(allowed and lacks("/") <= allowed and re.search(r"[a-z]\\\.[a-z]{2,}", source or ""))
        return tested(machine, subject, site, "host-text", frozenset({HOST_FIXED} if fixed else ()), whole=True)
    if source and re.search(r"localhost|\b127\\\.", source) and HOST_FIXED not in (allowed or EMPTY):
        anchored = FIXED_ORIGIN if len(allowed or EMPTY) > 2 else EMPTY
        return tested(machine, subject, site, "url-text", (allowed or EMPTY) | anchored, on=bool(anchored))
    flags = pattern.flags if isinstance(pattern, Pattern) else _flags(use[2])
    if allowed and "m" in flags and use.summary.value != "both":
        allowed = EMPTY
    if source is None or allowed is None:
        return _not_judged(subject, site)
    denied = patterns.when_unmatched(source) if use.summary.value is None else EMPTY
    if use.summary.value == "start" and NO_DASH in patterns.when_unmatched("^(?:" + source + ")"):
        denied = frozenset({NO_DASH})
    kind = "allow-list" if len(allowed) > 2 or (not denied and (allowed or source[:1] == "^")) else "deny-list"
    if _FILE_ENDINGS.search(source[-200:]):
        kind, allowed = "allow-list", allowed | FIXED_ENDING
    if_true = learn(subject, site, kind, allowed, passed=kind == "allow-list")
    if_false = learn(subject, site, kind, denied, passed=kind == "deny-list")
    groups = Data(_captured(use, subject, source), truthy=True)
    return either([(groups, if_true), (NONE, if_false)])


@action("match-position")
def _match_position(use: Use) -> Value | None:
    if not isinstance(use[1], Pattern):
        return None
    found, absent = outcomes(use.machine, use.then("matches", *use.operands), use.site)
    return either([(Const(0), found or {}), (POSITIVE, found or {}), (Const(-1), absent or {})])


def _not_judged(subject: Value, site: Site) -> Value:
    """Either outcome of a pattern that cannot be read, marked as a test of the text."""

    def outcome(passed: bool) -> Facts:
        known = Knowledge(checks=frozenset({Check("unknown", site, passed, frozenset({BY_PATTERN}))}))
        return dict.fromkeys(learn(subject, site, "unknown", EMPTY), known)

    return result(outcome(True), outcome(False))


def _captured(use: Use, subject: Value, source: str) -> tuple[Taint, ...]:
    """A match's groups hold only what the pattern admits."""
    inner = re.findall(r"\((?!\?[:=!])(?:\?P?<\w+>)?((?:\\.|\[[^\]]{0,99}\]|[^()\\\[]){1,200})\)", source[:2000])
    known = Knowledge(patterns.when_matched("|".join(inner) or source, "both") or EMPTY)
    # One call may try several patterns.
    part = use.machine.derived([subject], view=f"part.{use.site.start}-{crc32(source.encode('utf-8', 'replace')):x}")
    if not _gives_a_list(use):
        groups = patterns.in_groups(source)
        facts = {(t.origin, f"{t.view}.{key}"): Knowledge(gives) for t in arguments_in(part) for key, gives in groups}
        facts = {key: each for key, each in facts.items() if not each.holds <= known.holds}
        use.machine.facts = both(use.machine.facts, facts)
    return tuple(replace(taint, known=taint.known.plus(known), before="") for taint in part.taints)


def _gives_a_list(use: Use) -> bool:
    """Its positions are then not those of the groups."""
    method = use.invocation.name.rpartition(".")[2]
    return method == "findall" or (method == "match" and isinstance(use[1], Pattern) and "g" in use[1].flags)


@action("replace", pure=True)
def _replace(use: Use) -> Value:
    """The operands are the text, what to find, its replacement and a count. `value` is `regex`, or `first`."""
    machine, subject, target = use.machine, use[0], use[1]
    source = _source_of(target)
    is_regex = isinstance(target, Pattern) or use.summary.value == "regex"
    everywhere = use.summary.value != "first" or (isinstance(target, Pattern) and "g" in target.flags)
    everywhere &= isinstance(use[3], Const) and use[3].value in (None, 0, -1)
    replacement = _replacement(use, source if is_regex else None)
    new = string_of(replacement)
    if (text := string_of(subject)) is not None and source:
        pattern = patterns.compiled(source) if is_regex else None
        if not is_regex and len(text) * len(text_of(replacement)) < MAX_TEXT * 20:
            pieces = text.split(source, -1 if everywhere else 1)[:2000]
            joined = concatenated([part for piece in pieces for part in (replacement, Const(piece))][1:])
            return machine.noted(joined, use.site, "put into a template")
        if pattern and len(text) < 200 and not pattern.search(text):
            return subject
        if pattern and new is not None and not re.search(r"[$\\]", new) and len(text) * len(new) < MAX_TEXT:
            return Const(pattern.sub(new, text, 0 if everywhere else 1))
    if source is None:
        return machine.derived([subject, replacement])

    caught = patterns.caught_by(source) if is_regex else [each for each in TOKENS if each == source]
    gives = neutralised(caught, text_of(replacement)) if everywhere else EMPTY
    if is_regex and new == "" and (once := patterns.compiled(source)) and ".." in once.sub("", "a/....//a"):
        gives -= lacks("..")
    if is_regex and source.startswith("^") and new is not None and new[:1] not in ("-", "/"):
        gives |= patterns.when_unmatched(source) & {NO_DASH, NOT_ABSOLUTE} if source[-1] in "+*" else EMPTY
    if is_regex and new == "" and _strips_way_up(source, subject):
        gives |= lacks("..")
    noted = bool(caught) or ".." in source.replace("\\", "")
    checks = frozenset({Check("replace" if everywhere else "replace-first", use.site, True, gives)} if noted else ())
    added = lacks(*text_of(replacement)) - gives
    # Doubling each backslash undoes the escapes that were made before.
    undone = escaped(*TOKENS) if "\\" in caught else EMPTY
    quotes_word = caught == ["'"] and text_of(replacement) in _POSIX_QUOTES
    taints = []
    for taint in machine.derived([subject]).taints:
        holds = (taint.known.holds - (undone if noted else added)) | gives
        if quotes_word and " " in taint.before and not (taint.before.count("'") % 2 and gives <= taint.known.holds):
            holds |= {QUOTED_WITH_OTHERS}
        if quotes_word:
            # The inner quotes, which are dropped from the text before it, still keep it one word.
            nested = safe_for("shell") if taint.before.count("'") % 2 and gives <= taint.known.holds else EMPTY
            holds = quoted(Knowledge(holds - (gives - taint.known.holds) | nested), gives).holds
        before = taint.before.replace("'", "") if quotes_word else taint.before
        spoilt = {each for each in taint.known.checks if each.gives & undone} if undone else set()
        earlier = taint.known.checks - spoilt | {each._replace(gives=each.gives - undone) for each in spoilt}
        taints.append(replace(taint, known=Knowledge(holds, earlier | checks), before=before))
    inserted = concatenated([Data(text=text_of(subject).partition(HOLE)[0][:200] + HOLE), replacement])
    return Data((*taints, *taints_of(inserted)), text_of(subject) if isinstance(subject, Data) else HOLE)


@action("translation")
def _translation(use: Use) -> Value:
    """A table from characters to what replaces them: a mapping, or those to replace, those to put and those to drop."""
    if isinstance(use[0], Record):
        return use[0]
    table, (old, new, dropped) = use.record(), (string_of(use[position]) or "" for position in range(3))
    table.slots = {**dict(zip(old, map(Const, new), strict=False)), **dict.fromkeys(dropped, NONE)}
    return table


@action("translate", pure=True)
def _translate(use: Use) -> Value | None:
    if not isinstance(use[1], Record) or Record.ANY in use[1].slots:
        return use.machine.derived([use[0]], UNCERTAIN)
    text = use[0]
    for old, new in sorted(use[1].slots.items(), key=lambda entry: entry[0] != "\\")[: len(TOKENS) * 4]:
        text = use.then("replace", text, Const(old), Const("") if is_none(new) else new)
    return text


def _strips_way_up(source: str, path: Value) -> bool:
    """A normalised path has `..` only at its start."""
    pattern = patterns.compiled(source)
    normalised = all(NORMALISED in taint.marks for taint in taints_of(path))
    return bool(normalised and pattern and pattern.sub("", "../../../a", 1) == "a")


def _replacement(use: Use, source: str | None) -> Value:
    """A function is run on what the pattern captures, for what it does. Its result only counts as constant text."""
    if not is_callable(use[2]):
        return use[2]
    if source and "(" in source and arguments_in(use[0]):
        before, groups = use.machine.facts, Data(_captured(use, use[0], source), truthy=True)
        use.call(use[2], groups, groups, groups)
        use.machine.facts, use.machine.live = before, True
    return use.call(use[2], UNKNOWN, UNKNOWN)


def neutralised(caught: list[str], replacement: str) -> frozenset[str]:
    quotes = not set(caught).isdisjoint("'\"")
    if replacement.startswith("\\") or replacement == HOLE:
        return escaped(*caught) | ({BACKSLASHED} if quotes and replacement != HOLE else EMPTY)
    gives = lacks(*(token for token in caught if token not in replacement or replacement in (token * 2, token * 3)))
    gives |= {DOUBLED} if quotes and replacement in ("''", '""') else EMPTY
    # Closing the quote, writing one and opening it again.
    if replacement in _POSIX_QUOTES:
        gives |= lacks("'")
    return gives | (escaped(*caught) if replacement[:1] == "`" and len(replacement) > 1 else EMPTY)
