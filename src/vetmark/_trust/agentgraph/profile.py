"""Reads a server's signed score from AgentGraph, and gates on it."""

import base64
from datetime import UTC, datetime, timedelta
from typing import Annotated

import msgspec
from cryptography.exceptions import InvalidSignature

from vetmark._signing.dids import key_of_jwk
from vetmark._signing.hash_chain import time_stamp
from vetmark._signing.proofs import canonical_sha256
from vetmark._trust.agentgraph.api import AgentGraph, connect
from vetmark._trust.chain import CLOCK_SKEW
from vetmark._untrusted.json_values import as_object, objects, string
from vetmark.errors import InputError, TrustError
from vetmark.model._agentgraph import AgentGraphProfile
from vetmark.model._base import JsonObject, Record

_LONGEST_FRESH = timedelta(days=7)


class _Envelope(Record, frozen=True):
    subject_did: str
    trust_score: Annotated[float, msgspec.Meta(ge=0, le=1)]
    computed_at: Annotated[datetime, msgspec.Meta(tz=True)]
    freshness_ttl_seconds: Annotated[int, msgspec.Meta(ge=0)]


def require_profile(did: str, *, min_score: int, url: str | None = None) -> None:
    """Every doubt raises TrustError, a server that cannot be reached included."""
    try:
        profile = read_profile(connect(did, url), did)
    except InputError as error:
        raise TrustError(f"{did}: its AgentGraph profile cannot be read: {error}") from error
    require_score(profile, min_score)


def require_score(profile: AgentGraphProfile, least: int) -> None:
    if profile.agentgraph_score < least:
        raise TrustError(f"{profile.did}: AgentGraph's score of {profile.agentgraph_score:g} is below {least}")


def read_profile(server: AgentGraph, did: str) -> AgentGraphProfile:
    """Raises TrustError unless the server signed this score, for this DID, recently."""
    document = server.envelope(did)
    try:
        _check_signature(document, server.signing_keys())
        envelope = msgspec.convert(document, _Envelope)
        if envelope.subject_did != did:
            raise ValueError(f"it is about {envelope.subject_did}")
        fresh_until = _fresh_until(envelope)
    except (ValueError, RecursionError) as error:
        raise TrustError(f"{did}: its profile at {server.origin} does not hold: {error}") from error
    return AgentGraphProfile(
        did=did,
        source=server.origin,
        agentgraph_score=round(envelope.trust_score * 100, 4),
        computed_at=time_stamp(envelope.computed_at),
        fresh_until=time_stamp(fresh_until),
    )


def with_attestations(server: AgentGraph, profile: AgentGraphProfile) -> AgentGraphProfile:
    return msgspec.structs.replace(profile, attestations=tuple(server.attestations(server.entity_of(profile.did))))


def _check_signature(document: JsonObject, key_set: JsonObject) -> None:
    """It is spelled as a JWS, but signs the bare SHA-256 of the envelope, so no JWS library can check it."""
    proof = as_object(document, "proof")
    name = (string(proof.get("verificationMethod")) or "").rpartition("#")[2]
    if not (token := string(proof.get("jws"))):
        raise ValueError("it is not signed")
    if not (key := next((key_of_jwk(each) for each in objects(key_set.get("keys")) if each.get("kid") == name), None)):
        raise ValueError("it was signed with a key that the server does not list")
    signed = canonical_sha256({field: value for field, value in document.items() if field != "proof"})
    try:
        key.verify(base64.urlsafe_b64decode(f"{token.rpartition('.')[2]}=="), signed)
    except (InvalidSignature, ValueError):
        raise ValueError("its signature does not match") from None


def _fresh_until(envelope: _Envelope) -> datetime:
    now = datetime.now(UTC)
    if envelope.computed_at > now + CLOCK_SKEW:
        raise ValueError("it is dated in the future")
    until = envelope.computed_at + timedelta(
        seconds=min(envelope.freshness_ttl_seconds, _LONGEST_FRESH.total_seconds())
    )
    if now > until + CLOCK_SKEW:
        raise ValueError(f"it is stale: it was computed at {envelope.computed_at.isoformat(timespec='seconds')}")
    return until
