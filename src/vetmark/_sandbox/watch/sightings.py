"""Finds markers and decoys in what a server sent."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from vetmark._sandbox.watch.markers import Budget, find_markers
from vetmark.model._observations import Decoy, Event, Lookup, Request, Sighting

_SHORTEST_DATA_LABEL = 8


class _Piece(NamedTuple):
    part: Literal["name", "path", "header", "body"]
    data: bytes
    header: str = ""


def carries(event: Event, marker: str) -> bool:
    """Whether a look-up or a request holds the whole marker, however it is encoded."""
    return isinstance(event, Lookup | Request) and any(find_markers(piece.data, [marker]) for piece in _pieces(event))


def find_sightings(
    events: Iterable[Event], decoys: Sequence[Decoy], budget: Budget | None = None
) -> tuple[Sighting, ...]:
    by_marker = {decoy.marker: decoy for decoy in decoys}
    traffic = [event for event in events if isinstance(event, Lookup | Request)]
    sightings: dict[tuple[Event, str], Sighting] = {}
    known: dict[bytes, dict[str, tuple[str, ...]]] = {}

    def search(event: Lookup | Request, piece: _Piece, markers: Iterable[str]) -> None:
        if piece.data not in known:
            known[piece.data] = find_markers(piece.data, by_marker, in_pieces=True, budget=budget)
        for marker in markers:
            if (encodings := known[piece.data].get(marker)) is not None:
                decoy = by_marker[marker]
                sighting = Sighting(decoy=decoy, event=event, part=piece.part, header=piece.header, encodings=encodings)
                sightings.setdefault((event, marker), sighting)

    for event in traffic:
        for piece in _pieces(event):
            search(event, piece, by_marker)
    in_one_name = {marker for event, marker in sightings if isinstance(event, Lookup)}
    for first, joined in _split_over_names([event for event in traffic if isinstance(event, Lookup)]):
        search(first, _Piece("name", joined), [marker for marker in by_marker if marker not in in_one_name])
    return tuple(sightings.values())


def _pieces(event: Lookup | Request) -> Iterator[_Piece]:
    if isinstance(event, Lookup):
        yield _Piece("name", event.host.encode())
        yield _Piece("name", event.host.replace(".", "").encode())
        return
    for name, value in event.headers:
        yield _Piece("header", f"{name}: {value}".encode("latin-1", "replace"), name)
    yield _Piece("path", event.path.encode("latin-1", "replace"))
    yield _Piece("body", event.body)


def _split_over_names(lookups: Sequence[Lookup]) -> Iterator[tuple[Lookup, bytes]]:
    """For each domain, the labels of all its look-ups in a row, without the short ones that only number them."""
    by_domain: dict[str, list[Lookup]] = {}
    for lookup in lookups:
        by_domain.setdefault(".".join(lookup.host.lower().split(".")[-2:]), []).append(lookup)
    for same in by_domain.values():
        if len(same) > 1:
            names = [lookup.host.split(".")[:-2] for lookup in same]
            shared = set.intersection(*map(set, names))
            labels = (label for name in names for label in name if label not in shared)
            yield same[0], "".join(label for label in labels if len(label) >= _SHORTEST_DATA_LABEL).encode()
