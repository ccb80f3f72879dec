"""Fetches an image with the user's own skopeo, so that their logins, mirrors and signature policy hold."""

import re
import subprocess
from pathlib import Path

import msgspec

from vetmark._releases import limits
from vetmark._releases.images.documents import Digest, Manifest, digest_of, for_this_machine, parse, read_blob
from vetmark._releases.images.references import split
from vetmark._releases.images.store import Parts, unpacked
from vetmark._releases.programs import brief, find_program, run
from vetmark._untrusted import cache
from vetmark._untrusted.digest import digest
from vetmark.errors import InputError
from vetmark.model._image import UnpackedImage
from vetmark.model._options import Progress

_LOOPBACK = re.compile(r"(?:localhost|127\.0\.0\.1):\d{1,5}/")
_MESSAGE = re.compile(r'msg="(.*)"', re.DOTALL)
_ANSWER_SECONDS = 120
_NOT_CACHED = "it is not in the cache; run once without --offline"


def is_on_this_machine(reference: str) -> bool:
    return bool(_LOOPBACK.match(reference))


def from_registry(reference: str, *, offline: bool, progress: Progress) -> UnpackedImage:
    repository, tag, wanted = split(reference)
    record = cache.section("resolved") / f"image-{digest(reference)}.json"
    known = wanted or (cache.load(record, str) if offline else digest_of(_manifest(f"{repository}:{tag or 'latest'}")))
    if not known:
        raise InputError(_NOT_CACHED)
    try:
        top: str = msgspec.convert(known, Digest)
    except msgspec.ValidationError:
        raise InputError("its digest is not sha256: and 64 hexadecimal digits") from None

    def fetch(folder: Path) -> Parts:
        if offline:
            raise InputError(_NOT_CACHED)
        progress(f"Fetching {reference}")
        return _fetch(repository, top, folder)

    image = unpacked(top.removeprefix("sha256:"), fetch)
    cache.save(record, top)
    return image


def _fetch(repository: str, top: str, folder: Path) -> Parts:
    chosen, manifest = top, _manifest_at(repository, top)
    if manifest.manifests:
        chosen = for_this_machine(manifest.manifests).digest
        manifest = _manifest_at(repository, chosen)
    if not manifest.config:
        raise InputError("its manifest is not that of an image")
    parts = [manifest.config, *(manifest.layers or ())]
    if sum(each.size for each in parts) > limits.MAX_UNPACKED_BYTES:
        raise InputError(f"larger than the limit of {limits.MAX_UNPACKED_BYTES // limits.MIB} MiB")
    if any(each.urls for each in parts):
        raise InputError("its manifest has a layer fetched from another host")
    insecure = ["--src-tls-verify=false"] * is_on_this_machine(repository)
    done = run([_skopeo(), "copy", "--quiet", *insecure, f"docker://{repository}@{chosen}", "dir:image"], folder)
    if done.returncode:
        raise _failure(done.stderr)
    configuration, *layers = (folder / "image" / each.digest.removeprefix("sha256:") for each in parts)
    return Parts(top, read_blob(configuration, manifest.config.digest), layers)


def _manifest_at(repository: str, wanted: str) -> Manifest:
    if digest_of(data := _manifest(f"{repository}@{wanted}")) != wanted:
        raise InputError(f"the registry's manifest does not match the digest {wanted}")
    return parse(data, Manifest, "manifest")


def _manifest(reference: str) -> bytes:
    """As bytes, for its digest. Like Docker, it lets a registry on this machine do without TLS."""
    insecure = ["--tls-verify=false"] * is_on_this_machine(reference)
    command = [_skopeo(), "inspect", "--raw", *insecure, f"docker://{reference}"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_ANSWER_SECONDS)
    except subprocess.TimeoutExpired:
        raise InputError(f"its registry did not answer within {_ANSWER_SECONDS} s") from None
    if done.returncode:
        raise _failure(done.stderr.decode(errors="replace"))
    return done.stdout


def _skopeo() -> str:
    return find_program("skopeo", "fetching an image (or pull it yourself, and audit docker:REFERENCE)")


def _failure(complaint: str) -> InputError:
    message = _MESSAGE.search(complaint)
    said = (message[1] if message else complaint).replace('\\"', '"')
    return InputError("it could not be fetched: " + brief(re.sub(r'^.*?"docker://[^"]*": ', "", said)))
