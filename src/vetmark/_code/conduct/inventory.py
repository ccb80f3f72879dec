"""The hosts, environment variables and secrets that the code names."""

import re
from collections.abc import Iterator

from vetmark._code import ir
from vetmark._code.program import Program
from vetmark._code.source_file import Site, SourceFile
from vetmark._code.survey.acts import Act, Step
from vetmark._code.survey.frames import constant_text, last_name
from vetmark._code.survey.index import BUNDLE_BYTES, Index
from vetmark._code.survey.resolver import Resolver
from vetmark._code.survey.things import Ref, Setting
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


def hosts_named(index: Index) -> set[str]:
    """Those in strings. A bundle's strings are mostly its libraries' messages, so they are left out."""
    files = [file for file in index.server_files if len(file.data) < BUNDLE_BYTES]
    found = set()
    for frame in index.frames_matching(r"(http|ws)s?://", files):
        for constant in frame.all(ir.Constant):
            text = constant_text(constant) or ""
            if "://" in text and id(constant) not in frame.discarded:
                found |= {host.lower() for host in _URL.findall(text)}
    return set(filter(is_real_host, found))


def variables_named(resolver: Resolver) -> set[str]:
    found = set()
    marks = r"\benv\b[.\[;\n]|environ|[gG]etenv|LookupEnv|env::var"
    for frame in resolver.index.frames_matching(marks, resolver.index.server_files):
        fields: list[ir.Member | ir.Index] = [*frame.all(ir.Member), *frame.all(ir.Index)]
        reads = [each for each in fields if _is_environment(each.owner)]
        calls = [each for each in frame.all(ir.Call) if last_name(each.callee) in ("get", "getenv", "Getenv", "var")]
        for ref in (Ref(node, frame) for node in (*reads, *calls)):
            if not isinstance(ref.node, ir.Call) or b"env" in ref.code[:40].lower():
                found |= {each.name for each in resolver.things(ref) if isinstance(each, Setting)}
    return {
        name
        for name in found
        if _VARIABLE.fullmatch(name) and name not in ("copy", "keys", "pop", "setdefault", "update")
    }


def _is_environment(node: ir.Node) -> bool:
    return last_name(node).startswith(("env", "%"))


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
