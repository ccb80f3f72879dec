"""What a value means at its place in a program's argument vector."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from msgspec.structs import replace

from vetmark._code.flows.records import Use
from vetmark._code.model_format import Command
from vetmark._code.solver.joins import text_of, usual_value
from vetmark._code.solver.knowledge import (
    ARGUMENT,
    AT_START,
    MAY_BE,
    PROGRAM_FIXED,
    Facts,
    unquoted,
)
from vetmark._code.solver.values import (
    HOLE,
    MANY,
    PATH,
    UNKNOWN,
    Const,
    Data,
    External,
    Items,
    Taint,
    Value,
    options_of,
    string_of,
    taints_of,
)

_SHELL_WORD = re.compile(r"""[;&|\n]|(?:"(?:\\.|[^"\\])*"?|'[^']*'?|\\.|[^\s;&|"'])+""", re.S)
_QUOTED = re.compile(r"""'([^']*)'?|"((?:\\.|[^"\\])*)"?|\\(.)""", re.S)
_MAX_LINE = 1000
_SCRIPTED: dict[str, Use] = {"tmux": "shell", "sed": "code", "awk": "code", "gawk": "code"}
_VALUED = ("-v", "-F")
_OUTPUT = re.compile(r"-o|--(?:out|output|dest|destination)(?:-?(?:file|dir|path))?")


class Placed(NamedTuple):
    use: Use
    taint: Taint
    text: str
    program: str
    command: Command | None
    listed: bool = False
    """It is an argument of a program that the caller picks from a list."""


def program_name(text: str) -> str:
    name = posixpath.basename(text.replace("\\", "/")).lower()
    name = re.sub(r"(?<=python3)\.\d+$|\.(?:exe|cmd|bat)$", "", name)
    return "" if HOLE in name else name


def place_arguments(
    vector: Sequence[Value], commands: Mapping[str, Command], programs: Set[str] = frozenset()
) -> Iterator[Placed]:
    if not vector:
        return
    program = program_name(text_of(usual_value(vector[0])))
    for taint in taints_of(vector[0]):
        if not taint.before.strip(HOLE):
            yield Placed("program", taint, text_of(vector[0]), "", None)
    if listed := list(_for_listed_program(vector, programs)):
        yield from listed
        return
    command = commands.get(program)
    if command and len(vector) > 1 and string_of(vector[1]) in command.harmless_in:
        command = replace(command, danger="")
    if command and command.wraps and (start := _wrapped_program(vector, commands)):
        yield from place_arguments(vector[start:], commands)
        return

    if command and command.runs and command.after[:1] in (("-c",), ("-e",)) and len(vector) > 1:
        if string_of(vector[1]) == "-m" and len(vector) > 3:
            yield from place_arguments(vector[2:], commands)
            return
        for taint in taints_of(vector[1]):
            if taint.before.endswith("/"):
                yield Placed("program", taint, text_of(vector[1]), program, None)

    if command and (at := _script_position(vector, program)):
        for taint in taints_of(vector[at]):
            if taint.before or program != "tmux":
                yield Placed(_SCRIPTED[program], taint, text_of(vector[at]), program, command)

    if inner := _inner_interpreter(vector, command, commands):
        yield from place_arguments(vector[:inner], commands)
        yield from place_arguments(vector[inner:], commands)
        return

    # Windows PowerShell takes a first word that is no option as a command.
    options_ended, running = False, program == "powershell" and len(vector) == 2
    for position, word in enumerate(vector[1:], 1):
        previous = string_of(usual_value(vector[position - 1])) or ""
        runs_next = previous.lower() in command.after if command else _is_for_a_shell(previous, position, program)
        # `ssh host ...` and `adb shell ...` hand all that follows to a shell.
        takes_one = (not command or (command.after and command.after[0].startswith("-"))) and position > 1
        running = runs_next or (running and not takes_one)
        if command and command.runs and not command.after and position > 1 and not previous.startswith("-"):
            running = text_of(word)[:1] != "-" and any(text_of(each)[:1] != "-" for each in vector[1:position])
        for taint in taints_of(word):
            if running and (command is None or command.runs):
                yield Placed(
                    command.runs if command and command.runs else "shell", taint, text_of(word), program, command
                )
            elif not options_ended and taint.before in ("", "--") and _may_be_option(taint, previous, command):
                yield Placed("argument", taint, text_of(word), program, command)
            if not running and (named := _named_file(taint, text_of(word), previous, command)):
                yield Placed(*named, program, command)
            elif command and command.operands and not running:
                is_operand = previous == "--" or _may_be_option(taint, previous, command)
                if (
                    is_operand
                    and not taint.before.startswith("-")
                    and not (command.operands == "request" and taint.before)
                ):
                    yield Placed(command.operands, taint, text_of(word), program, command)
        options_ended = options_ended or any(string_of(each) in ("--", "--end-of-options") for each in options_of(word))


def _script_position(vector: Sequence[Value], program: str) -> int:
    """Of the first word that is neither an option nor a subcommand, where the program runs that."""
    if program not in _SCRIPTED:
        return 0
    words = [text_of(usual_value(word)) for word in vector[:12]]
    if program == "tmux":
        runs_it = words[1:] and words[1].startswith(("send", "new", "split", "run", "respawn"))
        return next((at for at, word in enumerate(words) if runs_it and " " in word and HOLE in word), 0)
    operands = (at for at in range(1, len(words)) if words[at][:1] not in ("-", "") and words[at - 1] not in _VALUED)
    return 0 if "-f" in words else next(operands, 0)


def _named_file(taint: Taint, word: str, previous: str, command: Command | None) -> tuple[Use, Taint, str] | None:
    """For the value of an option that names a file. Of any program, one that is made as a path and is its output."""
    option, skipped = previous, 0
    if taint.before.startswith("--") and "=" in taint.before:
        option = taint.before.partition("=")[0]
        skipped = len(option) + 1
    if (command and option in command.output) or (PATH in taint.marks and _OUTPUT.fullmatch(option)):
        return "file-write", replace(taint, before=taint.before[skipped:]), word[skipped:]
    if command and option in command.input:
        return "file-read", replace(taint, before=taint.before[skipped:]), word[skipped:]
    if command and command.operands == "request" and option[:1] == "-" and (at := re.match(r"(\w+=)?@", taint.before)):
        return "file-read", replace(taint, before=taint.before[at.end() :]), word[at.end() :]
    return None


def place_in_line(taint: Taint, commands: Mapping[str, Command], splits: bool = False) -> Iterator[Placed]:
    """What a value in a shell's command line means to the program that gets it. With `splits`, as further words."""
    words: list[str] = []
    for word in _SHELL_WORD.findall(taint.before[-_MAX_LINE:] + HOLE):
        words = [] if word in ";&|\n" else [*words, _QUOTED.sub(lambda match: match[match.lastindex or 0], word)]
    if words[1:]:
        known = unquoted(taint.known)
        last = Data((replace(taint, before=words[-1][:-1], marks=taint.marks - {MANY}, known=known),), words[-1])
        if splits:
            known = known._replace(holds=known.holds | {AT_START})
            last = Data((replace(taint, before="", view="piece", marks=taint.marks | {MANY}, known=known),))
        yield from place_arguments([*(Data(text=e) if HOLE in e else Const(e) for e in words[:-1]), last], commands)


def _is_for_a_shell(previous: str, position: int, program: str) -> bool:
    """A program that is not known, and that starts with `-c`, is taken for a shell."""
    return not program and previous in ("-c", "-lc", "-ic", "-ilc", "/c") and position <= 4


def _for_listed_program(vector: Sequence[Value], programs: Set[str]) -> Iterator[Placed]:
    """The words after a program that the caller chooses. A list of programs says nothing of their options."""
    chosen = [taint for taint in taints_of(vector[0]) if taint.origin.kind == ARGUMENT and not taint.before]
    if chosen or (programs and text_of(vector[0]) == HOLE):
        rest = [taint for word in vector[1:] for taint in taints_of(word) if MANY in taint.marks and not taint.before]
        for taint in rest or (chosen if len(vector) == 1 else ()):
            yield Placed("argument", taint, HOLE, "", None, listed=True)


def known_programs(facts: Facts) -> frozenset[str]:
    """What the checks so far have shown of a program that the caller names."""
    atoms = (atom for known in facts.values() for atom in known.holds)
    return frozenset(atom for atom in atoms if atom == PROGRAM_FIXED or atom.startswith(MAY_BE))


def _wrapped_program(vector: Sequence[Value], commands: Mapping[str, Command]) -> int:
    """Where it stands, after the options of one such as `sudo`."""
    words = [text_of(usual_value(word)) for word in vector[:12]]
    if words[1:] and not re.match(r"[-\d]|\w+=", words[1]):
        return 1
    return next((at for at, word in enumerate(words) if at and program_name(word) in commands), 0)


def _inner_interpreter(vector: Sequence[Value], outer: Command | None, commands: Mapping[str, Command]) -> int:
    """Where `sh -c` or its like stands among another program's arguments, as in `docker exec app sh -c`."""
    if outer and outer.runs:
        return 0
    words = [text_of(usual_value(word)) for word in vector[:40]]
    for position in range(1, len(words) - 1):
        command = commands.get(program_name(words[position]))
        if command and command.runs and words[position + 1].lower() in command.after:
            return position
    return 0


def template_words(arguments: Sequence[Value]) -> list[Value]:
    """The words of a tagged template, in which each value is one word and a list is several."""
    if not arguments or not isinstance(texts := arguments[0], Items):
        return []
    words: list[Value] = []
    for position, text in enumerate(texts.items, 1):
        words += map(Const, text_of(text).split())
        for value in arguments[position : position + 1]:
            if not text_of(text).strip() or text_of(text)[-1].isspace():
                words += value.items if isinstance(value, Items) else [value]
    return words


def bound_words(command: External | None) -> list[Value]:
    """The program and the words that are bound to it by indexing, as in `local["git"]["log", name]`."""
    links = list(command.chain())[::-1] if command else []
    named = next((link for link in links if link.name.count(".") == 2), None)
    words: list[Value] = [Const(named.name.rpartition(".")[2].removesuffix("[]")) if named else UNKNOWN]
    for link in links:
        for key in link.arguments if link.name.endswith("[]") else ():
            words += key.items if isinstance(key, Items) else [key]
    return words


def _may_be_option(taint: Taint, previous: str, command: Command | None) -> bool:
    """After an option that takes a value, one word is that value whatever it starts with."""
    if MANY in taint.marks or not previous.startswith("-") or "=" in previous:
        return True
    return bool(command and previous in command.switches)
