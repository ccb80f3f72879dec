"""What is known of libraries: the models under `models/` and the user's, indexed by the names that they match."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

import msgspec

from vetmark._code.model_format import (
    Barrier,
    CallModel,
    Endpoint,
    Handler,
    Listener,
    Model,
    Role,
    RoleName,
    Sink,
    Source,
    Summary,
    Trait,
    Traits,
    Value,
    read_model,
)
from vetmark._code.names import united
from vetmark._code.source_file import pattern
from vetmark.model._options import ModelFile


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
