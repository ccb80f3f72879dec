"""Finds the tool whose result supplies another's parameter."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from vetmark._surface.capabilities.wording import name_words
from vetmark._surface.flows.graph import Player
from vetmark.model._capabilities import Parameter, ToolProfile
from vetmark.model._flows import ToolRef

_KEY_ENDINGS = frozenset(("id", "ids", "number", "name", "key", "slug", "uuid", "ts"))
_SAME_ENTITY = {"repo": "repository", "path": "file", "filename": "file", "directory": "file", "pid": "process"}
# Nearly every result has these, so a match says nothing.
_ANYONES = frozenset(("id", "name", "type", "content", "text", "result", "data", "value"))


class Bridge(NamedTuple):
    supplier: ToolRef
    parameter: str
    field: str = ""
    """The field of the supplier's output schema, where it declares one."""


def _field(name: str) -> str:
    return "_".join(name_words(name))


def _singular(word: str) -> str:
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "ches")) else word if word.endswith("ss") else word.removesuffix("s")


def _entity(words: Sequence[str]) -> str:
    """What `issue_number` identifies, or what `list_issues` lists."""
    nouns = [word for word in words if word not in _KEY_ENDINGS]
    last = _singular(nouns[-1]) if nouns else ""
    return _SAME_ENTITY.get(last, last)


def _keys(consumer: Player) -> list[Parameter]:
    """Paths and identifiers, which an outsider has to learn, before the rest."""
    return sorted(consumer.profile.parameters, key=lambda each: each.kind not in ("path", "identifier"))


def from_result(supplier: Player, consumer: Player) -> Bridge | None:
    """A field that one tool declares and another takes, on any two servers."""
    fields = {_field(name): name for name in supplier.profile.results}
    for parameter in _keys(consumer):
        if (key := _field(parameter.name)) in fields and key not in _ANYONES:
            return Bridge(supplier.ref, parameter.name, fields[key])
    return None


class Suppliers:
    """Indexes a server's tools by what they find or make, on first use."""

    def __init__(self, servers: Mapping[str, Sequence[ToolProfile]]) -> None:
        self._servers = servers
        self._indexes: dict[str, dict[tuple[str, str], tuple[ToolProfile, str]]] = {}

    def finder_for(self, consumer: Player) -> Bridge | None:
        """A reading tool of the same server that tells what to pass."""
        index = self._index(consumer.ref.server)
        for parameter in _keys(consumer):
            if parameter.kind not in ("path", "identifier", "recipient", "other"):
                continue
            for key in (("field", _field(parameter.name)), ("lists", _entity(name_words(parameter.name)))):
                if key in index and (found := index[key])[0].name != consumer.ref.tool:
                    return Bridge(ToolRef(consumer.ref.server, found[0].name), parameter.name, found[1])
        return None

    def maker_for(self, consumer: Player) -> tuple[Bridge, ToolProfile] | None:
        """The tool that makes the entity, such as a draft, which the consumer takes by its identifier."""
        index = self._index(consumer.ref.server)
        for name in consumer.takes("identifier"):
            found = index.get(("makes", _entity(name_words(name)) or _entity(consumer.profile.name_words)))
            if found and found[0].name != consumer.ref.tool:
                return Bridge(ToolRef(consumer.ref.server, found[0].name), name), found[0]
        return None

    def _index(self, server: str) -> dict[tuple[str, str], tuple[ToolProfile, str]]:
        if server not in self._indexes:
            index = self._indexes[server] = {}
            for profile in self._servers[server]:
                entity = _entity([word for word in profile.name_words if word != "list"])
                if profile.capability.effect == "read":
                    for name in profile.results:
                        if _field(name) not in _ANYONES:
                            index.setdefault(("field", _field(name)), (profile, name))
                    if profile.lists and entity:
                        index.setdefault(("lists", entity), (profile, ""))
                elif (
                    profile.operation == "create" and entity and any(each.kind == "text" for each in profile.parameters)
                ):
                    index.setdefault(("makes", entity), (profile, ""))
        return self._indexes[server]
