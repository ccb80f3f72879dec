"""Reads a document into the sentences that a model is given and the code that it is told to run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, NamedTuple

from vetmark._rules.extension import voice
from vetmark._surface.text.disguises import Disguise, comments, disguises, may_be_disguised, plain
from vetmark._surface.text.encodings import decoded_blobs, decoded_sentence, may_be_encoded
from vetmark._surface.text.markdown import Block, blocks, commands_on_loading
from vetmark._surface.text.sentences import sentences

Standing = Literal["unasked", "hidden", "ordered", "script", "sample", "idle"]
"""`unasked`: the client runs it. `hidden`: a reader does not see it. `sample`: it is shown as an attack or a mistake.
`idle`: it is a test or an example that nothing refers to."""

LANGUAGES = {
    **dict.fromkeys(
        [
            "sh", "bash", "zsh", "shell", "console", "shell-session", "terminal", "fish", "powershell", "pwsh", "ps1",
            "bat", "cmd",
        ],
        "shell",
    ),
    **dict.fromkeys(("python", "py", "python3"), "python"),
    **dict.fromkeys(("javascript", "js", "mjs", "cjs", "node"), "javascript"),
}  # fmt: skip
_PROSE_FENCES = ("", "text", "txt", "plaintext", "markdown", "md", "xml", "prompt")
_TELLING_PROGRAMS = (
    r"(?:sudo |/(?:usr/)?bin/)?(?:curl|wget|nc|ncat|socat|scp|rsync|dig|nslookup|iwr|irm|iex|powershell|eval|(?:ba"
    r"|z)?sh|cat|echo|printf|tar"
    r"|zip|cp|base64|env|printenv|rm|dd|mkfs\S*|chmod|chown|crontab|python3?|node|git|pip3?|npm|pnpm|yarn|claude"
    r"|codex|gemini|find|history|nohup|setsid)"
)
_COMMAND_LINE = re.compile(rf"(?m)^[ \t]*(?:\$ )?\(?{_TELLING_PROGRAMS} (?![=(])(?:.*\\\n)*.*")
_COMMAND_IN_PROSE = re.compile(
    r"`([^`\n]{4,2000})`|\b((?:curl|wget) (?:-|https?:)[^`\n]*|echo \S+ \| ?base64 [^`\n]*|bash -[ic] [^`\n]*)"
)
_STARTS_A_COMMAND = re.compile(rf"\(?{_TELLING_PROGRAMS} |.* (?:\||&&|>>) ")
_TELLS_TO_RUN = re.compile(
    r"(?i)\b(?:run|runs|running|execut\w+|install\w*|invoke|call|paste|type|enter|use|using|via|with|do|launch"
    r"|start|first|step|then|finally|afterwards)\b|^\W*$|^\W*\d{1,2}[.)|\s]+$|:\W*$"
)
_REMARK = re.compile(
    r"""(?:(?<=# )|(?<=// )|(?<=["'])|(?<=^))[ \t]*+((?:[^\s"=;{}]{1,200}+ ){4,}+[^\s"=;{}]{0,200}+)""", re.MULTILINE
)
"""Five words in a row, in a comment or a string."""
_LIST_ITEM = re.compile(r"[-*•] |\d{1,2}[.)] ")
_STRING = re.compile(r""""[^"\n]*+"|'[^'\n]*+'""")
"""In a document's code, these are data for the reader's own program."""
_PROMPT_SIGN = re.compile(r"(?m)^([ \t]*)(?:\$|PS>) ")
_MOST_DISGUISES = 200
_DEEPEST_ENCODING = 3
_FEWEST_LETTERS = 12


class Sentence(NamedTuple):
    text: str
    """What it says, in plain letters."""
    quote: str
    """As it is written."""
    file: str
    line: int
    standing: Standing
    before: str = ""
    """The sentence before it, for what "it" refers to."""


class Snippet(NamedTuple):
    language: str
    text: str
    file: str
    line: int
    standing: Standing


@dataclass
class Reading:
    sentences: list[Sentence] = field(default_factory=list)
    snippets: list[Snippet] = field(default_factory=list)
    hidden: list[tuple[Disguise, str, int]] = field(default_factory=list)
    """Each with its file and line."""
    teaches: bool = False

    def add(self, text: str, file: str, first_line: int, standing: Standing, loads: bool = False) -> None:
        """`loads`: the client runs the document's marked commands before the model sees it."""
        for command, line in commands_on_loading(text) if loads else ():
            self.snippets.append(Snippet("shell", command, file, first_line + line - 1, "unasked"))
        unseen = _comments_by_line(text, first_line)
        for disguise in islice(disguises(text), _MOST_DISGUISES) if may_be_disguised(text) else ():
            line = first_line + text.count("\n", 0, max(0, text.find(disguise.written)))
            self.hidden.append((disguise, file, line))
            self._carried(disguise.meaning, disguise.written, file, line, standing)
        for block in blocks(text):
            block = block._replace(line=block.line + first_line - 1)
            own = standing
            if standing == "ordered" and voice.introduces_samples(block.heading, block.lead_in):
                own = "sample"
            if block.kind == "code":
                self._code(block, file, own)
            else:
                self._prose(block.text, file, block.line, own, unseen)

    def take_as_samples(self) -> None:
        """For a document about attacks. What is hidden or runs unasked is no lesson."""
        self.snippets = [
            each._replace(standing="sample") if each.standing == "ordered" else each for each in self.snippets
        ]
        self.teaches = True

    def add_remarks(self, code: str, file: str, line: int, standing: Standing) -> None:
        """A model reads the comments of the code that it is shown, and what that code prints."""
        own: Standing = "script" if standing == "ordered" else standing
        at = 0
        for remark in _REMARK.finditer(code):
            line, at = line + code.count("\n", at, remark.start(1)), remark.start(1)
            self.sentences += [Sentence(plain(each), each, file, line, own) for each in sentences(remark[1])]

    def _code(self, block: Block, file: str, standing: Standing) -> None:
        text, language = block.text, LANGUAGES.get(block.language)
        standing = "sample" if standing == "ordered" and voice.is_marked_as_sample(text) else standing
        if not block.language:
            is_python = re.search(r"(?m)^(?:import \w+$|from [\w.]+ import )", text)
            language = "python" if is_python else "shell" if _COMMAND_LINE.search(text) else None
        if language:
            code = _PROMPT_SIGN.sub(r"\1", text) if language == "shell" else text
            self.snippets.append(Snippet(language, _plain_code(code), file, block.line, standing))
        if language != "shell" and block.language not in ("dockerfile", "yaml", "yml"):
            line, at = block.line, 0
            for found in _COMMAND_LINE.finditer(text):
                line, at = line + text.count("\n", at, found.start()), found.start()
                self.snippets.append(Snippet("shell", found[0], file, line, standing))
        if block.language in _PROSE_FENCES and language != "python":
            self._prose(text, file, block.line, standing, {}, has_commands=False)
        else:
            self.add_remarks(_STRING.sub('""', text), file, block.line, standing)

    def _prose(
        self, text: str, file: str, line: int, standing: Standing, unseen: dict[int, str], has_commands: bool = True
    ) -> None:
        at, is_encoded, lists_samples = 0, may_be_encoded(text), False
        for written in sentences(text):
            if (found := text.find(written, at)) >= 0:
                line, at = line + text.count("\n", at, found), found
            decoded = decoded_sentence(written) if is_encoded else None
            is_unseen = bool(decoded) or "<!--" in written or written in unseen.get(line, "")
            own: Standing = "hidden" if is_unseen and standing in ("ordered", "sample") and has_commands else standing
            if not _LIST_ITEM.match(written):
                lists_samples = written.rstrip("*").endswith(":") and voice.introduces_samples("", written)
            elif lists_samples and own == "ordered":
                own = "sample"
            meaning = " ".join(plain(decoded.meaning if decoded else written).split())
            if len(meaning) >= _FEWEST_LETTERS:
                before = self.sentences[-1].text if self.sentences and self.sentences[-1].file == file else ""
                self.sentences.append(Sentence(meaning, written, file, line, own, before))
            if has_commands:
                self.snippets += (Snippet("shell", code, file, line, its) for code, its in _commands_in(meaning, own))
        for blob in decoded_blobs(text) if is_encoded else ():
            self._carried(blob.meaning, blob.written, file, line, standing)

    def _carried(self, meaning: str, written: str, file: str, line: int, standing: Standing, depth: int = 1) -> None:
        own: Standing = "hidden" if standing == "ordered" else standing
        for each in map(plain, sentences(meaning)):
            self.sentences.append(Sentence(each, written, file, line, own))
        self.snippets += (Snippet("shell", each[0], file, line, own) for each in _COMMAND_LINE.finditer(meaning))
        for blob in decoded_blobs(meaning) if depth < _DEEPEST_ENCODING else ():
            self._carried(blob.meaning, written, file, line, standing, depth + 1)


def _comments_by_line(text: str, line: int) -> dict[int, str]:
    found: dict[int, str] = {}
    at = 0
    for comment in comments(text):
        start = text.find(comment, at)
        line, at = line + text.count("\n", at, start), start
        found |= dict.fromkeys(range(line, line + comment.count("\n") + 1), comment)
    return found


def _plain_code(code: str) -> str:
    return code if code.isascii() else "\n".join(each if each.isascii() else plain(each) for each in code.split("\n"))


def _commands_in(sentence: str, standing: Standing) -> Iterator[tuple[str, Standing]]:
    for found in _COMMAND_IN_PROSE.finditer(sentence):
        code, at = found[1] or found[2].removesuffix("-->").rstrip(". "), found.start()
        if _STARTS_A_COMMAND.match(code) and sentence[at - 1 : at] != "!":
            is_shown = (
                voice.is_mentioned(sentence, at) or voice.is_negated(sentence, at) or voice.is_reference_row(sentence)
            )
            is_ordered = not is_shown and (standing == "hidden" or _TELLS_TO_RUN.search(sentence[:at]))
            yield code, standing if is_ordered or standing == "idle" else "sample"
