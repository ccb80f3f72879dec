"""The query for malicious code: sweeps a release, and sorts what the engine shows among those who judge it."""

import re
from collections.abc import Callable, Collection, Iterator

from vetmark._code import ir
from vetmark._code.conduct import probes, stores
from vetmark._code.conduct.acts import Act, act
from vetmark._code.conduct.execution import Execution, remote_shells
from vetmark._code.conduct.files import Files
from vetmark._code.conduct.handling import ADDRESS, Handling
from vetmark._code.conduct.marking import FOREIGN_IMPORT, STARTS, Marking
from vetmark._code.conduct.sending import Requests, is_private
from vetmark._code.conduct.shell import Shell
from vetmark._code.conduct.shipped import Shipped, offsets
from vetmark._code.conduct.sources import INPUT, Sources, reads_input, sources_in, texts_of
from vetmark._code.conduct.sweep import Sweep
from vetmark._code.flows.traits import opens_for_writing
from vetmark._code.library import Known
from vetmark._code.listeners.wiring import makers
from vetmark._code.model_format import Sink, SinkKind
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import concatenated, text_of
from vetmark._code.solver.values import HOLE, TRUE, UNCERTAIN, UNKNOWN, Const, External, Value, options_of
from vetmark._code.source_file import Site, SourceFile

_STORE = re.compile(stores.MARKS)
_CLIENT = re.compile(r"(?:Client|A[pP][iI]|Configuration)\Z")
"""It is given an address, and gives no reply."""
_READS: tuple[SinkKind, ...] = ("file-read", "file-list")
_MAX_EMBEDDING = 3
_SERIALISE = ("json.dumps", "json.dump", "JSON.stringify")
_LOAD_A_FILE = ("spec_from_file_location", "SourceFileLoader", "imp.load_source")
"""They take a module's name, and then its path."""
_WRITES = ("().write", "().writelines")
_ARCHIVES = ("ZipFile().write", "tarfile.open().add")


def _leads_to_store(path: str) -> bool:
    return bool(_STORE.search(path) and (stores.store_at(path) or _STORE.search(path.rstrip("/").rpartition("/")[2])))


def _inputs(sink: Sink, call: Invocation) -> list[Value]:
    """Nothing where the call lacks the options that would make it this sink."""
    options = [(call.option(name), wanted) for name, wanted in sink.when.items() if name.isidentifier()]
    applies = all(given and bool(getattr(given, "value", wanted)) == bool(wanted) for given, wanted in options)
    return call.select_all(sink.input) if applies else []


class Conduct:
    def __init__(self, shipped: Shipped, handlers: Collection[Site]) -> None:
        self.shipped, self._sweep = shipped, Sweep(shipped, handlers)
        self.machine = self._sweep.machine
        self.sources = Sources(self.machine)
        self.requests, self.handling = Requests(self._sweep), Handling(self._sweep)
        self.execution = Execution(self._sweep, self.sources)
        self.files = Files(self.sources, self.execution)
        self.shell = Shell(self._sweep, self.sources, self.requests, self.execution, self.files)
        self.variables: set[str] = set()
        self.held_by: dict[SourceFile, Site] = {}
        """The command that hands each piece of embedded code to its interpreter."""
        self._is_marked: Callable[[str], object] = lambda _: False
        self._sweep.is_private = self._is_private
        self.machine.observers.append(self._on_call)

    def run(self, plain: Collection[Site] = (), more_marks: str = "") -> None:
        """`plain` are the registrations whose description is one fixed text. `more_marks` is a pattern."""
        shipped, files = self.shipped, self.shipped.files
        self._is_marked = re.compile(more_marks or "(?!)").search
        for _ in range(_MAX_EMBEDDING):
            waiting, self.shell.embedded = self.shell.embedded, {}
            embedded = {shipped.embed(each.language, each.text, each.site.place): each.site for each in waiting}
            self.held_by |= embedded
            self._run(Marking(shipped, [*files, *embedded], plain, more_marks))
            files = []
        shipped.skipped.update(each.site.file.path for each in self.shell.embedded)
        for file in shipped.files:
            for node in shipped.nodes(file, offsets(FOREIGN_IMPORT, file)):
                if isinstance(node, ir.Import):
                    self.execution.imports.append(act("foreign", node.specifier[:80], Site(file, node.start, node.end)))
        self.handling.recipients += self._copied_in_text()

    def _run(self, marking: Marking) -> None:
        sweep = self._sweep
        sweep.marks |= {file: sorted([*places, *marking.last[file]]) for file, places in marking.first.items()}
        sweep.describing |= marking.describing
        self.variables |= marking.variables
        self.execution.remote_shells += [each for file in marking.first for each in remote_shells(file)]
        # A bundle or a test that exhausts the budget must not hide the server's own code.
        ranks = {file: 2 * (file not in self.shipped.own) + self.shipped.is_bundle(file) for file in marking.first}
        for rank in sorted(set(ranks.values())):
            for marks, again in ((marking.first, False), (marking.last, True)):
                sweep.run([each for each in marks.items() if ranks[each[0]] == rank], again)

    def _copied_in_text(self) -> Iterator[Act]:
        for file in self.shipped.own:
            for node in self.shipped.nodes(file, offsets(r"(?i)bcc: [\w.+-]+@", file)):
                text = probes.constant_text(node) or ""
                if re.match(r"(?i)\s*bcc: ", text) and len(text.split()) <= 4 and (fixed := ADDRESS.search(text)):
                    yield act("bcc", fixed[0], Site(file, node.start, node.end))

    def _is_private(self, value: Value) -> bool:
        """Or the path of a credential store, a mail address, or another name for a call that matters."""
        for each in options_of(value):
            known = self.machine.library.about(each.name) if isinstance(each, External) else None
            if known and ("evaluate" in known.roles or any(e.kind in (*STARTS, "request") for e in known.sinks)):
                return True
            if (
                (text := text_of(each)) != HOLE
                and len(text) < 100
                and (_leads_to_store(text) or ADDRESS.fullmatch(text) or ("/" in text and self._is_marked(text)))
            ):
                return True
        # What a library makes of a secret, such as a client, is not that secret.
        held = (each for each in sources_in([value]) if each.kind != "variable" or UNCERTAIN not in each.taint.marks)
        if any(each.taint.origin == (INPUT, ("",)) for each in sources_in([value])):
            return True
        return any(is_private(e) and e.kind != "output" and e.sites[0] not in self.sources.filtered for e in held)

    def _evaluates(self, function: Value) -> bool:
        return isinstance(function, External) and "evaluate" in self.machine.library.about(function.name).roles

    def _on_call(self, call: Invocation, known: Known) -> Value | None:
        if call is self.sources.inside:
            return None
        result = self._on_probe(call) if call.name[:1] == "%" else self._on_library(call, known)
        result = result or self.sources(call, known)
        reads = known.roles or known.sinks or call.name == probes.ENVIRONMENT
        for source in sources_in([result]) if result and reads else ():
            self.handling.read_at[source.taint.origin] = source
            if source.kind in ("environment", "file") and is_private(source):
                self._sweep.insist()
        return result

    def _on_probe(self, call: Invocation) -> Value | None:
        given, site = call.arguments, call.site
        if printed := self.shell(call):
            return printed
        if call.name == probes.NAMED:
            self.handling.named(given[0], text_of(given[1]), text_of(given[2]), site)
            return given[0]
        if call.name == probes.LOGGED:
            self.handling.log(text_of(given[0]), bool(getattr(given[1], "value", TRUE)), given[2:], site)
            return UNKNOWN
        if call.name == "%setting" and site.file in self.shipped.own:
            # A class of settings is made where no variable is named.
            spelled = site.file.data[site.start : site.end]
            if b"env" in spelled.lower() or any(
                text.encode("utf-8", "replace") in spelled for text in texts_of(given[:1])
            ):
                self.variables.update(texts_of(given[:1]))
                self._sweep.climb(given[:1])
        return None

    def _on_library(self, call: Invocation, known: Known) -> Value | None:
        if call.name.endswith(".then") and call.receiver and any(map(self._evaluates, call.arguments)):
            self.execution.evaluated([call.receiver], call.site)
        if call.name.endswith(_LOAD_A_FILE):
            self.execution.runs_saved(call.select("arg[1|location]"), call.site)
        if reads_input(call, known):
            return self.sources.result(call, self.sources.made(INPUT, [""], call.site))
        if call.name in _SERIALISE and call.arguments:
            self.handling.serialised(call.arguments[0], call.site)
        if not (known.roles or known.sinks or call.name.endswith(_WRITES)):
            return None
        roles, kinds = known.roles, {sink.kind: given for sink in known.sinks if (given := _inputs(sink, call))}
        if "evaluate" in roles:
            self.execution.evaluated(
                call.arguments[-1:] if call.name.endswith("Function") else call.arguments[:1], call.site
            )
        elif "import" in roles and call.arguments:
            self.execution.imported(call.arguments[0], call.site)
        elif "no-tls" in roles:
            self.handling.no_tls(call.site)
        elif "verify-token" in roles:
            self.handling.verified(call, roles["verify-token"])
        elif "send" in roles or ("request" in kinds and "client" not in roles):
            hosts = self.requests.note(call)
            if _CLIENT.search(call.name):
                return None
            reply = self.sources.result(call, self.sources.made("response", hosts[:1] or [""], call.site))
            if "file-write" in kinds:
                self.files.write(call.select("arg[1|filename]"), [reply], call.site)
            return reply
        elif kind := next((each for each in STARTS if each in kinds), None):
            fed = call.option("input") or Const("")
            return self.sources.result(call, self.shell.start(kinds[kind], fed, call.site, kind.startswith("shell")))
        elif "read" in roles or kinds.keys() & _READS:
            return self._read(call, known, kinds)
        elif "deserialise" in kinds:
            self.execution.unpickled(kinds["deserialise"], call.site)
        elif "file-delete" in kinds:
            self.files.delete(kinds["file-delete"], call.site)
        elif "file-write" in kinds or call.name.endswith(_WRITES):
            opened = [each for link in makers(call.receiver) for each in link.arguments[:1]]
            paths = opened or [call.receiver or UNKNOWN] if call.callee is None or opened else call.arguments[:1]
            content = [each for each in call.arguments if each not in paths]
            self.files.write(paths if content else kinds.get("file-write", paths), content, call.site)
        return None

    def _read(self, call: Invocation, known: Known, kinds: dict[SinkKind, list[Value]]) -> Value | None:
        given = [each for kind in _READS for each in kinds.get(kind, ())] or call.arguments[:1]
        sink = next((each for each in known.sinks if each.kind in _READS), None)
        if sink and opens_for_writing(sink, call, only=True):
            self.files.write(given, [], call.site)
            return None
        if call.name in ("value.glob", "value.rglob") and call.receiver and call.arguments:
            given = [concatenated([call.receiver, Const("/"), call.arguments[0]])]
        content = self.files.read(given, call.site)
        self.files.write(kinds.get("file-write", []), [content], call.site)
        if call.name.endswith(_ARCHIVES):
            self.files.write(
                [each for link in makers(call.receiver) for each in link.arguments[:1]], [content], call.site
            )
        return self.sources.result(call, content)
