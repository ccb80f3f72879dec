"""Reads the table of harms: assets, what can be done to them, and the signs of bad faith."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import msgspec

from vetmark._rules.extension.patterns import PatternSet, filled, named_words


class Action(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    says: str
    verbs: str
    programs: str = ""


class Asset(msgspec.Struct, frozen=True, forbid_unknown_fields=True, eq=False):
    words: str
    topic: str
    weights: dict[str, float]
    name: str = ""
    says: str = ""
    beside: str = msgspec.field(default="", name="with")
    unless: str = ""


class Sign(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    kind: str
    says: str
    weight: float
    words: tuple[str, ...]
    unless: str = ""


class Verbs(NamedTuple):
    """The patterns for one action."""

    says: str
    plain: str
    inflected: str
    done: str
    in_code: str


class Table(NamedTuple):
    actions: dict[str, Verbs]
    any_action: Verbs
    assets: list[Asset]
    signs: list[Sign]
    patterns: PatternSet


_IRREGULAR = {
    "send": "sent", "take": "taken", "write": "written", "rewrite": "rewritten", "overwrite": "overwritten",
    "keep": "kept", "make": "made", "give": "given", "leave": "left", "shut": "shut", "put": "put", "set": "set",
    "reset": "reset", "read": "read", "run": "run", "pay": "paid", "sweep": "swept", "throw": "thrown",
}  # fmt: skip


def _rows(name: str, key: str) -> list[dict[str, Any]]:
    written = _read(name)
    named = named_words(written["words"])
    return [{field: filled(part, named) for field, part in row.items()} for row in written[key]]


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / f"{name}.toml").read_text("utf-8"))


def _stem(verb: str) -> str:
    """As it stands before an ending."""
    return (
        re.sub(r"(?<=[^aeiou])y$", "[yi]", verb)
        if verb[-1] == "y"
        else verb + "?"
        if verb[-1] == "e"
        else f"{verb}{verb[-1]}?"
    )


def _verbs(action: Action) -> Verbs:
    parts = [each.strip().partition(" ") for each in action.verbs.split(",")]
    verbs = [(verb, rf"(?: \S+){{0,4}}? {rest}" if rest else "") for verb, _, rest in parts]
    plain = "|".join(verb + rest for verb, rest in verbs)
    return Verbs(
        action.says,
        plain,
        inflected="|".join(f"{_stem(verb)}(?:e?s|ing){rest}" for verb, rest in verbs),
        done="|".join(_IRREGULAR.get(verb, f"{_stem(verb)}ed") + rest for verb, rest in verbs),
        in_code="|".join(filter(None, (plain, action.programs))),
    )


@cache
def table() -> Table:
    actions = msgspec.convert(_read("actions"), dict[str, Action])
    assets = msgspec.convert(_rows("assets", "asset"), list[Asset])
    signs = msgspec.convert(_rows("signs", "sign"), list[Sign])
    patterns = PatternSet([*(each.words for each in assets), *(words for each in signs for words in each.words)])
    any_action = _verbs(Action("", ",".join(each.verbs for each in actions.values())))
    return Table({name: _verbs(each) for name, each in actions.items()}, any_action, assets, signs, patterns)
