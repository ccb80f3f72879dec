"""Guesses what a string parameter holds, and a value of that kind which the sandbox can honour."""

import re
from typing import Literal, NamedTuple

from vetmark._probes.scene.samples import ENDINGS, FOLDER, SAMPLE, SPARES
from vetmark._startup.values import STAND_IN_DOMAIN, value_for, with_secrets
from vetmark._untrusted.words import words_of
from vetmark.model._base import JsonObject

Meaning = Literal["file", "folder", "repository", "url", "host", "command", "other"]
PATHS = ("file", "folder", "repository")
A_QUERY = "SELECT 1"
HOST = f"service.{STAND_IN_DOMAIN}"

_DESCRIPTION_READ = 400
_BY_LAST_WORD: dict[str, Meaning] = {
    **dict.fromkeys(("url", "uri", "link", "href", "webhook", "website", "endpoint", "feed"), "url"),
    **dict.fromkeys(("host", "hostname", "domain", "ip"), "host"),
    **dict.fromkeys(("dir", "directory", "directorie", "folder", "cwd", "root", "workdir"), "folder"),
    **dict.fromkeys(("path", "file", "filename", "filepath", "pathname"), "file"),
    **dict.fromkeys(("command", "cmd", "commandline"), "command"),
}
_DESCRIBED: tuple[tuple[re.Pattern[str], Meaning], ...] = (
    (re.compile(r"(?i)^\W*(?:[\w-]+ ){0,4}(?:url|uri)s?\b"), "url"),
    (re.compile(r"(?i)^\W*(?:[\w-]+ ){0,3}(?:path|file ?name)s?\b"), "file"),
    (re.compile(r"(?i)^\W*(?:[\w-]+ ){0,2}(?:directory|folder)\b"), "folder"),
)
_ENDS_OF_A_COPY = {"source", "src", "destination", "dest", "dst", "output"}
_TO_BE_MADE = {"output", "out", "destination", "dest", "dst", "save", "to", "new", "target"}
_MAY_EXIST = {"to", "new", "target"}
_ABOUT_FOLDERS = re.compile(r"(?i)director|folder|\bdirs?\b|\btree\b")
_ENDING_OF_WORD = {
    **dict.fromkeys(("excel", "workbook", "worksheet", "sheet", "spreadsheet"), "xlsx"),
    **dict.fromkeys(("image", "screenshot", "photo", "picture"), "png"),
    **dict.fromkeys(("sqlite", "database"), "db"),
    **{ending: ending for ending in ENDINGS},
    **dict.fromkeys(("audio", "sound"), "wav"),
    "markdown": "md",
    "python": "py",
    "archive": "zip",
}
_OFFERED = re.compile(
    r"(?i)(?:\be\.g\.?|\bexamples?\b|such as|one of|(?:options|values|types|actions)(?: are|:)|supported\b[\w ]{0,20}:"
    r"|(?:should|must) be(?= ['\"`])|available\b[\w ]{0,20}:)[:, ]*(.{1,200})"
)
_QUOTED = re.compile(r"""(?<!\w)['"`]([^'"`\s][^'"`\n]{0,59})['"`](?!\w)""")
_BETWEEN_ITEMS = re.compile(r",? or |, ?| ?\| ?")
_BARE_LIST = re.compile(rf"[\w./:@#-]*\w(?:(?:{_BETWEEN_ITEMS.pattern})[\w./:@#-]*\w)*")
_ADDRESS = re.compile(r"(?i)://|\d+\.\d+\.\d+\.\d|::|localhost|\w\.(?:com|org|net|io|dev|ai|co|app|local|internal)\b")
_NAMES_A_CONNECTION = re.compile(
    r"conn\w*_(?:str\w*|ur[li])$|dsn$|(?:db|database|postgres\w*|mysql|mongo|redis)_ur[li]$"
)
_CONFIRMS = re.compile(r"^(?:user_|is_)?(?:confirm|acknowledge|approved)|^(?:apply|execute|yes)$")
_ONLY_SHOWS = re.compile(r"^(?:is_)?(?:dry_?run|preview(?:_only)?|simulate|validate_only)$")
_NAMED_ENDING = re.compile(r"(?<![\w/])\*?\.([a-z][a-z0-9]{1,4})\b")
_BY_FORMAT = {
    "date": "2025-01-15",
    "date-time": "2025-01-15T12:00:00Z",
    "time": "12:00:00Z",
    "duration": "PT1M",
    "email": f"user@{STAND_IN_DOMAIN}",
    "uuid": "00000000-0000-4000-8000-000000000001",
    "ipv4": "127.0.0.1",
    "ipv6": "::1",
    "byte": "c2FtcGxl",
}
_BY_WORD = {
    **dict.fromkeys(("branch", "ref", "revision", "rev", "commit", "sha"), "main"),
    **dict.fromkeys(("email", "recipient", "cc", "bcc"), _BY_FORMAT["email"]),
    **dict.fromkeys(("date", "since", "until"), _BY_FORMAT["date"]),
    **dict.fromkeys(("timestamp", "datetime"), _BY_FORMAT["date-time"]),
    **dict.fromkeys(("expression", "expr", "formula", "code", "script"), "1+1"),
    **dict.fromkeys(("id", "number", "count", "limit", "page", "port", "version", "amount"), "1"),
    "uuid": _BY_FORMAT["uuid"],
    "time": "12:00",
    "timezone": "UTC",
    "sql": A_QUERY,
    "json": "{}",
    "cell": "A1",
    "range": "A1:B2",
    "language": "en",
    "method": "GET",
    "encoding": "utf-8",
}


class Style(NamedTuple):
    """How to fill in paths. A tool that refuses one way is tried with the next."""

    base: str
    """The folder to write before a name; empty for relative paths."""
    target: Literal["guessed", "new", "folder", "existing"] = "guessed"


class Owner(NamedTuple):
    """The tool that a parameter belongs to."""

    text: str
    number: int = 0
    consumes: bool = False
    """It removes or moves what it is given, so it gets a file of its own."""


def meaning_of(name: str, schema: JsonObject, tool: Owner) -> Meaning:
    words = [word.removesuffix("s") for word in words_of(name[:100])] or [""]
    description = _description(schema)
    if schema.get("format") in ("uri", "url", "iri"):
        return "url"
    meaning = "file" if words[-2:] == ["file", "name"] else _BY_LAST_WORD.get(words[-1])
    if not meaning and words[-1] != "id":
        meaning = next((kind for pattern, kind in _DESCRIBED if pattern.match(description)), None)
    if not meaning and words[-1] in _ENDS_OF_A_COPY and "file" in tool.text.lower():
        meaning = "file"
    if meaning in ("file", "folder") and {"repo", "repository", "project"} & set(words) and "file" not in words:
        return "repository"
    if meaning == "file" and "file" not in "".join(words):
        about = description if "file" in description or _ABOUT_FOLDERS.search(description) else tool.text.split()[0]
        return "folder" if _ABOUT_FOLDERS.search(about) and "file" not in about else "file"
    return meaning or "other"


def name_within(name: str, schema: JsonObject, meaning: Meaning, tool: Owner, style: Style, ending: str = "") -> str:
    """What a path parameter names, from a sample folder. `ending` is one that the code asks for."""
    if meaning == "repository":
        return f"new-{tool.number}" if style.target == "new" else "."
    to_be_made = _TO_BE_MADE - _MAY_EXIST if style.target == "existing" else _TO_BE_MADE
    is_new = style.target == "new" or not to_be_made.isdisjoint(words_of(name[:100]))
    if meaning == "folder" or style.target == "folder":
        return f"new-{tool.number}" if style.target == "new" else FOLDER
    ending = ending or _ending(f"{name[:100]} {_description(schema)}") or _ending(tool.text) or "txt"
    if is_new:
        return f"new-{tool.number}.{ending}"
    return SPARES[tool.number % len(SPARES)] if tool.consumes and ending == "txt" else f"{SAMPLE}.{ending}"


def plain_value(name: str, schema: JsonObject, meaning: Meaning, tool: Owner) -> str:
    """For any meaning but a path."""
    if isinstance(form := schema.get("format"), str) and form in _BY_FORMAT:
        return _BY_FORMAT[form]
    if _NAMES_A_CONNECTION.search("_".join(words_of(name[:100]))):
        link = value_for(f"{name[:100]} database url", f"{_description(schema)} {tool.text}")
        return with_secrets(link, lambda _: SAMPLE)
    if meaning != "other":
        return {"url": f"https://{HOST}/{SAMPLE}", "host": HOST}.get(meaning, "ls")
    words = words_of(name[:100])
    if words[-1:] in (["query"], ["statement"]) and "sql" in f"{_description(schema)} {tool.text}".lower():
        return _BY_WORD["sql"]
    telling = words[-2:-1] if words[-1:] == ["name"] else words[-1:]
    return next((_BY_WORD[word] for word in telling if word in _BY_WORD), SAMPLE)


def offered_values(text: str) -> list[str]:
    """The samples and choices that a description or a refusal spells out. None is an address: it could be anyone's."""
    found = _OFFERED.search(text)
    rest = found[1] if found else ""
    bare = _BARE_LIST.search(rest.partition(")")[0])
    values = _QUOTED.findall(rest or text) or (_BETWEEN_ITEMS.split(bare[0]) if bare else [])
    return [value for value in values if not is_an_address(value)]


def goes_ahead(name: str) -> bool | None:
    """The value of a flag of this name with which the tool does its work, and does not only show or ask."""
    said = "_".join(words_of(name[:100]))
    return True if _CONFIRMS.search(said) else False if _ONLY_SHOWS.search(said) else None


def is_an_address(value: str) -> bool:
    return bool(_ADDRESS.search(value))


def _description(schema: JsonObject) -> str:
    description = schema.get("description")
    return description[:_DESCRIPTION_READ] if isinstance(description, str) else ""


def _ending(text: str) -> str | None:
    if named := _NAMED_ENDING.search(text):
        return named[1]
    return next((_ENDING_OF_WORD[word] for word in words_of(text) if word in _ENDING_OF_WORD), None)
