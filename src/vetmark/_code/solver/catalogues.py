"""A name that is looked up in a database's catalogue or in a table. A test of the answer is a test of the name."""

import re
from collections.abc import Sequence

from vetmark._code.solver.checks import ANSWER, arguments_in, learn
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.knowledge import JUST_STORED, NO_FACTS, STORED, Facts, Knowledge, both
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import (
    NONE,
    REPLY,
    UNCERTAIN,
    Data,
    External,
    Holder,
    Record,
    Taint,
    Value,
    string_of,
    taints_of,
)
from vetmark._code.source_file import Site

_ASKED = "%asked"
_BY_KEY = re.compile(r"\s*select\s(?!\s*(?:count|exists))[^;]{1,2000}\swhere\s+[\w.\"]+ ?= ?[?%:@$]", re.I)
_PLACEHOLDER = re.compile(r"\?|%s|(?<![\w:])[:@$]\w")
_INSERTS = re.compile(r"\s*(?:insert|replace)\s", re.I)
_JUST_STORED = Knowledge(frozenset({JUST_STORED}))


def answer_to(machine: Machine, keys: Sequence[Value]) -> Data:
    """What a look-up by these gives, where nothing is known of what is stored."""
    return machine.derived([Data(tuple(arguments_in(machine.derived(keys))))], UNCERTAIN, REPLY, ANSWER, view=REPLY)


def when_among_keys(table: Holder, key: Value, site: Site) -> Facts:
    """What follows from a table having the key. Nothing does if this very call may have put it there."""
    added = {taint.origin for taint in taints_of(table.slots.get("%keys", NONE))}
    is_own = Record.FACTORY in table.slots or any(taint.origin in added for taint in arguments_in(key))
    return NO_FACTS if is_own else learn(key, site, "look-up", frozenset({STORED}))


def looked_up(machine: Machine, callee: External, invocation: Invocation) -> tuple[Taint, ...]:
    """What the result of this call says something of. A cursor remembers it until its rows are read."""
    method, cursor = callee.name.rpartition(".")[2], callee.parent
    if cursor is None or not machine.entry_time:
        return ()
    if method in machine.names.read_rows and (asked := cursor.keywords.pop(_ASKED, None)):
        return machine.derived([asked]).taints
    if "finds-by-key" in machine.library.about(callee.name).traits:
        return answer_to(machine, invocation.select("all")).taints
    texts = [string_of(each) or "" for each in (*invocation.arguments[:1], *cursor.arguments[:1])]
    if any(map(_INSERTS.match, texts)):
        inserted = arguments_in(machine.derived(invocation.arguments))
        machine.facts = both(machine.facts, {(each.origin, ""): _JUST_STORED for each in inserted})
    if method not in machine.names.ask:
        return ()
    cursor.keywords.pop(_ASKED, None)
    words = {word for text in texts for word in re.findall(r"\w+", text.lower())}
    if not words.isdisjoint(machine.names.catalogue):
        names = machine.derived(invocation.arguments, UNCERTAIN, view=f"part.{invocation.site.start}")
    elif any(_BY_KEY.match(text) and len(_PLACEHOLDER.findall(text)) == 1 for text in texts):
        names = answer_to(machine, invocation.arguments)
    else:
        return ()
    if cursor.name.endswith(machine.names.cursor):
        cursor.keywords[_ASKED] = names
    return names.taints
