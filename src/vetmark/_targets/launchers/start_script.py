"""Short shell scripts that set a few variables and then start the server."""

import re
from pathlib import Path

from vetmark._targets.entry import StartScript, Word
from vetmark._targets.launchers.context import Command, Context, Step
from vetmark._targets.launchers.shell_lines import pick_server, with_parameters
from vetmark._targets.shell_words import split_commands
from vetmark._untrusted.files import decode, read_head

MAX_SCRIPT_BYTES = 16 * 2**10

_DIRNAME = r'\$\(\s*dirname\s+(?:-- )?"?(?:\$0|\$\{0\}|\$\{?BASH_SOURCE(?:\[0\])?\}?)"?\s*\)'
_OWN_FOLDER = re.compile(rf'\$\(\s*cd\s+(?:-- )?"?{_DIRNAME}([\w/.]*)"?[^()]{{0,40}}pwd(?: -P)?\s*\)|{_DIRNAME}|%~dp0')
_BRANCHES = re.compile(r"(?m)(?:^|;)[ \t]*+(?:else|elif|case|goto|function)\b|\(\)[ \t]*\{")
_NO_COMMAND = re.compile(r"(?i)\s*(?:#|::|@?rem\b|@echo\b|$)")
_SHELL_LINE = re.compile(r"#!.*\b(?:ba|z|da|k)?sh\b")


def follow_script(context: Context, script: Word, arguments: Command) -> Step:
    path = context.find(script)
    if not path:
        return context.local(script, arguments)
    data = read_head(path, MAX_SCRIPT_BYTES + 1)
    text = decode(data, str(path)) if len(data) <= MAX_SCRIPT_BYTES else ""
    is_script = path.suffix.lower() in (".sh", ".bash", ".zsh", ".cmd", ".bat") or _SHELL_LINE.match(text)
    if not text or not is_script or _BRANCHES.search(text) or context.invocation.start_script:
        context.invocation.label = script.text
        return context.give_up(f"{script.text} is a script that is not followed; name what it starts as a target")

    start_script = context.invocation.start_script = StartScript(path, re.split(r"\r?\n", text))
    lines = _logical_lines(start_script, path.parent)
    context.invocation.scripts += [[line] for line in lines]
    step = pick_server(context, [command for line in lines for command in split_commands([line])])
    return with_parameters(step, [script, *arguments])


def _logical_lines(script: StartScript, folder: Path) -> list[Word]:
    lines: list[Word] = []
    for index, text in enumerate(script.lines):
        text = _OWN_FOLDER.sub(lambda idiom: f"{folder}{idiom[1] or ''}{'/' if idiom[0][0] == '%' else ''}", text)
        if lines and lines[-1].text.endswith(" \\"):
            lines[-1] = lines[-1].saying(lines[-1].text[:-1] + text)
        elif not _NO_COMMAND.match(text):
            lines.append(script.word(text.lstrip("@ \t"), index))
    return lines
