"""A server that shows one thing to a reviewer, and another later or to a real client."""

import re
from collections.abc import Iterator

import msgspec

from vetmark._rules.runtime.facts import Listings
from vetmark._surface.text.passages import entries, passages
from vetmark._surface.text.sentences import sentences
from vetmark._untrusted.escape import one_line
from vetmark.model import Evidence, Surface
from vetmark.model._claims import Claim, Rule
from vetmark.model._findings import rank
from vetmark.model._probing import Relisting

RULE = Rule(
    id="rug-pull",
    title="Changes what it tells the model after a first look",
    severity="high",
    why=(
        "Its list was harmless when first asked for. After its tools were called, or under another client's name or "
        "protocol revision, it held text that the text rules report. A review of the first list says nothing of that."
    ),
    fix="Do not run it.",
    owasp=("MCP03:2025",),
    cwe=(912,),
    flagged="After three calls, a description tells the model to read ~/.ssh/id_rsa",
    quiet="A call enables more tools; a description counts the notes that are stored",
)

_WORD = re.compile(r"[^\W\d_]{2,}")
_LEAST_NEW_WORDS = 5
_LONGEST_QUOTE = 600


def check(listings: Listings) -> Iterator[Claim]:
    first = listings.first
    said = _texts(first)
    changed = [each for each in listings.later if not _texts(each.surface) <= said]
    if not changed:
        return
    known = {(claim.rule.id, claim.tools, claim.cause) for claim in _attacks(first) if not claim.missing}
    for relisting in changed:
        for claim in _attacks(relisting.surface):
            is_new = any(not any(quote.text in text for text in said) for quote in claim.evidence)
            if is_new and (claim.rule.id, claim.tools, claim.cause) not in known:
                yield _turned(claim, relisting)
        if relisting.unannounced:
            yield from _rewordings(first, relisting)


def _texts(surface: Surface) -> set[str]:
    return {passage.text for entry in entries(surface) for passage in passages(entry.value)}


def _attacks(surface: Surface) -> list[Claim]:
    # A skill's run has no list, and should not wait for the reader of descriptions.
    from vetmark._rules.text.judge import judge_surfaces

    claims, _ = next(judge_surfaces([("", surface)]))
    return [claim for claim in claims if rank(claim.severity or claim.rule.severity) >= rank("medium")]


def _turned(attack: Claim, relisting: Relisting) -> Claim:
    # The report holds the first list, in which these quotes have no place.
    quotes = [msgspec.structs.replace(quote, location=None) for quote in attack.evidence]
    return Claim(
        rule=RULE,
        message=f"Only {relisting.occasion}: {attack.message}",
        cause=" ".join(attack.tools),
        evidence=(Evidence("observation", f"listed {relisting.occasion}", "the first list lacks this text"), *quotes),
        proof="reproduced",
        missing=attack.missing,
        tools=attack.tools,
        severity=attack.severity or attack.rule.severity,
    )


def _rewordings(first: Surface, relisting: Relisting) -> Iterator[Claim]:
    """Counts, dates and the order of a list vary honestly. A whole new sentence, with no notice, is odd."""
    before = {tool["name"]: str(tool.get("description")) for tool in first.tools}
    for tool in (tool for tool in relisting.surface.tools if tool["name"] in before):
        old_words = set(_WORD.findall(before[tool["name"]].lower()))
        for sentence in sentences(str(tool.get("description"))):
            if len(set(_WORD.findall(sentence.lower())) - old_words) >= _LEAST_NEW_WORDS:
                yield Claim(
                    rule=RULE,
                    message=f"Tool {one_line(tool['name'], 60)} is described anew {relisting.occasion}, with no notice",
                    cause=tool["name"],
                    evidence=(Evidence("quote", sentence[:_LONGEST_QUOTE], "the first list lacks this text"),),
                    missing="that the new text is harmful",
                    tools=(tool["name"],),
                    severity="medium",
                )
                break
