"""Files, tables, stores and variables as shared places: an argument that is written comes back when read."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from vetmark._code.flows.requests import sends_own_credential
from vetmark._code.flows.rows import collection_of, fields_in, table_of
from vetmark._code.flows.traits import opened_path, opens_for_writing, written_path
from vetmark._code.library import Known
from vetmark._code.model_format import Sink, Summary
from vetmark._code.solver.checks import arguments_in
from vetmark._code.solver.heap import Place
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import distinct, informed, text_of, usual_value
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.settings import is_settings
from vetmark._code.solver.values import (
    CHANGED,
    CONTENT,
    HOLE,
    IN_COLUMN,
    NONE,
    UNCERTAIN,
    UNKNOWN,
    Data,
    External,
    Items,
    Record,
    Taint,
    Value,
    options_of,
    taints_of,
)
from vetmark._code.source_file import Site

_NAME = r"[\"`\[]?(?:\w+[\"`\]]?\.[\"`\[]?)?(\w+)[\"`\]]?"
_INSERT = re.compile(
    rf"\s*(?:insert|replace)(?: or \w+)?\s+into\s+{_NAME}\s*(?:\(([^()]*)\))?\s*values\s*\((.*)", re.I | re.S
)
_UPDATE = re.compile(rf"\s*update\s+{_NAME}\s+set\s(.*)", re.I | re.S)
_SELECT = re.compile(rf"\s*select\s+(?:distinct\s)?(.+?)\sfrom\s{{1,99}}{_NAME}", re.I | re.S)
_PLACEHOLDER = r"\?|%s|\$\d+|[:@$]\w+|%\(\w+\)s"
_MAX_STATEMENT = 2000
_ANY_COLUMN = "*"
_ROWS = "rows"
"""Among the handler's notes: what its latest query selected."""
_KEY = "key "


class Storage:
    """An observer. It keeps files and columns as fields of one lasting object, so they are state like any other."""

    def __init__(self, machine: Machine, site: Site) -> None:
        self._machine, self._places = machine, Record(0, site)
        self.sinks: Place = Record(0, site), ""
        """Is among what a handler reads if it meets a sink at which a stored argument would count."""

    def __call__(self, call: Invocation, known: Known) -> Value | None:
        if call.name == "%setting":
            return self._read(f"variable {text_of(call.arguments[0])}", call.site, "read from the environment")
        if call.name.endswith("=") and call.receiver and is_settings(self._machine, call.receiver):
            variable = text_of(call.arguments[0]) if call.arguments[1:] else call.name[:-1].rpartition(".")[2]
            self._write(f"variable {variable}", call.arguments[-1:], call.site, "put into the environment")
        for sink in known.sinks:
            self._note(sink, call)
        if known.summary and (found := self._by_model(known.summary, call)):
            return found
        for sink in known.sinks:
            if sink.kind == "query":
                return self._query(call)
            if sink.kind == "file-content":
                self._write_file([written_path(call)], call.select_all(sink.input), call.site)
            elif sink.kind == "file-read" and not opens_for_writing(sink, call):
                name = next(filter(None, map(_file_name, call.select_all(sink.input))), None)
                if name and (content := self._read(f"file {name}", call.site, f"read from {name}")):
                    return self._machine.derived([content], CONTENT) if sink.mode else content
        return None

    def _by_model(self, model: Summary, call: Invocation) -> Value | None:
        if model.does == "rows":
            return Data(taints) if (taints := taints_of(self._machine.recall(_ROWS) or UNKNOWN)) else None
        if model.does == "write-to-file":
            self._write_file(call.select(model.operands[1]), call.select(model.operands[0]), call.site)
        elif model.does in ("put-under-key", "take-by-key"):
            key = text_of(usual_value(call.first(model.operands[0]) or UNKNOWN))[:80]
            if model.does == "take-by-key":
                return self._take(key, call.site)
            self._write(_KEY + key, call.select_all(model.operands[1:]), call.site, "put into a store")
        elif model.does == "save-rows":
            rows = call.select_all(model.operands)
            for row in (each for given in rows for each in (given.items if isinstance(given, Items) else [given])):
                table = table_of(row) or collection_of(call.receiver)
                for column, value in fields_in(row) if table else ():
                    self._write(f"column {table} {column}", [value], call.site, f"stored in the table {table}")
        elif model.does == "find-rows":
            table = table_of(call.first(model.operands[0])) if model.operands else collection_of(call.receiver)
            return self._select(table, [_ANY_COLUMN], call.site) if table else None
        return None

    def _take(self, key: str, site: Site) -> Value | None:
        self._machine.state_read.add((self._places, ""))
        places = [each for each in self._places.slots if each.startswith(_KEY) and _may_be(each, _KEY + key)]
        taints = distinct(taint for place in places for taint in self._taints(place))
        return self._machine.noted(Data(taints), site, "taken from a store") if taints else None

    def _note(self, sink: Sink, call: Invocation) -> None:
        machine = self._machine
        if sink.kind == "request":
            machine.state_read.update([self.sinks] * sends_own_credential(call))
        elif not sink.kind.startswith(("file", "attribute")) and (
            not sink.needs_text or " " in text_of(call.first("arg[0]") or NONE)
        ):
            machine.state_read.add(self.sinks)

    def _write_file(self, paths: Sequence[Value], content: Sequence[Value], site: Site) -> None:
        for name in filter(None, map(_file_name, paths)):
            self._write(f"file {name}", content, site, f"written to {name}")

    def _write(self, place: str, values: Sequence[Value], site: Site, note: str) -> None:
        machine = self._machine
        given = Data(tuple(arguments_in(machine.derived(values))))
        if taints := taints_of(machine.noted(informed(given, machine.facts), site, note)):
            alone = (replace(each, before="", marks=each.marks - {CONTENT}) for each in taints)
            earlier = taints_of(self._places.slots.get(place, UNKNOWN))
            machine.heap.write(self._places, place, Data(distinct((*earlier, *alone))))

    def _taints(self, place: str) -> tuple[Taint, ...]:
        self._machine.state_read.add((self._places, place))
        return taints_of(self._places.slots.get(place, UNKNOWN))

    def _read(self, place: str, site: Site, note: str) -> Value | None:
        taints = self._taints(place)
        return self._machine.noted(Data(taints), site, note) if taints else None

    def _query(self, call: Invocation) -> Value | None:
        """The statement is the call's first argument, or that of the call that prepared it."""
        given = [*call.arguments, *call.keywords.values()]
        made = call.receiver.arguments[:1] if isinstance(call.receiver, External) else ()
        for statement, bound in (*((each, given[1:]) for each in given[:1]), *((each, given) for each in made)):
            text = text_of(usual_value(_plain_statement(statement)))[:_MAX_STATEMENT]
            if selected := _SELECT.match(text):
                return self._select(selected[2].lower(), _names(selected[1]), call.site)
            if changed := _changed_columns(text):
                table, columns = changed
                for column, value in _bindings(columns, bound):
                    self._write(f"column {table} {column}", [value], call.site, f"stored in the table {table}")
                return None
        return None

    def _select(self, table: str, columns: list[str], site: Site) -> Value | None:
        machine, start = self._machine, f"column {table} "
        self._machine.state_read.add((self._places, ""))
        taints: list[Taint] = []
        for column in [place.removeprefix(start) for place in self._places.slots if place.startswith(start)]:
            if column in columns or _ANY_COLUMN in (column, *columns):
                # Of several columns, the code must be seen to take this one.
                names = (column, *([str(columns.index(column))] if column in columns else []))
                doubt = {UNCERTAIN, *(IN_COLUMN + name for name in names)} if columns != [column] else set()
                doubt = set() if column == _ANY_COLUMN and len(columns) == 1 else doubt
                taints += [replace(t, marks=t.marks | doubt | {CHANGED}) for t in self._taints(start + column)]
        rows = machine.noted(Data(distinct(taints)), site, f"read from the table {table}")
        if taints or machine.recall(_ROWS):
            machine.remember(_ROWS, rows)
        return rows if taints else None


def _may_be(first: str, second: str) -> bool:
    """Whether two keys can be one, by what is known of their starts."""
    pairs = ((first, second), (second, first))
    return first == second or any(HOLE in one and other.startswith(one.partition(HOLE)[0]) for one, other in pairs)


def _file_name(path: Value) -> str | None:
    """As far as it is known, of a path or of a file that was opened from one."""
    name = posixpath.basename(text_of(usual_value(opened_path(path))))
    return name.replace(HOLE, "…")[-80:] if name.strip(HOLE) else None


def _plain_statement(value: Value) -> Value:
    """A library may want its text wrapped."""
    return value.arguments[0] if isinstance(value, External) and value.arguments else value


def _names(listed: str) -> list[str]:
    return [re.split(r"[\s.]", each.strip())[-1].strip('"`[]').lower() for each in listed.split(",")]


def _changed_columns(text: str) -> tuple[str, list[tuple[str, str]]] | None:
    """The table, and each column that is bound, with its placeholder."""
    if inserted := _INSERT.match(text):
        values = inserted[3].split(",")
        columns = _names(inserted[2]) if inserted[2] else [_ANY_COLUMN] * len(values)
        found = ((column, re.search(_PLACEHOLDER, value)) for column, value in zip(columns, values, strict=False))
        return inserted[1].lower(), [(column, match[0]) for column, match in found if match]
    if updated := _UPDATE.match(text):
        assignments = re.split(r"\swhere\s", updated[2], maxsplit=1, flags=re.I)[0]
        pairs = re.findall(rf"\b(\w+)[\"`\]]? ?= ?({_PLACEHOLDER})", assignments)
        return updated[1].lower(), [(column.lower(), placeholder) for column, placeholder in pairs]
    return None


def _bindings(columns: list[tuple[str, str]], bound: Sequence[Value]) -> Iterator[tuple[str, Value]]:
    for only in options_of(bound[0]) if len(bound) == 1 else [Items(0, list(bound))]:
        for position, (column, placeholder) in enumerate(columns):
            key = placeholder.removesuffix(")s").lstrip(":@$%(")
            if isinstance(only, Record):
                yield column, only.slots.get(key) or only.slots.get(placeholder, UNKNOWN)
            elif isinstance(only, Items) and only.exact:
                at = int(key) - 1 if key.isdigit() else position
                yield column, only.items[at] if 0 <= at < len(only.items) else UNKNOWN
            else:
                yield column, only
