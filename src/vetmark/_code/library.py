"""What is known of libraries: the TOML files under `models/`, checked and indexed by the names that they match.

A name is an access path from an import, as `httpx.AsyncClient().get`. A method of a string, list, mapping or unknown
value is `value.NAME`. In a pattern, `{a,b}` lists alternatives and `*` stands for any text.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Annotated, Any, Literal

import msgspec
import tomli

from vetmark._code.ir import Scalar
from vetmark._code.names import Names, united
from vetmark._code.source_file import pattern
from vetmark.errors import InputError
from vetmark.model._options import ModelFile

Selector = Annotated[str, msgspec.Meta(pattern=r"^(self|all|rest\[\d\]|arg\[[\w|-]+\])(\.[\w|$*-]+)*$")]
"""`arg[0|url]` is the first argument or the keyword `url`, `arg[1].cwd` a field of the second, `rest[1]` all from the
second on, `all` every argument and `self` the receiver."""

SinkKind = Literal[
    "shell",
    "shell-text",
    "process",
    "words",
    "template-words",
    "bound-words",
    "arguments",
    "stdin",
    "environment",
    "file-content",
    "code",
    "template",
    "query",
    "pipeline",
    "attribute",
    "file-read",
    "file-write",
    "file-delete",
    "file-list",
    "extract",
    "request",
    "deserialise",
]

Trait = Literal[
    "one-format",
    "by-ending",
    "opens-in-place",
    "opens-root",
    "prepares-request",
    "makes-folder",
    "cannot-write",
    "inert-select",
    "backslash-escapes",
    "plain-backslash",
    "writes",
    "finds-by-key",
    "runs-anything",
    "remote",
    "delegates",
    "harmless",
]
"""`one-format`: it reads or writes files of one binary format. `opens-in-place`: it opens such a file to work on, as
a database does. `cannot-write`: its query language only reads. `inert-select`: a statement that starts with SELECT
changes nothing. `writes`: it changes a database. `runs-anything`: one of its attributes runs commands or code.
`opens-root`: given the operator's folder at the start, it makes that a boundary. `prepares-request`: it gives its URL,
for another call to send with these headers.
`backslash-escapes`, `plain-backslash`: whether a backslash escapes a quote in its query language.
`delegates`: it is a program that has commands run on another machine or in a container.
`by-ending`: it takes the format from the file's ending, and refuses an ending that it does not know.
`finds-by-key`: it gives the stored object that its arguments name, or nothing.
`remote`: it acts on another machine. `harmless`: it is left out of the list of unmodelled calls."""


class _Strict(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class CallModel(_Strict, frozen=True, kw_only=True):
    call: str | tuple[str, ...]


class Sink(CallModel, frozen=True, kw_only=True):
    input: Selector | tuple[Selector, ...]
    kind: SinkKind
    when: dict[str, Scalar] = {}
    """Options, given as keywords or in an object, that must have these values. `true` is any truthy value.
    A selector may stand for the name."""
    unless: dict[str, Scalar] = {}
    program: str = ""
    """For `arguments`: the program that the library starts with them."""
    dialect: str = ""
    """For `code` and `query`: the language of the text."""
    needs_text: bool = False
    """The receiver's type is not known, so the constant text must itself look like a query."""
    needs_path: bool = False
    """The receiver's type is not known, so it or the input must have been made as a path."""
    stacks: bool = False
    """For `query`: text that is given by itself may hold several statements."""
    mode: Selector | None = None
    """For `file-read`: the argument that may say to write instead."""
    redirects: bool = False
    """For `request`: redirects are followed unless an option says otherwise."""


class Summary(CallModel, frozen=True, kw_only=True):
    does: str
    """The name of an action in `actions/`."""
    operands: tuple[Selector, ...] = ()
    """By default, the receiver of a `value.` method and then the arguments."""
    value: Scalar = None
    marks: tuple[str, ...] = ()
    on_libraries: bool = False
    """A `value.` method that means the same on what a library returned."""
    inserts: bool = False
    """A `value.` method that puts its arguments into text, which a library may have returned."""


class Barrier(CallModel, frozen=True, kw_only=True):
    clears: tuple[str, ...] = ()
    """Kinds of sink that the result is safe for."""
    lacks: tuple[str, ...] = ()
    """Characters, or `..`, that the result cannot hold."""
    input: Selector = "arg[0]"
    how: Literal["returns", "tests", "throws", "agent"] = "returns"
    """It returns a safe value, is true of one, throws on any other, or makes the requests that it is given to safe."""


class Traits(CallModel, frozen=True, kw_only=True):
    """What bears on the grade of a flow to this call, or to one on its result."""

    has: tuple[Trait, ...]


class Source(CallModel, frozen=True, kw_only=True):
    origin: str
    """The kind of `Origin` that the result carries."""
    label: Selector | None = None
    """The argument that names what was read."""


class Value(CallModel, frozen=True, kw_only=True):
    """A name that is read, not called."""

    constant: Scalar = None
    settings: bool = False
    """A mapping of the operator's settings, such as the environment."""
    given: bool = False
    """It is the first argument of the call that made its owner."""
    lifespan: bool = False
    """It is what the server's lifespan gave."""
    headers: bool = False
    """It is those of the HTTP request that carried the call."""
    command_line: bool = False
    """A list of the words that the operator starts the server with."""


class Handler(CallModel, frozen=True, kw_only=True):
    registers: str
    """The name of a form in `registration/`."""
    of: Literal["tool", "prompt", "resource"] = "tool"
    method: str = ""
    """The protocol method, where the call does not name it."""
    option: str = ""
    """A keyword that the call must have."""
    skips: int = 0
    """How many arguments stand before those that the form reads."""


RoleName = Literal[
    "environment", "base64", "hex", "characters", "decode", "exists", "clock", "no-tls", "verify-token",
    "client", "send", "read", "input", "identity", "carry", "evaluate", "import",
    "middleware", "route", "request", "headers", "inbound-token", "dependency", "header-parameter",
    "host-guard", "auth-guard", "cors", "option", "options",
]  # fmt: skip


class Role(CallModel, frozen=True, kw_only=True):
    """What a call is for, as the checks of malicious code and of listeners ask."""

    name: RoleName
    input: tuple[Selector, ...] = ()
    """Where the option that matters is given. The first that is present counts."""
    default: str = ""


class Listener(CallModel, frozen=True, kw_only=True):
    """A call that opens a port."""

    host: tuple[Selector, ...]
    default: str


class Endpoint(CallModel, frozen=True, kw_only=True):
    """A call that serves MCP over HTTP. Its options may also be given to the calls that made its receiver."""

    transport: tuple[Selector, ...] = ()
    """Where the transport is chosen, if it is stdio unless chosen."""
    guard: tuple[Selector, ...] = ()
    """The options that turn a Host check on."""
    guard_needs: tuple[Selector, ...] = ()
    """The check does nothing without one of these."""
    guards_origin: bool = False
    """It also refuses an Origin that is not listed."""
    auth: tuple[Selector, ...] = ()
    checks_host_since: str = ""
    """The requirement under which the library checks Host by itself, as `mcp>=1.23.0`."""
    on_loopback: bool = False
    """It does so only when it is told a loopback address."""
    opt_out: str = ""
    """The option or method that turns that off."""


class Bundled(_Strict, frozen=True, kw_only=True):
    """Recognises a library that a bundler copied in, by the members of one of its classes or namespaces."""

    members: tuple[str, ...]
    stands_for: str


class Command(_Strict, frozen=True, kw_only=True):
    """A program that servers start."""

    names: tuple[str, ...]
    runs: Literal["", "shell", "code", "query"] = ""
    after: tuple[str, ...] = ()
    """The options whose value it runs."""
    dialect: str = ""
    danger: str = ""
    """What an injected option can do."""
    harmless_in: tuple[str, ...] = ()
    """The subcommands that take no such option."""
    switches: tuple[str, ...] = ()
    """Options that take no value, so that what follows them may be read as an option."""
    operands: Literal["", "file-read", "file-write", "file-delete", "request"] = ""
    """What it does with each word that is no option."""
    output: tuple[str, ...] = ()
    """The options whose value names a file that it writes."""
    input: tuple[str, ...] = ()
    """Those whose value names a file that it reads."""
    has: tuple[Trait, ...] = ()
    wraps: bool = False
    """It starts the program that its arguments name, as `sudo` does."""


class Connector(CallModel, frozen=True, kw_only=True):
    """A call that gives a session with a database or a browser. Probes put a stand-in in its place."""

    service: Literal["", "postgres", "mysql", "redis", "add-on"] = ""
    """It is left alone where the sandbox has this database, or where its native add-on is built."""


class Model(_Strict, frozen=True, kw_only=True):
    markers: tuple[str, ...] = ()
    """Regular expressions for code that may register something, which is run even if nothing seems to call it."""
    names: Names | None = None
    sink: tuple[Sink, ...] = ()
    summary: tuple[Summary, ...] = ()
    barrier: tuple[Barrier, ...] = ()
    trait: tuple[Traits, ...] = ()
    source: tuple[Source, ...] = ()
    value: tuple[Value, ...] = ()
    handler: tuple[Handler, ...] = ()
    bundled: tuple[Bundled, ...] = ()
    command: tuple[Command, ...] = ()
    role: tuple[Role, ...] = ()
    listener: tuple[Listener, ...] = ()
    endpoint: tuple[Endpoint, ...] = ()
    connector: tuple[Connector, ...] = ()


class Known(msgspec.Struct, frozen=True):
    """All that the models say of one name."""

    sinks: tuple[Sink, ...]
    summary: Summary | None
    barrier: Barrier | None
    source: Source | None
    value: Value | None
    handler: Handler | None
    traits: frozenset[Trait] = frozenset()
    roles: dict[RoleName, Role] = {}
    listener: Listener | None = None
    endpoint: Endpoint | None = None


_HEAD = re.compile(r"@[\w-]+/[\w-]*|[\w-]+")
_START = 4
_BRACES = re.compile(r"\{([^{}]*)\}")


def read_model(text: str, name: str) -> Model:
    try:
        return msgspec.convert(tomli.loads(text), Model)
    except (tomli.TOMLDecodeError, msgspec.ValidationError) as error:
        raise InputError(f"the library model {name} is not valid: {error}") from error


def expand(braced: str) -> list[str]:
    match = _BRACES.search(braced)
    if not match:
        return [braced]
    head, tail = braced[: match.start()], braced[match.end() :]
    return list(dict.fromkeys(each for part in match[1].split(",") for each in expand(head + part + tail)))


def _names(entry: CallModel) -> list[str]:
    return [name for each in ((entry.call,) if isinstance(entry.call, str) else entry.call) for name in expand(each)]


class Library:
    """The models of one language."""

    def __init__(self, models: list[Model]) -> None:
        self.names = united([model.names for model in models if model.names])
        self.bundled = [each for model in models for each in model.bundled]
        self.commands = {name: each for model in models for each in model.command for name in each.names}
        self.connectors = [(name, each) for model in models for each in model.connector for name in _names(each)]
        self.markers = pattern("|".join(each for model in models for each in model.markers) or r"\b\B")
        self.entries: list[tuple[str, CallModel]] = []
        """Each with every pattern that it spells."""
        self._exact: dict[str, list[CallModel]] = {}
        self._by_ending: dict[str, list[tuple[list[str], CallModel]]] = {}
        self._by_start: dict[str, list[tuple[list[str], CallModel]]] = {}
        self._known: dict[str, Known] = {}
        self._heads: set[str] | None = None
        for model in models:
            tables = (model.sink, model.summary, model.barrier, model.trait, model.source, model.value, model.handler)
            for entry in (entry for table in (*tables, model.role, model.listener, model.endpoint) for entry in table):
                for name in _names(entry):
                    self.entries.append((name, entry))
                    if "*" in name:
                        ending = name.rpartition(".")[2]
                        self._by_ending.setdefault("*" if "*" in ending else ending, []).append(
                            (name.split("*"), entry)
                        )
                    else:
                        self._exact.setdefault(name, []).append(entry)

    def covers(self, package: str) -> bool:
        """Whether any model speaks of it. For Python, that is the name of a module or of one inside it."""
        if self._heads is None:
            starts = (*self._exact, *(pieces[0] for each in self._by_ending.values() for pieces, _ in each))
            self._heads = {head[0] for start in starts if (head := _HEAD.match(start))}
        head = _HEAD.match(package)
        return bool(head and not self._heads.isdisjoint((head[0], package.partition("/")[0] + "/")))

    def _with_any_ending(self, start: str) -> list[tuple[list[str], CallModel]]:
        if start not in self._by_start:
            self._by_start[start] = [e for e in self._by_ending.get("*", ()) if start.startswith(e[0][0][:_START])]
        return self._by_start[start]

    def about(self, name: str) -> Known:
        known = self._known.get(name)
        if known is None:
            candidates = (*self._by_ending.get(name.rpartition(".")[2], ()), *self._with_any_ending(name[:_START]))
            entries = [*self._exact.get(name, ()), *(entry for pieces, entry in candidates if _fits(name, pieces))]
            known = _known_from(entries) if entries else _UNMODELLED
            if len(self._known) > 200_000:
                self._known.clear()
            self._known[name] = known
        return known


def _known_from(entries: list[CallModel]) -> Known:
    first: dict[type, Any] = {type(entry): entry for entry in reversed(entries)}
    return Known(
        tuple({id(entry): entry for entry in entries if isinstance(entry, Sink)}.values()),
        first.get(Summary),
        first.get(Barrier),
        first.get(Source),
        first.get(Value),
        first.get(Handler),
        frozenset(trait for entry in entries if isinstance(entry, Traits) for trait in entry.has),
        {entry.name: entry for entry in reversed(entries) if isinstance(entry, Role)},
        first.get(Listener),
        first.get(Endpoint),
    )


_UNMODELLED = _known_from([])


def _fits(name: str, pieces: list[str]) -> bool:
    if not name.startswith(pieces[0]):
        return False
    position = len(pieces[0])
    for piece in pieces[1:-1]:
        position = name.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return name.endswith(pieces[-1], position)


def model_files(language: str) -> Iterator[Traversable]:
    """Those of `models/common/` and of the language's own folder."""
    for folder in ("common", language):
        found = files("vetmark._code") / "models" / folder
        if found.is_dir():
            yield from sorted((each for each in found.iterdir() if each.name.endswith(".toml")), key=lambda f: f.name)


class _Libraries(dict[str, Library]):
    """By language. The user's models come first, so that they win where only one can."""

    def __init__(self, own: tuple[ModelFile, ...]) -> None:
        self._own = own

    def __missing__(self, language: str) -> Library:
        own = [read_model(each.text, each.name) for each in self._own if each.language in ("common", language)]
        self[language] = Library([*own, *_built_in(language)])
        return self[language]


@cache
def _built_in(language: str) -> list[Model]:
    return [read_model(each.read_text("utf-8"), each.name) for each in model_files(language)]


_libraries_with = lru_cache(4)(_Libraries)
_BUILT_IN_ONLY = _Libraries(())
_in_use = ContextVar("libraries", default=_BUILT_IN_ONLY)


@contextmanager
def with_models(own: tuple[ModelFile, ...]) -> Iterator[None]:
    """Adds the user's models to all analysis within."""
    token = _in_use.set(_libraries_with(own) if own else _BUILT_IN_ONLY)
    try:
        yield
    finally:
        _in_use.reset(token)


def libraries() -> Mapping[str, Library]:
    """By language."""
    return _in_use.get()


def library_of(language: str) -> Library:
    return _in_use.get()[language]
