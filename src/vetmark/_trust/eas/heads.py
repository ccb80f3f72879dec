"""A trail's signed head as an attestation, which is found from the auditor and the server alone.

Anyone can attest to any recipient, so one counts only by the auditor's signature in it, whoever paid.
"""

import hashlib
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from eth_abi.abi import decode, encode
from eth_abi.exceptions import DecodingError

from vetmark._signing.hash_chain import time_stamp
from vetmark._trust.chain import CLOCK_SKEW, KeysOf, Link, signed_at
from vetmark._trust.eas.node import NodeFailed, NodeRefused
from vetmark._trust.eas.service import ContractCall, Service
from vetmark._trust.head import is_signed_by
from vetmark.errors import TrustError
from vetmark.model._trust import Head

SCHEMA = (
    "uint32 trailLength,bytes32 firstEntry,bytes32 newestEntry,uint64 signedAt,bytes32 signatureR,bytes32 signatureS"
)
_TYPES = [field.partition(" ")[0] for field in SCHEMA.split(",")]
_MAX_SEARCHES, _MAX_ATTESTATIONS = 500, 2000


class Found(NamedTuple):
    heads: list[Head]
    first_block: int
    """Above 0 where the node would not search the whole chain."""


def attesting(service: Service, head: Head, signature: bytes) -> ContractCall:
    time = int(signed_at(head).timestamp())
    first, newest = (bytes.fromhex(digest or "") for digest in (head.first, head.newest))
    data = encode(_TYPES, (head.length, first, newest, time, signature[:32], signature[32:]))
    return service.attesting(SCHEMA, _recipient(head.issuer, head.server), data)


def attested_heads(service: Service, chain: Sequence[Link], issuer: str, keys_of: KeysOf, height: int) -> Found:
    """The issuer's heads of this trail. Raises TrustError where the trail lacks an entry that one of them names."""
    server = chain[-1].entry.credential_subject.id
    ids, first_block = _search(service, _recipient(issuer, server), chain[-1], height)
    if len(ids) > _MAX_ATTESTATIONS:
        raise NodeFailed(f"{service} holds more than {_MAX_ATTESTATIONS:,} attestations of this trail")
    signed = (_head_in(service.attested_data(each, height), issuer, server, keys_of(issuer) or {}) for each in ids)
    # One who signed nothing here may keep a trail of their own, or may have had all their entries cut off.
    has_signed = any(link.entry.issuer == issuer for link in chain)
    heads = [head for head in signed if head and (has_signed or head.first == chain[0].sha256)]
    for head in reversed(heads):
        said = f"{service} holds its auditor's word, of {head.valid_from[:10]},"
        if head.length > len(chain):
            raise TrustError(
                f"{server}: the trail was rolled back to entry {len(chain)}: {said} that it reached entry {head.length}"
            )
        if head.newest != chain[head.length - 1].sha256:
            raise TrustError(f"{server}: the trail was rewritten: {said} on another entry {head.length}")
    return Found(heads, first_block)


def _recipient(issuer: str, server: str) -> bytes:
    return hashlib.sha256(f"{issuer} {server}".encode()).digest()[:20]


def _head_in(data: bytes, issuer: str, server: str, keys: Mapping[str, Ed25519PublicKey]) -> Head | None:
    try:
        length, first, newest, time, r, s = decode(_TYPES, data)
        valid_from = time_stamp(datetime.fromtimestamp(time, UTC))
    except (DecodingError, ValueError, OverflowError, OSError):
        return None
    head = Head(
        server=server, length=length, first=first.hex(), newest=newest.hex(), issuer=issuer, valid_from=valid_from
    )
    return head if is_signed_by(head, r + s, keys) else None


def _search(service: Service, recipient: bytes, newest: Link, height: int) -> tuple[list[bytes], int]:
    """Many nodes search only so many blocks at once. A later entry can only be attested after the newest one here."""
    try:
        return list(service.attestation_ids(SCHEMA, recipient, 0, height)), 0
    except NodeRefused as error:
        refusal = error
    node, since = service.node, (signed_at(newest.entry) - CLOCK_SKEW).timestamp()
    first = bisect_left(range(height), since, key=node.time_of)
    ids: list[bytes] = []
    start, width = first, height - first + 1
    for _ in range(_MAX_SEARCHES):
        end = min(start + width - 1, height)
        try:
            ids += service.attestation_ids(SCHEMA, recipient, start, end)
        except NodeRefused:
            if not (width := width // 2):
                break
            continue
        if end == height:
            return ids, first
        start = end + 1
    raise NodeFailed(f"{refusal}; use a node that searches more blocks at once")
