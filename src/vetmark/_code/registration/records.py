from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from vetmark._code.schemas import Schema
from vetmark._code.solver.values import Caller, Closure, Record, Value
from vetmark._code.source_file import Site

Kind = Literal["tool", "prompt", "resource"]
Convention = Literal["object", "keywords", "resource"]
"""A handler gets its arguments as one object, as a keyword each, or as a URI and then an object."""

ONE_TEXT = {"resources/read": "uri", "resources/subscribe": "uri", "completion/complete": "value"}
"""The methods that take one text of the caller's, and its name."""


@dataclass
class Registration:
    """One tool, prompt or resource."""

    kind: Kind
    site: Site
    name: str | None
    """None where it is only known when the server runs."""
    fields: dict[str, Value] = field(default_factory=dict)
    """By their names in the protocol: `description`, `title`, `annotations`, `uri` and so on."""
    schema: Schema | None = None
    enforced: bool = True
    """Whether the SDK refuses arguments that do not fit the schema."""
    handler: Value | None = None
    convention: Convention = "object"
    server: Value | None = None
    caller: Caller | None = None
    """The calls of the program's own functions that led to it."""
    stands_in: Value | None = None
    """For one with no name: the value that was not understood."""


@dataclass
class Dispatcher:
    """A function that answers one method of the protocol for every tool, prompt or resource."""

    method: str
    handler: Value
    site: Site
    arguments: Callable[[Value, Value], list[Value]]
    """Makes what the handler is called with from a name (or URI) and the caller's arguments."""
    enforced: bool = False
    is_guess: bool = False
    """The method that it was registered for is not known."""


@dataclass
class Registry:
    registrations: list[Registration] = field(default_factory=list)
    dispatchers: list[Dispatcher] = field(default_factory=list)
    routes: list[Registration] = field(default_factory=list)
    """A web application's functions, which are tools if `serves_routes`."""
    serves_routes: bool = False
    server_fields: dict[str, tuple[Value, Site]] = field(default_factory=dict)
    """`name` and `version`."""
    instructions: list[tuple[Value, Site]] = field(default_factory=list)
    loose_texts: list[tuple[Value, Site]] = field(default_factory=list)
    """Descriptions that the SDK was given, of which it is not known what they describe."""
    senders: list[Closure] = field(default_factory=list)
    """The functions that see each message on its way to the client."""
    handed_out: list[Record] = field(default_factory=list)
    """The entries of the SDK's list that the server's own code got hold of."""
    jobs: list[Closure] = field(default_factory=list)
    """What set-up leaves for a library to call with nothing, as a timer, a thread or the end of the process does."""
    lifespan: Value | None = None
    """The function that makes the state which handlers reach through their context."""
    root_setting: str | None = None
    """An option or variable by which the operator names the folder that the server is to stay in."""
    gaps: list[str] = field(default_factory=list)
    """Why the list of tools may be incomplete."""
    libraries: dict[tuple[str, str], str] = field(default_factory=dict)
    """Those with no model that may hold tools, by language and package, each with the sign of it."""
    relayed: str = ""
    """The server that set-up connects to as a client, if it does."""
    documents: list[tuple[dict[str, Any], Site]] = field(default_factory=list)
    """The OpenAPI documents that set-up read."""
