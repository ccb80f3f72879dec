"""Holds a trail against the reader's own node, and the contract that the reader trusts."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta

from vetmark._signing.hash_chain import time_stamp
from vetmark._trust.chain import CLOCK_SKEW, KeysOf, Link, signed_at
from vetmark._trust.eas.heads import attested_heads
from vetmark._trust.eas.networks import NETWORKS
from vetmark._trust.eas.node import NodeFailed
from vetmark._trust.eas.service import NoService, Service, open_service
from vetmark.errors import TrustError
from vetmark.model._trust import Anchor, AnchorCheck, ChainAccess, ChainCheck

_LONGEST_LAG = timedelta(hours=1)


def check_on_chain(
    access: ChainAccess, anchors: Sequence[Anchor], chain: Sequence[Link], issuers: Collection[str], keys_of: KeysOf
) -> tuple[dict[Anchor, AnchorCheck], ChainCheck]:
    """Raises TrustError where the chain lacks an anchor, or knows of an entry that the trail lacks."""
    checks: dict[Anchor, AnchorCheck] = {}
    try:
        service = open_service(access.url, access.contract)
        height = _current_height(service)
        checks = _check_anchors(service, anchors, chain, height)
        # With no anchor to look up, a wrong address would pass for a service that holds nothing.
        service.time_of(chain[-1].sha256, height)
        found = [attested_heads(service, chain, issuer, keys_of, height) for issuer in issuers]
    except NodeFailed as error:
        unchecked = {each: AnchorCheck.not_checked(each, str(error)) for each in anchors}
        return unchecked | checks, ChainCheck(unchecked=str(error))
    except NoService as error:
        if not anchors:
            raise
        raise TrustError(f"the anchor of entry {anchors[0].entry} does not hold: {error}") from error
    return checks, ChainCheck(
        network=str(service),
        attested=max((head.length for each in found for head in each.heads), default=None),
        first_block=max((each.first_block for each in found), default=0),
    )


def stamp_check(service: Service, link: Link, seconds: int) -> AnchorCheck:
    if seconds + CLOCK_SKEW.total_seconds() < signed_at(link.entry).timestamp():
        raise TrustError(f"entry {link.entry.sequence} is dated after its own time stamp on {service}")
    time = time_stamp(datetime.fromtimestamp(seconds, UTC))
    return AnchorCheck(entry=link.entry.sequence, authority=service.account, time=time)


def _current_height(service: Service) -> int:
    """A node that is still catching up would miss a rollback, and an honest anchor. Only a known chain never rests."""
    height = service.node.height()
    if service.chain_id in NETWORKS and service.node.time_of(height) < (datetime.now(UTC) - _LONGEST_LAG).timestamp():
        raise NodeFailed(f"{service.node} is behind {service}: its newest block is more than an hour old")
    return height


def _check_anchors(
    service: Service, anchors: Sequence[Anchor], chain: Sequence[Link], height: int
) -> dict[Anchor, AnchorCheck]:
    times = {entry: service.time_of(chain[entry - 1].sha256, height) for entry in {each.entry for each in anchors}}
    checks = {}
    for anchor in anchors:
        is_elsewhere = not anchor.authority.startswith(f"eip155:{service.chain_id}:")
        if time := times[anchor.entry]:
            checks[anchor] = stamp_check(service, chain[anchor.entry - 1], time)
        elif is_elsewhere and any(times.values()):
            checks[anchor] = AnchorCheck.not_checked(anchor, f"your node is on {service}")
        else:
            raise TrustError(
                f"the anchor of entry {anchor.entry} does not hold: {service} has no time stamp of it at "
                f"{service.network.contract}" + (f". The trail names {anchor.authority}" if is_elsewhere else "")
            )
    return checks
