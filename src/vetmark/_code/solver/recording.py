"""Makes the summary of a call that is followed, and applies it to another."""

from collections.abc import Callable

from vetmark._code.solver.heap import Change, Notes
from vetmark._code.solver.knowledge import Facts, both
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.shapes import NoShape, Shape
from vetmark._code.solver.substitution import Call, Substitution
from vetmark._code.solver.table import Effects, Function, Recording, Summary
from vetmark._code.solver.values import External, Holder, Items, Record, Value, holds_argument, is_callable, string_of

PARTS_IN_A_STEP = 4
_PLACES_IN_A_STEP = 8
_TRIVIAL_STEPS = 20
_NO_LIMIT = 2**30


def changes_read(machine: Machine, function: Function, shape: Shape) -> list[Change]:
    """Those of the current handler by which a call of the function must be told from another."""
    function.state_read.update((each, "") for each in shape.lasting)
    changes = machine.heap.changed_state(function.state_read)
    machine.steps += len(changes) + machine.heap.places_changed // _PLACES_IN_A_STEP
    return [each for each in changes if _tells(each, shape)]


def _tells(change: Change, shape: Shape) -> bool:
    """Whether a call must be told apart by it. A client or a setting that was made on first use is always alike."""
    if change.replaces_code or type(change.holder) is Notes:
        return True
    if any(string_of(each) or is_callable(each) for each in change.values):
        return True
    return any(holds_argument(each) or (shape.holds_argument and isinstance(each, Items)) for each in change.values)


def record(
    machine: Machine,
    function: Function,
    call: Call,
    unseen: Facts,
    follow: Callable[[], Value],
    copier: type[Substitution],
) -> tuple[Value, Summary | None]:
    """Follows a call. Gives its result, and its summary if that can stand for other calls."""
    heap, table, recording = machine.heap, machine.table, Recording(call.caller.depth)
    outer = machine.refusing, machine.state_read, machine.names_tested, machine.cut_short
    machine.refusing, machine.state_read, machine.names_tested, machine.cut_short = set(), set(), {}, False
    start, thrown, addresses = machine.steps, len(machine.thrown), machine.addresses_tested
    allowed = machine.limit - start
    unread = [each for each in heap.changed_state() if not each.is_among(function.state_read)]
    before, mark = list(map(_unlogged, call.shape.objects)), heap.begin()
    table.recordings.append(recording)
    try:
        result = follow()
        written = heap.written(mark)
        grown = heap.first_lengths(mark)
    finally:
        table.recordings.pop()
        heap.keep(mark)
        inner, read, names, cut = machine.refusing, machine.state_read, machine.names_tested, machine.cut_short
        machine.refusing, machine.state_read, machine.names_tested, machine.cut_short = outer
        machine.cut_short |= cut
    given_or_old = [each for each in written if each[0].born < call.since or each[0] in call.shape.objects]
    writes: list[tuple[Value, str, Value]] = [(holder, name, holder.slots[name]) for holder, name in given_or_old]
    refusals = {frozenset(each.items()): each for each in machine.thrown[thrown:]}
    effects = Effects(result, machine.facts, [*refusals.values()], [*recording.sightings.values()], writes, [])
    left_by = None if machine.live else machine.left_by
    summary = Summary(call, effects, left_by, inner, read, names, machine.addresses_tested - addresses)
    summary.allowed, summary.rests_on = allowed if cut else None, recording.rests_on
    read.update((each, "") for each in call.shape.lasting)
    function.steps = max(machine.steps - start, function.steps // 2)
    function.state_read |= read

    changed: list[Holder | Items] = [*(holder for holder, _ in written), *grown]
    others = (each for each in changed if each.born >= call.since and each not in call.shape.objects)
    missed = any(map(holds_argument, others)) or any(e.is_among(read) and _tells(e, call.shape) for e in unread)
    whole = not missed
    for given, old in zip(call.shape.objects, before, strict=True):
        if _unlogged(given) != old:
            whole = whole and isinstance(given, Items)
            effects.lists += [(given, _as_it_is(given, 0, call))] if isinstance(given, Items) else []
    function.changes_data |= any(each in call.shape.objects and holds_argument(each) for each in changed)
    function.has_sightings |= bool(recording.sightings)
    effects.lists += [(each, _as_it_is(each, length, call)) for each, length in grown.items() if each.born < call.since]
    del machine.thrown[thrown:]
    _conclude(machine, summary, effects, unseen)
    if not whole or machine.steps - start < _TRIVIAL_STEPS:
        return result, None
    try:
        # The caller goes on to change what it was given, so the summary needs copies of its own.
        summary.effects = effects.under(copier(call, call, (machine.steps - start) * 2))
    except NoShape:
        return result, None
    return result, summary


def _unlogged(given: Value) -> object:
    """What a call may change of an object without the heap's knowing."""
    if isinstance(given, Items):
        return given.items, given.exact, given.if_empty
    return given.includes if isinstance(given, Record) else isinstance(given, External) and dict(given.keywords)


def _as_it_is(items: Items, start: int, call: Call) -> Items:
    return Items(call.time, items.items[start:], items.exact, items.if_empty)


def apply(machine: Machine, summary: Summary, call: Call, unseen: Facts, copier: type[Substitution]) -> Value:
    change = copier(summary.call, call, _NO_LIMIT)
    effects = summary.effects.under(change)
    machine.steps += 1 + change.parts // PARTS_IN_A_STEP
    for holder, name, value in effects.writes:
        if isinstance(holder, Holder):
            machine.heap.write(holder, name, value)
    for target, content in effects.lists:
        if isinstance(target, Items) and isinstance(content, Items):
            lasts = target.born < call.since
            machine.heap.grow(target, content.items if lasts else content.items[len(target.items) :])
            target.items, target.exact = target.items if lasts else content.items, target.exact and content.exact
            target.if_empty = target.if_empty if lasts else content.if_empty
    for depth in summary.rests_on:
        machine.table.rest_on(depth)
    machine.addresses_tested += summary.addresses_tested
    machine.cut_short |= summary.allowed is not None
    if summary.left_by:
        machine.leave(summary.left_by)
    _conclude(machine, summary, effects, unseen)
    return effects.result


def _conclude(machine: Machine, summary: Summary, effects: Effects, unseen: Facts) -> None:
    """`unseen` are the facts about the parameters that the call was not given."""
    machine.facts = both(unseen, effects.facts)
    machine.thrown += [both(unseen, each) for each in effects.thrown]
    machine.refusing |= summary.refusing
    machine.state_read |= summary.state_read
    machine.names_tested |= summary.names_tested
    for each in effects.sightings:
        machine.table.sight(each)
