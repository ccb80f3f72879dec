"""Applies hostile layers. The tree is built in memory and written last, so no file is ever written through a link."""

import gzip
import hashlib
import os
import posixpath
import shutil
import sys
import tarfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from vetmark._releases import limits
from vetmark._releases.archive_streams import Refused, TarStream
from vetmark._releases.limits import MIB
from vetmark.errors import InputError

_WHITEOUT = ".wh."
_OPAQUE = ".wh..wh..opq"
_MAX_LAYERS = 256
_MAX_LINKS = 40
_MAX_PATH = 4096
_MAX_GLOBAL_HEADER = 4096
_MAX_LINK_STEPS = 20 * limits.MAX_ENTRIES
_MOUNTED_OVER = ("dev", "proc", "sys")


@dataclass(slots=True)
class _Node:
    layer: int
    """The last one that named it, or something in it."""
    content: Path | None = None
    link: str | None = None
    children: "dict[str, _Node]" = field(default_factory=dict)

    @property
    def is_folder(self) -> bool:
        return self.content is None and self.link is None


class _Hashed:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.hash = stream, hashlib.sha256()

    def read(self, size: int) -> bytes:
        self.hash.update(data := self._stream.read(size))
        return data


def apply_layers(layers: Sequence[tuple[Path, str]], into: Path, scratch: Path) -> tuple[str, ...]:
    """`layers` are files, each with the digest of its tar. Returns the paths that the file system could not hold."""
    if len(layers) > _MAX_LAYERS:
        raise InputError(f"more layers than the limit of {_MAX_LAYERS}")
    tree = _Tree(scratch, sum(path.stat().st_size for path in {path for path, _ in layers}))
    try:
        for path, digest in layers:
            tree.apply(path, digest)
        return tuple(tree.write(into))
    except Refused as error:
        raise InputError(f"{tree.place}{error}") from error
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, RecursionError) as error:
        raise InputError(f"{tree.place}a layer is damaged or cut short ({error})") from error
    except OSError as error:
        raise InputError(f"{tree.place}{error.strerror or error}") from error


class _Zstandard:
    def __init__(self, file: IO[bytes]) -> None:
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        self._file, self._damage = zstd.ZstdFile(file), zstd.ZstdError

    def read(self, size: int) -> bytes:
        try:
            return bytes(self._file.read(size))
        except self._damage as error:
            raise ValueError(error) from error


def _decompressed(file: IO[bytes]) -> Any:
    head = file.read(4)
    file.seek(0)
    if head.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=file)
    return _Zstandard(file) if head == b"\x28\xb5\x2f\xfd" else file


class _Tree:
    def __init__(self, scratch: Path, packed_bytes: int) -> None:
        self._scratch, self._root = scratch, _Node(0)
        self._allowed = min(limits.MAX_UNPACKED_BYTES, max(limits.RATIO_FREE_BYTES, packed_bytes * limits.MAX_RATIO))
        self._layer = self._entries = self._bytes = self._link_steps = 0
        self.place = ""

    def apply(self, layer: Path, digest: str) -> None:
        self._layer += 1
        with layer.open("rb") as file:
            hashed: Any = _Hashed(_decompressed(file))
            stream: Any = TarStream(hashed)
            with tarfile.TarFile(fileobj=stream, errors="replace") as tar:
                for member in tar:
                    stream.note_entry()
                    if sum(len(k) + len(v) + 32 for k, v in tar.pax_headers.items()) > _MAX_GLOBAL_HEADER:
                        raise Refused("an archive bomb: its global header is too large")
                    with stream.content():
                        self._add(member, tar)
            self.place = ""
            # `tarfile` stops in silence at a header that it does not like, and an engine may read on.
            while rest := stream.read(2**16):
                if rest.strip(b"\0"):
                    raise Refused("a layer is damaged: it goes on past its end")
        if f"sha256:{hashed.hash.hexdigest()}" != digest:
            raise Refused(f"its layer {digest} does not match its digest")

    def _add(self, member: tarfile.TarInfo, tar: tarfile.TarFile) -> None:
        self.place = f"at {member.name[:200]}: "
        self._count(member.size)
        parts = _parts(member.name)
        if ".." in parts:
            raise Refused("the path leads out of the image")
        if len(member.name) + len(member.linkname) > _MAX_PATH or "\0" in member.name + member.linkname:
            raise Refused("no file system can hold the path")
        content = self._keep(member, tar) if member.isreg() else None
        if not parts:
            return
        folder, name = self._folder(parts[:-1]), parts[-1]
        before = folder.children.get(name)
        if name == _OPAQUE:
            self._drop_lower_layers(folder)
        elif name.startswith(_WHITEOUT):
            folder.children.pop(name.removeprefix(_WHITEOUT), None)
        elif member.isdir():
            folder.children[name] = _Node(self._layer, children=before.children if before else {})
        elif member.issym():
            folder.children[name] = _Node(self._layer, link=member.linkname)
        elif member.islnk():
            above, original = posixpath.split(member.linkname)
            twin = self._folder(_parts(above)).children.get(original)
            if not twin or twin.is_folder:
                raise Refused("a hard link to no file")
            folder.children[name] = _Node(self._layer, twin.content, twin.link)
        elif content:
            folder.children[name] = _Node(self._layer, content)
        else:
            folder.children.pop(name, None)

    def _count(self, size: int) -> None:
        self._entries += 1
        self._bytes += size
        if size < 0:
            raise Refused("its size is negative")
        if self._entries > limits.MAX_ENTRIES:
            raise Refused(f"more entries than the limit of {limits.MAX_ENTRIES:,}")
        if self._bytes > limits.MAX_UNPACKED_BYTES:
            raise Refused(f"unpacks to more than the limit of {limits.MAX_UNPACKED_BYTES // MIB} MiB")
        if self._bytes > self._allowed:
            raise Refused(f"an archive bomb: it unpacks to more than the limit of {limits.MAX_RATIO} times its size")

    def _keep(self, member: tarfile.TarInfo, tar: tarfile.TarFile) -> Path:
        content, kept = tar.extractfile(member), self._scratch / str(self._entries)
        assert content
        with kept.open("wb") as file:
            shutil.copyfileobj(content, file)
        kept.chmod(0o755 if member.mode & 0o111 else 0o644)
        return kept

    def _drop_lower_layers(self, folder: _Node) -> None:
        folder.children = {name: each for name, each in folder.children.items() if each.layer == self._layer}
        self._step(len(folder.children))
        for each in folder.children.values():
            self._drop_lower_layers(each)

    def _step(self, steps: int) -> None:
        self._link_steps += steps
        if self._link_steps > _MAX_LINK_STEPS:
            raise Refused("an archive bomb: its links and whiteouts take too long to follow")

    def _resolved(self, parts: list[str]) -> list[str] | None:
        """The path with no link in it, as the kernel would find it inside the image. None for a loop."""
        pending, links = parts[::-1], 0
        names: list[str] = []
        nodes: list[_Node | None] = [self._root]
        while pending:
            name, folder = pending.pop(), nodes[-1]
            node = folder and folder.children.get(name)
            if name == "..":
                del names[-1:], nodes[len(names) + 1 :]
            elif node and node.link is not None:
                if (links := links + 1) > _MAX_LINKS:
                    return None
                self._step(1 + node.link.count("/"))
                pending += reversed(_parts(node.link))
                if node.link.startswith("/"):
                    del names[:], nodes[1:]
            else:
                names.append(name)
                nodes.append(node)
        return names

    def _folder(self, parts: list[str]) -> _Node:
        if (names := self._resolved(parts)) is None:
            raise Refused("its links form a loop")
        if len(names) > limits.MAX_PATH_DEPTH:
            raise Refused(f"nested deeper than the limit of {limits.MAX_PATH_DEPTH} folders")
        folder = self._root
        for name in names:
            if name not in folder.children:
                self._count(0)
            folder = folder.children.setdefault(name, _Node(self._layer))
            folder.layer = self._layer
            if not folder.is_folder:
                raise Refused("the same path is both a file and a folder")
        return folder

    def write(self, into: Path) -> Iterator[str]:
        """Links come last: where case is ignored, a link `A` would else be taken for the folder `a`."""
        for name in _MOUNTED_OVER:
            self._root.children.pop(name, None)
        into.mkdir()
        into.chmod(0o755)
        links: list[list[str]] = []
        pending: list[tuple[list[str], _Node]] = [([name], node) for name, node in self._root.children.items()]
        while pending:
            parts, node = pending.pop()
            if node.link is not None:
                links.append(parts)
            elif not _create(into, parts, node):
                yield "/".join(parts)
            else:
                pending += [([*parts, name], child) for name, child in node.children.items()]
        for parts in links:
            target = self._resolved(parts)
            if target is not None and not _link(into, parts, target):
                yield "/".join(parts)
        yield from _escaping(into, links)


def _parts(path: str) -> list[str]:
    return [part for part in path.split("/") if part not in ("", ".")]


def _can_be_named(parts: list[str]) -> bool:
    return sys.platform != "win32" or not any(set(part) & set("\\:") for part in parts)


def _create(into: Path, parts: list[str], node: _Node) -> bool:
    path = into.joinpath(*parts)
    if not _can_be_named(parts[-1:]) or os.path.lexists(path):
        return False
    if node.content:
        os.link(node.content, path)
    else:
        path.mkdir()
        path.chmod(0o755)
    return True


def _link(into: Path, parts: list[str], target: list[str]) -> bool:
    if not _can_be_named([*parts, *target]):
        return False
    try:
        os.symlink(os.path.join(*[".."] * (len(parts) - 1), *target or ["."]), into.joinpath(*parts))
    except OSError:
        return False
    return True


def _escaping(into: Path, links: list[list[str]]) -> Iterator[str]:
    """Removes any link that this machine resolves to a place outside, as a last check on all of the above."""
    root = os.path.realpath(into)
    for parts in filter(_can_be_named, links):
        path = into.joinpath(*parts)
        if os.path.islink(path) and not Path(os.path.realpath(path)).is_relative_to(root):
            path.unlink()
            yield "/".join(parts)
