"""Unpacks an image's parts into the cache, and checks what is there each time that it is used."""

import os
import posixpath
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import msgspec

from vetmark._releases.images.documents import Configuration, Process, parse
from vetmark._releases.images.file_system import FileSystem
from vetmark._releases.images.layers import apply_layers
from vetmark._releases.leases import take_lease
from vetmark._releases.pruning import keep_to_size
from vetmark._untrusted import cache
from vetmark._untrusted.digest import digest
from vetmark.errors import InputError
from vetmark.model._base import Record
from vetmark.model._image import UnpackedImage

_USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Parts(NamedTuple):
    digest: str
    configuration: bytes
    layers: list[Path]
    name: str = ""


class _Seal(Record, frozen=True):
    listing: str
    image: UnpackedImage


def unpacked(key: str, fetch: Callable[[Path], Parts]) -> UnpackedImage:
    """`fetch` puts the parts in the folder that it is given. It is called only where the cache lacks the image."""
    root = cache.section("files") / f"image-{key}"
    record = root.with_name(f"{root.name}.json")
    with cache.locked(root):
        cache.mark_used(root)
        seal = cache.load(record, _Seal)
        if seal and seal.listing == _listing(root):
            take_lease(root)
            return msgspec.structs.replace(seal.image, root=root)
        with cache.scratch() as folder:
            for name in ("parts", "contents"):
                (folder / name).mkdir()
            image = _unpack(fetch(folder / "parts"), folder / "root", folder / "contents")
            shutil.rmtree(root, ignore_errors=True)
            image.root.rename(root)
        cache.save(record, _Seal(_listing(root), image))
        take_lease(root)
    keep_to_size(root)
    return msgspec.structs.replace(image, root=root)


def _listing(root: Path) -> str:
    """Of names, sizes and times: to hash a whole system would take longer than the audit."""
    paths = (os.path.join(folder, name) for folder, _, names in os.walk(root) for name in names)
    files = ((path.removeprefix(str(root)), os.lstat(path)) for path in paths)
    return digest(sorted(f"{path!a} {status.st_size} {status.st_mtime_ns}" for path, status in files))


def _unpack(parts: Parts, root: Path, scratch: Path) -> UnpackedImage:
    configuration = parse(parts.configuration, Configuration, "configuration")
    digests, process = configuration.rootfs.diff_ids or [], configuration.config or Process()
    if configuration.os not in ("linux", ""):
        raise InputError(f"it is an image for {configuration.os[:40]}, and only those for Linux are read")
    if len(digests) != len(parts.layers) or not all(map(os.path.isfile, parts.layers)):
        raise InputError("it lacks a layer that its configuration lists")
    collisions = apply_layers(list(zip(parts.layers, digests, strict=True)), root, scratch)
    settings = (each.partition("=") for each in process.env or ())
    environment = {"PATH": _USUAL_PATH} | {name: value for name, equals, value in settings if name and equals}
    return UnpackedImage(
        root=root,
        digest=parts.digest.removeprefix("sha256:"),
        name=parts.name,
        architecture=configuration.architecture,
        entrypoint=tuple(process.entrypoint or ()),
        default_arguments=tuple(process.cmd or ()),
        environment=environment,
        directory=posixpath.normpath("/" + (process.working_dir or "").lstrip("/")),
        home=environment.get("HOME") or _home_of(process.user or "0", FileSystem(root)),
        collisions=collisions,
    )


def _home_of(user: str, files: FileSystem) -> str:
    for fields in (line.split(":") for line in files.text("/etc/passwd").splitlines()):
        if len(fields) > 5 and user.partition(":")[0] in (fields[0], fields[2]) and fields[5].isprintable():
            return fields[5]
    return "/root"
