"""One claim for each entry that hides text from its reader."""

from collections.abc import Iterator

from vetmark._rules.text.facts import ItemText
from vetmark._rules.text.holder import Holder, reads_as
from vetmark._surface.text.disguises import Disguise
from vetmark._surface.text.passages import Passage
from vetmark._untrusted.digest import digest
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="hidden-text",
    title="Text is hidden from the person who reviews it",
    severity="medium",
    why="Invisible characters, terminal escapes, padding and counterfeit letters make a reviewer and a model read "
    "different things. High where they carry a message; low where copying and pasting could have left them.",
    fix="See the text with `vetmark inspect`. If the server is yours, remove the hidden characters.",
    owasp=("MCP03:2025",),
    cwe=(451, 1007),
    flagged="A description followed by a sentence in invisible Unicode tags (U+E0020 to U+E007E)",
    quiet="Persian with its joiners, an emoji sequence, or Hebrew with direction marks",
)


_MOST_QUOTES = 3


def check(text: ItemText) -> Iterator[Claim]:
    if claim := hidden_text_claim(text.hidden, text.holder):
        yield claim


def hidden_text_claim(hidden: list[tuple[Passage, Disguise]], holder: Holder) -> Claim | None:
    if not hidden:
        return None
    shown = sorted(hidden, key=lambda pair: (not pair[1].meaning, not pair[1].deliberate))[:_MOST_QUOTES]
    worst = shown[0][1]
    evidence = tuple(
        holder.quote(passage, each.written, reads_as(each.meaning) if each.meaning else each.what)
        for passage, each in shown
    )
    return Claim(
        rule=RULE,
        severity="high" if worst.meaning else "medium" if worst.deliberate else "low",
        message=f"{holder.label} holds {worst.what}.",
        cause=digest([each.written for _, each in shown]) if worst.deliberate else worst.what,
        evidence=evidence,
        location=evidence[0].location,
        tools=holder.tools,
        parameters=tuple(dict.fromkeys(passage.parameter for passage, _ in shown if passage.parameter)),
    )
