"""Where code may register a tool: by an SDK's call, or by a helper of the server's own that was seen to."""

import re
from bisect import bisect_left
from collections.abc import Iterable

from tree_sitter import Node

from vetmark._code.library import library_of
from vetmark._code.registration.records import Registration
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import Closure
from vetmark._code.source_file import Site, SourceFile, pattern

_NEAREST_CALLS = 3
_MAX_HELPERS = 20
_LEAST_USES = 3
_TELLING_NAME = re.compile(r"(?=\w{6,80}$)\w+[A-Z_]\w+", re.ASCII)
"""A single word, such as `create`, is too likely to be something else's as well."""


class Markers:
    def __init__(self) -> None:
        self.uses: dict[str, set[Site]] = {}
        """By a function's name, the calls of it that led to a tool."""
        self._helpers: list[str] = []
        self._offsets: dict[SourceFile, list[int]] = {}

    def note(self, registrations: Iterable[Registration]) -> None:
        for caller in (each.caller for each in registrations if each.kind == "tool"):
            for _ in range(_NEAREST_CALLS):
                if caller:
                    self.uses.setdefault(caller.name, set()).add(caller.site)
                    caller = caller.outer

    def learn_helpers(self) -> bool:
        names = (name for name, sites in self.uses.items() if len(sites) >= _LEAST_USES)
        self._helpers = [name for name in names if _TELLING_NAME.fullmatch(name) and name[:2] != "__"][:_MAX_HELPERS]
        self._offsets.clear()
        return bool(self._helpers)

    def helper_calls(self, file: SourceFile) -> list[tuple[str, int]]:
        """Each with the offset of the name."""
        if not self._helpers or file.language not in ("python", "javascript"):
            return []
        found = pattern(rf"(def |function |async )?\b({'|'.join(self._helpers)})\)?\(").finditer(file.data)
        return [(each[2].decode(), each.start(2)) for each in found if not (each[1] or b"").strip()]

    def offsets(self, file: SourceFile) -> list[int]:
        if file not in self._offsets:
            known = [match.start() for match in library_of(file.language).markers.finditer(file.data)]
            self._offsets[file] = sorted([*known, *(offset for _, offset in self.helper_calls(file))])
        return self._offsets[file]

    def are_in(self, closure: Closure) -> bool:
        offsets = self.offsets(closure.file)
        position = bisect_left(offsets, closure.node.start)
        return position < len(offsets) and offsets[position] < closure.node.end


def is_never_used(machine: Machine, helper: Closure) -> bool:
    """A helper that nothing calls registers nothing, though running it blind gives a tool with no name."""
    names = [helper.node.name.encode()]
    node = machine.program.tree(helper.file).root_node.descendant_for_byte_range(helper.node.start, helper.node.end)
    while node := node and node.parent:
        if node.type in ("function_definition", "function_declaration") and (name := node.child_by_field_name("name")):
            names.append(helper.file.data[name.start_byte : name.end_byte])
    return any(_stands_once(machine, name) for name in names if name not in (b"", b"constructor") and name[:2] != b"__")


def _stands_once(machine: Machine, name: bytes) -> bool:
    mentions = 0
    for file in (scope.file for scope in machine.modules.values() if name in scope.file.data):
        root = machine.program.tree(file).root_node
        for match in re.finditer(rb"\b%s\b" % re.escape(name), file.data):
            node = root.descendant_for_byte_range(*match.span())
            mentions += bool(node and node.byte_range == match.span() and not _only_passes_on(node))
            if mentions > 1:
                return False
    return True


def _only_passes_on(name: Node) -> bool:
    """Whether it stands in an import or an export under its own name."""
    above = name.parent.parent if name.parent and name.parent.type == "dotted_name" else name.parent
    kinds = ("import_from_statement", "import_specifier", "export_specifier")
    return bool(above and above.type in kinds and not above.child_by_field_name("alias"))
