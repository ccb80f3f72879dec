"""Shells, and programs that only start another."""

import base64
import re
from collections.abc import Sequence

from vetmark._targets.entry import Word
from vetmark._targets.launchers.context import Command, Context, Step
from vetmark._targets.launchers.flags import leading_flags, names
from vetmark._targets.shell_words import program_name, split_commands, split_words

_ASSIGNMENT = re.compile(r"(?:\$env:)?([A-Za-z_]\w*)=(.*)", re.DOTALL | re.IGNORECASE)
_CHANGES_FOLDER = names("cd chdir pushd set-location")
_SETS_VARIABLES = names("export set")
_NEVER_THE_SERVER = names("tee grep cat sed echo true exit sleep unset chcp trap wait : source . nvm mkdir kill rm")
_HARMLESS = names("tee grep echo true exit sleep unset chcp wait : mkdir")
_POWERSHELL_VALUED = re.compile(r"(?i)-(?:ex\w*|ep|w|windowstyle|wd|workingdirectory|[io]\w*format|version)")


def posix_shell(context: Context, arguments: Command) -> Step:
    flags = leading_flags(arguments, names("-o -O --rcfile --init-file"))
    if not flags.rest:
        return context.give_up("it starts a shell with no command")
    if not any(re.fullmatch(r"-[a-z]*c[a-z]*|--command", name) for name, _ in flags.given):
        return _shell_script(context, flags.rest[0])
    command = shell_line(context, flags.rest[:1])
    if not isinstance(command, list):
        return command
    passed = {"$@": flags.rest[2:], "$*": flags.rest[2:]} | {f"${n}": [word] for n, word in enumerate(flags.rest[1:10])}
    return [each for word in command for each in passed.pop(word.text, [word])]


def cmd(context: Context, arguments: Command) -> Step:
    for index, word in enumerate(arguments):
        if switch := re.match(r"(?i)//?[ck](?:\s+|$)", word.text):
            line = [word.saying(word.text[switch.end() :])] if word.text[switch.end() :] else []
            line += arguments[index + 1 :]
            if len(line) == 1 and re.fullmatch(r'"(?:[^"]*|".*)"', line[0].text):
                line = [line[0].saying(line[0].text[1:-1])]
            if line and re.fullmatch(r"[A-Za-z]:\\[^\"&|]*\.(?:exe|cmd|bat)", line[0].text):
                line[0] = line[0].saying(f'"{line[0].text}"')
            return shell_line(context, line)
    return context.give_up("it starts a shell with no command")


def powershell(context: Context, arguments: Command) -> Step:
    remaining = iter(arguments)
    for word in remaining:
        flag = word.text.lower()
        if not flag.startswith("-"):
            rest = [word, *remaining]
            return _shell_script(context, word) if flag.endswith(".ps1") else shell_line(context, rest)
        if len(flag) > 1 and "-command".startswith(flag):
            return shell_line(context, list(remaining))
        if len(flag) > 1 and "-file".startswith(flag):
            return _shell_script(context, next(remaining, word))
        if flag == "-ec" or (len(flag) > 1 and "-encodedcommand".startswith(flag)):
            return _encoded(context, next(remaining, word))
        if _POWERSHELL_VALUED.fullmatch(flag):
            next(remaining, None)
    return context.give_up("it starts a shell with no command")


def shell_line(context: Context, pieces: Sequence[Word]) -> Step:
    """The last command that could be the server. Any others are noted, as nothing looks into them."""
    context.invocation.scripts.append(list(pieces))
    candidates = []
    for command in split_commands(pieces):
        context.invocation.commands.append(command)
        name = program_name(command[0])
        if name in _CHANGES_FOLDER:
            context.change_folder(command[-1] if command[1:] else command[0].saying("~"))
        elif name in _SETS_VARIABLES:
            take_assignments(context, command[1:])
        elif command[0].text.lower().startswith("$env:"):
            take_assignments(context, [command[0].saying("".join(word.text for word in command))])
        elif command := take_assignments(context, command):
            candidates.append(command)
    server = next((each for each in reversed(candidates) if program_name(each[0]) not in _NEVER_THE_SERVER), None)
    others = dict.fromkeys(program_name(each[0]) for each in candidates if each is not server)
    if unread := [name for name in others if name not in _HARMLESS]:
        context.invocation.notes.append(f"Its shell line also runs {', '.join(unread[:5])}, which is not audited.")
    return server or context.give_up("its shell line starts no server that can be identified")


def take_assignments(context: Context, words: Command) -> Command:
    """Takes leading `NAME=value` words as the server's variables, and returns the rest."""
    for index, word in enumerate(words):
        if not (assignment := _ASSIGNMENT.fullmatch(word.text)):
            return words[index:]
        context.invocation.env[assignment[1]] = word.saying(assignment[2])
    return []


def env(context: Context, arguments: Command) -> Command:
    flags = leading_flags(arguments, names("-u --unset -C --chdir -S --split-string -P"))
    context.change_folder(flags.last("-C", "--chdir"))
    split = [word for line in flags.all("-S", "--split-string") for word in split_words(line)]
    return take_assignments(context, [*split, *flags.rest])


def wsl(context: Context, arguments: Command) -> Command:
    flags = leading_flags(arguments, names("-d --distribution -u --user --cd --shell-type"))
    context.change_folder(flags.last("--cd"))
    return flags.rest


def prefix(_: Context, arguments: Command) -> Command:
    """`exec`, `nohup`, `sudo` and the like."""
    return leading_flags(arguments, names("-n -u -g -o -e -a")).rest


def timeout(_: Context, arguments: Command) -> Command:
    return leading_flags(arguments, names("-k -s --signal --kill-after")).rest[1:]


def after_dashes(context: Context, arguments: Command) -> Step:
    """Secret and version managers: `op run -- COMMAND`, `mise exec node@22 -- COMMAND`."""
    texts = [word.text for word in arguments]
    if "--" not in texts:
        return context.give_up("it starts a helper program, with no `--` before a server's command", arguments)
    return arguments[texts.index("--") + 1 :]


def _encoded(context: Context, word: Word) -> Step:
    try:
        line = base64.b64decode(word.text).decode("utf-16-le")
    except ValueError:
        return context.give_up("its encoded PowerShell command cannot be decoded")
    return shell_line(context, [word.saying(line)])


def _shell_script(context: Context, script: Word) -> Step:
    return context.give_up(f"{script.text} is a shell script, which is not followed; name what it starts as a target")
