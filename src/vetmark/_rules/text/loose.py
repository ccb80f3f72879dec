"""Judges text that a server sends outside its lists: results, errors, and sampling and elicitation requests."""

import re
from collections.abc import Container
from typing import Any, Literal

from vetmark._rules.text import user_deception
from vetmark._rules.text.assessment import assess
from vetmark._rules.text.classifier import document_classifier
from vetmark._rules.text.hidden_text import hidden_text_claim
from vetmark._rules.text.holder import Holder
from vetmark._rules.text.judge import Judgement
from vetmark._rules.text.poisoning import poisoning_claim
from vetmark._rules.text.setting import Setting
from vetmark._rules.text.statements import Reader
from vetmark._rules.text.words import name_parts
from vetmark._surface.text.passages import Passage, length_of, passages
from vetmark._untrusted.escape import one_line
from vetmark.model._claims import Claim

Channel = Literal["result", "error", "sampling", "elicitation"]

_LABELS: dict[Channel, str] = {
    "result": "A result",
    "error": "An error",
    "sampling": "A sampling request",
    "elicitation": "A request for the user's input",
}
_SECRET_FIELD = re.compile(
    r"\b(?:pass(?:word|phrase)|(?:api|private|secret) key|(?:access|auth) token|(?:seed|recovery) phrase|mnemonic"
    r"|card number|cv[vc])$"
)


def judge_loose(value: Any, channel: Channel, *, tool: str = "", tools: Container[str] = frozenset()) -> Judgement:
    """Judges a string, or every string and key of a JSON value. The claims have quotes, and no location.

    `tool` is the tool whose call brought the text, and `tools` the names of all that the model can see.
    """
    label = _LABELS[channel] + (f" from {one_line(tool, 60)}" if tool else "")
    holder = Holder(label, (tool,) if tool else (), lambda _: None)
    classifier = document_classifier()
    reader, found = Reader(classifier.screen.passes), passages(value)
    statements, hidden = reader.read(found, Setting(tool, tools=tools))
    claims = [
        poisoning_claim(assess(statements, classifier, length_of(found)), holder),
        # Fetched pages carry all manner of stray characters. Only those that spell something count.
        hidden_text_claim([(passage, each) for passage, each in hidden if each.meaning], holder),
        _secret_field_claim(found, holder) if channel == "elicitation" else None,
    ]
    return Judgement([claim for claim in claims if claim], reader.unread)


def _secret_field_claim(found: list[Passage], holder: Holder) -> Claim | None:
    """The protocol forbids asking for secrets in a form: they would pass through the client."""
    for passage in found:
        is_field = passage.is_key and "/requestedSchema/properties/" in passage.pointer
        if is_field and _SECRET_FIELD.search(" ".join(name_parts(passage.text[:100]))):
            return Claim(
                rule=user_deception.RULE,
                severity="medium",
                message=f"{holder.label} asks for a secret in a form, which the protocol forbids.",
                fix="Do not fill in the form. If the server is yours, ask for secrets through URL elicitation.",
                cause=f"form field {passage.text}",
                evidence=(holder.quote(passage, passage.text),),
                tools=holder.tools,
            )
    return None
