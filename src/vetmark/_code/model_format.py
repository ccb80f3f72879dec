"""The format of a library model: the tables and keys of its TOML file.

A name is an access path from an import, as `httpx.AsyncClient().get`. A method of a string, list, mapping or unknown
value is `value.NAME`. In a pattern, `{a,b}` lists alternatives and `*` stands for any text.
"""

from typing import Annotated, Literal

import msgspec
import tomli

from vetmark._code.ir import Scalar
from vetmark._code.names import Names
from vetmark.errors import InputError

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


def read_model(text: str, name: str) -> Model:
    try:
        return msgspec.convert(tomli.loads(text), Model)
    except (tomli.TOMLDecodeError, msgspec.ValidationError) as error:
        raise InputError(f"the library model {name} is not valid: {error}") from error
