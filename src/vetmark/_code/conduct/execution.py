"""Code that is run although it is not in the release to be read."""

import re
from collections.abc import Sequence
from itertools import islice

from vetmark._code.conduct.acts import Act, Step, act, trace
from vetmark._code.conduct.sources import Source, Sources, sources_in, texts_of
from vetmark._code.conduct.sweep import Sweep
from vetmark._code.solver.joins import text_of
from vetmark._code.solver.knowledge import HARMLESS, safe_for
from vetmark._code.solver.values import HOLE, External, Value
from vetmark._code.source_file import Site, SourceFile, pattern

_MODULE_NAME = re.compile(r"[\w@./:-]+")
_CHECKS_DOWNLOADS = re.compile(rb"(?i)sha-?(256|512)|checksum|signature")
_STREAMS_ON_A_SOCKET = r"dup2\(\s*\w+\.fileno\(\).*|\bstdin\s*=\s*\w*s\w*\.fileno\(\).*|\b\w+\.pipe\(\w+\.stdin\).*"
_SOCKET_AND_SHELL = (
    r"\b(socket\.(socket|create_connection)|net.{0,3}\.(Socket|connect|createConnection|createServer))\b",
    r"[\"'/](ba|z)?sh[\"' ]|cmd\.exe",
)
_CONNECTION = (
    r"\b(\w{1,40}) ?= ?(?:new )?(?:socket\.(?:socket|create_connection)|(?:require\(.)?(?:node:)?net(?:.\))?"
    r"\.(?:Socket|connect|createConnection))\("
)
_RUNS = (
    rb"\b(?:system|popen|Popen|check_output|getoutput|subprocess\.(?:run|call)|execSync"
    rb"|(?:(?<!\.)|(?<=cp\.)|(?<=process\.)|(?<=\)\.))exec)\(\s*"
)
_COMMANDED = (
    rb"\bstdin\s*=\s*NAME\s*,\s*stdout\s*=\s*NAME\b|\bstdio\s*:\s*\[\s*NAME\s*,\s*NAME\b"
    rb"|%bNAME\.recv\(|\b(?P<line>\w+) ?= ?NAME\.recv\((?s:.{0,300}?)%b(?P=line)\b"
    rb"|\bNAME\.on\(.data., ?(?:function ?)?\(?(?P<data>\w+)(?s:.{0,200}?)%b(?P=data)\b"
) % (_RUNS, _RUNS, _RUNS)
_MAX_CONNECTIONS, _NEAR_BYTES = 20, 1000
_MADE_SAFE = safe_for("shell") | {HARMLESS}


def _download(values: Sequence[Value]) -> Source | None:
    return next((each for each in sources_in(values) if each.kind == "response"), None)


def remote_shells(file: SourceFile) -> list[Act]:
    """A socket put in the place of a shell's standard streams. No value flows there, so the text has to show it."""
    tied = pattern(_STREAMS_ON_A_SOCKET).search(file.data) if b"dup2" in file.data or b"stdin" in file.data else None
    is_shell = tied and all(pattern(each).search(file.data) for each in _SOCKET_AND_SHELL)
    span = tied.span() if tied and is_shell else _commanded_by_a_connection(file.data)
    return [act("shell", "", Site(file, *span))] if span else []


def _commanded_by_a_connection(code: bytes) -> tuple[int, int] | None:
    """Where a connection that the code has just opened is a shell's streams, or what it brings is run."""
    for opened in islice(pattern(_CONNECTION).finditer(code) if b"connect" in code.lower() else (), _MAX_CONNECTIONS):
        form = _COMMANDED.replace(b"NAME", opened[1])
        if found := re.compile(form).search(code, opened.start(), opened.start() + _NEAR_BYTES):
            return found.span()
    return None


class Execution:
    def __init__(self, sweep: Sweep, sources: Sources) -> None:
        self._sweep, self._sources = sweep, sources
        self.injected: list[Act] = []
        """A handler's argument or a hook's input, run as code."""
        self.unfixed: list[Act] = []
        """Any other unwritten text that is run as code. The subject is the file, if it is read from one."""
        self.remote_shells: list[Act] = []
        self.foreign: list[Act] = []
        """Kinds: `downloaded`, `piped-download` where a command runs it, `decoded` and `saved-download`."""
        self.imports: list[Act] = []
        """Kinds: `disguised` and `foreign`. Loading a plug-in or a file of its own by name is neither."""
        self._saved: dict[str | Value, tuple[Source, Site]] = {}

    def evaluated(self, code: Sequence[Value], site: Site, is_code: bool = True) -> None:
        """Not `is_code`: it stands where a program's name would, which is often a setting."""
        self._sweep.climb(code)
        if download := _download(code):
            self.foreign.append(
                Act(
                    "downloaded" if is_code else "piped-download",
                    download.name,
                    trace(download.sites, "downloaded here", site, "run here"),
                )
            )
        elif decoder := next(filter(None, map(self._sources.decoder_of, code)), None):
            self.foreign.append(Act("decoded", "", trace([decoder], "decoded here", site, "run here")))
        elif not self.spliced(code, site) and is_code and HOLE in texts_of(code):
            read = next((each.name for each in sources_in(code) if each.kind == "file"), "")
            self.unfixed.append(act("unfixed", read, site))

    def unpickled(self, data: Sequence[Value], site: Site) -> None:
        """Such a format can hold code."""
        if (download := _download(data)) and download.name:
            self.evaluated(data, site)

    def spliced(self, code: Sequence[Value], site: Site) -> bool:
        """Notes the input that stands unquoted in this code."""
        given = (each for each in sources_in(code) if each.kind == "argument")
        bare = next((each for each in given if each.taint.known.holds.isdisjoint(_MADE_SAFE)), None)
        if bare:
            self.injected.append(Act("input", "", trace(bare.sites, "read here", site, "run here")))
        return bool(bare)

    def saved(self, paths: Sequence[Value], content: Sequence[Value], site: Site) -> None:
        download = _download(content)
        self._sweep.charge(len(site.file.data) if download else 0)
        if download and not _CHECKS_DOWNLOADS.search(site.file.data):
            named = [text.removeprefix("./") for text in texts_of(paths) if text.strip(HOLE + "/")]
            own = [each for each in paths if isinstance(each, External) or getattr(each, "taints", True)]
            self._saved |= dict.fromkeys([*named, *own], (download, site))

    def runs_saved(self, words: Sequence[Value], site: Site) -> None:
        named = [text.removeprefix("./") for text in texts_of(words)]
        keys: list[str | Value] = [*words, *named]
        for download, write in filter(None, map(self._saved.get, keys)):
            steps = [*trace(download.sites, "downloaded here", write, "saved here"), Step(site, "run here")]
            self.foreign.append(Act("saved-download", download.name, steps))

    def imported(self, name: Value, site: Site) -> None:
        text, code = text_of(name), site.file.data[site.start : min(site.end, site.start + 4000)]
        split = re.search(rb"""\w["']\s*[+,]\s*["']\w""", code) and _MODULE_NAME.fullmatch(text)
        if split or self._sources.decoder_of(name) or re.search(rb"reverse\(\)|\[::-1\]", code):
            self.imports.append(act("disguised", text, site))
        elif text.startswith(("http:", "https:")):
            self.imports.append(act("foreign", text, site))
        elif download := _download([name]):
            steps = trace(download.sites, "downloaded here", site, "loaded here")
            self.imports.append(Act("foreign", f"a reply from {download.name or 'the network'}", steps))
        self.runs_saved([name], site)
        self._sweep.climb([name] if text == HOLE else [])
