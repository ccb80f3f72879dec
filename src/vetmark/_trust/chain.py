"""Checks each entry of a trail: its place in the chain, its issuer and its signature."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from vetmark._signing.hash_chain import Position, check_position
from vetmark._signing.proofs import canonical_sha256, check_proof
from vetmark._trust.trail import Trail, refuse_later_schema
from vetmark.errors import TrustError
from vetmark.model._base import JsonObject
from vetmark.model._trust import Head, TrailEntry

CREDENTIAL_TYPE = "McpServerAuditCredential"
CLOCK_SKEW = timedelta(minutes=10)

KeysOf = Callable[[str], Mapping[str, Ed25519PublicKey] | None]
"""An issuer's keys. None passes over its signatures; ValueError refuses the issuer."""


class Link(NamedTuple):
    entry: TrailEntry
    sha256: str


def signed_at(entry: TrailEntry | Head) -> datetime:
    time = datetime.fromisoformat(entry.valid_from)
    if time.tzinfo is None:
        raise ValueError("its date has no time zone")
    return time


def check_chain(trail: Trail, keys_of: KeysOf) -> list[Link]:
    """Raises TrustError at the first entry that does not hold."""
    chain: list[Link] = []
    for sequence in range(1, trail.length + 1):
        credential = trail.credential(sequence)
        refuse_later_schema(credential.get("trailSchema"), trail.place)
        try:
            chain.append(_link(credential, chain, trail.index.server, keys_of))
        except (ValueError, msgspec.ValidationError) as error:
            raise TrustError(f"{trail.place}: entry {sequence} does not hold: {error}") from error
    return chain


def _link(credential: JsonObject, before: list[Link], server: str, keys_of: KeysOf) -> Link:
    entry = msgspec.convert(credential, TrailEntry)
    if (keys := keys_of(entry.issuer)) is not None:
        check_proof(credential, keys)
    if not isinstance(types := credential.get("type"), list) or CREDENTIAL_TYPE not in types:
        raise ValueError("it is not the record of an audit")
    if entry.credential_subject.id != server:
        raise ValueError(f"it is about {entry.credential_subject.id}, not {server}")
    check_position(Position(entry.sequence, entry.previous), before)
    if signed_at(entry) > datetime.now(UTC) + CLOCK_SKEW:
        raise ValueError("it is dated in the future")
    if before and signed_at(entry) + CLOCK_SKEW < signed_at(before[-1].entry):
        raise ValueError("it is dated before the entry that it follows")
    return Link(entry, canonical_sha256(credential).hex())
