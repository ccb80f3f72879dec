import io
import json
import zipfile

import pytest
from support.configs import noise, scratch_machine, write

from vetmark._case.pinned_source import pack
from vetmark._clients.registry import clients
from vetmark._fleet.parcels import packed
from vetmark._fleet.tasks import Audit
from vetmark._releases.install import install
from vetmark._releases.obtain import obtain
from vetmark._targets.discovery import _places
from vetmark._untrusted.private_files import is_private_file
from vetmark.model._subject import Folder, Subject

MARK = noise(20)
CONFIG = json.dumps({"mcpServers": {"notes": {"command": "notes", "env": {"TOKEN": MARK}}}})
BY_NAME = [
    *(pattern.replace("*", "a") for each in clients() for pattern in each.project),
    *(".env", ".env.local", "prod.env", "app/.npmrc", ".ssh/deploy", "vetmark.lock", "app/.Cursor/mcp.json"),
    *(".mcp.json.vetmark-backup-2", ".mcp.json.bak", ".mcp.json~", ".env.old", "opencode copy.json", ".npmrc.orig"),
]
PRIVATE = {
    **dict.fromkeys(BY_NAME, MARK),
    "my-servers.json": CONFIG.encode("utf-16"),
    "my-servers.json.vetmark-backup": CONFIG,
    "work.toml": f'[mcp_servers.notes]\nenv = {{ TOKEN = "{MARK}" }}',
    "tls/server.key": "-----BEGIN {0} KEY-----\n{1}\n-----END {0} KEY-----".format("PRIVATE", MARK),
}
PUBLIC = {"a.sh": "echo", ".env.example": "TOKEN=", "data.json": '{"servers": ["a"]}', "README.md": '"mcpServers": {}'}


def in_the_sandbox(folder):
    root = install(obtain(folder), offline=True, progress=len).package_root
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def in_a_case(folder):
    with zipfile.ZipFile(io.BytesIO(pack(obtain(folder)))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def on_a_worker(folder):
    audit = Audit(**dict.fromkeys(Audit.__struct_fields__) | {"subject": Subject(name="a", target="a", source=folder)})
    return {file.path: file.content for file in packed(audit).parcel.files}


@pytest.mark.parametrize("copied", [in_the_sandbox, in_a_case, on_a_worker])
def test_no_copy_of_a_folder_holds_a_private_file(project, copied):
    root = project(PRIVATE | PUBLIC)
    (root / "settings.txt").symlink_to(".env")
    files = copied(Folder(root))
    assert [name for name, data in files.items() if MARK.encode() in data.replace(b"\0", b"")] == []
    assert {name: files[name].decode() for name in PUBLIC} == PUBLIC


@pytest.mark.parametrize("platform", ["linux", "macos", "windows"])
def test_a_config_is_private_wherever_discovery_would_find_it(tmp_path, platform):
    machine = scratch_machine(tmp_path, platform)
    paths = [folder / each.replace("*", "a") for _, folder, *patterns in _places(machine) for each in patterns]
    written = [write(path, CONFIG).relative_to(tmp_path).as_posix() for path in paths if path.name != "manifest.json"]
    assert [path for path in written if not is_private_file(tmp_path, path)] == []
