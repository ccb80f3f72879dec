import gzip
import hashlib
import io
import json
import stat
import tarfile
import zipfile

import pytest
from support.registry import tar_bytes, zip_bytes

from vetmark._releases import limits
from vetmark._releases.obtain import obtain
from vetmark.errors import InputError
from vetmark.model._subject import Archive, Launch

PACKERS = pytest.mark.parametrize(("name", "pack"), [("a.tgz", tar_bytes), ("a.zip", zip_bytes)])


@pytest.fixture
def opened(tmp_path):
    def open_archive(name, data):
        (tmp_path / name).write_bytes(data)
        return obtain(Archive(tmp_path / name))

    return open_archive


def test_an_npm_tarball_is_the_inside_of_package_and_has_the_digest_of_its_bytes(opened):
    data = tar_bytes({"package/package.json": '{"name": "@a/notes", "version": "1.0.0"}', "package/index.js": "1"})
    release = opened("notes.tgz", data)
    assert release.files == ("index.js", "package.json")
    assert release.artifact.sha256 == hashlib.sha256(data).hexdigest()
    assert (release.artifact.purl, release.from_registry) == ("pkg:npm/%40a/notes@1.0.0", False)


def test_a_second_top_folder_overwrites_the_first_as_it_does_in_npm(opened):
    release = opened("a.tgz", tar_bytes({"package/package.json": "{}", "package/a.js": "shown", "other/a.js": "run"}))
    assert (release.root / "a.js").read_text() == "run"


def test_files_behind_the_end_marker_of_a_tar_are_found(opened):
    joined = b"".join(gzip.decompress(tar_bytes({name: "1"})) for name in ("a.js", "b.js"))
    assert opened("a.tgz", gzip.compress(joined)).files == ("a.js", "b.js")


def test_a_wrapping_folder_is_dropped_except_in_a_wheel(opened):
    assert opened("a.zip", zip_bytes({"notes-main/a.py": "", "__MACOSX/._a.py": ""})).files == ("a.py",)
    assert opened("a.whl", zip_bytes({"notes/a.py": ""})).files == ("notes/a.py",)


@PACKERS
@pytest.mark.parametrize("path", ["../out", "a/../../out", "/out", "..\\out", "C:\\out"])
def test_a_path_that_leaves_the_folder_is_refused(opened, tmp_path, name, pack, path):
    with pytest.raises(InputError, match=rf"{name}: at .*out: the path leads out"):
        opened(name, pack({"a.js": "1", path: "1"}))
    assert not list(tmp_path.rglob("out"))


def test_links_are_never_created_and_cannot_be_written_through(opened, tmp_path):
    (tmp_path / "secret").write_text("private")
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, kind, target in [
            ("a.js", tarfile.REGTYPE, ""),
            ("same.js", tarfile.SYMTYPE, "a.js"),
            ("soft", tarfile.SYMTYPE, str(tmp_path / "secret")),
            ("hard", tarfile.LNKTYPE, "../secret"),
            ("door", tarfile.SYMTYPE, str(tmp_path)),
            ("door/planted", tarfile.REGTYPE, ""),
            ("pipe", tarfile.FIFOTYPE, ""),
        ]:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, target
            archive.addfile(member)
    release = opened("a.tgz", buffer.getvalue())
    assert release.files == ("a.js", "door/planted", "same.js")
    assert sorted(gap.split()[0] for gap in release.gaps) == ["door", "hard", "pipe", "soft"]
    assert not any(path.is_symlink() for path in release.root.rglob("*"))
    assert not (tmp_path / "planted").exists()


def test_python_code_cannot_hide_as_the_target_of_a_link_in_a_wheel(opened):
    link = zipfile.ZipInfo("a.py")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    release = opened("a.whl", zip_bytes({link: "import os"}))
    assert (release.root / "a.py").read_text() == "import os"


@PACKERS
def test_a_bomb_is_refused(opened, name, pack):
    with pytest.raises(InputError, match=rf"{name}: at zeros: an archive bomb"):
        opened(name, pack({"zeros": bytes(limits.RATIO_FREE_BYTES + 1)}))


def test_a_bomb_in_a_tar_header_is_refused(opened):
    header = tarfile.TarInfo("name")
    header.type, header.size = tarfile.GNUTYPE_LONGNAME, 2**30
    with pytest.raises(InputError, match="an archive bomb"):
        opened("a.tgz", gzip.compress(header.tobuf() + bytes(limits.RATIO_FREE_BYTES + 1), 6))


@PACKERS
@pytest.mark.parametrize(
    ("limit", "cause"),
    [("MAX_ENTRIES", "more entries"), ("MAX_UNPACKED_BYTES", "unpacks to more"), ("MAX_PATH_DEPTH", "nested deeper")],
)
def test_each_limit_holds(opened, monkeypatch, name, pack, limit, cause):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match=cause):
        opened(name, pack({"a": "1", "b": "1", "c/d/e": "1"}))


@PACKERS
def test_a_cut_archive_is_refused(opened, name, pack):
    data = pack({f"{number}.js": hashlib.sha256(bytes(number)).hexdigest() for number in range(40)})
    for length in (len(data) // 2, len(data) - 4):
        with pytest.raises(InputError, match=rf"{name}: .*damaged or cut short"):
            opened(name, data[:length])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "the file is empty"),
        (b"<html>", "not a zip, tar or gzip"),
        (zip_bytes({}), "holds no files"),
        (zip_bytes({"a": "", "a/b": ""}), "both a file and a folder"),
    ],
    ids=["empty", "other", "no files", "clash"],
)
def test_what_is_no_usable_archive_is_refused(opened, data, cause):
    with pytest.raises(InputError, match=cause):
        opened("a.zip", data)


def test_unpacked_files_that_were_changed_are_unpacked_again(opened):
    data = zip_bytes({"a.js": "original"})
    root = opened("a.zip", data).root
    (root / "a.js").write_text("changed")
    (root / "added.js").touch()
    assert opened("a.zip", data).files == ("a.js",)
    assert (root / "a.js").read_text() == "original"


def test_a_signed_bundle_gives_its_launch_line_and_keeps_secrets_as_names(opened):
    config = {
        "command": "node",
        "args": ["${__dirname}/server/real.js", "--limit=${user_config.limit}", "${user_config.folders}"],
        "env": {"KEY": "${user_config.key}", "MODE": "plain"},
        "platform_overrides": {"linux": {"env": {"MODE": "linux"}}, "win32": {"command": "node.exe"}},
    }
    manifest = {
        "name": "notes",
        "version": "2.0.0",
        "server": {"type": "node", "entry_point": "server/shown.js", "mcp_config": config},
        "user_config": {"limit": {"default": 5}, "key": {"sensitive": True, "default": "x"}, "folders": {}},
    }
    files = {"manifest.json": json.dumps(manifest), "server/real.js": "", "server/shown.js": ""}
    release = opened("notes.mcpb", zip_bytes(files) + b"MCPB_SIG_V1" + bytes(900) + b"MCPB_SIG_END")
    assert (release.entry, release.ecosystem, release.artifact.name) == ("server/real.js", "npm", "notes")
    assert release.launch == Launch(arguments=("--limit=5",), settings={"MODE": "linux"}, secret_names=("KEY",))


def test_a_bundle_needs_its_manifest(opened):
    with pytest.raises(InputError, match=r"a\.dxt: manifest\.json: missing"):
        opened("a.dxt", zip_bytes({"a.js": ""}))
