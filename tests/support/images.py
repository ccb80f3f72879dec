"""Container images that a test builds, and a real registry on loopback to serve them."""

import contextlib
import gzip
import hashlib
import io
import json
import socket
import subprocess
import tarfile
from typing import NamedTuple

from support.sandboxes import eventually
from support.system import require
from vetmark._releases.images.documents import own_architecture

ELF = b"\x7fELF" + bytes(60)


class Link(NamedTuple):
    target: str
    kind: bytes = tarfile.SYMTYPE


def tar(files):
    """A name that ends in a slash is a folder."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.mode = 0o755
            if isinstance(content, Link):
                member.type, member.linkname, content = content.kind, content.target, b""
            elif name.endswith("/"):
                member.type, content = tarfile.DIRTYPE, b""
            content = content.encode() if isinstance(content, str) else content
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def digest(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def layout(*layers, **process):
    """The files of an OCI archive. A layer is a tar, or the files for one."""
    files = {"oci-layout": '{"imageLayoutVersion": "1.0.0"}'}

    def blob(kind, data):
        files[f"blobs/{digest(data).replace(':', '/')}"] = data
        return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": digest(data), "size": len(data)}

    tars = [each if isinstance(each, bytes) else tar(each) for each in layers]
    rootfs = {"type": "layers", "diff_ids": list(map(digest, tars))}
    configuration = {"os": "linux", "architecture": own_architecture(), "config": process, "rootfs": rootfs}
    manifest = {
        "schemaVersion": 2,
        "mediaType": "application/vnd.oci.image.manifest.v1+json",
        "config": blob("config.v1+json", json.dumps(configuration).encode()),
        "layers": [blob("layer.v1.tar+gzip", gzip.compress(each, 1, mtime=0)) for each in tars],
    }
    top = blob("manifest.v1+json", json.dumps(manifest).encode())
    return files | {"index.json": json.dumps({"schemaVersion": 2, "manifests": [top]})}


def build(path, *layers, **process):
    path.write_bytes(tar(layout(*layers, **process)))
    return path


def copy(archive, destination, *flags):
    command = [
        require("skopeo"),
        "copy",
        "-q",
        "--dest-tls-verify=false",
        *flags,
        f"oci-archive:{archive}",
        destination,
    ]
    subprocess.run(command, check=True)


@contextlib.contextmanager
def registry(folder):
    """Gives its host and port."""
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        address = placeholder.getsockname()
    host = "{}:{}".format(*address)
    settings = {"version": 0.1, "storage": {"filesystem": {"rootdirectory": str(folder)}}, "http": {"addr": host}}
    (folder / "config.yml").write_text(json.dumps(settings))
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    def listens():
        with socket.socket() as caller:
            return caller.connect_ex(address) == 0

    with subprocess.Popen([require("docker-registry"), "serve", folder / "config.yml"], **quiet) as process:
        try:
            assert eventually(listens)
            yield host
        finally:
            process.kill()
