"""Lists a server in both eras of the protocol, as it can tell each era's clients something else."""

from dataclasses import replace
from typing import Any

import msgspec

from vetmark._protocol.client import Client, ConnectFailed
from vetmark._protocol.revisions import without_envelope
from vetmark._surface.live import Listing, list_surface
from vetmark._untrusted.digest import canonical
from vetmark.model._surface import Surface


def list_every_era(client: Client) -> Listing:
    """The client may only be closed afterwards."""
    return with_other_era(client, list_surface(client))


def with_other_era(client: Client, first: Listing) -> Listing:
    """Adds the era that `first` was not listed in. The client may only be closed afterwards."""
    try:
        with client.other_era(first.surface.tools) as is_served:
            if not is_served:
                return first
            other = list_surface(client)
    except ConnectFailed as failed:
        gap = f"what it shows to clients of earlier revisions is not known: {failed}"
        return replace(first, gaps=(*first.gaps, gap), has_every_tool=False)
    if other.surface.tools and not first.surface.tools:
        first, other = other, first
    gaps = (f"on {other.surface.protocol}, {gap}" for gap in other.gaps if gap not in first.gaps)
    has_none = bool(other.refusal and other.refusal.error)
    differs = _said(other.surface) != _said(first.surface)
    return Listing(
        msgspec.structs.replace(first.surface, other_era=other.surface) if differs else first.surface,
        (*first.gaps, *gaps),
        first.refusal,
        first.has_every_tool and (other.has_every_tool or has_none),
    )


def _said(surface: Surface) -> bytes:
    said: dict[str, Any] = msgspec.structs.asdict(surface)
    return canonical(said | {"protocol": None, "contents": list(map(without_envelope, surface.contents))})
