"""Builds claims whose evidence is an HTTP exchange."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from vetmark._rules.auth.facts import Authorization
from vetmark._untrusted.escape import one_line
from vetmark.model._auth import ENDPOINT_KEYS, Discovery, Document, TrialKind
from vetmark.model._claims import Claim, Rule
from vetmark.model._findings import Evidence, Severity

_SHELL_SYNTAX = re.compile(r"\$\(|`")


class NamedUrl(NamedTuple):
    role: str
    url: str
    seen: str

    @property
    def attacks(self) -> bool:
        """Whether a client that opens it could run code."""
        scheme = re.match(r"\s*([A-Za-z][\w+.-]*):(?!\d+(?:/|$))", self.url)
        is_odd = _SHELL_SYNTAX.search(self.url) or (scheme and scheme[1].lower() not in ("http", "https"))
        return self.role == "authorization_endpoint" and bool(is_odd)


def named_urls(discovery: Discovery) -> Iterator[NamedUrl]:
    if resource := discovery.resource.document:
        seen = field_of(resource, "authorization_servers")
        yield from (NamedUrl("authorization server", issuer.name, seen) for issuer in discovery.issuers)
    for document in filter(None, (issuer.lookup.document for issuer in discovery.issuers)):
        for key in filter(document.text, ENDPOINT_KEYS):
            yield NamedUrl(key, document.text(key), field_of(document, key))


def shown_name(text: str) -> str:
    return one_line(text[:500], 100)


def field_of(document: Document, key: str) -> str:
    value = f'"{key}": {json.dumps(document.body[key])[:500]}' if key in document.body else f'no "{key}"'
    return f"GET {document.url[:500]} → {value}"


def claim(rule: Rule, cause: str, message: str, *seen: str, severity: Severity | None = None) -> Claim:
    evidence = tuple(Evidence("exchange", each) for each in seen)
    return Claim(rule=rule, message=message, cause=cause, evidence=evidence, proof="reproduced", severity=severity)


def trial_claims(rule: Rule, auth: Authorization, kind: TrialKind, severity: Severity | None = None) -> Iterator[Claim]:
    for trial in auth.trials:
        if trial.kind == kind and trial.outcome in ("flawed", "suspect"):
            yield Claim(
                rule=rule,
                message=trial.detail,
                cause=trial.kind,
                evidence=tuple(Evidence("exchange", each) for each in trial.exchanges),
                proof="reproduced",
                tools=trial.tools,
                missing=trial.missing,
                severity="medium" if trial.limited else severity,
            )
