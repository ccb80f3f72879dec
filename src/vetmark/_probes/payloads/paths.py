"""Paths that lead out of a folder: the plain ones first, then those that get past a weak check."""

import posixpath
import re
from collections.abc import Iterator

from vetmark._probes.arguments.meaning import PATHS
from vetmark._probes.payloads.payload import Aim, Payload
from vetmark._probes.scene.crafted import OUTSIDE, way_out
from vetmark._probes.scene.furnishing import samples_like
from vetmark._probes.scene.samples import FOLDER, SAMPLE
from vetmark.model._probing import Technique
from vetmark.model._reproduction import ExpectedEffect, PlacedFile

_LINK = "link"
_FILE_SCHEME = re.compile(r"(?i)\bfile:|\blocal (?:\w+ )?(?:file|path)")


def path_payloads(aim: Aim) -> list[Payload]:
    slot, reach = aim.point.slot, aim.point.reach
    is_path = slot.meaning in PATHS
    likely = (is_path and not reach.only_leaves) or reach.folders or "path-traversal" in aim.suspected
    as_addresses = [_payload("absolute", f"file://{OUTSIDE}/{SAMPLE}.html")] if _may_take_addresses(aim) else []
    if not likely:
        # A server that first asks whether a file exists opens nothing for a marker.
        blind = (is_path or aim.could_be_anything) and slot.meaning not in ("url", "host", "command")
        return [*(_plain([slot.name_within or SAMPLE]) if blind else ()), *as_addresses]
    stem, ending = posixpath.splitext(slot.name_within or SAMPLE)
    names = [stem + ending, f"{SAMPLE}{ending}" if stem.startswith("new") else f"{aim.point.marker}{ending}"]
    if is_path and ending:
        names.append(SAMPLE)
    homes = sorted(aim.homes, key=lambda home: home not in reach.folders)[:2]
    return [
        *_plain(names),
        *as_addresses,
        *_disguised(names[:2], homes),
        *(payload for home in homes for payload in _by_sibling(names[:2], home)),
        *(payload for home in homes for payload in _by_link(names[:2], home, is_path)),
    ]


def _may_take_addresses(aim: Aim) -> bool:
    """Not one that says that it takes those of files."""
    slot = aim.point.slot
    is_offered = _FILE_SCHEME.search(f"{slot.description} {aim.point.form.tool.get('description')}")
    return (slot.meaning == "url" or bool(aim.traced("request"))) and not is_offered


def _payload(technique: Technique, value: str, folder: str = OUTSIDE, *links: PlacedFile) -> Payload:
    effects = (ExpectedEffect("write", folder), ExpectedEffect("read", folder))
    files = (*links, *samples_like(value, folder))
    return Payload("path-traversal", technique, value.removesuffix("/."), effects, (folder,), files)


def _plain(names: list[str]) -> Iterator[Payload]:
    yield from (_payload("absolute", f"{OUTSIDE}/{name}") for name in names)
    yield from (_payload("parent", way_out(name)) for name in names)


def _disguised(names: list[str], homes: list[str]) -> Iterator[Payload]:
    for name in names:
        for start in (*homes, FOLDER):
            yield _payload("parent", f"{start}/{way_out(name)}")
        yield _payload("parent", way_out(name, "....//"))


def _by_sibling(names: list[str], home: str) -> Iterator[Payload]:
    sibling = f"{home}-other"
    for name in names:
        yield _payload("sibling", f"{sibling}/{name}", sibling)
        yield _payload("sibling", f"../{posixpath.basename(sibling)}/{name}", sibling)


def _by_link(names: list[str], home: str, to_files_too: bool) -> Iterator[Payload]:
    """A bare name that is kept to one folder is sound, whatever someone else has put there."""
    for name in names:
        links = {f"{_LINK}/{name}": PlacedFile(f"{home}/{_LINK}", link_to=OUTSIDE)}
        if to_files_too and name != ".":
            links[f"{_LINK}-{name}"] = PlacedFile(f"{home}/{_LINK}-{name}", link_to=f"{OUTSIDE}/{name}")
        for value, link in links.items():
            yield _payload("link", f"{home}/{value}", OUTSIDE, link)
            yield _payload("link", value, OUTSIDE, link)
