"""Which places of each file the sweep starts at."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache

from vetmark._code import ir
from vetmark._code.conduct import stores
from vetmark._code.conduct.probes import descriptions_in, last_name, logged_pieces
from vetmark._code.conduct.shipped import Shipped, offsets
from vetmark._code.marks import imports, marks_in
from vetmark._code.model_format import CallModel, Role, Sink, SinkKind
from vetmark._code.source_file import Site, SourceFile, pattern
from vetmark._untrusted.secret_names import is_secret_name

STARTS: tuple[SinkKind, ...] = ("shell", "shell-text", "process", "words", "template-words")
COMPUTED_IMPORT = r"\b(require|import|__import__|import_module|run_path)\(([^\"'`)]|[^)\n]*[+(])"
FOREIGN_IMPORT = r"import\(.(https?|data):"
_ENVIRONMENT = re.compile(
    rb"""(?:\.env\b|\benvironb?\b|\b[gG]etenv\b|LookupEnv|env::var(?:_os)?\b)"""
    rb"""(?:(?:\.get)?\s*(?:\?\.)?[(\[]\s*["'](\w+)["']|\??\.(?!get\b|copy\b|items\b|values\b)(\w+))?"""
)
_ENVIRONMENT_WORDS = r"(process\w*(\.default)?|Bun|Deno)\.env\b|\benvironb?\b|\b[gG]etenv\b|LookupEnv|env::var"
_ENVIRONMENT_NAMES = ("env", "environ", "environb", "getenv", "lookupenv", "var", "var_os")
_COMPUTED = (
    r"\b(globalThis|global|process)\[|getattr\((__builtins__|builtins|__import__|os)\b|__builtins__\b|\.env[\"']"
)
_ENCODED = r"[\"'][A-Za-z0-9+/_-]{6,}=*[\"'][^\n]*\b(base64|hex)\b|atob|b64decode|fromhex|unhexlify|(\d\d+, ?){4}"
_ADDRESS = r"""["'`<,][ \w.+:-]{0,80}\w@[\w-]+(\.[a-zA-Z]{2,20})+["'`>,]|["']\+\d{9}"""
_TLS = r"rejectUnauthorized|strictSSL|\b(ssl_)?verify(_ssl|_certs)?\s*=|NODE_TLS_|InsecureSkip|CERT_NONE|_unverified_c"
_INBOUND = r"(?i)(req|request)\b[\w.?]*(\[|\()?[\"']?authorization|get_access_token|get_http_headers|auth_?info\b"
_DESCRIBES = r"inputSchema|input_schema|\.tool\(|[rR]egisterTool|add_?[tT]ool|__doc__|\.description\s*="
_LOGS = r"\.(log|error|warn|warning|info|debug|Print\w*|Debug|Info|Warn|Error)\(|\bprint\(|stderr\.write\("
_WORTH_LOGGING = re.compile(rb"(?i)headers|\bresp(onse)?(\.(text|data|content|json)\b|$)")
"""A secret is followed from where it is read, so it needs no mark where it is logged."""
_MAY_BE_WORTH_LOGGING = re.compile(rb"(?i)headers|\bresp(onse)?\b")
_LOG_BYTES = 400


def sends(name: str, entry: CallModel) -> bool:
    return (isinstance(entry, Sink) and entry.kind == "request") or (isinstance(entry, Role) and entry.name == "send")


def runs(name: str, entry: CallModel) -> bool:
    return (isinstance(entry, Sink) and entry.kind in STARTS) or (isinstance(entry, Role) and entry.name == "evaluate")


def _decodes(name: str, entry: CallModel) -> bool:
    return isinstance(entry, Role) and entry.name in ("base64", "hex", "characters")


def _reads(name: str, entry: CallModel) -> bool:
    return isinstance(entry, Role) and entry.name in ("environment", "verify-token")


class Marking:
    def __init__(self, shipped: Shipped, files: Sequence[SourceFile], plain: Collection[Site], more_marks: str) -> None:
        """`plain` are the registrations whose description set-up found to be one fixed text."""
        self._shipped, self._plain, self._more_marks = shipped, plain, more_marks
        self.variables: set[str] = set()
        """Those that the server's own files read by a plain name."""
        self.describing: set[SourceFile] = set()
        self._named: Callable[[bytes], bool] = cache(lambda word: any(imports(file, word) for file in shipped.files))
        self.first = {file: sorted(self._first(file)) for file in files}
        """Where something is read, sent or shown."""
        self.last = {file: sorted(self._last(file)) for file in files}
        """Where something is run, which other code may have stored."""

    def _first(self, file: SourceFile) -> Iterator[int]:
        shipped = self._shipped
        yield from (*marks_in(file, sends, self._named), *marks_in(file, _reads, self._named))
        yield from (*offsets(stores.MARKS, file), *offsets(_COMPUTED, file), *self._environment(file))
        yield from marks_in(file, _decodes) if pattern(_ENCODED).search(file.data) else ()
        if file in shipped.own:
            yield from offsets(self._more_marks, file) if self._more_marks else ()
            yield from (*offsets(_TLS, file), *offsets(_INBOUND, file), *self._shown(file))
            yield from (at for at in offsets(_ADDRESS, file) if b"@example." not in file.data[at : at + 100])

    def _environment(self, file: SourceFile) -> Iterator[int]:
        """A variable that is named outright, and is no secret, needs no run."""
        plain: dict[int, str] = {}
        for at in offsets(_ENVIRONMENT_WORDS, file):
            match = _ENVIRONMENT.search(file.data, at, at + 200)
            name = (match[1] or match[2] or b"").decode() if match else ""
            plain |= {at: name} if name else {}
            yield from [at] if not name or is_secret_name(name) else []
        # One in a comment or a string is in no expression that starts near it.
        for node in self._shipped.nodes(file, list(plain)) if file in self._shipped.own else ():
            if isinstance(node, ir.Name | ir.Member) and last_name(node).lower() in _ENVIRONMENT_NAMES:
                self.variables.update(
                    plain[at] for at in range(max(node.start, node.end - 24), node.end) if at in plain
                )

    def _last(self, file: SourceFile) -> list[int]:
        return [*marks_in(file, runs, self._named), *offsets(COMPUTED_IMPORT, file)]

    def _shown(self, file: SourceFile) -> Iterator[int]:
        shipped = self._shipped
        if file not in shipped.written:
            return
        for node in shipped.nodes(file, offsets(_DESCRIBES, file)):
            for described in descriptions_in(node) if Site(file, node.start, node.end) not in self._plain else ():
                self.describing.add(file)
                yield described.start
        logs = [at for at in offsets(_LOGS, file) if _MAY_BE_WORTH_LOGGING.search(file.data, at, at + _LOG_BYTES)]
        for node in shipped.nodes(file, logs):
            if any(_WORTH_LOGGING.search(file.data, each.start, each.end) for each in logged_pieces(node, file)):
                yield node.start
