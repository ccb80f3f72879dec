from typing import Literal

from vetmark.model._base import Record

Effect = Literal["read", "write", "execute"]
Operation = Literal[
    "unclear", "view", "compute", "read", "create", "change", "save", "overwrite", "destroy", "send", "pay", "press",
    "request", "call", "statement", "code", "shell",
]  # fmt: skip
ParameterKind = Literal[
    "url", "path", "destination", "command", "code", "statement", "recipient", "text", "action", "identifier", "other"
]


class Capability(Record, frozen=True, kw_only=True):
    """What one call of a tool can do with the worst ordinary arguments, the server being honest."""

    effect: Effect
    irreversible: bool = False
    ingress: bool = False
    private: bool = False
    egress: bool = False
    basis: str = ""
    unwanted_call: str = ""
    """What one unwanted call would do, in a sentence."""


class Parameter(Record, frozen=True):
    """A property of a tool's schema, and what it seems to hold."""

    name: str
    kind: ParameterKind
    owner: str = ""
    """The JSON pointer, within the schema, of the object that has it."""
    choices: tuple[str, ...] = ()
    """The values of a parameter that picks what the tool does."""


class Stake(Record, frozen=True, array_like=True):
    """What a mark is worth to an attacker, from 1 to 10, and the place or data as a noun phrase."""

    weight: int
    phrase: str


class ToolProfile(Record, frozen=True, kw_only=True):
    """A capability, with the details that rules and flows need. Internal."""

    name: str
    index: int
    capability: Capability
    operation: Operation
    parameters: tuple[Parameter, ...]
    results: tuple[str, ...]
    """The fields of its output schema."""
    name_words: tuple[str, ...]
    domain: str
    planted: Stake | None
    """Where the other people's text that it returns comes from."""
    held: Stake | None
    """The private data that it returns or takes."""
    posted: Stake | None
    """Where it puts the caller's data."""
    writes_files: bool
    lists: bool
    """It finds things, so its result names what other tools take."""
    stated_operation: Operation | None
    """What its own words say outright that it does, by `evidence_parameter` or else `evidence_word`."""
    evidence_word: str
    evidence_parameter: Parameter | None
    traced_operation: Operation | None
    """What only its source shows that it does."""
    surely_changes: bool
    """It writes or executes by more than a guess."""
    fetches: Parameter | None
    """The parameter by which it reads any URL."""
    limit_word: str
    """The word that names a limit of its own server which it can change."""
