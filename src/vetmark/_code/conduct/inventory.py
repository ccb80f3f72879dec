"""The hosts, environment variables and secrets that the code names."""

import re
from collections.abc import Iterable, Iterator

from vetmark._code import ir
from vetmark._code.conduct.acts import Act, Step
from vetmark._code.conduct.probes import constant_text
from vetmark._code.conduct.shipped import Shipped, offsets
from vetmark._code.program import Program
from vetmark._code.source_file import Site, SourceFile
from vetmark._untrusted.secrets import find_tokens

MAX_SCANNED_BYTES = 64 * 2**20
_URL = re.compile(
    r"(?i)\b(?:https?|wss?)://(?:[^/\s@]{1,200}@)?((?:[a-z0-9-]{1,63}\.){1,8}(?:[a-z]{2,24}|\d{1,3}))(?![\w.-]*[\w{$])"
)
_NOT_CONTACTED = re.compile(
    r"(^|\.)(example(\.\w+)?|invalid|local(host)?|w3\.org|json-schema\.org|schema\.org|purl\.org|apache\.org|gnu\.org"
    r"|opensource\.org|spdx\.org|ietf\.org|rfc-editor\.org|your[\w-]*\.[\w.]+)$|^(schemas?|ns|xmlns)\.|^(127|0)\."
)
_VARIABLE = re.compile(r"[A-Za-z_]\w{1,80}")
_NO_TEXT = (".png", ".jpg", ".gif", ".woff", ".woff2", ".ttf", ".zip", ".gz", ".wasm", ".node", ".so", ".pyc", ".map")


def is_real_host(host: str) -> bool:
    return not _NOT_CONTACTED.search(host)


def hosts_named(shipped: Shipped) -> set[str]:
    """Those in strings. A bundle's strings are mostly its libraries' messages, so they are left out."""
    found = set()
    for file in shipped.written:
        marks = offsets(r"(http|ws)s?://", file)
        module = shipped.module(file) if marks else None
        docs = set(map(id, module.statements if module else ()))
        for node in shipped.nodes(file, marks):
            body = node.body if isinstance(node, ir.Function) else node
            docs.update(map(id, getattr(body, "statements", ())))
            text = constant_text(node) or ""
            if "://" in text and id(node) not in docs:
                found |= {host.lower() for host in _URL.findall(text)}
    return set(filter(is_real_host, found))


def variables_named(read: Iterable[str]) -> set[str]:
    methods = ("copy", "keys", "pop", "setdefault", "update", "get", "items", "values", "includes")
    return {name for name in read if _VARIABLE.fullmatch(name) and name not in methods}


def written_secrets(program: Program, unread: set[str]) -> Iterator[Act]:
    """In any file of text. The kind is the provider's."""
    scanned = 0
    for path in sorted(
        (each for each in program.paths if not each.endswith(_NO_TEXT)), key=lambda each: "node_modules/" in each
    ):
        if scanned > MAX_SCANNED_BYTES:
            unread.add(path)
            continue
        text = program.read_text(path)
        scanned += len(text)
        tokens = find_tokens(text)[:20]
        file = SourceFile(path, "", text.encode("ascii", "replace") if tokens else b"")
        yield from (Act(each.kind, each.value, [Step(Site(file, each.start, each.end), "")]) for each in tokens)
