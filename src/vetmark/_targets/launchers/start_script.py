"""Short shell scripts that set a few variables and then start the server."""

import re
from typing import NamedTuple

from tree_sitter import Node

from vetmark._targets.entry import StartScript, Word
from vetmark._targets.launchers.context import Command, Context, Step
from vetmark._targets.launchers.shell_lines import pick_server, with_parameters
from vetmark._targets.shell_words import split_commands
from vetmark._untrusted.files import decode_lossily, read_head
from vetmark._untrusted.syntax.shell import parse_shell

MAX_SCRIPT_BYTES = 16 * 2**10

_DIRNAME = r'\$\(\s*dirname\s+(?:-- )?"?(?:\$0|\$\{0\}|\$\{?BASH_SOURCE(?:\[0\])?\}?)"?\s*\)'
_OWN_FOLDER = re.compile(rf'\$\(\s*cd\s+(?:-- )?"?{_DIRNAME}([\w/.]*)"?[^()]{{0,40}}pwd(?: -P)?\s*\)|{_DIRNAME}|%~dp0')
_BRANCHES = ("else_clause", "elif_clause", "case_statement", "function_definition")
_BLOCKS = ("program", "if_statement", "while_statement", "do_group", "compound_statement", "subshell")
_BATCH_BRANCH = re.compile(r"(?im)^[ \t@)]*+(?:else|goto)\b")
_BATCH_REMARK = re.compile(r"(?i)\s*(?:::|@?rem\b|@echo\b|$)")
_SHELL_LINE = re.compile(r"#!.*\b(?:ba|z|da|k)?sh\b")


class _Read(NamedTuple):
    statements: list[Word]
    here_documents: list[Word]
    """Their lines. None starts the server, but a shell may be given them, and they may hold secrets."""


def follow_script(context: Context, script: Word, arguments: Command) -> Step:
    path = context.find(script)
    if not path:
        return context.local(script, arguments)
    data = read_head(path, MAX_SCRIPT_BYTES + 1)
    text = decode_lossily(data) if len(data) <= MAX_SCRIPT_BYTES else ""
    start_script = StartScript(path, re.split(r"\r?\n", text))
    read = _read(start_script) if text and "\0" not in text and not context.invocation.start_script else None
    if not read:
        context.invocation.label = script.text
        return context.give_up(f"{script.text} is a script that is not followed; name what it starts as a target")

    context.invocation.start_script = start_script
    context.invocation.scripts += [[line] for line in (*read.statements, *read.here_documents)]
    context.invocation.commands += [command for line in read.here_documents for command in split_commands([line])]
    step = pick_server(context, [command for line in read.statements for command in split_commands([line])])
    return with_parameters(step, [script, *arguments])


def _read(script: StartScript) -> _Read | None:
    """None for what is no script, or chooses between ways to go on."""
    folder, ending = script.path.parent, script.path.suffix.lower()
    text = "\n".join(
        _OWN_FOLDER.sub(lambda idiom: f"{folder}{idiom[1] or ''}{'/' if idiom[0][0] == '%' else ''}", line)
        for line in script.lines
    )
    if ending in (".cmd", ".bat"):
        lines = ((index, line) for index, line in enumerate(text.split("\n")) if not _BATCH_REMARK.match(line))
        statements = [script.word(line.lstrip("@ \t"), index) for index, line in lines]
        return None if _BATCH_BRANCH.search(text) else _Read(statements, [])
    is_shell = ending in (".sh", ".bash", ".zsh") or _SHELL_LINE.match(text)
    return _read_shell(script, text.encode("utf-8", "replace")) if is_shell else None


def _read_shell(script: StartScript, text: bytes) -> _Read | None:
    def written(node: Node) -> str:
        return text[node.start_byte : node.end_byte].decode("utf-8", "replace")

    read, waiting = _Read([], []), [(parse_shell(text).root_node, True)]
    while waiting:
        node, is_statement = waiting.pop()
        if node.type in _BRANCHES:
            return None
        if node.type == "heredoc_body":
            lines = enumerate(written(node).split("\n"), node.start_point.row)
            read.here_documents.extend(script.word(line, index) for index, line in lines if line.strip())
        is_block = is_statement and node.type in _BLOCKS
        if is_statement and not is_block and node.type != "comment":
            read.statements.append(script.word(written(node).replace("\\\n", ""), node.start_point.row))
        waiting += ((each, is_block) for each in reversed(node.named_children))
    return read
