"""Queries that a handler encodes, and then sends to a database's web interface."""

import re
from collections.abc import Iterator

from vetmark._code.library import Known
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import NONE, Data, Items, Taint, options_of, taints_of

_ENCODED = "encoded statements"
_STATEMENT = re.compile(
    r"\s*(?:(?:select|with)\s.{0,2000}\sfrom|insert\s+into|update\s.{0,200}\sset|delete\s+from)\s", re.I | re.S
)


def encodes(known: Known) -> bool:
    """As JSON or for a URL, which the other end undoes before it reads the query."""
    is_for_a_url = known.barrier is not None and "request-path" in known.barrier.clears
    return is_for_a_url or (known.summary is not None and known.summary.does in ("quote", "percent-encode"))


def _statements(call: Invocation, *selectors: str) -> Iterator[Data]:
    for value in call.select_all(selectors):
        yield from (e for e in options_of(value) if isinstance(e, Data) and e.taints and _STATEMENT.match(e.text))


class SentQueries:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine

    def _encoded(self) -> list[Data]:
        lists = options_of(self._machine.recall(_ENCODED) or NONE)
        return [item for each in lists if isinstance(each, Items) for item in each.items if isinstance(item, Data)]

    def note(self, encoding: Invocation) -> None:
        if found := list(_statements(encoding, "arg[0]", "arg[0].query|sql|statement|stmt|q")):
            self._machine.remember(_ENCODED, Items(self._machine.heap.clock, [*self._encoded(), *found]))

    def carried_by(self, request: Invocation) -> Iterator[tuple[Taint, str]]:
        """Each value in a statement that this request sends, with the statement's text."""
        if encoded := self._encoded():
            self._machine.remember(_ENCODED, NONE)
        carried = {taint.origin for value in request.select("all") for taint in taints_of(value)} if encoded else ()
        for statement in encoded:
            yield from ((taint, statement.text) for taint in statement.taints if taint.origin in carried)
        for statement in _statements(request, "arg[1].body", "arg[content|data]"):
            yield from ((taint, statement.text) for taint in statement.taints)
