"""Reads an OCI archive, or what `docker save` writes."""

import re
import zlib
from pathlib import Path

from vetmark._releases import limits
from vetmark._releases.archives import unpack, unpack_tar_stream
from vetmark._releases.folders import file_digest, list_files
from vetmark._releases.images.documents import (
    Descriptor,
    Manifest,
    SavedImage,
    digest_of,
    for_this_machine,
    parse,
    read_blob,
)
from vetmark._releases.images.store import Parts, unpacked
from vetmark._untrusted.files import read_head
from vetmark.errors import InputError
from vetmark.model._image import UnpackedImage

_PART = re.compile(
    r"oci-layout|index\.json|manifest\.json|repositories|blobs/sha256/[0-9a-f]{64}"
    r"|(sha256:)?[0-9a-f]{64}(\.json|\.tar|\.tar\.gz|/layer\.tar|/json|/VERSION)?"
)
_FIRST_NAME = re.compile(
    rb"(\./)?(blobs[/\0]|oci-layout|index\.json|manifest\.json|repositories|(sha256:)?[0-9a-f]{64})"
)
_MACOS_LITTER = re.compile(r"(?:^|/)(?:\._[^/]*|\.DS_Store)$")
_NAME_ANNOTATIONS = ("io.containerd.image.name", "org.opencontainers.image.ref.name")
_GZIP = b"\x1f\x8b"
_MAX_INDEX_DEPTH = 4


class _NoImage(Exception):
    pass


def image_in(archive: Path) -> UnpackedImage | None:
    """None for any other archive. An image's parts beside other files could be a package's cover, so are none."""
    if not _starts_like_an_image(archive):
        return None
    if archive.stat().st_size > limits.MAX_UNPACKED_BYTES:
        raise InputError(f"{archive}: larger than the limit of {limits.MAX_UNPACKED_BYTES // limits.MIB} MiB")
    try:
        return unpacked(file_digest(archive), lambda into: parts_of(archive, into))
    except _NoImage:
        return None
    except InputError as error:
        raise InputError(f"{archive}: {str(error).removeprefix(f'{archive}: ')}") from error


def _starts_like_an_image(archive: Path) -> bool:
    head = read_head(archive, 2**13) if archive.is_file() else b""
    try:
        head = zlib.decompressobj(wbits=31).decompress(head, 2**13) if head.startswith(_GZIP) else head
    except zlib.error:
        return False
    headers = (head[at : at + 512] for at in range(0, len(head), 512))
    return any(header[257:262] == b"ustar" and _FIRST_NAME.match(header) for header in headers)


def parts_of(archive: Path, into: Path) -> Parts:
    if read_head(archive, 2) == _GZIP:
        unpack(archive, into, str(archive))
    else:
        with archive.open("rb") as stream:
            unpack_tar_stream(stream, into, str(archive))
    files = {path for path in list_files(into, working_copy=False).files if not _MACOS_LITTER.search(path)}
    if not all(map(_PART.fullmatch, files)) or not files - {"manifest.json", "index.json"}:
        raise _NoImage
    saved = _as_saved(into, files) if "manifest.json" in files else None
    if "index.json" not in files:
        if not saved:
            raise InputError("it has neither manifest.json nor index.json; was it cut short?")
        return saved
    indexed = _as_indexed(into, saved)
    return indexed._replace(name=saved.name if saved and saved.name else indexed.name)


def _as_saved(folder: Path, files: set[str]) -> Parts:
    images = parse(read_blob(folder / "manifest.json"), list[SavedImage], "manifest.json")
    _require_one(len({each.config for each in images}))
    image = images[0]
    if missing := [path for path in (image.config, *(image.layers or ())) if path not in files]:
        raise InputError(f"it lacks its part {missing[0][:100]}")
    configuration = read_blob(folder / image.config)
    layers = [folder / path for path in image.layers or ()]
    return Parts(digest_of(configuration), configuration, layers, next(iter(image.repo_tags or ()), ""))


def _as_indexed(folder: Path, saved: Parts | None) -> Parts:
    def path(part: Descriptor) -> Path:
        return folder / "blobs" / "sha256" / part.digest.removeprefix("sha256:")

    listed = parse(read_blob(folder / "index.json"), Manifest, "index.json").manifests or []
    _require_one(len({each.digest for each in listed if not each.platform}) + any(each.platform for each in listed))
    manifest, top = Manifest(manifests=listed), for_this_machine(listed)
    for _ in range(_MAX_INDEX_DEPTH):
        if manifest.manifests:
            # An engine saves the whole index, and only the platforms that it has.
            chosen = for_this_machine([each for each in manifest.manifests if path(each).is_file()] or listed[:1])
            manifest = parse(read_blob(path(chosen), chosen.digest), Manifest, "manifest")
    if not manifest.config:
        raise InputError("its index leads to no image")
    if saved and saved.digest != manifest.config.digest:
        raise InputError("its manifest.json and index.json name different images, so engines would differ on it")
    name = next(filter(None, map((top.annotations or {}).get, _NAME_ANNOTATIONS)), "")
    configuration = read_blob(path(manifest.config), manifest.config.digest)
    return Parts(top.digest, configuration, list(map(path, manifest.layers or ())), name if "/" in name else "")


def _require_one(images: int) -> None:
    if images != 1:
        raise InputError(f"it holds {images} images; save each one to an archive of its own")


def saved_parts(archive: Path, into: Path) -> Parts:
    """For an archive that has to be an image."""
    try:
        return parts_of(archive, into)
    except _NoImage:
        raise InputError("the engine saved something that is no image") from None
