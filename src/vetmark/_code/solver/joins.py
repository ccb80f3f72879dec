"""Combines values: alternatives into one, and pieces of text in order."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from os.path import commonprefix

from msgspec.structs import replace

from vetmark._code.solver.fixed_point import placements
from vetmark._code.solver.knowledge import (
    ARGUMENT,
    CONTAINED,
    HARMLESS,
    NO_FACTS,
    SETTINGS,
    VACUOUS,
    Facts,
    Knowledge,
    after_decoding,
    both,
    enclosing,
    meet,
    unusual,
)
from vetmark._code.solver.values import (
    AFTER_OWN,
    BESIDE_UNKNOWN,
    DECODED,
    HANDLER_TIME,
    HOLE,
    POSITIVE,
    STRING,
    UNCERTAIN,
    UNKNOWN,
    Closure,
    Const,
    Data,
    Either,
    External,
    Items,
    Record,
    Taint,
    Value,
    holds_argument,
    is_callable,
    options_of,
    string_of,
    taints_of,
)

MAX_TAINTS = 32
_FEW_TAINTS = 6
MAX_OPTIONS = 400
MAX_CONSTANTS = 16
MAX_FROM_ONE_SITE = 4
"""Objects that one expression made on different paths, as a result object with each message."""
MAX_TEXT = 200_000
_MAX_BEFORE = 6000


def distinct(taints: Iterable[Taint]) -> tuple[Taint, ...]:
    """One for each way in which an origin stands in a value."""
    taints = tuple(taints)
    if len(taints) < 2:
        return taints
    kept: dict[object, Taint] = {}
    for taint in taints:
        before = taint.before
        context = before and (before[-1], before.count("'") % 2, before.count('"') % 2)
        kept.setdefault((taint.origin, taint.view, taint.marks, taint.known.holds, context), taint)
    if len(kept) > _FEW_TAINTS:
        # What libraries made of an argument is at most a lead, so one form of it stands for the rest.
        for key, taint in list(kept.items()):
            if UNCERTAIN in taint.marks and taint.view.startswith("part."):
                kept.setdefault((taint.origin, taint.known.holds, bool(taint.before)), kept.pop(key))
    if len(kept) <= MAX_TAINTS:
        return tuple(kept.values())
    # Keep every parameter in sight, as checked and as not, before keeping another field or form of any.
    first = {
        (t.origin.kind, t.origin.path[:1], t.known.holds, UNCERTAIN in t.marks): t for t in reversed(kept.values())
    }
    leading = set(first.values())
    ranked = sorted(kept.values(), key=lambda taint: (taint.origin.kind != ARGUMENT, taint not in leading))
    return tuple(ranked[: max(MAX_TAINTS, sum(taint.origin.kind == ARGUMENT for taint in leading))])


def known_of(taint: Taint, facts: Facts) -> Knowledge:
    known, origin = taint.known, taint.origin
    for key in enclosing(origin) if taint.view != "member" else ():
        found = facts.get(key)
        if found and found is not known and VACUOUS not in found.holds:
            known = known.plus(after_decoding(found) if DECODED in taint.marks else found)
    if DECODED in taint.marks and (found := facts.get((origin, DECODED))):
        known = known.plus(found)
    if taint.view and (found := facts.get((origin, taint.view))) and VACUOUS not in found.holds:
        known = known.plus(found)
    return known


def informed(value: Value, facts: Facts) -> Value:
    """The value, carrying what this path knows of it to places where the path has joined others."""
    if not facts:
        return value
    if isinstance(value, Data) and value.taints:
        if value.informed and value.informed[0] is facts:
            return value.informed[1] or value
        taints, changed = [], False
        for taint in value.taints:
            known = known_of(taint, facts)
            if known != taint.known:
                taint, changed = replace(taint, known=known), True
            if HARMLESS not in known.holds or taint.origin.kind != ARGUMENT:
                taints.append(taint)
        made = Data(tuple(taints), value.text, value.truthy) if changed else value
        made.informed, value.informed = (facts, None), (facts, made if changed else None)
        return made
    if isinstance(value, Either):
        for option, _ in value.options:
            if type(option) is Data and option.taints:
                return Either([(informed(each, facts), given) for each, given in value.options])
    return value


def any_of(values: Iterable[Value]) -> Value:
    return either([(value, NO_FACTS) for value in values])


def either(paths: Sequence[tuple[Value, Facts]]) -> Value:
    if not paths:
        return UNKNOWN
    first = paths[0][0]
    for value, _ in paths:
        if value is not first:
            break
    else:
        return first
    flat: list[tuple[Value, Facts]] = []
    for value, facts in paths:
        if isinstance(value, Either):
            last = combined = NO_FACTS
            for position, (option, given) in enumerate(value.options):
                if given is not last or not position:
                    last, combined = given, both(facts, given)
                flat.append((option, combined))
        else:
            flat.append((value, facts))
    for value, _ in flat:
        if type(value) is Data and value.taints:
            flat = _without_opt_outs(flat)
            break

    groups: dict[object, list[tuple[Value, Facts]]] = {}
    constants = 0
    for value, facts in flat:
        key: object
        if type(value) is not Const:
            key = _identity(value)
        elif (key := (type(value.value), value.value)) not in groups:
            constants += 1
            if constants > MAX_CONSTANTS:
                value, key = UNKNOWN, _identity(UNKNOWN)
        groups.setdefault(key, []).append((value, facts))
    options = []
    made_at: dict[object, int] = {}
    left_out: list[tuple[Value, Facts]] = []
    for position, group in enumerate(groups.values()):
        value, facts = group[0]
        if position >= MAX_OPTIONS:
            left_out += group
            continue
        if len(groups) > 12 and isinstance(value, (Record, Items)):
            make = _make_of(value)
            made_at[make] = made_at.get(make, 0) + 1
            if made_at[make] > MAX_FROM_ONE_SITE:
                left_out += group
                continue
        if len(group) > 1:
            facts = meet([given for _, given in group])
            if isinstance(value, Data):
                value = pooled([each for each, _ in group])
        options.append((value, facts))
    if left_out:
        options += _with_other_arguments(left_out, options)
    return options[0][0] if len(options) == 1 else Either(options)


def _with_other_arguments(
    left_out: list[tuple[Value, Facts]], kept: list[tuple[Value, Facts]]
) -> Iterator[tuple[Value, Facts]]:
    """No option is dropped that alone holds an argument."""
    held = placements(((None, value) for value, _ in kept))
    for value, facts in left_out:
        if not (own := placements([(None, value)])) <= held:
            held |= own
            yield value, facts


def _make_of(value: Record | Items) -> object:
    """What tells an object from others that are much the same. Each of set-up's may be a tool."""
    if not isinstance(value, Record):
        return None
    name, functions = value.slots.get("name"), list(filter(is_callable, value.slots.values()))
    if not name and not functions:
        return value.site
    if value.born < HANDLER_TIME:
        return value
    return value.site, string_of(name), *map(_code_of, functions)


def _code_of(function: Value) -> object:
    """A function that a handler made is known by its code, and by the words and functions around it."""
    if not isinstance(function, Closure):
        return None
    if function.scope.born < HANDLER_TIME:
        return _identity(function)
    around = function.scope.slots.values()
    return id(function.node), *(id(each.node) if isinstance(each, Closure) else string_of(each) for each in around)


def _identity(value: Value) -> object:
    if isinstance(value, Data):
        if value.taints and _has_words(value.text) and not holds_argument(value):
            return value.text
        return "positive" if value is POSITIVE else value.truthy
    if isinstance(value, External):
        return value.name, value.site, bool(value.taints)
    return (id(value.node), id(value.scope), id(value.this)) if isinstance(value, Closure) else id(value)


def _without_opt_outs(flat: list[tuple[Value, Facts]]) -> list[tuple[Value, Facts]]:
    """An argument that skips a check only when the operator turns the check off is judged as the defaults leave it."""
    flags = unusual([facts for _, facts in flat])
    if True not in flags:
        return flat
    usual = {
        taint.origin
        for (value, _), flag in zip(flat, flags, strict=True)
        if not flag and isinstance(value, Data)
        for taint in value.taints
        if taint.origin.kind == ARGUMENT and taint.known.holds
    }
    if not usual:
        return flat
    return [
        (Data(tuple(taint for taint in value.taints if taint.origin not in usual), value.text, value.truthy), facts)
        if flag and isinstance(value, Data)
        else (value, facts)
        for (value, facts), flag in zip(flat, flags, strict=True)
    ]


def pooled(values: Sequence[Value]) -> Data:
    """One `Data` that stands for any of the values."""
    first = values[0]
    if isinstance(first, Data) and values.count(first) == len(values):
        return first
    taints = distinct([taint for value in values for taint in taints_of(value)])
    truthy = all(isinstance(value, Data) and value.truthy for value in values)
    return Data(taints, _common_text([text_of(value) for value in values]), truthy)


def _common_text(texts: list[str]) -> str:
    if texts.count(texts[0]) == len(texts):
        return texts[0]
    start = commonprefix(texts)  # noqa: RUF071 (these are not paths)
    for quote in "'\"":
        if start.count(quote) % 2:
            start = start[: start.rindex(quote)]
    endings = {text[-1:] for text in texts}
    end = "/" if "/" in endings and endings <= {"/", HOLE} else " " if endings == {" "} else ""
    if len(tails := {text.rpartition(HOLE)[2] for text in texts}) == 1 and all(HOLE in text for text in texts):
        end = tail if not set(tail := tails.pop()) & set("'\"") and HOLE not in start else end
    return start.rstrip(HOLE) + HOLE + end


def text_of(value: Value) -> str:
    """What is known of the value as text, with `HOLE` for the rest."""
    if isinstance(value, Const):
        return HOLE if value.value is None or isinstance(value.value, bool) else str(value.value)
    if isinstance(value, Data):
        return value.text
    if isinstance(value, Either):
        present = [option for option in options_of(value) if not (isinstance(option, Const) and option.value is None)]
        return _common_text([text_of(option) for option in present] or [HOLE])
    return HOLE


def usual_value(value: Value) -> Value:
    """What a value is when the operator changes no setting, or its first option where that does not decide."""
    if not isinstance(value, Either):
        return value
    flags = unusual([facts for _, facts in value.options])
    usual = [option for (option, _), flag in zip(value.options, flags, strict=True) if not flag]
    informative = (
        each for each in usual if each is not UNKNOWN and not (isinstance(each, Const) and each.value is None)
    )
    return next(informative, usual[0])


def concatenated(parts: Sequence[Value]) -> Value:
    choices = [part for part in parts if isinstance(part, Either)]
    if len(choices) == 1 and len(parts) < 40 and _are_few(choices[0]):
        choice = choices[0]
        if sum(isinstance(option, Const) and option.value is not None for option, _ in choice.options):
            return either(
                [
                    (concatenated([option if part is choice else part for part in parts]), facts)
                    for option, facts in choice.options
                ]
            )
    if choices and _is_prose(parts):
        return _covering(parts, choices)
    text, exact, own_start = "", True, False
    taints: list[Taint] = []
    for part in parts:
        if not isinstance(part, Const):
            exact = False
            for taint in taints_of(part):
                if text:
                    marks = taint.marks | {AFTER_OWN} if own_start else taint.marks
                    taint = replace(taint, before=(text + taint.before)[:_MAX_BEFORE], marks=marks)
                elif taint.origin.kind == ARGUMENT and not taint.before and CONTAINED not in taint.known.holds:
                    own_start = True
                taints.append(taint)
        piece = text_of(part)
        exact = exact and piece != HOLE
        if len(text) + len(piece) > MAX_TEXT:
            piece, exact = HOLE, False
        text += piece[1:] if piece[:1] == HOLE == text[-1:] else piece
    if taints and any(map(_is_unaccounted, parts)):
        taints = [t if t.origin.kind == ARGUMENT else replace(t, marks=t.marks | {BESIDE_UNKNOWN}) for t in taints]
    return Const(text) if exact else Data(distinct(taints), text, bool(text.strip(HOLE)))


def _are_few(choice: Either) -> bool:
    """Or they are the places at which set-up looks for the release's own files."""
    return len(choice.options) <= 4 or any(text_of(each).startswith("%root") for each, _ in choice.options[:12])


def _is_unaccounted(part: Value) -> bool:
    return not isinstance(part, Const) and not taints_of(part, 1)


def _has_words(text: str) -> bool:
    """Some scripts put no space between them."""
    return text.count(" ") > 3 or (len(text) > 12 and not text.isascii())


def _is_prose(parts: Sequence[Value]) -> bool:
    """Sentences with a choice of constants in them, and nothing of the caller's."""
    if not any(isinstance(part, Either) and any(map(_is_spelled, options_of(part))) for part in parts):
        return False
    options = [option for part in parts for option in options_of(part)]
    if len(options) > MAX_OPTIONS or any(t.origin.kind == ARGUMENT for each in options for t in taints_of(each, 0)):
        return False
    return _has_words("".join(max(map(text_of, options_of(part)), key=len) for part in parts))


def _is_spelled(value: Value) -> bool:
    return bool(text_of(value).strip(HOLE))


def _covering(parts: Sequence[Value], choices: list[Either]) -> Value:
    """Not every combination, but enough texts that each option stands in one. The usual one comes first."""
    ordered = {}
    for choice in choices:
        usual = usual_value(choice)
        ordered[id(choice)] = sorted(choice.options, key=lambda path: path[0] is not usual)
    texts = []
    for position in range(max(map(len, ordered.values()))):
        chosen = {key: paths[position if position < len(paths) else 0] for key, paths in ordered.items()}
        settings = ({SETTINGS: facts[SETTINGS]} for _, facts in chosen.values() if SETTINGS in facts)
        text = concatenated([chosen[id(part)][0] if id(part) in chosen else part for part in parts])
        texts.append((text, reduce(both, settings, NO_FACTS)))
    return either(texts)


def not_text(value: Data) -> Data:
    """For a list or an object that was made of text."""
    return Data(tuple(replace(taint, marks=taint.marks - {STRING}) for taint in value.taints), value.text, value.truthy)
