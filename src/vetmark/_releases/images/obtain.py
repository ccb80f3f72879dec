"""Gets an image from where its name says, and from nowhere else."""

import msgspec

from vetmark._releases.images.archive import image_in
from vetmark._releases.images.engine import from_engine, held_by
from vetmark._releases.images.registry import from_registry, is_on_this_machine
from vetmark._releases.images.server import server_in
from vetmark.errors import InputError
from vetmark.model._image import UnpackedImage
from vetmark.model._options import Progress
from vetmark.model._release import Release
from vetmark.model._subject import Archive, Image, Launch

_ENGINES = ("docker", "podman")


def image_release(source: Archive | Image, launch: Launch, *, offline: bool, progress: Progress) -> Release | None:
    """None for an archive that is no image. Raises InputError, naming the image and the cause."""
    if isinstance(source, Archive):
        image = image_in(source.path)
        return server_in(image, launch) if image else None
    try:
        return server_in(msgspec.structs.replace(_obtain(source, offline, progress), name=source.reference), launch)
    except InputError as error:
        raise InputError(f"{source.reference}: {error}") from error


def _obtain(source: Image, offline: bool, progress: Progress) -> UnpackedImage:
    reference = source.reference
    if source.origin == "elsewhere":
        raise InputError("an image that another machine's config names is not read")
    if source.origin != "registry":
        # `docker` is often another name for Podman.
        for engine in sorted(_ENGINES, key=lambda each: each != source.origin):
            if held := held_by(engine, reference):
                return from_engine(held, progress)
        # A config may be hostile, and must not have a host of its choice contacted.
        if not is_on_this_machine(reference):
            remedy = f"run `{source.origin} pull {reference}`, or audit oci:{reference}"
            raise InputError(f"no engine on this machine has the image; {remedy}")
    return from_registry(reference, offline=offline, progress=progress)
