import os

import pytest

from vetmark._confine.backends.srt import rules_of
from vetmark._confine.data_beside_code import adopt, carry_over, data_folders, set_code_aside, show_data_folders
from vetmark._confine.fetching import remove_unused_code
from vetmark._confine.permits import Code, DataFolder
from vetmark._confine.view import View
from vetmark._targets.machine import Machine
from vetmark.model._subject import Package

NOTES = Package("npm", "notes")
KEEPS = "fs.writeFileSync(__dirname + '/a', '')"


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def installed(root, files, package=NOTES, under="node_modules/notes"):
    write(root / under, files)
    return Code(paths=(str(root),), data_folders=data_folders(package, Code(paths=(str(root),))))


@pytest.mark.parametrize(
    ("added", "stays"),
    [
        *((name, True) for name in ("db/notes.txt", "store/notes.txt", "store", "data.json")),
        *((name, False) for name in ("db", "DB", "A.JS", "Node_Modules/a", "lib.json", "tool/__init__.py")),
    ],
)
def test_only_what_an_import_could_take_is_set_aside(tmp_path, added, stays):
    code = installed(tmp_path, {"db.js": KEEPS, "store.py": "", "data/seed.csv": "", "lib/index.js": ""})
    write(top := tmp_path / "node_modules/notes", {added: "mine"})
    kept = set_code_aside(code, tmp_path)
    assert ((top / added).exists(), [(each.parent / added).read_text() for each in kept]) == (
        stays,
        [] if stays else ["mine"],
    )


def test_bytecode_that_cannot_be_deleted_is_gone_all_the_same(tmp_path, monkeypatch):
    code = installed(tmp_path, {"db.js": KEEPS})
    write(top := tmp_path / "node_modules/notes", {"__pycache__/a.pyc": ""})

    def refuse(*_, **__):
        raise PermissionError

    with monkeypatch.context() as patched:
        patched.setattr(os, "unlink", refuse)
        set_code_aside(code, tmp_path)
    assert os.listdir(top) == ["db.js"]


def test_a_running_server_cannot_have_the_users_files_copied_to_it(tmp_path, monkeypatch):
    old, new = (installed(tmp_path / name, {"db.js": KEEPS}) for name in ("old", "new"))
    write(tmp_path, {"keys/key": "the user's", "old/node_modules/notes/data/key": "its own"})
    data, lstat = tmp_path / "old/node_modules/notes/data", os.lstat

    def swapped_once_seen(path, **options):
        status = lstat(path, **options)
        if os.path.basename(path) == "key" and not (tmp_path / "moved").exists():
            data.rename(tmp_path / "moved")
            data.symlink_to(tmp_path / "keys")
        return status

    monkeypatch.setattr(os, "lstat", swapped_once_seen)
    assert not list(carry_over(old, new, tmp_path)) and data.is_symlink()
    assert (tmp_path / "new/node_modules/notes/data/key").read_text() == "its own"


def test_data_is_adopted_from_a_package_with_two_top_folders(tmp_path):
    site, package = "lib/python3.12/site-packages", Package("pypi", "notes")
    files = {
        "notes-1.0.dist-info/RECORD": "notes/a.py,,\ntests/b.py,,\n",
        "notes/a.py": "Path(__file__).parent.mkdir()",
        "tests/b.py": "",
    }
    cached, new = (installed(tmp_path / name, files, package, site) for name in ("cache", "new"))
    write(tmp_path / "cache" / site, {"notes/data/a.json": "mine"})
    adopt(cached, package, new)
    assert (tmp_path / "new" / site / "notes/data/a.json").read_text() == "mine"


def test_srt_may_write_no_shipped_file_of_a_folder_too_full_to_take_data(tmp_path):
    code = installed(tmp_path, {"dist/store/db.js": KEEPS} | {f"dist/{number}.js": "" for number in range(70)})
    view = View(Machine.current(), {tmp_path: "read"})
    show_data_folders(view, code)
    assert str(tmp_path / "node_modules/notes/dist") in rules_of(view, [], [])["denyWrite"]


def test_what_a_running_server_stores_during_an_install_is_kept(tmp_path):
    idle, busy, new = (tmp_path / f"code-{name}" for name in ("idle", "busy", "new"))
    for folder in (idle, busy):
        (folder / "notes").mkdir(parents=True)
        (folder / "notes/notes.db").write_text("carried over")
        os.utime(folder / "notes/notes.db", (0, 0))
    new.mkdir()
    (busy / "notes/notes.db").write_text("later")
    code = Code(paths=(str(new),), data_folders=(DataFolder("notes", str(new / "notes"), ()),))
    (kept,) = remove_unused_code(tmp_path, code)
    assert (kept / "notes/notes.db").read_text() == "later" and set(tmp_path.iterdir()) == {kept, new}
