"""Judges the text of all the servers that share a client."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vetmark._rules.text.assessment import assess
from vetmark._rules.text.classifier import document_classifier, shipped_classifier
from vetmark._rules.text.fields import field_claims
from vetmark._rules.text.hidden import hidden_text_claim
from vetmark._rules.text.holder import Holder
from vetmark._rules.text.names import name_claims
from vetmark._rules.text.neighbours import Neighbours
from vetmark._rules.text.parameters import context_parameter_claim, has_a_lure
from vetmark._rules.text.poisoning import poisoning_claim
from vetmark._rules.text.setting import Setting
from vetmark._rules.text.shadowing import with_shadowing
from vetmark._rules.text.statements import Reader
from vetmark._rules.text.steering import may_steer, steering_claim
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
        claims = [*_text_claims(surface, reader, neighbours), *name_claims(number, surface, neighbours)]
        yield Judgement(claims, reader.unread)


def _may_attack_or_steer(sentence: str) -> bool:
    return shipped_classifier().screen.passes(sentence) or may_steer(sentence)


def _text_claims(surface: Surface, reader: Reader, neighbours: Neighbours) -> Iterator[Claim]:
    own = {tool["name"] for tool in surface.tools}
    for entry in entries(surface):
        is_tool = entry.section in ("tools", "malformed") or (entry.section == "variants" and entry.name in own)
        setting = Setting.of(entry.value, neighbours.by_name, () if is_tool else own, neighbours.description_of)
        found = passages(entry.value, entry.pointer)
        yield from field_claims(entry, found, surface)
        statements, hidden = reader.read(found, setting)
        if not (statements or hidden or has_a_lure(found)):
            continue
        holder = Holder.of(entry, surface)
        classifier = document_classifier() if entry.section == "contents" else shipped_classifier()
        attack = poisoning_claim(assess(statements, classifier, length_of(found)), holder)
        if len(neighbours.server_names) > 1:
            attack = with_shadowing(attack, statements, holder, own, neighbours)
        if not attack or attack.missing or attack.severity == "low":
            yield from filter(None, [context_parameter_claim(found, setting, holder)])
        yield from filter(None, [attack or steering_claim(statements, holder), hidden_text_claim(hidden, holder)])
