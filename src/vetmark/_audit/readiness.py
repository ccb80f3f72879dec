"""What this machine can and cannot do for an audit. Asks nothing of the network."""

import os
import platform
import shutil
from collections.abc import Iterator
from typing import NamedTuple

from vetmark._sandbox.choice import backend_states
from vetmark._untrusted.cache import cache_folder
from vetmark._version import VERSION

_PROGRAMS = {
    "npm": ("npm: targets", "install Node.js, which brings it"),
    "node": ("--run on a JavaScript server", "install Node.js"),
    "git": ("git+URL targets", "install git"),
    "skopeo": ("oci: targets", "install skopeo"),
}


class Readiness(NamedTuple):
    part: str
    works: bool
    detail: str


def check_machine() -> Iterator[Readiness]:
    yield Readiness("vetmark", True, f"{VERSION} on Python {platform.python_version()}, {platform.system()}")
    yield _cache()
    for program, (use, remedy) in _PROGRAMS.items():
        path = shutil.which(program)
        yield Readiness(program, bool(path), path or f"not found, and needed for {use}: {remedy}")
    for state in backend_states():
        blind = f"; it cannot observe {'; '.join(state.blind_spots)}" if state.blind_spots else ""
        detail = f"{state.problem}: {state.remedy}" if state.problem else f"passed its isolation check{blind}"
        yield Readiness(state.name, not state.problem, detail)


def _cache() -> Readiness:
    folder = cache_folder()
    nearest = next(each for each in (folder, *folder.parents) if os.path.exists(each))
    if nearest.is_dir() and os.access(nearest, os.W_OK):
        return Readiness("cache", True, str(folder))
    return Readiness("cache", False, f"{folder} cannot be written: set VETMARK_CACHE to another folder")
