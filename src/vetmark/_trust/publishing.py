"""Appends entries, heads and anchors to a trail in a folder."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from vetmark._protocol.urls import origin_of
from vetmark._signing.dids import assertion_keys
from vetmark._signing.hash_chain import next_position, time_stamp
from vetmark._signing.keys import Signer
from vetmark._signing.proofs import CONTEXT, canonical_sha256, signed
from vetmark._trust.chain import CREDENTIAL_TYPE, Link, check_chain
from vetmark._trust.head import check_head, signed_head
from vetmark._trust.memory import hold_against_memory
from vetmark._trust.server_ids import folder_name
from vetmark._trust.trail import INDEX, MAX_ENTRIES, Trail, entry_name, trail_at, write_file
from vetmark._untrusted.writing import make_folder, sole_writer
from vetmark.errors import InputError, TrustError
from vetmark.model._trust import TRAIL_SCHEMA, Anchor, AnchorCheck, Assessment, Head, Index, TrailEntry


class Published(NamedTuple):
    file: Path
    chain: list[Link]
    """The whole trail, with the new entry last."""


def publish(assessment: Assessment, signer: Signer, trails: Path) -> Published:
    """A trail that does not hold is left as it is."""
    folder = trails.resolve() / folder_name(assessment.id)
    make_folder(folder)
    with sole_writer(folder / INDEX):
        trail = trail_at(str(folder)) or Trail(str(folder), Index(schema=1, server=assessment.id, entries=0))
        chain = _chain_to_extend(trail, signer)
        if len(chain) >= MAX_ENTRIES:
            raise InputError(f"{folder}: a trail has at most {MAX_ENTRIES:,} entries; start another with --dir")
        sequence, previous = next_position(chain)
        entry = TrailEntry(
            trail_schema=TRAIL_SCHEMA,
            sequence=sequence,
            previous=previous,
            issuer=signer.did,
            valid_from=time_stamp(datetime.now(UTC)),
            credential_subject=assessment,
        )
        unsigned = {
            "@context": CONTEXT,
            "type": ["VerifiableCredential", CREDENTIAL_TYPE],
            **msgspec.to_builtins(entry),
        }
        credential = signed(unsigned, signer, entry.valid_from)
        longer = [*chain, Link(entry, canonical_sha256(credential).hex())]
        # Wherever a crash falls, there is a head, and it is at most one entry behind.
        _write_head(trail, chain, signer)
        write_file(folder / entry_name(entry.sequence), credential)
        _write_head(trail, longer, signer)
        hold_against_memory(trail, longer)
    return Published(folder / entry_name(entry.sequence), longer)


def renew_head(trail: Trail, signer: Signer) -> int:
    """Signs that the trail still ends where it does. Gives its length."""
    with _to_write_in(trail, signer) as (trail, chain):
        _write_head(trail, chain, signer)
    return len(chain)


def anchor_head(trail: Trail, authority: str, root_files: Sequence[Path]) -> AnchorCheck:
    from vetmark._trust.rfc3161 import read_roots, request_anchor

    trail, chain, _ = to_anchor(trail)
    anchor, check = request_anchor(chain[-1], authority, read_roots(root_files))
    add_anchors(trail, [anchor])
    return check


def to_anchor(trail: Trail) -> tuple[Trail, list[Link], Head | None]:
    """The trail as it stands, if it holds. It is not kept locked, as an anchor can take minutes."""
    with _to_write_in(trail, None) as (trail, chain):
        return trail, chain, check_head(trail, chain, _keys_at_hand)


def add_anchors(trail: Trail, anchors: Sequence[Anchor]) -> None:
    with _to_write_in(trail, None) as (trail, chain):
        every = tuple(dict.fromkeys((*trail.index.anchors, *anchors)))
        write_file(Path(trail.place, INDEX), msgspec.structs.replace(trail.index, entries=len(chain), anchors=every))


@contextmanager
def _to_write_in(trail: Trail, signer: Signer | None) -> Iterator[tuple[Trail, list[Link]]]:
    if origin_of(trail.place):
        raise InputError(f"{trail.place}: this writes into the trail, so name its folder")
    with sole_writer(Path(trail.place, INDEX)):
        trail = trail_at(trail.place) or trail
        if not (chain := _chain_to_extend(trail, signer)):
            raise InputError(f"{trail.place}: the trail has no entry")
        yield trail, chain


def _write_head(trail: Trail, chain: Sequence[Link], signer: Signer) -> None:
    head = signed_head(trail.index.server, chain, signer)
    index = msgspec.structs.replace(trail.index, schema=TRAIL_SCHEMA, entries=len(chain), head=head)
    write_file(Path(trail.place, INDEX), index)


def _chain_to_extend(trail: Trail, signer: Signer | None) -> list[Link]:
    chain = check_chain(trail, _keys_at_hand)
    check_head(trail, chain, _keys_at_hand)
    if signer and trail.index.head and chain:
        # Else anyone could cut the trail, sign its head, and have the next entry vouch for that.
        issuer = trail.index.head["issuer"]
        if issuer not in (signer.did, *(link.entry.issuer for link in chain)):
            raise TrustError(f"{trail.place}: its head was signed by {issuer}, who signed none of its entries")
    if chain:
        hold_against_memory(trail, chain)
    return chain


def _keys_at_hand(issuer: str) -> Mapping[str, Ed25519PublicKey] | None:
    """Whom to trust is the reader's choice, so a did:web that the trail names is not fetched here."""
    return assertion_keys(issuer) if issuer.startswith("did:key:") else None
