"""Signs where a trail ends, and checks that it still ends there."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from vetmark._signing import multibase
from vetmark._signing.dids import key_named
from vetmark._signing.hash_chain import time_stamp
from vetmark._signing.keys import Signer
from vetmark._signing.proofs import CONTEXT, check_proof, signed, with_signature
from vetmark._trust.chain import CLOCK_SKEW, KeysOf, Link, signed_at
from vetmark._trust.trail import Trail
from vetmark._untrusted.json_values import as_object
from vetmark.errors import TrustError
from vetmark.model._base import JsonObject
from vetmark.model._trust import Head

_TYPE = "McpServerTrailHead"


def signed_head(server: str, chain: Sequence[Link], signer: Signer) -> JsonObject:
    head = Head(
        server=server,
        length=len(chain),
        first=chain[0].sha256 if chain else None,
        newest=chain[-1].sha256 if chain else None,
        issuer=signer.did,
        valid_from=time_stamp(datetime.now(UTC)),
    )
    return signed(_document(head), signer, head.valid_from)


def is_signed_by(head: Head, signature: bytes, keys: Mapping[str, Ed25519PublicKey]) -> bool:
    """For a head that was kept without its proof, all of which but the signature follows from it."""
    for method in keys:
        with suppress(ValueError):
            check_proof(with_signature(_document(head), method, head.valid_from, signature), keys)
            return True
    return False


def own_signature(head: Head, document: JsonObject) -> tuple[bytes, dict[str, Ed25519PublicKey]]:
    """A head's signature, and the key that its proof names, for its own auditor: no did:web is fetched."""
    proof = as_object(document, "proof")
    method = str(proof.get("verificationMethod"))
    keys = {method: key} if (key := key_named(method.rpartition("#")[2])) else {}
    with suppress(ValueError):
        if is_signed_by(head, signature := multibase.decode(proof.get("proofValue")), keys):
            return signature, keys
    raise TrustError(f"{head.server}: its signed head does not hold; `vetmark trust renew` signs another")


def _document(head: Head) -> JsonObject:
    return {"@context": CONTEXT, "type": _TYPE, **msgspec.to_builtins(head)}


def check_head(trail: Trail, chain: Sequence[Link], keys_of: KeysOf) -> Head | None:
    """The head that names the chain's last entry. Raises TrustError where the trail was cut.

    None for a trail of schema 1, and for one whose writer stopped between its newest entry and the head.
    """
    if trail.index.head is None:
        # The index is not signed, so it is the entries that say whether there was a head.
        if trail.index.schema > 1 or any(link.entry.trail_schema > 1 for link in chain):
            raise TrustError(f"{trail.place}: its signed head was removed, so its newest entries may have been too")
        return None
    try:
        head = _checked(trail.index.head, trail.index.server, chain, keys_of)
    except (ValueError, msgspec.ValidationError) as error:
        raise TrustError(f"{trail.place}: its signed head does not hold: {error}") from error
    return head if head.length == len(chain) else None


def _checked(document: JsonObject, server: str, chain: Sequence[Link], keys_of: KeysOf) -> Head:
    head = msgspec.convert(document, Head)
    if (keys := keys_of(head.issuer)) is not None:
        check_proof(document, keys)
    if document.get("type") != _TYPE or head.server != server:
        raise ValueError(f"it is not the head of a trail of {server}")
    if head.length > len(chain):
        raise ValueError(f"it was signed at entry {head.length}, and entry {len(chain) + 1} was removed")
    if head.length < max(len(chain) - 1, 0):
        raise ValueError(f"it is an earlier one, of entry {head.length}")
    if head.newest != (chain[head.length - 1].sha256 if head.length else None):
        raise ValueError(f"it names another entry {head.length}")
    if signed_at(head) > datetime.now(UTC) + CLOCK_SKEW:
        raise ValueError("it is dated in the future")
    return head
