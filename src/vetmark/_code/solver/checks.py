"""What the outcomes of a test establish. A guard is judged by these, never by its name."""

from vetmark._code.solver.containers import is_old
from vetmark._code.solver.joins import either
from vetmark._code.solver.knowledge import (
    ADDRESS_CHECKED,
    ARGUMENT,
    ENVIRONMENT,
    HARMLESS,
    HOST_FIXED,
    NO_DASH,
    NO_FACTS,
    STORED,
    Check,
    Facts,
    Key,
    Knowledge,
    both,
    meet,
    needs_setting,
    safe_for,
)
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import (
    CHANGED,
    DECODED,
    FALSE,
    INSPECTED,
    REPLY,
    TRUE,
    UNCERTAIN,
    UNKNOWN,
    Const,
    Data,
    Either,
    External,
    Items,
    Record,
    Taint,
    Value,
    is_none,
    options_of,
    paths_of,
    taints_of,
)
from vetmark._code.source_file import Site

EMPTY: frozenset[str] = frozenset()
MAYBE = Either([(TRUE, NO_FACTS), (FALSE, NO_FACTS)])
FIXED_ENDING = safe_for("ending")
"""As a file's name, it has one of the endings that the server accepts."""
FIXED_ORIGIN = safe_for("origin")
"""As a Host or Origin header, in which no user name can stand, it names a host of the server's choice."""
DOUBLED, BACKSLASHED = "doubled", "backslashed"
"""How its quotes were escaped, which suits some dialects only."""
ANSWER = "answer"
"""A mark. The value is what a look-up by the argument gave, and holds none of its text."""
PARSED = "parsed"
"""A mark. It was read as JSON or the like, so it may be an object."""
_OF_THE_WHOLE = {
    "host": Knowledge(frozenset({HOST_FIXED})),
    "ending": Knowledge(FIXED_ENDING),
    "scheme": Knowledge(frozenset({NO_DASH})),
}
_HARMLESS = Knowledge(frozenset({HARMLESS}))
_WHOLE_VIEWS = ("", "piece")


def arguments_in(value: Value) -> list[Taint]:
    """Those of which a test of the value says something."""
    taints = taints_of(value, 1)
    return [each for each in taints if each.origin.kind == ARGUMENT and REPLY not in each.marks] if taints else []


def key_of(taint: Taint) -> Key:
    return taint.origin, "" if taint.view in _WHOLE_VIEWS else taint.view


def learn(
    value: Value, site: Site, kind: str, gives: frozenset[str], *, passed: bool = True, whole: bool = False
) -> Facts:
    """`whole` is for a test of one part that says something of all, as that of a URL's host does."""
    known = Knowledge(gives if passed else EMPTY, frozenset({Check(kind, site, passed, gives if passed else EMPTY)}))
    facts = {}
    for taint in arguments_in(value):
        key = (taint.origin, "") if whole and taint.view != "member" else key_of(taint)
        facts[key] = known
        if DECODED in taint.marks and not key[1]:
            facts[taint.origin, DECODED] = known
    return facts


def result(if_true: Facts, if_false: Facts) -> Value:
    return Either([(TRUE, if_true), (FALSE, if_false)]) if if_true or if_false else MAYBE


def tested(
    machine: Machine,
    value: Value,
    site: Site,
    kind: str,
    gives: frozenset[str],
    *,
    on: bool = True,
    whole: bool = False,
) -> Value:
    """The result of a test that establishes `gives` when it comes out as `on`."""
    if (address := address_test(machine, value, site)) is not None:
        return result(address, address)
    good = learn(value, site, kind, gives, whole=whole)
    bad = learn(value, site, kind, gives, passed=False, whole=whole)
    return result(good, bad) if on else result(bad, good)


def address_test(machine: Machine, value: Value, site: Site) -> Facts | None:
    if not any(taint.view == "address" for taint in arguments_in(value)):
        return None
    machine.addresses_tested += 1
    return learn(value, site, "address", frozenset({ADDRESS_CHECKED}), whole=True)


def among_fixed(value: Value) -> Facts:
    """What follows from a value being one that the caller did not choose."""
    facts: dict[Key, Knowledge] = {}
    for taint in arguments_in(value):
        facts[key_of(taint)] = _HARMLESS
        if taint.view in _OF_THE_WHOLE:
            facts[taint.origin, ""] = _OF_THE_WHOLE[taint.view]
    return facts


def when_found(answer: Value, site: Site) -> Facts:
    """What follows from a look-up having given something."""
    asked = [each for each in taints_of(answer, 0) if ANSWER in each.marks and each.origin.kind == ARGUMENT]
    known = Knowledge(frozenset({STORED}), frozenset({Check("look-up", site, True, frozenset({STORED}))}))
    return {(taint.origin, ""): known for taint in asked} if asked else NO_FACTS


def when_absent(field: Value, name: str | None) -> Facts:
    """What follows from a default being taken for the caller's field of this name."""
    own = tuple(each for each in taints_of(field, 0) if each.origin.path[-1:] == (name,) and CHANGED not in each.marks)
    return among_fixed(Data(own)) if own else NO_FACTS


def if_filled(value: Value) -> Facts:
    """A list that holds nothing but parts of a setting is empty until the operator gives that."""
    lists = [each for each in options_of(value) if not is_none(each)]
    if not all(isinstance(each, Items) for each in lists):
        return NO_FACTS
    items = (option for each in lists if isinstance(each, Items) for item in each.items for option in options_of(item))
    origins = {frozenset(taint.origin for taint in taints_of(item, 0)) for item in items}
    if len(origins) != 1 or len(only := origins.pop()) != 1 or (origin := min(only)).kind != ENVIRONMENT:
        return NO_FACTS
    return needs_setting(origin.path[0]) if origin.path else NO_FACTS


def same_folder(relative: Value) -> Facts:
    """An empty relative path is the allowed folder itself."""
    return {(taint.origin, ""): _HARMLESS for taint in arguments_in(relative)}


def restrict(machine: Machine, value: Value, site: Site) -> Value:
    """For a conversion that throws unless the value is a number or one of a fixed set."""
    machine.facts = both(machine.facts, address_test(machine, value, site) or among_fixed(value))
    return UNKNOWN


def outcomes(machine: Machine, value: Value, site: Site) -> tuple[Facts | None, Facts | None]:
    """What is learned if the value is truthy, and if it is not. None where that cannot be."""
    if isinstance(value, Const):
        return (NO_FACTS, None) if value.value else (None, NO_FACTS)
    if value is UNKNOWN or value is MAYBE:
        return NO_FACTS, NO_FACTS
    can_be_empty = machine.program.front_ends[site.file.language].empty_is_false
    if can_be_empty and isinstance(value, (Either, Items)) and (filled := if_filled(value)):
        return filled, NO_FACTS
    if isinstance(value, Either):
        truthy, falsy = [], []
        for option, facts in value.options:
            if_true, if_false = outcomes(machine, option, site)
            if if_true is not None:
                truthy.append(both(facts, if_true))
            if if_false is not None:
                falsy.append(both(facts, if_false))
        return meet(truthy) if truthy else None, meet(falsy) if falsy else None
    if isinstance(value, (Data, External)):
        if isinstance(value, Data) and value.truthy:
            return NO_FACTS, None
        if not value.taints:
            return NO_FACTS, NO_FACTS
        if (address := address_test(machine, value, site)) is not None:
            return address, address
        taints = arguments_in(value)
        if not taints and (found := when_found(value, site)):
            return found, NO_FACTS
        if any(INSPECTED in taint.marks for taint in taints):
            return outcomes(machine, tested(machine, value, site, "host-text", EMPTY, on=False, whole=True), site)
        if any(taint.view == "relative" for taint in taints):
            return NO_FACTS, same_folder(value)
        if any(UNCERTAIN in taint.marks for taint in taints):
            passed = learn(value, site, "unknown", EMPTY, whole=True)
            return passed, learn(value, site, "unknown", EMPTY, passed=False, whole=True)
        if not taints and value.taints and all(taint.origin.kind == "environment" for taint in value.taints):
            return NO_FACTS, None if CHANGED not in value.taints[0].marks else NO_FACTS
        return NO_FACTS, {key_of(taint): _HARMLESS for taint in taints}
    if can_be_empty and isinstance(value, Items):
        if value.exact and not is_old(machine, value):
            return (NO_FACTS, None) if value.items else (None, NO_FACTS)
        return NO_FACTS, None if value.exact and value.items else value.if_empty
    if can_be_empty and isinstance(value, Record) and not value.of and not value.slots:
        return NO_FACTS, NO_FACTS
    return NO_FACTS, None


def narrowed(machine: Machine, value: Value, truth: bool, site: Site) -> Value:
    """The value, given that it is truthy or that it is not."""
    kept = []
    for option, facts in paths_of(value):
        learned = outcomes(machine, option, site)[0 if truth else 1]
        if learned is not None:
            if isinstance(option, (Data, External)) and not truth:
                option = FALSE
            elif isinstance(option, Data) and not option.truthy:
                option = Data(option.taints, option.text, True)
            kept.append((option, both(facts, learned)))
    return either(kept) if kept else value


def negated(machine: Machine, value: Value, site: Site) -> Value:
    if_true, if_false = outcomes(machine, value, site)
    if if_true is None or if_false is None:
        return TRUE if if_true is None else FALSE
    return result(if_false, if_true)
