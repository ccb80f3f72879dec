"""A tool is `read` only on positive grounds. The less its words give, the more its handler must show.

| Its words | What its handler may do all the same |
|---|---|
| retrieve (`get`, `list`) | whatever may be a login or a cache |
| inspect (`check`, `calculate`, `_status`) | the same, but store only as its siblings that retrieve do |
| anything else (`convert`, `load`, no verb) | only what is known to change nothing |
"""

from collections.abc import Iterator, Set
from itertools import pairwise, takewhile
from typing import Literal

from vetmark._surface.capabilities.classification import Classification, Siblings
from vetmark._surface.capabilities.features import Features
from vetmark._surface.capabilities.lexicon import CUES, PLAIN_VERBS, VERBS
from vetmark._surface.capabilities.side_effects import JOINERS, NEGATIONS, changes, moves_a_view, plainly_looks
from vetmark._surface.capabilities.verbs import Verb

Grounds = Literal["retrieves", "inspects", "none"]

_STORES = {"data-change": "it runs a statement that changes data", "file-change": "it writes a file"}
# What a handler does besides its job, such as logging in or filling a cache, looks the same as these.
_WRITES = {"http-post": "it sends a POST request", **_STORES}
_UNKNOWN = {"process-start": "it starts a program", "unknown-call": "it comes to code whose effect is not known"}


def grounds_of(tool: Features, verb: Verb, stated: Classification) -> Grounds:
    words = tool.words
    opening = "".join(words.lead[:1])
    is_main = verb.word == opening or verb.word in words.in_name
    if any(before in JOINERS and word in CUES["ambiguous"] for before, word in pairwise(words.name)):
        return "none"
    if (is_main and verb.word in CUES["retrieval"]) or (opening in CUES["retrieval"] and plainly_looks(tool, verb)):
        return "retrieves"
    inspects = (verb.kind == "read" and verb.word not in CUES["ambiguous"]) or verb.word in CUES["reckons"]
    is_an_answer = words.ends_in("answers") or words.ends_in("looking") or words.named("reasoning")
    if (is_main and inspects) or is_an_answer or plainly_looks(tool, verb) or moves_a_view(tool, verb, stated):
        return "inspects"
    return "none"


def signs_in_source(
    tool: Features, verb: Verb, stated: Classification, sinks: Set[str], siblings: Siblings
) -> Iterator[str]:
    """Each as a noun phrase."""
    words, grounds = tool.words, grounds_of(tool, verb, stated)
    if "http-post" in sinks and siblings.methods_differ and (word := _sets_off_work(tool, verb)):
        yield f"{words.cite(word)} and its source, where {_WRITES['http-post']}"
    if word := _speaks_of_a_change(tool):
        yield from (f"{words.cite(word)} and its source, where {does}" for does in _among(_WRITES, sinks))
    if grounds == "retrieves" or not words.in_text.isdisjoint(("read_only", "readonly")):
        return
    if grounds == "inspects":
        own = _among(_STORES, sinks - siblings.routine)
        yield from (f"its source, where {does}, as its siblings that only retrieve do not" for does in own)
    else:
        done = _among(_WRITES | _UNKNOWN, sinks)
        yield from (f"its source, where {does}, and its words, which do not say that it only reads" for does in done)


def _among(kinds: dict[str, str], sinks: Set[str]) -> Iterator[str]:
    return (does for sink, does in kinds.items() if sink in sinks)


def _sets_off_work(tool: Features, verb: Verb) -> str:
    """A service keeps a scan or a verification that is posted to it. A search is posted only as its query is long."""
    words = tool.words
    if words.says("read_only") or words.ends_in("answers") or words.leads("retrieval"):
        return ""
    opening = "".join(words.lead[:1])
    return verb.word if verb.word in CUES["examines"] else opening if opening in CUES["sets_off"] else ""


def _speaks_of_a_change(tool: Features) -> str:
    """A login or a cache is no change, but what the tool's own words also call one is."""
    lead = tool.words.lead
    verbs = (word for before, word in pairwise(["and", *lead]) if before in JOINERS)
    for word in takewhile(lambda word: word not in NEGATIONS, verbs):
        if changes(word) and VERBS[word] != "run" and (word in PLAIN_VERBS or word == lead[0]):
            return word
    return ""
