"""Asks a server for its lists again: in a session that has made calls, and as other clients."""

from collections.abc import Iterator

from vetmark._protocol.client import Client, ConnectFailed, Identity
from vetmark._protocol.revisions import WITH_HANDSHAKE
from vetmark._sandbox.backends.interface import SandboxError
from vetmark._startup.server import Server
from vetmark._surface.live import list_surface
from vetmark.model._probing import Relisting

# What two widely used clients call themselves, each with a revision of its own.
_OTHER_CLIENTS = (("claude-ai", WITH_HANDSHAKE[1]), ("cursor-vscode", WITH_HANDSHAKE[3]))


def list_again(client: Client) -> Relisting | None:
    listing = list_surface(client, contents=False)
    announced = any(each.method.endswith("list_changed") for each in client.transcript.notifications)
    return None if listing.refusal else Relisting("after its tools were called", listing.surface, not announced)


def list_as_others(server: Server) -> Iterator[Relisting | None]:
    """None where the server would not list."""
    for name, older in _OTHER_CLIENTS:
        # A server may speak only the revision that was agreed.
        attempts = (_list_as(server, name, revision) for revision in dict.fromkeys((older, server.revision)))
        yield next(filter(None, attempts), None)


def _list_as(server: Server, name: str, revision: str | None) -> Relisting | None:
    try:
        with server.session(identity=Identity(name=name), revision=revision) as session:
            listing = list_surface(session.client, contents=False)
    except (ConnectFailed, SandboxError):
        return None
    occasion = f"to a client named {name}, on revision {listing.surface.protocol}"
    return None if listing.refusal else Relisting(occasion, listing.surface)
