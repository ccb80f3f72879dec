"""The record of a review, in Markdown that can be pasted into a ticket."""

import re
from collections.abc import Iterator

from vetmark._render.review_steps import origin_facts
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.wording import listed
from vetmark.model._lock import Decision
from vetmark.model._review import Review

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$!]")
# A tracker turns these into links or notifications, whatever is escaped.
_LIVE_WORD = re.compile(r"(?i)@|://|www\.|#\d|[`_]")


def approval_record(review: Review, decision: Decision) -> str:
    pin = review.pin
    title = " ".join(filter(None, [pin.name, pin.version]))
    facts = [
        ("Reviewer", decision.reviewer),
        ("Date", decision.date),
        ("Holds until", decision.expires),
        ("Reason", decision.reason),
        ("Target", pin.target),
        *origin_facts(review.server),
        ("Digest", pin.sha256),
    ]
    parts = [
        f"# {decision.outcome.capitalize()}: {_text(title)}",
        "\n".join(f"- **{label}:** {_text(value)}" for label, value in facts if value),
        *([f"Entry: {_code(review.entry)}"] if review.entry else []),
    ]
    sections = {
        "Checklist": _checklist(review, decision),
        "Findings": _findings(review, decision),
        "Credentials": _credentials(review),
        "Tools": _tools(review),
        "Not checked in full": (
            f"- {each.check}: {_text(each.reason)}" for each in review.server.coverage if each.status != "done"
        ),
    }
    for heading, rows in sections.items():
        parts += [f"## {heading}", "\n".join(rows) or "None."]
    return "\n\n".join(parts) + "\n"


def _checklist(review: Review, decision: Decision) -> Iterator[str]:
    questions = {each.id: each for each in review.questions}
    for line in decision.checklist:
        question = questions[line.id]
        said = {
            "evidence": _text(line.answer),
            "reviewer": f"{_text(question.evidence)} *Reviewer:* {_text(line.answer)}".strip(),
            "nobody": "*Not answered.*",
        }
        exception = " (exception)" if line.status == "exception" else ""
        yield f"- [{'x' if line.status == 'yes' else ' '}] **{question.title}{exception}.** {said[line.answered_by]}"


def _findings(review: Review, decision: Decision) -> Iterator[str]:
    accepted = {each.fingerprint: each for each in (*review.server.accepted, *decision.accepted)}
    for finding in review.server.findings:
        each = accepted.get(finding.fingerprint)
        standing = f"*Accepted until {each.expires}:* {_text(each.reason)}" if each else "*Not accepted.*"
        yield f"- **{finding.severity}** `{finding.rule}` `{finding.fingerprint}`: {_text(finding.message)} {standing}"


def _credentials(review: Review) -> Iterator[str]:
    if review.credentials:
        yield "| Credential | Service | Asks for | Needs | Gap |\n|---|---|---|---|---|"
    for row in review.credentials:
        cells = (listed(row.names), row.service, row.asks_for, row.minimum, row.gap)
        yield f"| {' | '.join(_text(cell.replace('|', '¦')) for cell in cells)} |"
    for each in review.narrower:
        yield f"\nNarrower: {_text(f'{each.change}: {each.effect} ({each.verified})')}."


def _tools(review: Review) -> Iterator[str]:
    tools = review.server.capabilities
    groups = {
        effect: [name for name in tools if tools[name].effect == effect] for effect in ("read", "write", "execute")
    }
    groups["irreversible"] = [name for name in tools if tools[name].irreversible]
    yield from (f"- **{label.capitalize()}:** {listed(map(_code, names))}" for label, names in groups.items() if names)


def _text(text: str) -> str:
    text = re.sub(r"`(vetmark [a-z -]+)`", r"\1", one_line(text))
    return " ".join(map(_word, text.split()))


def _word(word: str) -> str:
    if not _LIVE_WORD.search(word):
        return _MARKUP.sub(r"\\\g<0>", word)
    core = word.lstrip("(").rstrip(".,;:)")
    before, _, after = word.partition(core)
    return before + _code(core) + after


def _code(text: str) -> str:
    text = one_line(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"
