import posixpath
import re
from collections.abc import Iterator

from vetmark._rules.config.quoting import claim_on
from vetmark._targets.entry import ConfiguredServer, Word
from vetmark._targets.variables import HOME_VARIABLES, fill
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="broad-file-access",
    title="A whole disk or home folder is granted",
    severity="high",
    why=(
        "A home folder holds SSH keys, browser sessions, cloud credentials, shell start-up files and this very config. "
        "One planted instruction is then enough to read or change them. A read-only mount is medium."
    ),
    fix="Grant only the folders that the work needs.",
    owasp=("MCP02:2025",),
    cwe=(732,),
    flagged='"args": ["-y", "files-mcp@1.2.3", "/Users/ada"]',
    quiet='"args": ["-y", "files-mcp@1.2.3", "/Users/ada/notes"]',
)

_DRIVE = r"(?:[a-z]:|/mnt/[a-z]|/cygdrive/[a-z]|/host_mnt)"
_DISK = re.compile(rf"/|{_DRIVE}|/volumes(?:/[^/]+)?|/system/volumes/data")
_HOMES = re.compile(rf"(?:{_DRIVE}|/[a-z]|/var)?/(?:home|users)")
_HOME = re.compile(rf"(?:{_DRIVE}|/[a-z]|/var)?/(?:home|users)/(?!shared$|public$)[^/]+|(?:/var)?/root")
_SOME_HOME = dict.fromkeys((*HOME_VARIABLES, "HOMEPATH"), "/home/user") | {"HOMEDRIVE": "", "SystemDrive": "c:"}
_GRANTING_VARIABLE = re.compile(r"(?i)allow|root|workspace|mount|(?:base|work(?:ing)?)_?dir|(?:dirs|paths|ies|ders)$")
_URL_PATH = re.compile(r"(?i)url|endpoint|prefix|route|(?:base|http|sse|mcp|message|health|root)[-_]?path|separator")
_NO_GRANT = re.compile(r"(?i)deny|denied|block|exclude|ignore|forbid|disallow|home|cache|config|log|te?mp")


def check(server: ConfiguredServer) -> Iterator[Claim]:
    for word, read_only in server.mounts():
        if reach := _reach(word.text):
            message = f"The container can {'read' if read_only else 'read and change'} {reach} ({word.text})."
            yield claim_on(server, word, RULE, message, cause=reach, severity="medium" if read_only else None)
    # A path that is given to a container's server lies inside the container.
    if not server.invocation.in_container:
        for word in _granted(server):
            if reach := _reach(word.text):
                yield claim_on(server, word, RULE, f"The server is given {reach} ({word.text}).", cause=reach)


def _granted(server: ConfiguredServer) -> Iterator[Word]:
    values = [(name, word) for name, word in server.invocation.env.items() if _GRANTING_VARIABLE.search(name)]
    flag = ""
    for word in server.invocation.arguments:
        name, equals, value = word.text.partition("=")
        values.append((name, word.saying(value)) if equals else (flag, word))
        flag = word.text if word.text.startswith("-") and not equals else ""
    for name, word in values:
        if not _URL_PATH.search(name) and not _NO_GRANT.search(name):
            listed = re.split(r"[,;]|(?<=[\w/~]{2}):(?=[/~])", fill(word.text, {}))
            yield from (word.saying(path.strip(" \"'[]")) for path in listed)


def _reach(path: str) -> str | None:
    path = re.sub(r"/+", "/", fill(path, _SOME_HOME).replace("\\", "/").lower())
    path = posixpath.normpath(re.sub(r"(?<=/)\*+$", "", path)) if path else ""
    if _DISK.fullmatch(path):
        return "a whole disk"
    if _HOMES.fullmatch(path):
        return "every user's home folder"
    return "a whole home folder" if _HOME.fullmatch(path) else None
