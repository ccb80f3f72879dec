"""Fixes an entry in time with an RFC 3161 authority, and checks such anchors."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path

from cryptography import x509
from rfc3161_client import (
    HashAlgorithm,
    TimestampRequestBuilder,
    TimeStampResponse,
    VerificationError,
    VerifierBuilder,
    decode_timestamp_response,
)

from vetmark._protocol.download import download
from vetmark._signing.hash_chain import time_stamp
from vetmark._trust.chain import CLOCK_SKEW, Link, signed_at
from vetmark._untrusted.files import read_bytes
from vetmark.errors import InputError
from vetmark.model._trust import RFC3161, Anchor, AnchorCheck

_MAX_REPLY_BYTES = 2**20


def read_roots(paths: Sequence[Path]) -> list[x509.Certificate]:
    roots = []
    for path in paths:
        data = read_bytes(path)
        try:
            is_pem = b"-----BEGIN" in data
            roots += x509.load_pem_x509_certificates(data) if is_pem else [x509.load_der_x509_certificate(data)]
        except ValueError as error:
            raise InputError(f"{path}: not a certificate in PEM or DER") from error
    return roots


def request_anchor(head: Link, authority: str, roots: Sequence[x509.Certificate]) -> tuple[Anchor, AnchorCheck]:
    """Only a hash of the entry's digest is sent."""
    request = TimestampRequestBuilder(bytes.fromhex(head.sha256), HashAlgorithm.SHA256).build()
    reply = download(authority, _MAX_REPLY_BYTES, request.as_bytes(), "application/timestamp-query") or b""
    anchor = Anchor(
        kind=RFC3161, entry=head.entry.sequence, authority=authority, proof=base64.b64encode(reply).decode()
    )
    try:
        if _granted(reply).tst_info.nonce != request.nonce:
            raise ValueError("it answers another request")
        return anchor, check_anchor(anchor, head, roots)
    except ValueError as error:
        raise InputError(f"{authority}: its time stamp cannot be used: {error}") from error


def check_anchor(anchor: Anchor, link: Link, roots: Sequence[x509.Certificate]) -> AnchorCheck:
    """Raises ValueError, with the cause, where it does not hold."""
    reply = _granted(base64.b64decode(anchor.proof, validate=True))
    imprint = hashlib.sha256(bytes.fromhex(link.sha256)).digest()
    if reply.tst_info.message_imprint.message != imprint:
        raise ValueError("it stamps something other than this entry")
    if not roots:
        return AnchorCheck.not_checked(anchor, "give its authority's root certificate with --authority-root")
    try:
        VerifierBuilder(roots=list(roots)).build().verify(reply, imprint)
    except VerificationError as error:
        raise ValueError("it is not signed by an authority that you trust") from error
    if reply.tst_info.gen_time + CLOCK_SKEW < signed_at(link.entry):
        raise ValueError("the entry is dated after its own time stamp")
    return AnchorCheck(entry=anchor.entry, authority=anchor.authority, time=time_stamp(reply.tst_info.gen_time))


def _granted(data: bytes) -> TimeStampResponse:
    try:
        reply = decode_timestamp_response(data)
    except ValueError:
        raise ValueError("it is not an RFC 3161 reply") from None
    if reply.status != 0:
        raise ValueError(f"the authority refused, with status {reply.status}")
    return reply
