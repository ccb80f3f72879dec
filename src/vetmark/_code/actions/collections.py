"""Actions on lists and mappings."""

from collections.abc import Hashable
from functools import partial

from vetmark._code.schemas.plain import from_json
from vetmark._code.solver.branching import Fork
from vetmark._code.solver.checks import EMPTY, MAYBE, PARSED, negated, outcomes, result, when_absent
from vetmark._code.solver.containers import element_of, entries_of, one_item, spread_items, store
from vetmark._code.solver.fixed_point import placements
from vetmark._code.solver.joins import any_of, either, informed, not_text
from vetmark._code.solver.knowledge import ARGUMENT, NO_FACTS, TOOL_NAME, Facts, both, meet
from vetmark._code.solver.loops import repeat, rounds_for
from vetmark._code.solver.members import first_read_at, get_item, length_of
from vetmark._code.solver.settings import is_settings, setting
from vetmark._code.solver.spreading import spread_record
from vetmark._code.solver.use import Use, action
from vetmark._code.solver.values import (
    CHANGED,
    FALSE,
    MANY,
    NONE,
    POSITIVE,
    TRUE,
    UNKNOWN,
    Closure,
    Const,
    Data,
    External,
    Holder,
    Items,
    Record,
    Value,
    holds_argument,
    is_callable,
    is_none,
    options_of,
    paths_of,
    string_of,
    taints_of,
)

_FEW_LETTERS = 12
"""A slice as short as this is taken to see how a text starts or ends."""


@action("list")
def _list(use: Use) -> Value | None:
    if is_none(use[0]):
        return use.items([], True)
    made = use.items(*spread_items(use.machine, use[0]))
    made.if_empty = use[0].if_empty if isinstance(use[0], Items) else NO_FACTS
    return _map(Use(use.machine, use.invocation, use.summary, [made, use[1]])) if is_callable(use[1]) else made


@action("length", pure=True)
def _length(use: Use) -> Value:
    return length_of(use.machine, use[0])


@action("append")
def _append(use: Use) -> Value | None:
    """`value` is `spread` to add the operand's items, or `start` to add at the start."""
    machine, added = use.machine, list(use.operands[1:])
    if use.summary.value == "spread":
        added, exact = spread_items(machine, use[1])
    else:
        exact = use.invocation.more_arguments is None
        # `push("--glob", word)` gives each word an option of its own.
        added = [one_item(each) for each in added] if exact and len(added) > 1 else added
    targets = [option for option in options_of(use[0]) if isinstance(option, Items)]
    for target in targets:
        if (
            use.invocation.name.endswith(".add")
            and (text := string_of(use[1]))
            and text in map(string_of, target.items)
        ):
            continue
        noted = [machine.noted(each, use.site, "added to a list") for each in added]
        machine.heap.grow(target, noted, at_start=use.summary.value == "start")
        target.exact = target.exact and exact
    return UNKNOWN if targets else None


@action("grown")
def _grown(use: Use) -> Value:
    """The list with the second operand's items added, in place where it is known."""
    if not isinstance(use[0], Items):
        return use.then("concat", use[0], use[1])
    use.machine.heap.grow(use[0], spread_items(use.machine, use[1])[0])
    return use[0]


@action("slice", pure=True)
def _slice(use: Use) -> Value:
    bounds = [each.value if isinstance(each, Const) else UNKNOWN for each in (use[1], use[2])]
    start, end = (each if isinstance(each, int) else None for each in bounds)
    known = UNKNOWN not in bounds
    if isinstance(use[0], Items):
        exact = use[0].exact and known
        items = use[0].items
        leading = next((n for n, item in enumerate(items) if not isinstance(item, Const)), len(items))
        return use.items(items[start:end] if exact else items[min(max(start or 0, 0), leading) :], exact)
    if (text := string_of(use[0])) is not None:
        return Const(text[start:end]) if known else UNKNOWN
    if start == 0 and end == 1:
        return use.machine.derived([use[0]], view="first")
    if -_FEW_LETTERS <= (start or 0) < 0 or (POSITIVE in options_of(use[1]) and is_none(use[2])):
        return use.machine.derived([use[0]], view="ending")
    if 0 < (end or 0) <= _FEW_LETTERS or POSITIVE in options_of(use[2]):
        return use.machine.derived([use[0]], view=f"part.{use.site.start}")
    return use.machine.derived([use[0]])


@action("splice")
def _splice(use: Use) -> Value:
    """Adds the operands after the second and the third, and gives the part that those name."""
    part = use.then("slice", *use.operands[:3])
    if use.operands[3:]:
        use.then("append", use[0], *use.operands[3:])
    return part


@action("element")
def _element(use: Use) -> Value | None:
    """`value` is the position, where the method implies one."""
    if isinstance(use[0], (Record, Data)) and string_of(use[1]):
        found = _get(use)
        _delete(use)
        return found
    position = use[1] if isinstance(use[1], Const) and not is_none(use[1]) else Const(use.summary.value)
    if isinstance(use[0], Items) and use.summary.value is not None:
        use[0].exact = use[0].exact and "at" in use.invocation.name
    item = get_item(use.machine, use[0], UNKNOWN if is_none(position) else position, use.site)
    if isinstance(item, Data) and item.taints and all(each.view.startswith("part.") for each in item.taints):
        # Each call takes another piece off the list.
        return use.machine.derived([item], view=f"part.{use.site.start}")
    return item


@action("delete")
def _delete(use: Use) -> Value:
    """Only the caller's value goes. That the field was there still counts."""
    owner, name = use[0], string_of(use[1])
    if isinstance(owner, Record) and name and holds_argument(owner.slots.get(name, NONE)):
        use.machine.heap.write(owner, name, NONE)
    return UNKNOWN


def _each(use: Use) -> tuple[list[tuple[Value, Value]], bool]:
    """Each item, with what the function makes of it."""
    machine = use.machine
    if isinstance(use[0], Record) and "%map" in use[0].slots:
        pairs, exact = [(value, key) for key, value in entries_of(machine, use[0])], False
    else:
        items, exact = spread_items(machine, use[0])
        pairs = [(item, UNKNOWN) for item in (items if exact else rounds_for(machine, items, exact)[0])]
    results: list[tuple[Value, Value]] = []

    def run() -> Value:
        for item, key in pairs:
            if results and machine.spent:
                machine.cut_short = True
                break
            before = machine.facts
            made = use.call(use[1], item, key) if not is_none(use[1]) else item
            if machine.live:
                results.append((item, made))
            else:
                machine.facts, machine.live = before, True
        return UNKNOWN

    if not exact and machine.entry_time and isinstance(function := use[1], Closure):
        repeat(machine, function.scope, function.node, [item for item, _ in pairs], run)
    else:
        run()
    return results, exact and not machine.spent


@action("map")
def _map(use: Use) -> Value:
    """`value = "flat"` spreads each result."""
    results, exact = _each(use)
    made = [each for _, each in results]
    if use.summary.value == "flat":
        is_plain = not use.machine.entry_time and all(isinstance(each, Items) and each.exact for each in made)
        made, exact = _flattened(use, made), exact and is_plain
    mapped = use.items(made, exact)
    mapped.if_empty = use[0].if_empty if isinstance(use[0], Items) else NO_FACTS
    return mapped


def _flattened(use: Use, values: list[Value]) -> list[Value]:
    inner = (option for value in values for option in options_of(value))
    return [item for each in inner for item in (each.items if isinstance(each, Items) else [each])][:5000]


@action("flatten")
def _flatten(use: Use) -> Value:
    return use.items(_flattened(use, [item for each in use.operands for item in spread_items(use.machine, each)[0]]))


def _verdicts(use: Use) -> tuple[list[tuple[Value, Facts | None, Facts | None]], bool]:
    results, exact = _each(use)
    if isinstance(use[1], Closure) and use[1].node.is_async:
        results = [(item, TRUE) for item, _ in results]
    return [(item, *outcomes(use.machine, made, use.site)) for item, made in results], exact


def _all(facts: list[Facts | None]) -> Facts:
    total = NO_FACTS
    for each in facts:
        total = both(total, each or NO_FACTS)
    return total


@action("filter")
def _filter(use: Use) -> Value:
    verdicts, exact = _verdicts(use)

    def passed(item: Value, facts: Facts) -> Value:
        if isinstance(item, Items) and item.exact and len(item.items) == 2 and holds_argument(item):
            return use.items([informed(each, facts) for each in item.items], True)
        return informed(item, facts)

    kept = [passed(item, if_true) for item, if_true, _ in verdicts if if_true is not None]
    made = use.items(kept, exact and all(None in pair for _, *pair in verdicts))
    made.if_empty = _all([if_false for _, _, if_false in verdicts])
    return made


@action("find")
def _find(use: Use) -> Value:
    verdicts, _ = _verdicts(use)
    paths: list[tuple[Value, Facts]] = []
    for item, if_true, if_false in verdicts:
        if if_true is not None:
            paths.append((one_item(item), if_true))
            if if_false is None:
                return either(paths)
    return either([*paths, (NONE, _all([if_false for _, _, if_false in verdicts]))])


@action("some")
def _some(use: Use) -> Value:
    """`value = "every"` turns it round."""
    verdicts, exact = _verdicts(use)
    every = use.summary.value == "every"
    pairs = [(if_false, if_true) if every else (if_true, if_false) for _, if_true, if_false in verdicts]
    hits = [hit for hit, _ in pairs if hit is not None]
    found: Value
    if exact and any(miss is None for _, miss in pairs):
        found = TRUE
    elif not hits:
        found = FALSE if exact or pairs else MAYBE
    else:
        # One item of the caller's that passes says nothing of the others.
        own = {taint.origin for taint in taints_of(use[0], 1) if MANY in taint.marks or not isinstance(use[0], Items)}
        hit = {key: known._replace(holds=EMPTY) if key[0] in own else known for key, known in meet(hits).items()}
        found = result(hit, _all([miss for _, miss in pairs]))
    return negated(use.machine, found, use.site) if every else found


@action("reduce")
def _reduce(use: Use) -> Value:
    total = use[2] if len(use.operands) > 2 else UNKNOWN
    machine, (items, exact) = use.machine, spread_items(use.machine, use[0])
    seen: set[Hashable] = set()
    while True:
        seen |= placements([(None, total)])
        for item in items:
            total = use.call(use[1], total, item)
            machine.live = True
        if exact or placements([(None, total)]) <= seen:
            return total


@action("next")
def _next(use: Use) -> Value:
    empty = use[0].if_empty if isinstance(use[0], Items) else NO_FACTS
    found = one_item(element_of(use.machine, use[0]))
    if isinstance(use[0], Items) and not use[0].items:
        return use[1] if use[0].exact else UNKNOWN
    return either([(found, NO_FACTS), (use[1], empty)]) if len(use.operands) > 1 else found


@action("enumerate")
def _enumerate(use: Use) -> Value:
    items, exact = spread_items(use.machine, use[0])
    return use.items([use.items([UNKNOWN, item], True) for item in items], exact)


@action("zip")
def _zip(use: Use) -> Value:
    spread = [spread_items(use.machine, each) for each in use.operands]
    if all(exact for _, exact in spread):
        return use.items([use.items(row, True) for row in zip(*(items for items, _ in spread), strict=False)], True)
    return use.items([use.items([any_of(items) for items, _ in spread], True)])


@action("record")
def _record(use: Use) -> Value:
    """A mapping from pairs, another mapping or keywords. `value = "map"` makes one that iterates as pairs,
    and `"default"` one whose first operand makes its missing items.
    """
    machine, made = use.machine, use.record()
    if isinstance(use[0], Items):
        for pair in use[0].items:
            key, value = (get_item(machine, pair, Const(position), use.site) for position in (0, 1))
            store(machine, made, key, value)
    elif not is_none(use[0]) and not is_callable(use[0]):
        spread_record(machine, made, use[0])
    made.slots.update(use.invocation.keywords)
    made.includes = [*made.includes, *use.invocation.more_keywords]
    if use.summary.value == "default" and not is_none(use[0]):
        made.slots[Record.FACTORY], made.includes = use[0], []
    if use.summary.value == "map":
        made.slots["%map"] = TRUE
    return made


@action("keys-from")
def _keys_from(use: Use) -> Value:
    made = use.record()
    for key in spread_items(use.machine, use[0])[0]:
        store(use.machine, made, key, use[1])
    return made


@action("copy", pure=True)
def _copy(use: Use) -> Value:
    if isinstance(use[0], Items):
        return use.items(use[0].items, use[0].exact)
    if not isinstance(use[0], Record):
        return use[0]
    made = use.record()
    made.slots = {name: value for name, value in use[0].slots.items() if name != "%base"}
    made.includes = use[0].includes
    return made


@action("without", pure=True)
def _without(use: Use) -> Value:
    """A copy of an object, less the fields that the other operands name, alone or in a list."""
    made = _copy(use) or UNKNOWN
    if isinstance(made, Record):
        keys = (key for each in use.operands[1:] for key in (each.items if isinstance(each, Items) else [each]))
        for name in filter(None, map(string_of, keys)):
            made.slots.pop(name, None)
    return made


@action("merge")
def _merge(use: Use) -> Value | None:
    target = use[0]
    if isinstance(target, Items):
        use.machine.heap.grow(target, spread_items(use.machine, use[1])[0])
    elif isinstance(target, Record):
        for source in use.operands[1:]:
            spread_record(use.machine, target, source)
        for name, value in use.invocation.keywords.items():
            use.machine.heap.write(target, name, value)
    elif isinstance(target, Holder):
        for key, value in (entry for source in use.operands[1:] for entry in entries_of(use.machine, source)):
            store(use.machine, target, key, value)
    return target if isinstance(target, (Holder, Items)) else None


@action("entries")
def _entries(use: Use) -> Value:
    """`value` is `keys` or `values` for one side only."""
    entries, side = entries_of(use.machine, use[0]), use.summary.value
    exact = isinstance(use[0], Record) and all(isinstance(key, Const) for key, _ in entries)
    return use.items(
        [
            key if side == "keys" else value if side == "values" else use.items([key, value], True)
            for key, value in entries
        ],
        exact,
    )


@action("get", pure=True)
def _get(use: Use) -> Value | None:
    """The operands are the mapping, the key and a default."""
    machine, owner = use.machine, use[0]
    default = use.invocation.keywords.get("default", use[2])
    if is_settings(machine, owner):
        return setting(machine, use[1], default, use.site)
    if isinstance(owner, Data) and not owner.taints and taints_of(use[1]):
        return None
    found = first_read_at(owner, get_item(machine, owner, use[1], use.site), use.site)
    if is_none(default):
        return found
    paths = list(paths_of(found))
    maybe_absent = any(isinstance(value, (Data, External)) for value, _ in paths)
    paths = [(default if is_none(value) else value, facts) for value, facts in paths]
    absent = when_absent(found, string_of(use[1])) if isinstance(owner, Data) else NO_FACTS
    return either([*paths, *([(default, absent)] if maybe_absent else [])])


@action("setting")
def _setting(use: Use) -> Value:
    return setting(use.machine, use[0], use.invocation.keywords.get("default", use[1]), use.site)


@action("set")
def _set(use: Use) -> Value | None:
    """`value = "default"` keeps what is there, and gives it."""
    if not isinstance(use[0], Holder):
        return None
    key = string_of(use[1])
    if use.summary.value == "default" and key in use[0].slots:
        return use[0].slots[key]
    store(use.machine, use[0], use[1], use[2])
    return use[2] if use.summary.value == "default" else use[0]


@action("parse-json", pure=True)
def _parse_json(use: Use) -> Value:
    """Fields of what the caller sent as JSON text are the caller's too."""
    if (text := string_of(use[0])) is not None:
        return from_json(use.machine, text, use.site)
    taints = taints_of(use[0])
    # Only the whole message holds the tool's name.
    if use.machine.incoming and (not taints or any(each.origin.kind == TOOL_NAME for each in taints)):
        request, use.machine.incoming = use.machine.incoming, None
        return request
    if isinstance(use[0], Data) and all(t.origin.kind == ARGUMENT and CHANGED not in t.marks for t in use[0].taints):
        return not_text(use[0])
    return not_text(use.machine.derived([use[0]], PARSED))


@action("maybe-call")
def _maybe_call(use: Use) -> Value:
    """Calls the second operand, if at all, on a path of its own, as `catch` does. Gives the first."""
    machine = use.machine
    start, fork = machine.facts, Fork(machine)
    fork.skip(start, use[0])
    if is_callable(use[1]):
        fork.arm(start, partial(use.call, use[1], UNKNOWN))
    return fork.join()


@action("pack")
def _pack(use: Use) -> Value:
    """A list of the operands."""
    return use.items(use.operands, use.invocation.more_arguments is None)


@action("changed-copy")
def _changed_copy(use: Use) -> Value | None:
    """The operands are an object and a mapping of its new fields. Keywords are such fields too."""
    if not isinstance(use[0], Record):
        return use[0]
    made = Record(use.machine.heap.clock, use.site, use[0].of)
    made.slots, made.includes = {**use[0].slots, **use.invocation.keywords}, use[0].includes
    spread_record(use.machine, made, use[1])
    return made
