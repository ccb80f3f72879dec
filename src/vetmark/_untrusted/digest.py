"""Hashes that do not depend on key order, for any JSON that a server can send."""

import hashlib
import json


def canonical(value: object) -> bytes:
    """Unlike RFC 8785, this takes 64-bit integers and lone surrogates, both of which real tool lists hold."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=True).encode("ascii")


def digest(value: object) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()
