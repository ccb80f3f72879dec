"""Shells, and programs that only start another."""

import base64
import re

from vetmark._targets.entry import Word
from vetmark._targets.launchers.context import Command, Context, Step
from vetmark._targets.launchers.flags import leading_flags, names
from vetmark._targets.launchers.shell_lines import shell_line, take_assignments, with_parameters
from vetmark._targets.launchers.start_script import follow_script
from vetmark._targets.shell_words import split_words

_NO_COMMAND = "it starts a shell on commands that the config does not hold"
_POWERSHELL_VALUED = re.compile(r"(?i)-(?:ex\w*|ep|w|windowstyle|wd|workingdirectory|[io]\w*format|version)")


def posix_shell(context: Context, arguments: Command) -> Step:
    flags = leading_flags(arguments, names("-o -O --rcfile --init-file"))
    if not flags.rest:
        return context.give_up(_NO_COMMAND)
    if not any(re.fullmatch(r"-[a-z]*c[a-z]*|--command", name) for name, _ in flags.given):
        return follow_script(context, flags.rest[0], flags.rest[1:])
    return with_parameters(shell_line(context, flags.rest[:1]), flags.rest[1:])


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
    return context.give_up(_NO_COMMAND)


def powershell(context: Context, arguments: Command) -> Step:
    remaining = iter(arguments)
    for word in remaining:
        flag = word.text.lower()
        if not flag.startswith("-"):
            rest = [word, *remaining]
            return follow_script(context, word, []) if flag.endswith(".ps1") else shell_line(context, rest)
        if len(flag) > 1 and "-command".startswith(flag):
            return shell_line(context, list(remaining))
        if len(flag) > 1 and "-file".startswith(flag):
            return follow_script(context, next(remaining, word), [])
        if flag == "-ec" or (len(flag) > 1 and "-encodedcommand".startswith(flag)):
            return _encoded(context, next(remaining, word))
        if _POWERSHELL_VALUED.fullmatch(flag):
            next(remaining, None)
    return context.give_up(_NO_COMMAND)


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
    """`exec`, `nohup`, `nice` and the like."""
    return leading_flags(arguments, names("-n -o -e -a")).rest


def sudo(_: Context, arguments: Command) -> Command:
    return leading_flags(arguments, names("-u --user -g --group")).rest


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
