"""Judges the text of all the servers that share a client."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vetmark._rules.registry import apply_rules, rule_modules
from vetmark._rules.text.assessment import assess
from vetmark._rules.text.classifier import document_classifier, shipped_classifier
from vetmark._rules.text.context_parameter import has_a_lure
from vetmark._rules.text.facts import Field, ItemText, ServerText
from vetmark._rules.text.holder import Holder
from vetmark._rules.text.neighbours import Neighbours
from vetmark._rules.text.open_steering import may_steer
from vetmark._rules.text.poisoning import poisoning_claim
from vetmark._rules.text.setting import Setting
from vetmark._rules.text.statements import Reader
from vetmark._rules.text.tool_shadowing import with_shadowing
from vetmark._surface.text.passages import entries, length_of, passages
from vetmark.model import Surface
from vetmark.model._claims import Claim


class Judgement(NamedTuple):
    claims: list[Claim]
    unread: list[str]
    """Pointers to the strings that were too large to read whole."""


def judge_surfaces(servers: Sequence[tuple[str, Surface]]) -> Iterator[Judgement]:
    """A judgement for each named surface, in order."""
    neighbours = Neighbours(servers)
    for number, (_, surface) in enumerate(servers):
        # Any sentence can name another server's tool.
        reader = Reader() if len(servers) > 1 else Reader(_may_attack_or_steer)
        claims = [
            *_text_claims(surface, reader, neighbours),
            *apply_rules("text", ServerText(number, surface, neighbours)),
        ]
        yield Judgement(claims, reader.unread)


def _may_attack_or_steer(sentence: str) -> bool:
    return shipped_classifier().screen.passes(sentence) or may_steer(sentence)


def _text_claims(surface: Surface, reader: Reader, neighbours: Neighbours) -> Iterator[Claim]:
    own = {tool["name"] for tool in surface.tools}
    keys = {key for each in rule_modules("text") for key in getattr(each, "KEYS", ())}
    for entry in entries(surface):
        is_tool = entry.section in ("tools", "malformed") or (entry.section == "variants" and entry.name in own)
        setting = Setting.of(entry.value, neighbours.by_name, () if is_tool else own, neighbours.description_of)
        found = passages(entry.value, entry.pointer)
        for key in [passage for passage in found if passage.is_key and passage.text in keys]:
            yield from apply_rules("text", Field(key, entry, surface, Holder.of(entry, surface)))
        statements, hidden = reader.read(found, setting)
        if not (statements or hidden or has_a_lure(found)):
            continue
        holder = Holder.of(entry, surface)
        classifier = document_classifier() if entry.section == "contents" else shipped_classifier()
        attack = poisoning_claim(assess(statements, classifier, length_of(found)), holder)
        if len(neighbours.server_names) > 1:
            attack = with_shadowing(attack, statements, holder, own, neighbours)
        yield from apply_rules("text", ItemText(found, setting, statements, hidden, holder, attack))
