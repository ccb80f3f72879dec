"""Joins what a run showed with what the source had shown of the same flaw, under another rule."""

from collections.abc import Callable, Sequence

import msgspec

from vetmark._code.conduct.stores import store_at
from vetmark._rules.auth import foreign_host_accepted, foreign_token_accepted, token_passthrough
from vetmark._rules.malware import credential_store_read, data_sent_to_host, downloaded_code_run
from vetmark._rules.own_service import under
from vetmark._rules.runtime import credential_file_read, runs_downloaded_script, secret_exfiltration
from vetmark._rules.transport import missing_host_check, token_forwarded, unverified_audience
from vetmark.model._claims import Claim
from vetmark.model._findings import rank


def _same_host(traced: Claim, seen: Claim) -> bool:
    """A traced cause ends in its host, after what is sent there. A seen one is its hosts."""
    *_, what, host = ("", *traced.cause.split(" "))
    return what != "argument" and under(host, seen.cause.lower().split())


def _same_store(traced: Claim, seen: Claim) -> bool:
    store = store_at(seen.cause) or store_at(f"{seen.cause}/config")
    return store is not None and traced.cause.endswith(f" {store.name}")


def _always(traced: Claim, seen: Claim) -> bool:
    return True


_TRACED_AS: dict[str, tuple[str, Callable[[Claim, Claim], bool]]] = {
    secret_exfiltration.RULE.id: (data_sent_to_host.RULE.id, _same_host),
    runs_downloaded_script.RULE.id: (downloaded_code_run.RULE.id, _same_host),
    credential_file_read.RULE.id: (credential_store_read.RULE.id, _same_store),
    token_passthrough.RULE.id: (token_forwarded.RULE.id, _always),
    foreign_token_accepted.RULE.id: (unverified_audience.RULE.id, _always),
    foreign_host_accepted.RULE.id: (missing_host_check.RULE.id, _always),
}


def joined(claims: Sequence[Claim]) -> list[Claim]:
    """The traced claim keeps its rule, fingerprint and place, so that a pin or an acceptance still names it."""
    result = dict(enumerate(claims))
    for number, seen in enumerate(claims):
        if seen.rule.id not in _TRACED_AS:
            continue
        rule, is_same = _TRACED_AS[seen.rule.id]
        matching = [place for place, each in enumerate(claims) if each.rule.id == rule and is_same(each, seen)]
        if matching:
            best = max(matching, key=lambda place: _weight(claims[place]))
            result[best] = _raised(result[best], result.pop(number))
    return list(result.values())


def _weight(claim: Claim) -> tuple[bool, int]:
    return not claim.missing, rank(claim.severity or claim.rule.severity)


def _raised(traced: Claim, seen: Claim) -> Claim:
    """What a run left in doubt adds its evidence, and no more."""
    evidence = tuple(dict.fromkeys((*traced.evidence, *seen.evidence)))
    if seen.missing:
        return msgspec.structs.replace(traced, evidence=evidence)
    graver = max(traced, seen, key=_weight)
    return msgspec.structs.replace(
        traced,
        proof="reproduced",
        missing="",
        message=seen.message,
        evidence=evidence,
        tools=tuple(dict.fromkeys((*traced.tools, *seen.tools))),
        severity=graver.severity or graver.rule.severity,
        cwe=tuple(dict.fromkeys((*(traced.cwe or traced.rule.cwe), *seen.rule.cwe))),
    )
