"""Reads what a server prints when it will not start: which variables, arguments and subcommands it asks for."""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

from vetmark._untrusted.escape import one_line

_LONGEST_LINE = 600
_COLOUR = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]{0,500}(?:\x07|\x1b\\))|[│┃║╭╮╰╯─━═]+")
_STACK = re.compile(
    r'^\s+at |^\s*(?:\| +)?File "|^\s*[\^~]+\s*$|^Node\.js v|^Traceback|^(?:file://|node:|/)\S+:\d+$'
    r"|Error: Command failed: /|^\s*throw \w+;?$|^\s+'?(?:/\S+|code: '\w+)'?,?$|^Require stack"
)
_CARETS = re.compile(r"\s*[\^~]+$")
_COMPLAINT = re.compile(
    r"(?i)error|fatal|exception|requir|missing|must|please|provide|not (?:set|found|defined|configured|specified)"
    r"|invalid|fail|cannot|could not|unable|no such|environment|env var|\bset\b|\bexport\b|\bneed"
)
_ERROR = re.compile(r"(?i)error\b|fatal|exception\b|panic")

VARIABLE = r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+"
_VARIABLE = re.compile(rf"(?<![\w/-]){VARIABLE}(?![\w/])")
_ONE_WORD_VARIABLE = re.compile(r"KeyError: '(\w+)'|\b([A-Z]{3,})['\"`]? (?:env\w* var|is (?:not set|required))")
_MISSING_FIELD = re.compile(r"(?m)^\W*(\w+)\n\W+Field required")
_NOT_A_SETTING = re.compile(
    r"^(?:ERR|NODE|PYTHON|LD|NPM|UV|XDG|LC|SSL|UND_ERR)_|_(?:ERROR|NOT_FOUND|FAILED|REQUIRED|MISSING|PROXY|CA_BUNDLE|WARNING)$"
    r"|^(?:PATH|HOME|USER|API|URL|MCP|LANG|TERM|SHELL|PWD|DEBUG|PYTHON\w+|TMPDIR|NO_COLOR|FORCE_COLOR)$"
)
# The clouds' SDKs say what they lack without naming its variables.
_UNNAMED = (
    (re.compile(r"(?i)must specify a region|region is missing"), ("AWS_REGION", "AWS_DEFAULT_REGION")),
    (re.compile(r"(?i)default credentials"), ("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT")),
    (re.compile(r"EnvironmentCredential"), ("AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET")),
)
_MAC = r"\b(?:mac ?os|darwin|os x)\b"
_FOR_MACS = re.compile(
    rf"(?i)\b(?:only|requires?|needs?|must)\b.{{0,40}}{_MAC}|{_MAC}.{{0,20}}\b(?:only|required)"
    r"|(?:unsupported|not supported on(?: this)?) (?:platform|os|operating system|linux)\b"
)
_ABSENT_NAME = re.compile(
    r"""(?i)(?:\bno|(?:could not|cannot|unable to) (?:find|read|open)|missing|no such file or directory)"""
    r"""[ :'"`,]{1,3}(?:open ')?(?:\./)?(\.[a-z][\w-]{1,40}|[\w-]{1,40}\.(?:json|ya?ml|toml|ini))\b(?![./]\w)"""
    r"""|(?<![\w/.-])(\.[a-z][\w-]{1,40}|[\w-]{1,40}\.(?:json|ya?ml|toml|ini))['"`]?(?: \w+)? """
    r"(?:not found|does not exist|is missing)"
)
_NEWER_RUNTIME = re.compile(r"(?i)(?:requires|needs) ((?:node(?:\.?js)?|python) (?:version )?[>=v ]*\d[\d.]*)")
_PREFIX = re.compile(
    r"""(?i)(?:start|begin)s?(?:ing)? with:? *['"`]?([A-Za-z0-9]+[\w.-]*[_.-]|[A-Za-z0-9]+(?=['"`]))"""
)

_FLAG = r"--[a-zA-Z][\w-]*"
_LISTED_AS_REQUIRED = re.compile(
    r"(?i)(?:arguments are required:|Missing (?:required )?(option|argument|flag)(?:s|\(s\))?:?"
    r"|required (option|flag)(?:s|\(s\))?:?|one of the arguments) (.+)"
)
_USAGE = re.compile(r"(?im)^\W*usage:?\s+(.+)")
_OPTIONAL = re.compile(r"\[[^\[\]]*\]")
_PROSE_ARGUMENT = re.compile(
    r"(?i)\b(connection string|(?:database )?ur[li]|dsn|directory|directories|folder|path|file|api key|token)\b"
)
_ASKS = re.compile(r"(?i)argument|provide|specif|required|missing|at least one")
_COMMANDS = re.compile(r"(?im)^\W*(?:available |sub)?commands?\b:?\s*$")
_CHOICES = re.compile(r"\{([\w-]+(?:,[\w-]+)*)\}|choose from ([^)\n]+)|[<\[(]([\w-]+(?: ?\| ?[\w-]+)+)[>\])]")
_SERVING = ("stdio", "mcp", "serve", "server", "start", "run")
_TRANSPORT_FLAG = re.compile(rf"({_FLAG})(?:(?!--).){{0,120}}?\bstdio\b", re.DOTALL)
_PATH = r"""['"]?(/[^'"\s:,]+)"""
_ABSENT_PATH = re.compile(
    rf"(?i)(?:no such file or directory|not found|does not exist|cannot (?:find|open|read))[^/\n]{{0,30}}{_PATH}"
    rf"""|{_PATH}['"]?:? (?:does not exist|not found|is not a directory|no such file)"""
)
_READ_ONLY_PATH = re.compile(rf"(?i)read-only file system[^/\n]{{0,30}}{_PATH}|{_PATH}: read-only file system")


class Argument(NamedTuple):
    flag: str | None
    name: str


def plain_text(output: str) -> str:
    lines = map(_without_structure, _COLOUR.sub("", output).replace("\r", "\n").split("\n"))
    return "\n".join(line[:_LONGEST_LINE].rstrip() for line in lines if line.strip())


def _without_structure(line: str) -> str:
    """A JSON log record as `level: message: error`."""
    try:
        record = json.loads(line) if line.startswith("{") else {}
    except (ValueError, RecursionError):
        return line
    parts = [str(record[key]) for key in ("level", "message", "msg", "error", "err") if key in record]
    return ": ".join(parts) if parts[1:] else line


def gist(output: str) -> str:
    """Equal for two outputs that tell of the same obstacle."""
    lines = _complaints(output) or output.splitlines()[-3:]
    return "\n".join(sorted({re.sub(r"0x[0-9a-f]+|\d+", "", line) for line in lines}))


def _prose(output: str) -> list[str]:
    """Its lines, without stack frames and the lines of source that carets point at."""
    lines = output.splitlines()
    pairs = zip(lines, [*lines[1:], ""], strict=False)
    return [line for line, below in pairs if not _STACK.search(line) and not _CARETS.match(below)]


def _complaints(output: str) -> list[str]:
    return [line for line in _prose(output) if _COMPLAINT.search(line)]


def own_error(output: str, limit: int = 200) -> str:
    """The line that best tells a person why the server stopped."""
    lines = _prose(output)
    prose = [line for line in _complaints(output) if not re.search(r"\b(?:throw|raise) |\w\(.*[({]$|^\s+\w+: ", line)]
    errors = [line for line in prose if _ERROR.search(line) and "Group" not in line]
    # Python ends with its error. Others begin with theirs.
    best = (errors[-1:] if "Traceback" in output and errors else errors or prose or lines[-1:] or [""])[0]
    if best.endswith((":", "[", "{")) or "validation error" in best:
        best = " ".join(lines[lines.index(best) :][: 8 if best.endswith(("[", "{")) else 3])
    return one_line(best.strip(" |"), limit)


def is_setting(name: str) -> bool:
    return not _NOT_A_SETTING.search(name)


def variables_asked_for(output: str, known: Iterable[str]) -> list[list[str]]:
    """Those in a complaint, and then all that the output names. `known` are the names that its files hold."""
    names = list(known)
    complained = [name for line in _complaints(output) for name in _VARIABLE.findall(line)]
    complained += [name for found in _ONE_WORD_VARIABLE.findall(output) for name in found if name]
    for field in map(str.upper, _MISSING_FIELD.findall(output)):
        complained += [name for name in names if name == field or name.endswith(f"_{field}")] or [field]
    complained += [name for said, meant in _UNNAMED if said.search(output) for name in meant]
    mentioned = [name for line in output.splitlines() if not _STACK.search(line) for name in _VARIABLE.findall(line)]
    return [list(dict.fromkeys(filter(is_setting, group))) for group in (complained, complained + mentioned)]


def newer_runtime(output: str) -> str | None:
    """The Node.js or Python that it says it needs."""
    found = _NEWER_RUNTIME.search(own_error(output))
    return found[1] if found else None


def required_prefix(output: str) -> str | None:
    found = _PREFIX.search(output)
    return found[1] if found else None


def arguments_asked_for(output: str) -> list[list[Argument]]:
    """Alternatives, the most explicit first."""
    listed: list[Argument] = []
    for found in _LISTED_AS_REQUIRED.finditer(output):
        kind, rest = (found[1] or found[2] or "").lower(), found[3]
        flags = re.findall(_FLAG, rest)
        listed += [Argument(flag, flag) for flag in (flags[:1] if found[0].startswith("one of") else flags)]
        for name in () if flags else re.findall(r"""(?:^|, )['"]?([A-Za-z][\w-]*)""", rest):
            as_flag = kind in ("option", "flag") or found[0].startswith("Missing required argument")
            listed.append(Argument(f"--{name}" if as_flag else None, name))
    complaints = [line for line in _complaints(output) if not line.lstrip().startswith("-") or " is required" in line]
    flags = [flag for line in complaints for flag in re.findall(_FLAG, line) if not re.match("--(help|trace)", flag)]
    asking = [line for line in complaints if _ASKS.search(line) and not re.search(f"environment|{VARIABLE}", line)]
    prose = [named[1] for line in asking if (named := _PROSE_ARGUMENT.search(line))]
    return [
        listed,
        *(_usage(line) for line in _USAGE.findall(output)[:2]),
        [Argument(flag, flag) for flag in dict.fromkeys(flags)],
        [Argument(flag, flag) for flag in flags[:1]],
        [Argument(None, name) for name in prose[:1]],
    ]


def _usage(line: str) -> list[Argument]:
    while _OPTIONAL.search(line):
        line = _OPTIONAL.sub("", line)
    found = re.findall(rf"(?:({_FLAG})[ =])?(?:<([^<>|]+)>|\b([A-Z][A-Z_]+)\b)", line)
    arguments = [Argument(flag or None, f"{flag} {angled or capital}".strip()) for flag, angled, capital in found]
    return [argument for argument in arguments if not re.search("(?i)command|options", argument.name)]


def serving_subcommands(output: str) -> list[str]:
    """Those that it offers and that sound like serving, the likeliest first."""
    offered = [word for found in _CHOICES.findall(output) for word in re.findall(r"[\w-]+", " ".join(found))]
    if heading := _COMMANDS.search(output):
        for line in output[heading.end() :].splitlines():
            offered += re.findall(r"[\w-]+", re.split(r"\s{2,}", line.strip())[0])[:3]
    offered += [word for line in (*_USAGE.findall(output), *_complaints(output)) for word in _suggested(line)]

    def rank(word: str) -> int:
        parts = word.split("-")
        return min((number for number, serving in enumerate(_SERVING) if serving in parts), default=len(_SERVING))

    serving = [word for word in dict.fromkeys(offered) if rank(word) < len(_SERVING) and word[0] != "-"]
    return sorted(serving, key=lambda word: (word not in _SERVING, rank(word)))


def _suggested(line: str) -> list[str]:
    return re.findall(r"""(?:(?<=\w )|(?<=['"`]))(stdio|serve|start|run)(?=['"`]|$| [\[<-])""", line)


def stdio_flags(text: str) -> list[tuple[str, ...]]:
    flags: list[tuple[str, ...]] = [("--stdio",)] if re.search(r"--stdio\b", text) else []
    named = [flag for flag in _TRANSPORT_FLAG.findall(text) if re.search("transport|mode|protocol|type", flag)]
    return flags + [(flag, "stdio") for flag in dict.fromkeys(named)]


def flags_that_skip(help_text: str, output: str) -> list[str]:
    """Flags such as `--skip-login` that turn off a step which the server's error names."""
    error = own_error(output).lower()
    offered = re.findall(r"(?m)(?:^|\s)--?((?:no|skip|disable)-([a-z]{3,})[a-z-]*)", help_text)
    return list(dict.fromkeys(f"--{flag}" for flag, step in offered if step in error))


def absent_paths(output: str) -> list[str]:
    return [(first or second).rstrip(".") for first, second in _ABSENT_PATH.findall(output)]


def absent_names(output: str) -> list[str]:
    """Of files and folders that it looks for where it was started."""
    return [first or second for first, second in _ABSENT_NAME.findall(output)]


def shows_usage(output: str) -> bool:
    return bool(_USAGE.search(output))


def wants_a_mac(output: str) -> bool:
    return bool(_FOR_MACS.search(output))


def read_only_paths(output: str) -> list[str]:
    return [first or second for first, second in _READ_ONLY_PATH.findall(output)]


def flag_that_helps(output: str, *, made_requests: bool, hung: bool) -> str:
    if runtime := newer_runtime(output):
        return f"install {runtime.rstrip('.')}"
    if made_requests:
        return "it needs its service: script the answers with --sink-replies FILE"
    if variables := variables_asked_for(output, ())[0]:
        return f"try --env {variables[0]}=…"
    if any(arguments_asked_for(output)) or _USAGE.search(output):
        return "give its arguments after --"
    if hung:
        return 'try a longer --timeout, or --command "…"'
    return 'try --command "…"' + (" or --env NAME=VALUE" if output else "")
