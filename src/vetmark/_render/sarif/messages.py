"""SARIF's messages, in which `[a](b)` is a link and `{0}` a placeholder."""

import re

from vetmark._render import markup
from vetmark._untrusted.escape import one_line

_LINK_SYNTAX = re.compile(r"[\\\[\]]")
_LONGEST = 1000


def message(*paragraphs: str) -> dict[str, str]:
    lines = [one_line(each, _LONGEST) for each in paragraphs if each]
    return {"text": without_placeholders(_LINK_SYNTAX.sub(r"\\\g<0>", "\n".join(lines)))}


def formatted_message(*paragraphs: str) -> dict[str, str]:
    """With a Markdown form too, so that a viewer that wants one does not take the plain text for it."""
    markdown = "\n\n".join(markup.text(each, _LONGEST) for each in paragraphs if each)
    return {**message(*paragraphs), "markdown": without_placeholders(markdown)}


def without_placeholders(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
