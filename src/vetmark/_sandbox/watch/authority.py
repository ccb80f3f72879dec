"""A throwaway certificate authority. Its key never leaves the auditor's memory, and only sandboxes trust it."""

import contextlib
import functools
import ssl

import trustme


@functools.cache
def _authority() -> trustme.CA:
    return trustme.CA(organization_name="Internal", organization_unit_name="Root CA")


def certificate() -> bytes:
    return _authority().cert_pem.bytes()


@functools.lru_cache(maxsize=256)
def _context_for(host: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(["http/1.1"])
    context.num_tickets = 0
    try:
        issued = _authority().issue_cert(host)
    except ValueError:
        # No certificate can hold this name, but a client that does not check will still talk.
        issued = _authority().issue_cert("invalid.test")
    issued.configure_cert(context)
    context.sni_callback = _follow_name
    return context


def _follow_name(connection: ssl.SSLSocket | ssl.SSLObject, name: str | None, _: object) -> None:
    if name:
        with contextlib.suppress(ValueError):
            connection.context = _context_for(name)


def server_context(host: str) -> ssl.SSLContext:
    """Answers as `host`, or as the name that the client asks for."""
    return _context_for(host)
