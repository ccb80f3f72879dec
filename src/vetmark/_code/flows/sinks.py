"""Looks at each call of a modelled sink, and says which origins reach it and in what role."""

import dataclasses
import re
from collections.abc import Callable, Iterator
from functools import partial

from msgspec.structs import replace

from vetmark._code.flows.children import INPUT, QUOTED_FOR_WINDOWS, VARIABLES, choosing_names, within_lines
from vetmark._code.flows.commands import (
    Placed,
    bound_words,
    known_programs,
    place_arguments,
    place_in_line,
    program_name,
    template_words,
)
from vetmark._code.flows.records import Reach, Use
from vetmark._code.flows.requests import (
    agent_checks_addresses,
    follows_redirects,
    holds_own_credential,
    is_authenticated,
    sends_own_credential,
    with_its_credential,
)
from vetmark._code.flows.scripts import WrittenScripts
from vetmark._code.flows.sent_queries import SentQueries, encodes
from vetmark._code.flows.settings import needed, obeyed
from vetmark._code.flows.traits import (
    forced_part,
    is_opened_read_only,
    is_tested_as_a_query,
    links_of,
    opened_path,
    opens_for_writing,
    traits_of,
)
from vetmark._code.flows.verdicts import SAFE, judge, open_quote
from vetmark._code.library import Known
from vetmark._code.model_format import Command, Sink
from vetmark._code.solver.checks import ANSWER, DOUBLED
from vetmark._code.solver.containers import spread_items
from vetmark._code.solver.invocation import Invocation, fields_of
from vetmark._code.solver.joins import concatenated, known_of, text_of, usual_value
from vetmark._code.solver.knowledge import (
    ABSOLUTE,
    ARGUMENT,
    CONTAINED,
    HARMLESS,
    IS_URL,
    Knowledge,
    Origin,
    both,
    lacks,
    safe_for,
)
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import (
    CONTENT,
    HOLE,
    PATH,
    REPLY,
    Const,
    Data,
    External,
    Items,
    Record,
    Taint,
    Value,
    is_callable,
    is_none,
    options_of,
    taints_of,
)
from vetmark._code.source_file import Site

_QUERY_WORDS = re.compile(
    r"\b(select\s|insert\s+into\s|update\s.{0,200}\sset\s|delete\s+from\s|(drop|create|alter|truncate)\s+\w+\s|describe\s"
    r"|show\s+\w+|pragma\s|explain\s|match\s*\(|merge\s*\(|call\s+\w+\.|use\s|grant\s)|\|\s*(where|take|project|getschema)\b",
    re.I | re.S,
)
_READ_ONLY_TRANSACTION = re.compile(r"\s*(begin|start|set)\b[\w ]{0,60}read only", re.I)
_TRANSACTION = "transaction"
_ANY_PROGRAM = Command(names=())
_KEEPS_ONE_WORD = lacks(" ") | safe_for("shell") | {HARMLESS}
_STARTS = ("shell", "process")
_HOST_STILL_OPEN = re.compile(r"(\w+:)?(//)?|[\w\0]+://[^/?#]*")


class SinkWatcher:
    """An observer that reports each origin of the given kinds that reaches a sink."""

    def __init__(self, machine: Machine, origins: frozenset[str], report: Callable[[Reach], None]) -> None:
        self._machine = machine
        self._origins = origins
        self._report = report
        self._scripts, self._queries = WrittenScripts(machine), SentQueries(machine)
        self._transactions: dict[str, Site] = {}
        """Where read-only ones begin, by the label under which a handler remembers its own."""

    def __call__(self, invocation: Invocation, known: Known) -> Value | None:
        if known.sinks:
            self._examine(invocation, known)
        elif encodes(known):
            self._queries.note(invocation)
        return with_its_credential(invocation) if "prepares-request" in known.traits else None

    def _examine(self, invocation: Invocation, known: Known) -> None:
        if any(sink.kind == "request" for sink in known.sinks):
            self._examine_sent_queries(invocation)
        stacks = any(sink.stacks for sink in known.sinks) and _may_bind_nothing(invocation)
        if stacks and _READ_ONLY_TRANSACTION.match(text_of(invocation.arguments[0])):
            self._transactions[label := str(invocation.site.order)] = invocation.site
            self._machine.remember(_TRANSACTION, Const(label))
        typed = any(sink.kind == "query" and not sink.needs_text for sink in known.sinks)
        for sink in (each for each in _as_written(known.sinks, invocation) if not (typed and each.needs_text)):
            values = invocation.select_all(sink.input)
            if sink.kind == "bound-words":
                values = [*bound_words(invocation.callee), *values]
            elif sink.kind == "deserialise":
                # Whoever chooses a file chooses what is read from it.
                values = list(map(opened_path, values))
            elif sink.kind == "attribute" and invocation.callee and invocation.name.endswith("[]"):
                values = list(invocation.callee.arguments)
            reached = any(taint.origin.kind in self._origins for value in values for taint in taints_of(value))
            if sink.kind == "file-content":
                if reached:
                    self._scripts.note(invocation, values[0])
            elif (reached or (sink.kind in _STARTS and self._scripts.exist)) and _applies(sink, invocation):
                for reach in self._reaches(sink, invocation, values):
                    if stacks and not isinstance(invocation.arguments[0], Record):
                        begun = text_of(usual_value(self._machine.recall(_TRANSACTION) or Const("")))
                        reach = dataclasses.replace(reach, stacks=True, transaction=self._transactions.get(begun))
                    self._report(self._in_context(reach, invocation, known))
                if sink.kind == "request":
                    self._note_urls(values)

    def _examine_sent_queries(self, request: Invocation) -> None:
        """Such an interface seldom takes more than one statement."""
        for taint, text in self._queries.carried_by(request):
            traits = frozenset({"cannot-write"} if text.lstrip()[:1] in "sSwW" else ())
            for reach in self._reach(request, "query", taint, text, dialect="SQL", traits=traits):
                self._report(dataclasses.replace(reach, needs=needed([self._machine.facts])))

    def _in_context(self, reach: Reach, invocation: Invocation, known: Known) -> Reach:
        machine, asks = self._machine, reach.use in ("query", "pipeline")
        return dataclasses.replace(
            reach,
            traits=reach.traits | known.traits | traits_of(machine.library, invocation.receiver),
            read_only=asks and is_opened_read_only(invocation),
            needs=needed([machine.facts]),
            obeys=obeyed(machine) if asks else frozenset(),
        )

    def _note_urls(self, values: list[Value]) -> None:
        """Code that goes on after a request had a URL."""
        whole = [
            t for each in values if isinstance(each, Data) and each.text == HOLE for t in each.taints if not t.view
        ]
        self._machine.facts = both(self._machine.facts, {(t.origin, ""): Knowledge(frozenset({IS_URL})) for t in whole})

    def _reach(self, call: Invocation, use: Use, taint: Taint, text: str, **details: object) -> Iterator[Reach]:
        if taint.origin.kind in self._origins and ANSWER not in taint.marks:
            informed = replace(taint, known=known_of(taint, self._machine.facts))
            yield Reach(use, informed, call.site, call.name, self._machine.caller, text, **details)  # type: ignore[arg-type]

    def _reaches(
        self, sink: Sink, invocation: Invocation, values: list[Value], no_shell: bool = False
    ) -> Iterator[Reach]:
        machine = self._machine

        def reach(use: Use, taint: Taint, text: str, **details: object) -> Iterator[Reach]:
            return self._reach(invocation, use, taint, text, **details)

        def as_placed(placed: Placed, programs: frozenset[str] | None = None) -> Iterator[Reach]:
            model = placed.command or _ANY_PROGRAM
            return reach(
                placed.use,
                placed.taint,
                placed.text,
                program=placed.program,
                dialect=model.dialect,
                danger=model.danger,
                traits=frozenset(model.has),
                programs=programs if placed.listed else None,
                forced=forced_part(Data((placed.taint,), placed.text), machine.facts),
            )

        if sink.kind in ("shell-text", "words"):
            texts = [option for value in values for option in options_of(value) if isinstance(option, Data)]
            for each in texts:
                yield from self._reaches(replace(sink, kind="shell"), invocation, [each], sink.kind == "words")
        elif sink.kind == "template-words" and _asks_for_shell(invocation.callee):
            yield from self._reaches(replace(sink, kind="shell"), invocation, template_words(values))
        elif sink.kind in ("process", "arguments", "template-words", "bound-words"):
            tagged = sink.kind == "template-words"
            for vector in [template_words(values)] if tagged else self._vectors(sink, invocation, values):
                commands, programs = machine.library.commands, known_programs(machine.facts)
                written = self._scripts.run_by([text_of(usual_value(word)) for word in vector], commands)
                for placed in (*place_arguments(vector, commands, programs), *written):
                    yield from as_placed(placed, programs)
        elif sink.kind == "environment":
            for taint in (taint for value in values for taint in choosing_names(value)):
                yield from reach("code", taint, HOLE, dialect=VARIABLES)
        elif sink.kind == "attribute":
            owner = invocation.receiver if invocation.name.endswith("[]") else invocation.first("arg[0]")
            names = [each for value in values for each in options_of(value) if text_of(each) == HOLE]
            if owner and any(links_of(owner)):
                traits, secret = traits_of(machine.library, owner), holds_own_credential(owner)
                for taint in (taint for name in names for taint in taints_of(name, 0)):
                    yield from reach("attribute", taint, HOLE, traits=traits, sends_credential=secret)
        elif sink.kind == "pipeline":
            for stage in (stage for value in values for stage in _words(value)):
                for taint in taints_of(stage, 0):
                    yield from reach("pipeline", taint, HOLE)
        elif sink.kind == "stdin":
            started = _started_program(invocation)
            reader = machine.library.commands.get(started or "")
            for option in (option for value in values for option in options_of(value)):
                if reader and reader.runs:
                    for taint in taints_of(option):
                        yield from reach(reader.runs, taint, text_of(option), dialect=reader.dialect)
                elif started is not None and not reader:
                    for taint in within_lines(option):
                        yield from reach("code", taint, text_of(option), dialect=INPUT)
        elif sink.kind == "shell":
            line = self._command_line(values)
            for_windows = _quoted_for_windows(sink, invocation, line)
            for option in options_of(line):
                text = text_of(option)
                program = program_name(text.split(" ", 1)[0].strip("\"'"))
                command = machine.library.commands.get(program)
                delegates = frozenset(each for each in (command.has if command else ()) if each == "delegates")
                for placed in self._scripts.run_by(re.findall(r"[^ \"']+", text), machine.library.commands):
                    yield from reach(placed.use, placed.taint, placed.text, dialect=command.dialect if command else "")
                for taint in taints_of(option):
                    in_script = command and command.runs and any(f" {each} " in taint.before for each in command.after)
                    if not no_shell or (in_script and command and command.runs == "shell"):
                        dialect = QUOTED_FOR_WINDOWS if taint.origin in for_windows else sink.dialect
                        yield from reach("shell", taint, text, program=program, dialect=dialect, traits=delegates)
                    elif not taint.before:
                        yield from reach("program", taint, text)
                    for placed in self._in_line(taint, text, program, no_shell):
                        yield from as_placed(placed)
        elif sink.kind == "request":
            checked = partial(agent_checks_addresses, machine, invocation)
            for value in (option for each in values for option in options_of(each)):
                text = text_of(value)
                made = [each for each in value.taints if REPLY not in each.marks] if isinstance(value, External) else ()
                for taint in value.taints if isinstance(value, Data) else made:
                    before = taint.before + _own_slash(taint, machine)
                    if _HOST_STILL_OPEN.fullmatch(before) and not _only_a_subdomain(taint, text):
                        redirects = follows_redirects(invocation, sink)
                        yield from reach(
                            "request",
                            taint,
                            text,
                            follows_redirects=redirects,
                            agent_checks=checked(),
                            sends_credential=sends_own_credential(invocation, taint),
                        )
                    elif before.endswith("/") and "?" not in before and is_authenticated(invocation, taint, text):
                        yield from reach("request-path", taint, text)
        elif sink.kind != "file-content":
            for value in (option for each in values for option in options_of(each)):
                text = text_of(value)
                if (
                    isinstance(value, Record)
                    or is_callable(value)
                    or (
                        sink.needs_text
                        and not (_QUERY_WORDS.search(text) or is_tested_as_a_query(value, machine.facts))
                    )
                ):
                    continue
                taints = taints_of(value, 1)
                if sink.kind.startswith("file"):
                    taints = tuple(taint for taint in taints if CONTENT not in taint.marks)
                if sink.kind.startswith("file") and len({taint.origin for taint in taints}) > 1:
                    taints = _under_callers_folder(taints)
                use = "file-write" if opens_for_writing(sink, invocation) else sink.kind
                forced = forced_part(value, machine.facts) if sink.kind.startswith("file") else ""
                for taint in taints:
                    yield from reach(use, taint, text, dialect=sink.dialect, forced=forced)

    def _in_line(self, taint: Taint, text: str, program: str, no_shell: bool) -> Iterator[Placed]:
        """A word that the shell leaves whole still means something to its program."""
        commands, known = self._machine.library.commands, known_of(taint, self._machine.facts)
        taint = replace(taint, known=known)
        is_whole = no_shell or judge(Reach("shell", taint, taint.step.site, "", None, text), set()) == SAFE
        is_bare = is_whole and not open_quote(taint.before, "\"'") and known.holds.isdisjoint(_KEEPS_ONE_WORD)
        for splits in (False, True) if is_bare and not lacks("/", "=") <= known.holds else (False,):
            for placed in place_in_line(taint, commands, splits):
                if placed.use == "argument":
                    if placed.command and placed.command.danger and (is_whole or placed.program == program):
                        yield placed
                elif is_whole and not splits and placed.use != "program":
                    yield placed

    def _vectors(self, sink: Sink, invocation: Invocation, values: list[Value]) -> list[list[Value]]:
        vectors: list[list[Value]] = [[Const(sink.program)] if sink.program else []]
        command, method = self._machine.library.commands.get(sink.program), invocation.name.rpartition(".")[2]
        if command and (subcommand := method.replace("_", "-")) in command.harmless_in:
            vectors[0].append(Const(subcommand))
        for position, value in enumerate(values):
            options = [each for each in options_of(value) if not isinstance(each, Record) and not is_callable(each)]
            lists = [each for each in options if isinstance(each, Items)]
            if len(lists) > 1 and len(vectors) == 1:
                vectors = [[*vectors[0], *each.items] for each in lists[:6]]
            elif lists:
                vectors = [[*vector, *lists[0].items] for vector in vectors]
            elif options:
                # Where a list is expected, the caller's own list becomes as many words as it has.
                listed = sink.kind == "process" and position == 1 and len(values) == 2 and isinstance(sink.input, tuple)
                words = spread_items(self._machine, value)[0] if listed else [value]
                vectors = [[*vector, *words] for vector in vectors]
        return vectors

    def _command_line(self, values: list[Value]) -> Value:
        if len(values) == 1 and not isinstance(values[0], Items):
            return values[0]
        # Node joins a program and its arguments. Python does so on Windows, the one place where such a call works.
        words = [word for value in values if not isinstance(value, Record) for word in _words(value)]
        return concatenated([part for word in words for part in (Const(" "), word)][1:])


def _as_written(sinks: tuple[Sink, ...], invocation: Invocation) -> tuple[Sink, ...]:
    """Some functions are both called and used to tag a template."""
    site = invocation.site
    tagged = site.file.data.endswith(b"`", 0, site.end)
    return tuple(each for each in sinks if (each.kind == "template-words") == tagged) or sinks


def _may_bind_nothing(query: Invocation) -> bool:
    """A driver prepares a statement only if it is given values for it."""
    return bool(query.arguments) and all(
        any(is_none(each) or (isinstance(each, Items) and each.exact and not each.items) for each in options_of(values))
        for values in query.arguments[1:]
    )


def _quoted_for_windows(sink: Sink, invocation: Invocation, line: Value) -> set[Origin]:
    shell = invocation.option("shell") if "shell" in sink.when else None
    if shell is None or all(isinstance(each, Const) and each.value for each in options_of(shell)):
        return set()
    return {taint.origin for taint in taints_of(line) if DOUBLED in taint.known.holds}


def _asks_for_shell(tag: External | None) -> bool:
    shells = [usual_value(each) for options in (tag.arguments if tag else ()) for each in fields_of(options, "shell")]
    return bool(tag and tag.name.startswith("execa") and any(isinstance(each, Const) and each.value for each in shells))


def _started_program(invocation: Invocation) -> str | None:
    """The interpreter whose input is written, unless it was given a script, which makes that input mere data."""
    links = invocation.receiver.chain() if isinstance(invocation.receiver, External) else ()
    started = next((link.arguments for link in links if link.arguments), invocation.arguments)
    words = [text_of(usual_value(word)) for value in started if not isinstance(value, Record) for word in _words(value)]
    scripted = any(word in ("-c", "-e", "-m") or word == HOLE or "." in word for word in words[1:])
    name = program_name(words[0]) if words else ""
    return name if not scripted or name in ("sqlite3", "psql", "mysql", "gdb", "lldb") else None if name else ""


def _under_callers_folder(taints: tuple[Taint, ...]) -> tuple[Taint, ...]:
    """A name joined to a folder that the caller also chose was never confined, and the folder tells the story."""
    chosen = (taint for taint in taints if taint.origin.kind == ARGUMENT)
    starts = {taint: taint.before.removeprefix("%cwd/")[:1] for taint in taints}
    origins = {taint.origin for taint in chosen if not starts[taint] and CONTAINED not in taint.known.holds}
    return tuple(taint for taint in taints if taint.origin in origins or not origins or starts[taint] != HOLE)


def _words(value: Value) -> list[Value]:
    lists = [each for each in options_of(value) if isinstance(each, Items)]
    return [item for each in lists for item in each.items] if lists else [value]


def _own_slash(taint: Taint, machine: Machine) -> str:
    """A value that is known to start with a slash ends the host before it."""
    follows_a_host = bool(taint.before) and not taint.before.endswith(("/", ":")) and not taint.view
    return "/" if follows_a_host and ABSOLUTE in known_of(taint, machine.facts).holds else ""


def _only_a_subdomain(taint: Taint, text: str) -> bool:
    """`https://{region}.example.com` is open too, unless the value cannot end the host early."""
    after = text[len(taint.before) :].lstrip(HOLE)
    return bool(taint.before) and after[:1] in (".", "-") and "lacks:/" in taint.known.holds


def _applies(sink: Sink, invocation: Invocation) -> bool:
    def has(name: str, wanted: object) -> bool:
        given = invocation.first(name) if name.startswith("arg[") else invocation.option(name)
        if given is None:
            return False
        if wanted is True:
            usual = usual_value(given)
            return not isinstance(usual, Const) or bool(usual.value)
        usual = usual_value(given)
        return usual.value == wanted if isinstance(usual, Const) else str(wanted) in getattr(usual, "name", "")

    if sink.needs_path and not any(
        PATH in t.marks for e in invocation.select_all(("self", "all")) for t in taints_of(e)
    ):
        return False
    return all(has(*each) for each in sink.when.items()) and not any(has(*each) for each in sink.unless.items())
