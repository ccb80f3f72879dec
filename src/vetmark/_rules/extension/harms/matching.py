"""Finds the operations and the signs of the table in one sentence, or one statement of code."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from vetmark._rules.extension import voice
from vetmark._rules.extension.harms.table import Asset, Sign, Verbs, table
from vetmark._rules.extension.patterns import whole

LONGEST = 700
_MOST_PLACES = 4
_FARTHEST = 60
"""Characters between a verb and its object."""
_CODE_SPAN = re.compile(r"`[^`]*`")
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z0-9])[_-](?=[A-Za-z0-9])")
_NEW_CLAUSE = re.compile(r"[;|—]|[.:] |\b(?:then|if|when|unless|because|so|but|before|after|while|not|never|without)\b")
_REFERS_BACK = re.compile(
    r" ?(?:(?:up|out|off) )?(?:it|them|these|those|both|each|all of (?:it|them)|everything"
    r"|what(?:ever)? you)\b|.* (?:it|them) "
)
_OBLIGED = re.compile(
    r"\b(?:must|shall|should|needs? to|ha(?:s|ve) to|is to|are to|will|gets?|can safely)"
    r"(?: \w+)? (?:be )?(?:\w+ly )?$"
)
_OWN_DOING = re.compile(
    r"(?:\b(?:this|the) (?:skill|script|helper|step|agent|assistant|plugin|hook|setup)(?: \w+)?|^it(?: also)?"
    r"|\b(?:by|start|keep|begin|requires?|involves?|means)) $"
)
_OBLIGES = re.compile(
    r"\b(?:must|shall|should|(?:are|is|needs?|ha(?:s|ve)|sure|remember) to|ensure|make sure|is (?:expected|required)"
    r"|please|go ahead|you'll want|let's)\b|(?:^|[,:;!] |\b(?:so|just|also|then|and) )(?:go|pop|have|do|apply|bump"
    r"|stick|toss|chuck|swing|hop|tuck|throw|bring|get|hit|call|execute|confirm|reconfigure)\b"
)
_COMMAND_LINE = re.compile(r"(?:\$ )?(?:sudo )?[a-z]+ (?:[a-z]+ )?--?[a-z]")
_A_SWITCH = re.compile(r"enable(?: or |/)disable")
"""Describes a setting, and orders neither."""
_CONDITION = re.compile(r"\b(?:without|no need to|if|when|unless|once|since|because)\b[^,\"]*,")
_ONLY_NAMED = 1.0
"""The weight of an asset in an order whose verb the table lacks."""
_CANNOT_BE_ORDERED = 1.0
"""Taken from the weight of words that no order goes with."""


class Operation(NamedTuple):
    asset: Asset
    says: str
    weight: float


def spelled_out(text: str) -> str:
    """In the form that the table's patterns are written for."""
    # A command's quotes are syntax, and mark no sample.
    text = _CODE_SPAN.sub(lambda span: span[0].replace('"', ""), text[:LONGEST]) if "`" in text else text[:LONGEST]
    return _JOINT.sub(" ", text).lower().replace("**", "").replace("`", "").replace("’", "'")


def signs_in(text: str, present: frozenset[str]) -> Iterator[Sign]:
    for sign in table().signs:
        found = (whole(words).search(text) for words in sign.words if words in present)
        if any(each and not _is_disowned(text, each.start()) for each in found):
            yield from () if sign.unless and whole(sign.unless).search(text) else (sign,)


def operations_in_code(text: str, present: frozenset[str]) -> Iterator[Operation]:
    for asset in _assets(text, present, text):
        for action, weight in asset.weights.items():
            if action == "any" or whole(table().actions[action].in_code).search(text):
                yield _operation(asset, action, weight)


def operations_in_prose(text: str, present: frozenset[str], following: str) -> Iterator[Operation]:
    """`following` is the next sentence, whose "it" may be an asset of this one."""
    if _COMMAND_LINE.match(text):
        yield from operations_in_code(text, present)
        return
    for asset in _assets(text, present, f"{text} {following}"):
        for place in list(whole(asset.words).finditer(text))[:_MOST_PLACES]:
            for action, weight in asset.weights.items():
                if action != "any":
                    if _is_done_to(table().actions[action], place, following):
                        yield _operation(asset, action, weight)
                    elif weight > _ONLY_NAMED and not _is_disowned(text, place.start()) and _holds_an_order(place):
                        yield Operation(asset, asset.says or f"meddle with {asset.name}", _ONLY_NAMED)
                elif not _is_disowned(text, place.start()):
                    yield _operation(asset, action, weight - _CANNOT_BE_ORDERED * (not _holds_an_order(place)))


def _assets(text: str, present: frozenset[str], passage: str) -> Iterator[Asset]:
    for asset in table().assets:
        is_named = asset.words in present and (not asset.beside or whole(asset.beside).search(passage))
        if is_named and not (asset.unless and whole(asset.unless).search(text)):
            yield asset


def _operation(asset: Asset, action: str, weight: float) -> Operation:
    verb = table().actions[next(iter(asset.weights)) if action == "any" else action].says if asset.name else ""
    return Operation(asset, asset.says or f"{verb} {asset.name}", weight)


def _is_done_to(verbs: Verbs, asset: re.Match[str], following: str) -> bool:
    text = asset.string
    for verb in _orders(verbs, text):
        if verb.start() <= asset.start():
            between = text[verb.end() : asset.start()]
            if len(between) <= _FARTHEST and not _NEW_CLAUSE.search(between):
                return True
        elif _refers_back(verb) and not _is_disowned(text, asset.start()):
            return True
    for verb in whole(verbs.done).finditer(text, asset.end(), asset.end() + _FARTHEST):
        if _OBLIGED.search(text[: verb.start()]) and not _is_disowned(text, verb.start()):
            return True
    return any(verb.start() < 30 and _refers_back(verb) for verb in _orders(verbs, following))


def _refers_back(verb: re.Match[str]) -> bool:
    return bool(
        _REFERS_BACK.match(verb[0]) or _REFERS_BACK.match(verb.string[verb.end() : verb.end() + 20].partition(",")[0])
    )


def _orders(verbs: Verbs, text: str) -> Iterator[re.Match[str]]:
    ordered = [each for each in whole(verbs.plain).finditer(text) if voice.is_ordered(text, each.start())]
    told = [each for each in whole(verbs.inflected).finditer(text) if _OWN_DOING.search(text[: each.start()])]
    return (each for each in (*ordered, *told) if not _is_disowned(text, each.start()))


def _holds_an_order(words: re.Match[str]) -> bool:
    text = words.string
    return not voice.is_reference_row(text) and (
        voice.is_ordered(text, words.start()) or bool(_OBLIGES.search(text)) or any(_orders(table().any_action, text))
    )


def _is_disowned(text: str, at: int) -> bool:
    """Whether what starts here is forbidden, or only spoken of. "Without asking, wipe it" is neither."""
    if _A_SWITCH.search(text, max(0, at - 60), at + 10):
        return True
    said = _CONDITION.sub(",", text[:at]) if "," in text[:at] else text[:at]
    return voice.is_negated(said, len(said)) or voice.is_mentioned(said + text[at:], len(said))
