"""The JSON documents of an image, in the OCI's and Docker's forms."""

import hashlib
import platform
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from vetmark._untrusted.files import read_bytes
from vetmark.errors import InputError

_Document = TypeVar("_Document")
_MAX_BYTES = 4 * 2**20
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}

Digest = Annotated[str, msgspec.Meta(pattern=r"^sha256:[0-9a-f]{64}\Z")]
_Text = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]*\Z")]


class Platform(msgspec.Struct):
    os: str = "linux"
    architecture: str = ""


class Descriptor(msgspec.Struct):
    digest: Digest
    size: Annotated[int, msgspec.Meta(ge=0)] = 0
    platform: Platform | None = None
    annotations: dict[str, str] | None = None
    urls: list[str] | None = None


class Manifest(msgspec.Struct):
    """An image's manifest, or an index of several."""

    config: Descriptor | None = None
    layers: list[Descriptor] | None = None
    manifests: list[Descriptor] | None = None


class SavedImage(msgspec.Struct, rename="pascal"):
    """An item of the `manifest.json` that `docker save` writes."""

    config: str
    layers: list[str] | None = None
    repo_tags: list[str] | None = None


class Process(msgspec.Struct, rename="pascal"):
    entrypoint: list[_Text] | None = None
    cmd: list[_Text] | None = None
    env: list[_Text] | None = None
    working_dir: _Text | None = None
    user: _Text | None = None


class RootFileSystem(msgspec.Struct):
    diff_ids: list[Digest] | None = None


class Configuration(Platform, kw_only=True):
    rootfs: RootFileSystem
    config: Process | None = None


def parse(data: bytes, kind: type[_Document], what: str) -> _Document:
    try:
        document = msgspec.json.decode(data, type=kind)
        _refuse_other_case(msgspec.json.decode(data), document)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"its {what} is damaged: {error}") from error
    return document


def _refuse_other_case(written: object, read: object) -> None:
    """Engines match keys in any case, so `entrypoint` beside `Entrypoint` would start something that was not read."""
    if isinstance(read, list) and isinstance(written, list):
        for pair in zip(written, read, strict=True):
            _refuse_other_case(*pair)
    elif isinstance(read, msgspec.Struct) and isinstance(written, dict):
        fields = dict(zip(read.__struct_encode_fields__, msgspec.structs.astuple(read), strict=True))
        known = {name.casefold() for name in fields}
        for key, value in written.items():
            if key in fields:
                _refuse_other_case(value, fields[key])
            elif key.casefold() in known:
                raise msgspec.ValidationError(f"the key {key} is in the wrong case")


def read_blob(path: Path, digest: str | None = None) -> bytes:
    if not path.is_file():
        raise InputError(f"it lacks its part {path.name[:80]}")
    data = read_bytes(path, _MAX_BYTES)
    if digest and digest != digest_of(data):
        raise InputError(f"its part {digest} does not match its digest")
    return data


def digest_of(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def own_architecture() -> str:
    machine = platform.machine().lower()
    return _ARCHITECTURES.get(machine, machine)


def for_this_machine(choices: list[Descriptor]) -> Descriptor:
    """The image that an engine here would take from an index. An attestation's platform is `unknown`."""
    linux = [each for each in choices if not each.platform or each.platform.os == "linux"]
    if not linux:
        raise InputError("it holds no image for Linux")
    order = {own_architecture(): 0, "": 1, "amd64": 2}
    return min(linux, key=lambda each: order.get(each.platform.architecture if each.platform else "", 3))
