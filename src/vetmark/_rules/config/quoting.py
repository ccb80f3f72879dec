"""Builds a claim on a config, with the line in question as its evidence."""

import json
from collections.abc import Iterator

from vetmark._targets.entry import ConfiguredServer, StartScript, Word
from vetmark._targets.value_parts import concealed
from vetmark._untrusted.secrets import mask, redact
from vetmark.model._claims import Claim, Rule
from vetmark.model._extension import Permission
from vetmark.model._findings import Evidence, Location, Severity, rank

_MAX_QUOTE = 240


def claim_on(
    server: ConfiguredServer,
    word: Word,
    rule: Rule,
    message: str,
    *,
    cause: str,
    severity: Severity | None = None,
    fix: str = "",
    missing: str = "",
    even_if_disabled: bool = False,
) -> Claim:
    severity = severity or rule.severity
    if server.entry.disabled and not even_if_disabled:
        severity = min(severity, "low", key=rank)
        message += " The server is switched off for now."
    script, index = server.invocation.start_script, StartScript.index_of(word)
    quote = _quote_script(server, script, index) if script and index is not None else quote_word(server, word)
    secrets = frozenset(server.secret_values)
    return Claim(
        rule=rule,
        message=redact(message, secrets),
        # A fingerprint is a hash of the cause, and would let a guess at a secret be checked.
        cause=redact(cause, secrets),
        evidence=(quote,),
        location=quote.location,
        severity=severity,
        fix=redact(fix, secrets),
        missing=missing,
    )


def _quote_script(server: ConfiguredServer, script: StartScript, index: int) -> Evidence:
    text = redact(concealed(script.lines[index]), [secret.value.text for secret in server.secrets])
    return Evidence("quote", text.strip()[:_MAX_QUOTE], location=Location(str(script.path), index + 1))


def quote_word(server: ConfiguredServer, word: Word) -> Evidence:
    """The word's line, kept within its entry: a neighbour on the same line may hold secrets that nothing masks."""
    entry, document = server.entry, server.entry.document
    value = document.span(word.pointer)
    at = (entry.span_of(word) or (value.start,))[0]
    line_start, line_end = document.line_bounds(at)
    within = document.span(entry.pointer)
    if not within.key <= at < within.end or line_end - line_start > _MAX_QUOTE:
        within = value
    start, end = max(line_start, within.key), min(line_end, within.end)

    hidden = [
        (max(first, start) - start, min(last, end) - start)
        for secret in _secrets_between(server, start, end)
        for first, last in _spans_of(server, secret)
        if first < end and last > start
    ]
    text = redact(mask(document.text[start:end], hidden), server.secret_values).strip()
    if len(text) > _MAX_QUOTE:
        skipped = max(0, text.find(word.text[:40]) - _MAX_QUOTE // 4)
        text = text[skipped : skipped + _MAX_QUOTE]
    return Evidence("quote", text, location=Location(document.name, document.line_at(at)))


def quote_permission(permission: Permission) -> Evidence:
    return Evidence("quote", permission.quote, location=Location(permission.file, permission.line))


def _secrets_between(server: ConfiguredServer, start: int, end: int) -> Iterator[Word]:
    for secret in server.secrets:
        span = server.entry.document.span(secret.value.pointer)
        if StartScript.index_of(secret.value) is None and span.start < end and span.end > start:
            yield secret.value


def _spans_of(server: ConfiguredServer, secret: Word) -> list[tuple[int, int]]:
    """Where a secret stands in the file: the whole value, if escapes or an encoding hide which part it is."""
    document = server.entry.document
    _, start, end = document.span(secret.pointer)
    for before, after in ((":", "@"), ("", "")) if len(secret.text) < 12 else (("", ""),):
        for spelling in (secret.text, json.dumps(secret.text)[1:-1]):
            pieces = document.text[start:end].split(before + spelling + after)
            spans, at = [], start
            for piece in pieces[:-1]:
                at += len(piece) + len(before)
                spans.append((at, at + len(spelling)))
                at += len(spelling) + len(after)
            if spans:
                return spans
    return [(start, end)]
