"""Reads an image out of this machine's container engine. Nothing is pulled, and nothing is run."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from vetmark._releases import limits
from vetmark._releases.images.archive import saved_parts
from vetmark._releases.images.documents import Digest
from vetmark._releases.images.references import split
from vetmark._releases.images.store import Parts, unpacked
from vetmark._releases.programs import brief, find_program, run
from vetmark.errors import InputError
from vetmark.model._image import UnpackedImage
from vetmark.model._options import Progress


class _Inspected(msgspec.Struct, rename="pascal"):
    id: str
    repo_digests: list[str] | None = None
    size: int = 0


class Held(NamedTuple):
    engine: str
    id: str
    digest: str | None
    """That of the registry which it came from under this name."""
    size: int


def held_by(engine: str, reference: str) -> Held | None:
    """None where the engine lacks the image, does not answer, or is not installed."""
    try:
        answer = run([find_program(engine, "an image"), "image", "inspect", "--", reference], Path.home()).stdout
        (found,) = msgspec.json.decode(answer, type=tuple[_Inspected])
        identifier = msgspec.convert("sha256:" + found.id.removeprefix("sha256:"), Digest)
        wanted = split(reference)
        known = [each.digest for each in map(split, found.repo_digests or ()) if each.short == wanted.short]
        digest = msgspec.convert(wanted.digest or next(iter(known), None), Digest | None)
    except (InputError, msgspec.DecodeError):
        return None
    return Held(engine, identifier, digest, found.size)


def from_engine(held: Held, progress: Progress) -> UnpackedImage:
    """By its id, as a tag may move meanwhile."""

    def save(folder: Path) -> Parts:
        if held.size > limits.MAX_UNPACKED_BYTES:
            raise InputError(f"larger than the limit of {limits.MAX_UNPACKED_BYTES // limits.MIB} MiB")
        progress(f"Reading the image out of {held.engine}")
        archive = folder / "image.tar"
        done = run([find_program(held.engine, "an image"), "image", "save", "--output", archive, held.id], folder)
        if done.returncode:
            raise InputError(f"{held.engine} could not save it: {brief(done.stderr)}")
        return saved_parts(archive, folder / "saved")

    image = unpacked(f"{held.engine}-{held.id.removeprefix('sha256:')}", save)
    return msgspec.structs.replace(image, digest=(held.digest or held.id).removeprefix("sha256:"), engine_id=held.id)
