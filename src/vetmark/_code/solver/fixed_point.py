"""When a loop or a recursion has been followed far enough: once another round would bring no argument anywhere new."""

from collections.abc import Hashable, Iterable

from vetmark._code.solver.knowledge import ARGUMENT
from vetmark._code.solver.values import HANDLER_TIME, UNCERTAIN, Const, Data, Either, External, Items, Record, Value

_TOLD_APART = 3
"""Fields below this depth, in a value or in an argument, count as one. That bounds the rounds."""


def placements(values: Iterable[tuple[Hashable, Value]], *, certain: bool = False) -> set[Hashable]:
    """Which argument stands where in these values, and with what known of it. What set-up made is left out."""
    found: set[Hashable] = set()
    seen: set[tuple[Value, Hashable]] = set()
    waiting: list[tuple[tuple[Hashable, ...], Value]] = [((place,), value) for place, value in values]
    for path, value in waiting:
        if type(value) is Data or type(value) is External:
            for each in value.taints:
                if each.origin.kind == ARGUMENT and not (certain and UNCERTAIN in each.marks):
                    found.add((path, each.origin.path[:2], each.known.holds, UNCERTAIN in each.marks))
        elif type(value) is Either:
            waiting += [(path, option) for option, _ in value.options]
        elif isinstance(value, (Items, Record)) and value.born >= HANDLER_TIME and (value, path[0]) not in seen:
            seen.add((value, path[0]))
            slots = value.slots.items() if isinstance(value, Record) else ()
            others = value.includes if isinstance(value, Record) else value.items
            waiting += [((*path, name)[:_TOLD_APART], inner) for name, inner in slots]
            waiting += [((*path, "")[:_TOLD_APART], inner) for inner in others]
    return found


def unlike(items: list[Value]) -> list[Value]:
    """One of each kind, from a list into which several paths have put much the same thing."""
    return items if len(items) < 2 else list({kind_of(each): each for each in reversed(items)}.values())[::-1]


def kind_of(value: Value, depth: int = 0) -> Hashable:
    """The same for values that can only lead to the same findings."""
    if type(value) is Const:
        # Sentences are for the reply. Words may decide something.
        return "" if depth and str(value.value).count(" ") > 2 else (value.value,)
    if type(value) is Data:
        return value.text, *((each.origin, each.view, each.marks, each.known.holds) for each in value.taints)
    if type(value) is External:
        return value.name, value.site, *(each.origin for each in value.taints)
    if type(value) is Either:
        return frozenset(kind_of(option, depth) for option, _ in value.options)
    if not isinstance(value, (Record, Items)) or value.born < HANDLER_TIME:
        return value
    if depth >= 2:
        return getattr(value, "site", None), frozenset(placements([(None, value)]))
    if isinstance(value, Items):
        return tuple(kind_of(each, depth + 1) for each in value.items)
    return value.site, *(kind_of(each, depth + 1) for each in (*value.slots.values(), *value.includes))
