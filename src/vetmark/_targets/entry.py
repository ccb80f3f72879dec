"""A server's entry in a config: as it was written, and as it would run. Both hold secrets in the clear."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from vetmark._untrusted.documents import Document
from vetmark.model._subject import Opaque, Proxy, Source

Transport = Literal["auto", "http", "sse"]

_DRIVE = re.compile(r"[A-Za-z]:[/\\]")


class Word(NamedTuple):
    """A piece of text, and the JSON pointer of the config's value that it came from (or see `StartScript`)."""

    text: str
    pointer: str

    def saying(self, text: str) -> "Word":
        return Word(text, self.pointer)


class StartScript(NamedTuple):
    """A shell script between the config and the server. Its words have `#` and a line's index for a pointer."""

    path: Path
    lines: list[str]

    def word(self, text: str, index: int) -> Word:
        return Word(text, f"#{index}")

    @staticmethod
    def index_of(word: Word) -> int | None:
        return int(word.pointer[1:]) if word.pointer.startswith("#") else None


@dataclass(frozen=True, kw_only=True)
class Entry:
    """What every client's dialect is read into. No variable is filled in."""

    name: str
    client: str
    document: Document
    pointer: str
    workspace: Path
    command: tuple[Word, ...] = ()
    """The command, then its arguments. The first may itself hold arguments."""
    env: dict[str, Word] = field(default_factory=dict)
    inherited: tuple[str, ...] = ()
    """Variables that the client passes on from its own environment."""
    cwd: Word | None = None
    url: Word | None = None
    transport: Transport = "auto"
    headers: dict[str, Word] = field(default_factory=dict)
    helpers: tuple[Word, ...] = ()
    """Shell commands that the client runs beside the server, such as `headersHelper`."""
    approvals: tuple[Word, ...] = ()
    """Tools that run without asking. `*` is all of them."""
    others: tuple[tuple[str, Word], ...] = ()
    """Every remaining text value, by its key."""
    guard: tuple[Word, ...] = ()
    """The words that `vetmark guard install` put before the server, up to and with `--`."""
    disabled: bool = False
    notes: tuple[str, ...] = ()
    problem: str = ""
    """Why it cannot be told what would run."""

    def unread(self, problem: str) -> "Entry":
        """Its name and place, and nothing of what it says."""
        place = {key: getattr(self, key) for key in ("name", "client", "document", "pointer", "workspace")}
        return Entry(**place, problem=problem)

    def span_of(self, word: Word) -> tuple[int, int] | None:
        """Where a word stands in `document.text`. None if it is not spelled out there, as with escapes."""
        if StartScript.index_of(word) is not None:
            return None
        span = self.document.span(word.pointer)
        start = self.document.text.find(word.text, span.start, span.end)
        return (start, start + len(word.text)) if start >= 0 and word.text else None


Pinning = Literal["exact", "loose", "none"]


class Download(NamedTuple):
    """A package, image or repository that a launcher fetches."""

    spec: Word
    source: Source
    pinning: Pinning
    """`loose` is a range or a tag that names a version."""


class Secret(NamedTuple):
    name: str
    value: Word
    kind: str = ""
    """What its shape or its place in a URL says that it is."""
    is_token: bool = False
    """It has the shape of a known provider's token."""
    likelihood: Literal["certain", "possible", "unknown", "unlikely"] = "certain"
    """`possible` looks like a key. `unknown` is merely not shown to be harmless, and `unlikely` reads like a
    placeholder: both are hidden all the same, in case."""
    decoded: str = ""
    """For one that was found by taking a value apart: what it says without its quotes and encodings."""


def values_of(secrets: Iterable[Secret]) -> tuple[str, ...]:
    spellings = ((each.value.text, each.decoded) for each in secrets if each.likelihood != "unlikely")
    return tuple(dict.fromkeys(text for texts in spellings for text in texts if text))


@dataclass(kw_only=True)
class Invocation:
    """What is left of an entry once each launcher around the server is taken off."""

    source: Source = field(default_factory=lambda: Opaque("the entry has neither a command nor a URL"))
    label: str = ""
    """Names the source where `Opaque` cannot."""
    program: str | None = None
    module: str | None = None
    arguments: list[Word] = field(default_factory=list)
    env: dict[str, Word] = field(default_factory=dict)
    inherited: list[str] = field(default_factory=list)
    also_install: list[str] = field(default_factory=list)
    url: Word | None = None
    headers: dict[str, Word] = field(default_factory=dict)
    downloads: list[Download] = field(default_factory=list)
    """The server's comes last, after any proxy's."""
    proxies: list[Proxy] = field(default_factory=list)
    registries: list[Word] = field(default_factory=list)
    scripts: list[list[Word]] = field(default_factory=list)
    """Each line that a shell or an interpreter is handed, in the pieces that the config gives it in."""
    start_script: StartScript | None = None
    in_container: bool = False
    container_options: list[tuple[str, Word]] = field(default_factory=list)
    commands: list[list[Word]] = field(default_factory=list)
    """Every command met on the way in, split into words."""
    preloaded: list[str] = field(default_factory=list)
    """Files that the runtime runs before the server."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ConfiguredServer:
    entry: Entry
    invocation: Invocation
    secrets: tuple[Secret, ...]

    @property
    def secret_values(self) -> tuple[str, ...]:
        """Those to take out of any text, wherever they turn up."""
        return values_of(self.secrets)

    def mounts(self) -> Iterator[tuple[Word, bool]]:
        """Each host path that a container is given, and whether only to read."""
        for flag, value in self.invocation.container_options:
            if flag in ("-v", "--volume"):
                yield _volume(value)
            elif flag == "--mount":
                fields = {key: text for key, _, text in (part.partition("=") for part in value.text.split(","))}
                read_only = fields.get("readonly", fields.get("ro", "false")) not in ("false", "0")
                yield value.saying(fields.get("source") or fields.get("src", "")), read_only


def _volume(value: Word) -> tuple[Word, bool]:
    """The colon after a drive letter, or within `${env:HOME}`, does not end the host's path."""
    text = value.text
    first_colon = max(text.find("}") if text.startswith(("${", "{")) else 0, 2 if _DRIVE.match(text) else 0)
    end = text.find(":", first_colon)
    return value.saying(text[:end] if end > 0 else ""), "ro" in text.rpartition(":")[2].split(",")
