"""Says what kind of server an audit has met, for `fleet select`."""

import posixpath
import re
from collections import Counter
from contextlib import suppress

import re2

from vetmark._audit.dossier import Dossier
from vetmark._code.program import is_aside
from vetmark._fleet.exposure import exposure_of
from vetmark._untrusted.files import read_head
from vetmark._untrusted.secret_names import is_secret_name
from vetmark.errors import InputError
from vetmark.model import ServerReport
from vetmark.model._fleet import Traits
from vetmark.model._release import Release
from vetmark.model._subject import Remote

_MAX_BYTES_READ = 32 * 2**20

_ENDINGS = {
    "Python": ".py",
    # A release holds only what its TypeScript was compiled to.
    "JavaScript": ".js .mjs .cjs .jsx .ts .mts .cts .tsx",
    "Go": ".go",
    "Rust": ".rs",
    "Java": ".java",
    "Kotlin": ".kt",
    "C#": ".cs",
    "Ruby": ".rb",
    "PHP": ".php",
    "Swift": ".swift",
}
_LANGUAGES = {ending: language for language, endings in _ENDINGS.items() for ending in endings.split()}
# Uses, not definitions: a bundle holds every transport of its SDK.
_CHOSEN = rb"""transport(?:Type|_type)? ?[=:] ?["']%s["']|\.run\(["']%s["']"""
_TRANSPORTS = {
    "stdio": (
        rb"StdioServerTransport\d?\(|stdio_server\(|run_stdio|[sS]erveStdio\(|StdioTransport\{|NewStdioServer\("
        rb"|stdio\(\)|(?:mcp|server|app)\.run\(\)|[\"']stdio[\"']|/server/stdio(?:\.js)?[\"']"
    ),
    "http": (
        rb"StreamableHTTPServerTransport\d?\(|StreamableHTTPSessionManager\(|streamable_http_app\(|\.http_app\("
        rb"|NewStreamableHTTP|StreamableHttpService::|createMcpHandler\(|[\"']streamable-http[\"']|"
        rb"/server/streamableHttp(?:\.js)?[\"']|" + _CHOSEN % (b"http(?:Stream)?", b"http")
    ),
    "sse": (
        rb"SSEServerTransport\d?\(|SseServerTransport\(|sse_app\(|NewSSE(?:Server|Handler)\(|SseServer::|"
        rb"/server/sse(?:\.js)?[\"']|" + _CHOSEN % (b"sse", b"sse")
    ),
}
_SERVER_LIBRARY = rb"McpServer\(|FastMCP\(|MCPServer\(|mcp\.server\b|modelcontextprotocol/(?:sdk/)?server|ServerHandler"
_OAUTH = rb"mcpAuthRouter\(|requireBearerAuth\(|AuthSettings\(|OAuthProxy\(|RemoteAuthProvider\(|InstalledAppFlow"
_OAUTH_VARIABLE = re.compile(r"(?i)oauth|client_?secret")
_PASSWORD_VARIABLE = re.compile(r"(?i)passw|(?:^|_)(?:pass|pwd|dsn)$|database_ur|connection_string")


def traits_of(dossier: Dossier, server: ServerReport) -> Traits:
    source, release = dossier.subject.source, dossier.release
    language, signs = _read_code(release) if release else ("unknown", set[str]())
    transports = tuple(name for name in _TRANSPORTS if name in signs)
    if isinstance(source, Remote):
        transports, auth = ("sse" if source.transport == "sse" else "http",), _remote_auth(server)
    else:
        auth = auth_by_names(server.variables, "oauth" in signs) if language != "unknown" else ()
    return Traits(
        language=language,
        transports=transports,
        auth=auth,
        capability=_capability(server),
        uses_server_library="library" in signs,
        withdrawn=any(note.startswith(("The release is deprecated", "The release is yanked")) for note in server.notes),
        exposure=exposure_of(server, dossier.sinks_reached, transports, auth),
    )


def auth_by_names(variables: tuple[str, ...], uses_oauth: bool = False) -> tuple[str, ...]:
    models = {_auth_model(name) for name in variables} | {"oauth" if uses_oauth else ""}
    return tuple(sorted(models - {""})) or ("none",)


def _auth_model(variable: str) -> str:
    if _OAUTH_VARIABLE.search(variable):
        return "oauth"
    return "password" if _PASSWORD_VARIABLE.search(variable) else "api key" if is_secret_name(variable) else ""


def _read_code(release: Release) -> tuple[str, set[str]]:

    patterns = {**_TRANSPORTS, "library": _SERVER_LIBRARY, "oauth": _OAUTH}
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    search = re2.Set.SearchSet(options)
    for pattern in patterns.values():
        search.Add(pattern)
    search.Compile()

    sizes, signs, names = Counter[str](), set[str](), list(patterns)
    for path in release.files:
        language = _LANGUAGES.get(posixpath.splitext(path)[1])
        if language and not is_aside(path) and not path.endswith(".d.ts") and sizes.total() < _MAX_BYTES_READ:
            with suppress(InputError):
                code = read_head(release.root / path, _MAX_BYTES_READ)
                sizes[language] += len(code)
                signs.update(names[number] for number in search.Match(code) or ())
    return sizes.most_common(1)[0][0] if sizes else "unknown", signs


def _remote_auth(server: ServerReport) -> tuple[str, ...]:
    if server.surface.origin == "live":
        return ("none",)
    answered = any(each.check == "auth" and each.status in ("done", "partial") for each in server.coverage)
    return ("login",) if answered else ()


def _capability(server: ServerReport) -> str:
    """The most that any of its tools can do."""
    tools = server.capabilities.values()
    if any(each.effect == "execute" for each in tools):
        return "execute"
    if any(each.irreversible for each in tools):
        return "irreversible"
    return "write" if any(each.effect == "write" for each in tools) else "read" if tools else "unknown"
