"""A name that is looked up in a database's catalogue. A test of the answer is a test of the name."""

import re

from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import UNCERTAIN, External, Taint, string_of

_ASKED = "%asked"


def looked_up(machine: Machine, callee: External, invocation: Invocation) -> tuple[Taint, ...]:
    """What the result of this call says something of. A cursor remembers it until its rows are read."""
    method, cursor = callee.name.rpartition(".")[2], callee.parent
    if cursor is None or not machine.entry_time:
        return ()
    if method in machine.names.read_rows and (asked := cursor.keywords.pop(_ASKED, None)):
        return machine.derived([asked]).taints
    if method not in machine.names.ask:
        return ()
    cursor.keywords.pop(_ASKED, None)
    texts = (string_of(each) for each in (*invocation.arguments[:1], *cursor.arguments[:1]))
    words = {word for text in texts for word in re.findall(r"\w+", (text or "").lower())}
    if words.isdisjoint(machine.names.catalogue):
        return ()
    names = machine.derived(invocation.arguments, UNCERTAIN, view=f"part.{invocation.site.start}")
    if cursor.name.endswith(machine.names.cursor):
        cursor.keywords[_ASKED] = names
    return names.taints
