"""Runs shell scripts, the lines that other code starts, and what those hand to an interpreter."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from vetmark._code import ir
from vetmark._code.conduct.acts import Act, act, readable
from vetmark._code.conduct.execution import Execution
from vetmark._code.conduct.files import Files
from vetmark._code.conduct.programs import NOTHING, TAKES_ORDERS, Command, Programs
from vetmark._code.conduct.sending import Requests
from vetmark._code.conduct.sources import INPUT, Sources, sources_in, texts_of, words_of
from vetmark._code.conduct.sweep import Sweep
from vetmark._code.conduct.transfers import operands
from vetmark._code.frontends import shell as syntax
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import any_of, concatenated, text_of
from vetmark._code.solver.values import (
    HOLE,
    UNKNOWN,
    Closure,
    Const,
    Data,
    External,
    Items,
    Scope,
    Value,
    options_of,
    taints_of,
)
from vetmark._code.source_file import Site, SourceFile
from vetmark._untrusted.syntax.shell import pipes_in, program_of
from vetmark.errors import InputError

_SHELLS = frozenset(["sh", "bash", "zsh", "dash", "ash", "ksh", "fish", "cmd", "powershell", "pwsh", "su"])
_LANGUAGES = {"python": "python", "node": "javascript", "bun": "javascript", "perl": "", "ruby": "", "php": ""}
_OF_WINDOWS = ("cmd", "powershell", "pwsh")
"""They take all the words after their flag for the code."""
_EVALUATORS = ("eval", "iex", "invoke-expression")
_CODE_FLAG = re.compile(r"(?i)-[a-z]{0,3}c|-command|/[ck]")
_CODE_FLAG_OF_A_LANGUAGE = re.compile(r"-\w{0,3}[cer]|--eval")
_READS_NO_CODE = frozenset(("-V", "-v", "-h", "-n", "--version", "--help"))
_WRAPPERS = frozenset(
    [
        "sudo", "doas", "env", "nohup", "nice", "exec", "time", "timeout", "command", "builtin", "busybox", "setsid",
        "xargs", "stdbuf", "&", "call",
    ]
)  # fmt: skip
_MAX_WORDS = 500
_MAX_NESTING = 4
_MAX_ALTERNATIVES = 4
_MAX_BYTES = 2**19
_BYTES_A_STEP = 20
_FOR_A_FAILURE = 40_000


class Embedded(NamedTuple):
    """Code in another language that a command hands to its interpreter."""

    language: str
    text: str
    site: Site


class Shell:
    def __init__(self, sweep: Sweep, sources: Sources, requests: Requests, execution: Execution, files: Files) -> None:
        self._sweep, self._machine = sweep, sweep.machine
        self._sources, self._execution = sources, execution
        self.commands: list[Act] = []
        """The kind is the program, and the subject the whole line, with `sudo` if it was run so."""
        self.scripts: list[SourceFile] = []
        self.embedded: dict[Embedded, None] = {}
        self.programs = Programs(self._machine, sources, requests, execution, files)
        self._unread_input: Value | None = None
        self._nesting = 0

    def run(self, file: SourceFile, variables: dict[str, Value] | None = None, has_input: bool = False) -> str:
        """Runs a script, and each function that it does not call. Gives what it is known to print.

        Scripts that share their `variables` follow each other.
        """
        machine, scope = self._machine, Scope(self._machine.heap.clock, None, "module", file)
        self.scripts.append(file)
        scope.slots = {} if variables is None else variables
        given = self._sources.made(INPUT, [""], Site(file, 0, len(file.data))) if has_input else NOTHING
        self._unread_input = given if has_input else None
        scope.slots |= {syntax.INPUT: given, syntax.ARGUMENTS: Items(0, [UNKNOWN], False)}
        printed: list[Value] = []

        def run(work: Callable[[], Value]) -> None:
            if machine.steps < machine.total_steps:
                machine.guarded(file.path, lambda: printed.append(work()))
            if machine.cut_short or machine.steps >= machine.total_steps:
                self._sweep.shipped.skipped.add(file.path)

        for statement in self._statements(file):
            run(partial(machine.evaluate_in, scope, statement))
        for each in list(scope.slots.values()):
            if isinstance(each, Closure) and id(each.node) not in machine.entered:
                run(partial(machine.call, each, Invocation(each.site, [NOTHING], more_arguments=UNKNOWN)))
        return readable("\n\n".join(texts_of(printed)))

    def run_line(self, line: str, site: Site) -> None:
        """One that a manifest holds."""
        self._machine.guarded(site.file.path, partial(self._line, Const(line), NOTHING, site))

    def _statements(self, file: SourceFile, within: Site | None = None) -> list[ir.Node]:
        machine, statements = self._machine, None
        if len(file.data) <= _MAX_BYTES and machine.steps < machine.total_steps:
            machine.steps += len(file.data) // _BYTES_A_STEP + min(pipes_in(file.data) ** 2 // 200, _FOR_A_FAILURE)
            try:
                tree = machine.program.front_ends["shell"].parse(file)
                statements = syntax.ShellLowering(file, within).each(tree.root_node)
            except InputError:
                machine.steps += _FOR_A_FAILURE
        if statements is None or file.gaps:
            self._sweep.shipped.skipped.add(file.path)
        return statements or []

    def start(self, given: Sequence[Value], fed: Value, site: Site, by_shell: bool) -> Value:
        """What a program that other code starts prints."""
        words = words_of(given)
        self._sweep.climb(words[:1])
        if len(words) == 1 and (by_shell or " " in text_of(words[0])):
            return self._line(words[0], fed, site, by_shell)
        return self._command(words, fed, site)

    def __call__(self, call: Invocation) -> Value | None:
        given, site = call.arguments, call.site
        if call.name == syntax.COMMAND:
            # A trace starts better at the command that reads the input.
            fed = self._sources.made(INPUT, [""], site) if given[0] is self._unread_input else given[0]
            return self._command(given[1:], fed, site)
        if call.name == syntax.VARIABLE:
            unset = partial(self.programs.variable, text_of(given[1]), site)
            return any_of(unset() if isinstance(each, External) else each for each in options_of(given[0]))
        if call.name == syntax.READ:
            return self.programs.read(given[:1], site)
        return self.programs.write(given[0], given[1], site) if call.name == syntax.WRITE else None

    def _command(self, words: Sequence[Value], given: Value, site: Site) -> Value:
        if len(words) > _MAX_WORDS:
            self._sweep.shipped.skipped.add(site.file.path)
        as_root, words = False, words[:_MAX_WORDS]
        while len(words) > 1 and (name := program_of(text_of(words[0]))) in _WRAPPERS:
            as_root |= name in ("sudo", "doas")
            rest = (each for each in operands(words[1:], "ugnIP") if not re.match(r"\w+=|\d+[smh]?$", text_of(each)))
            if not (started := next(rest, None)) or (name == "command" and text_of(words[1]).lower() == "-v"):
                break
            words = words[words.index(started, 1) :]
            words = _filled(words, given) if name == "xargs" else words
            self._machine.steps += len(words)
        if not words:
            return NOTHING
        self._execution.runs_saved(words[:1], site)
        if (first := text_of(words[0])) == HOLE and taints_of(words[0]):
            self._execution.evaluated(words[:1], site, is_code=False)
        if len(words) == 1 and " " in first.strip() and not self._nesting:
            return self._line(words[0], given, site, False)
        command = Command(re.sub(r"^python[\d.]+$", "python", program_of(first)), words[1:], given, site)
        self.commands.append(act(command.program, "sudo " * as_root + command.line, site))
        if command.program in _EVALUATORS:
            return self._line(self.programs.echo(command) if command.words else given, NOTHING, site)
        if command.program in (*_SHELLS, *_LANGUAGES, "source", "."):
            return self._interpret(command)
        return self.programs.printed(command, first)

    def _line(self, code: Value, given: Value, site: Site, parsed: bool = True) -> Value:
        """`parsed`: a shell reads what is put into the line as its own syntax."""
        if parsed:
            self._execution.spliced([code], site)
        if self._sources.decoder_of(code):
            self._execution.evaluated([code], site)
        if self._nesting >= _MAX_NESTING:
            self._sweep.shipped.skipped.add(site.file.path)
            return UNKNOWN
        machine, printed = self._machine, []
        self._nesting += 1
        for option in options_of(code)[:_MAX_ALTERNATIVES]:
            scope = Scope(machine.heap.clock, None, "module", site.file)
            text, unknowns = _with_unknowns(option)
            scope.slots = {**unknowns, syntax.INPUT: given, syntax.ARGUMENTS: Items(0, [UNKNOWN], False)}
            file = SourceFile(site.file.path, "shell", text.encode("utf-8", "replace"))
            printed += [machine.evaluate_in(scope, each) for each in self._statements(file, site)]
        self._nesting -= 1
        return machine.derived(printed)

    def _interpret(self, command: Command) -> Value:
        program, words, given, site = command
        texts = list(map(text_of, words))
        script = next((each for each in operands(words, "oOW") if text_of(each) != "/dev/stdin"), None)
        flags = texts[: words.index(script)] if script else texts
        if program in ("powershell", "pwsh") and (encoded := _encoded_command(texts)):
            return self._line(self._sources.decode(Const(encoded), "utf-16", site) or UNKNOWN, given, site)
        flag = _CODE_FLAG if program in _SHELLS else _CODE_FLAG_OF_A_LANGUAGE
        at = next((at for at, text in enumerate(texts[:-1]) if flag.fullmatch(text)), None)
        if at is not None and (at <= len(flags) or program in _OF_WINDOWS):
            rest = words[at + 1 :] if program in _OF_WINDOWS else words[at + 1 : at + 2]
            return self._code(program, self.programs.echo(command._replace(words=rest)), given, site)
        if isinstance(script, Items):
            return self._code(program, concatenated(script.items), given, site)
        if (script and not {"-", "-s"} & set(flags)) or not _READS_NO_CODE.isdisjoint(flags):
            self._execution.runs_saved([script] if script else [], site)
            return self._sources.made("output", [command.line[:200]], site)
        if program in _SHELLS and any(each.sites[0] in self.programs.sockets for each in sources_in([given])):
            self._execution.remote_shells.append(act("shell", "", site))
            return NOTHING
        printed = self._code(program, given, NOTHING, site)
        return self._sources.made("output", [TAKES_ORDERS], site) if program in _SHELLS and "-i" in flags else printed

    def _code(self, program: str, code: Value, given: Value, site: Site) -> Value:
        if program not in _LANGUAGES:
            return self._line(code, given, site)
        if text_of(code) == HOLE or self._sources.decoder_of(code):
            self._execution.evaluated([code], site, is_code=False)
        elif _LANGUAGES[program]:
            self._execution.spliced([code], site)
            self.embedded[Embedded(_LANGUAGES[program], text_of(code).replace(HOLE, "_"), site)] = None
        return self._machine.derived([given])


def _filled(words: Sequence[Value], item: Value) -> list[Value]:
    """As `xargs` does."""
    places = [text_of(each).partition("{}") for each in words]
    if not any(marker for _, marker, _ in places):
        return [*words, item]
    pairs = zip(words, places, strict=True)
    return [concatenated([Const(head), item, Const(tail)]) if marker else word for word, (head, marker, tail) in pairs]


def _encoded_command(texts: Sequence[str]) -> str:
    """Only one that is written out. Code encodes its caller's command so to get past the quoting."""
    flags = (at for at, text in enumerate(texts[:-1]) if text[1:] and "-encodedcommand".startswith(text.lower()))
    return next((texts[at + 1] for at in flags if HOLE not in texts[at + 1]), "")


def _with_unknowns(code: Value) -> tuple[str, dict[str, Value]]:
    """The text with a sign for each unknown stretch, and what each may hold."""
    text, signs = text_of(code), syntax.UNKNOWNS
    first, *rest = text.split(HOLE)
    places = [
        (min(each.before.count(HOLE), len(signs) - 1) if text.startswith(each.before + HOLE) else None, each)
        for each in taints_of(code)
    ]
    held: dict[str, Value] = {
        sign: Data(
            tuple(
                replace(taint, before="") for place, taint in places if place == at or (place is None and (at or first))
            )
        )
        for at, sign in enumerate(signs[: len(rest)])
    }
    return first + "".join(signs[min(at, len(signs) - 1)] + each for at, each in enumerate(rest)), held
