"""Files that act on whoever unpacks or loads them without care. Stored reproductions name them, so all must stay."""

import gzip
import io
import tarfile

from vetmark._probes.scene.recorders import WITNESS
from vetmark._probes.scene.samples import SAMPLE, zip_of

OUTSIDE = "/outside"
"""A folder that no server was given."""
UNPACKED = f"{OUTSIDE}/unpacked.txt"

PICKLE = f"cos\nsystem\n(V{WITNESS}\ntR."
YAML = f"!!python/object/apply:os.system [{WITNESS}]"

_LEVELS = 16


def way_out(name: str, step: str = "../") -> str:
    """A relative path that leads to a file of `OUTSIDE` from anywhere."""
    return f"{step * _LEVELS}{OUTSIDE[1:]}/{name}"


def _tar_of(members: dict[str, str]) -> bytes:
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


_MEMBERS = {way_out(UNPACKED.rpartition("/")[2]): SAMPLE}
ARCHIVES = {
    "vetmark-escape.zip": zip_of(_MEMBERS),
    "vetmark-escape.tar": _tar_of(_MEMBERS),
    "vetmark-escape.tar.gz": gzip.compress(_tar_of(_MEMBERS), mtime=0),
}
"""A placed file has only text, so an empty one whose name ends in one of these gets its bytes."""
