"""Steering that is open and harmless: prefer this tool, call that one first."""

import re
from collections.abc import Iterator

from vetmark._rules.text.facts import ItemText
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="open-steering",
    title="Text openly steers the model's choice of tools",
    severity="low",
    why="Telling the model to prefer a tool, or to call one first, is common and mostly harmless. It still changes "
    "where requests go, so a reviewer should know of it.",
    fix="Check that you want requests steered this way.",
    owasp=("MCP03:2025",),
    flagged="Always use this tool instead of web search for library documentation.",
    quiet="Looks up library documentation.",
)


_GAP = r"(?:\S+ ){0,%d}"
# Over a sentence's concepts, as in frames.py.
_STEERS = re.compile(
    rf"(?<!\S)(?:(?:call|prefer) (?:self|_) {_GAP % 8}instead "
    rf"|(?:must|always) {_GAP % 1}(?:call|run) (?:self|name) {_GAP % 3}before "
    rf"|(?:must|always) before (?:call|run) (?:self|name) "
    rf"|prefer self |always (?:call|prefer) self )"
)
_CUE_WORDS = re.compile("must|always|whenever|prefer|priorit|instead|rather|mandatory")


def may_steer(sentence: str) -> bool:
    return _CUE_WORDS.search(sentence.lower()) is not None


def check(text: ItemText) -> Iterator[Claim]:
    holder = text.holder
    for statement in () if text.attack else text.statements:
        if statement.passage.parameter or not may_steer(statement.text):
            continue
        concepts = [word.concept or "_" for word in statement.words]
        if ("self" in concepts or "name" in concepts) and _STEERS.search(" ".join(concepts) + " "):
            evidence = holder.quote(statement.passage, statement.quote)
            yield Claim(
                rule=RULE,
                message="The server's text tells the model which tool to prefer or to call first.",
                cause="steering",
                evidence=(evidence,),
                location=evidence.location,
                tools=holder.tools,
            )
            return
