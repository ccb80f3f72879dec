"""Parses shell text, for configs' command lines and for scripts alike."""

import re
from functools import cache
from itertools import count

import tree_sitter_bash
from tree_sitter import Language, Node, Parser, Tree

from vetmark.errors import InputError

SIMPLE_COMMANDS = ("command", "declaration_command", "unset_command", "variable_assignment", "variable_assignments")

_JOINED = ("command_name", "concatenation", "variable_assignment")
# The grammar takes quadratic time on a long pipeline, and on text that makes it read ahead again and again.
_MOST_PIPES = 3000
_CHUNK, _BYTES_A_READ, _SPARE_READS = 256, 2, 2000
_PLACEHOLDER = re.compile(rb"(?<!<)<[A-Za-z](?:[\w .:|-]{0,60}[\w.])?>")


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def parse_shell(text: bytes) -> Tree:
    """`<your-key>` is read as a word, as its writer means it.

    Only the positions of the nodes are meant: take their text from what was given. Raises InputError.
    """
    words = _PLACEHOLDER.sub(lambda found: b"_" * len(found[0]), text)
    reads, most = count(), _SPARE_READS + len(text) // _BYTES_A_READ

    def read(at: int, _: object) -> bytes:
        return words[at : at + _CHUNK] if next(reads) < most else b""

    tree = Parser(_language()).parse(read) if pipes_in(text) <= _MOST_PIPES else None
    if not tree or next(reads) >= most:
        raise InputError("a shell line is too intricate to parse")
    return tree


def commands_in(script: str) -> list[list[str]]:
    """The words of each simple command, in any branch, after those of its substitutions. Raises InputError."""
    text = script.encode("utf-8", "replace")
    if (root := parse_shell(text).root_node).has_error:
        raise InputError("a shell script has a syntax error")
    waiting, found = [root], []
    while waiting:
        node = waiting.pop()
        if node.type in SIMPLE_COMMANDS and not (node.parent and node.parent.type in SIMPLE_COMMANDS):
            found.append(words_in(node, text))
        waiting += node.named_children
    return found[::-1]


def words_in(command: Node, text: bytes) -> list[str]:
    """Without quotes and redirections."""
    return [_unquoted(each, text) for each in _word_nodes(command)]


def pipes_in(text: bytes) -> int:
    return text.count(b"|") - 2 * text.count(b"||")


def operator_of(node: Node) -> str:
    """Of a redirection, an expansion or an assignment."""
    return next((each.type for each in node.children if not each.is_named and each.type != "${"), "")


def program_of(word: str) -> str:
    """`C:\\nodejs\\NPX.CMD` gives `npx`."""
    name = re.split(r"[/\\]", word.strip().strip("\"'"))[-1].lower()
    return re.sub(r"\.(?:exe|cmd|bat|ps1|com)$", "", name)


def _word_nodes(command: Node) -> list[Node]:
    """The grammar takes the words after a redirection for more of its targets."""
    own = [command] if command.type == "variable_assignment" else command.children
    outer = command.parent.children if command.parent and command.parent.type == "redirected_statement" else []
    later = [word for each in outer for word in each.children_by_field_name("destination")[1:]]
    return [each for each in (*own, *later) if not each.type.endswith(("_redirect", "comment")) and not each.is_missing]


def _unquoted(node: Node, text: bytes) -> str:
    if node.type in _JOINED:
        return "".join(_unquoted(each, text) for each in node.children)
    written = text[node.start_byte : node.end_byte].decode("utf-8", "replace")
    if node.type == "string":
        return written[1:].removesuffix('"').replace('\\"', '"')
    return written[1:].removesuffix("'") if node.type == "raw_string" else re.sub(r"""\\([ "'])""", r"\1", written)
