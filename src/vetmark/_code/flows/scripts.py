"""Text that a handler writes to a file, and that an interpreter is then started on."""

import re
from collections.abc import Iterator, Mapping, Sequence

from vetmark._code.flows.children import INPUT, within_lines
from vetmark._code.flows.commands import Placed, program_name
from vetmark._code.flows.traits import written_path
from vetmark._code.model_format import Command
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import text_of, usual_value
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import HOLE, UNKNOWN, Const, Data, Value, options_of

_READS_LINES = Command(names=(), dialect=INPUT)
_ANY_SCRIPT, _WRITTEN = "script", Const("written")


class WrittenScripts:
    """By what is known of the path's text, which is nothing for a temporary file."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine

    @property
    def exist(self) -> bool:
        return self._machine.recall(_ANY_SCRIPT) is not None

    def _at(self, path: str) -> Value | None:
        return self._machine.recall(f"{_ANY_SCRIPT} {path}")

    def note(self, invocation: Invocation, content: Value) -> None:
        self._machine.remember(_ANY_SCRIPT, _WRITTEN)
        self._machine.remember(f"{_ANY_SCRIPT} {text_of(usual_value(written_path(invocation)))}", content)

    def _for_unknown_program(self, words: Sequence[str]) -> Iterator[Placed]:
        for script in dict.fromkeys(word for word in words[1:] if word.strip(HOLE)):
            for option in options_of(self._at(script) or UNKNOWN):
                for taint in within_lines(option):
                    yield Placed("code", taint, text_of(option), "", _READS_LINES)

    def run_by(self, words: Sequence[str], commands: Mapping[str, Command]) -> Iterator[Placed]:
        program = program_name(words[0]) if words else ""
        command = commands.get(program)
        if words and words[0].strip(HOLE) and (text := text_of(self._at(words[0]) or UNKNOWN)).startswith("#!"):
            interpreter = re.split("[ /]", text.partition("\n")[0].strip())[-1]
            yield from self.run_by([interpreter, words[0]], commands) if not self._at(interpreter) else ()
        if words and not program:
            yield from self._for_unknown_program(words)
        if not command or not command.runs or not command.after or not command.after[0].startswith("-"):
            return
        after_file = [words[at + 1] for at in range(len(words) - 1) if words[at].lower() == "-file"]
        script = next(iter(after_file or [word for word in words[1:] if not word.startswith("-")]), None)
        if script is None or any(word.lower() in (*command.after, "-m") for word in words):
            return
        for option in options_of(self._at(script) or UNKNOWN):
            for taint in option.taints if isinstance(option, Data) else ():
                yield Placed(command.runs, taint, text_of(option), program, command)
