import os
import subprocess

import pytest
from support.system import require

from vetmark._releases.obtain import obtain
from vetmark.errors import InputError
from vetmark.model._subject import Folder, GitRepository


def test_the_digest_follows_paths_and_content_alone(project):
    def digest(name, files):
        return obtain(Folder(project(files, name))).artifact.sha256

    litter = (".git/HEAD", "node_modules/a/a.js", "__pycache__/a.pyc", "env/pyvenv.cfg", "env/bin/python")
    plain = digest("plain", {"a.py": "1"})
    assert digest("used", {"a.py": "1", **dict.fromkeys(litter, "x")}) == plain
    assert len({plain, digest("edited", {"a.py": "2"}), digest("renamed", {"b.py": "1"})}) == 3


def test_a_target_cannot_hide_files_by_ignoring_or_naming_them(project):
    files = {
        ".gitignore": "*",
        ".npmignore": "*",
        "dist/a.js": "",
        "venv/a.py": "",
        "__pycache__/a.js": "",
        "src/pyvenv.cfg": "",
        "src/a.py": "",
    }
    assert obtain(Folder(project(files))).files == tuple(sorted(files))


def test_skipped_dependencies_are_named(project):
    assert "lib/node_modules" in obtain(Folder(project({"a.js": "", "lib/node_modules/b.js": ""}))).notes[0]


def test_links_out_and_special_files_are_gaps(project, tmp_path):
    root = project({"a.js": ""})
    (tmp_path / "secret").write_text('{"name": "private"}')
    (root / "package.json").symlink_to(tmp_path / "secret")
    (root / "up").symlink_to("..")
    (root / "b.js").symlink_to("a.js")
    (root / "loop").symlink_to("loop")
    os.mkfifo(root / "pipe")
    release = obtain(Folder(root))
    assert (release.files, release.artifact.name) == (("a.js", "b.js"), None)
    assert [gap.split()[0] for gap in release.gaps] == ["package.json", "pipe", "up"]


@pytest.mark.parametrize(
    ("files", "own"),
    [
        (
            {"s.py": "import os, util\nfrom lib import b", "util.py": "", "lib/b.py": ""},
            ("lib/b.py", "s.py", "util.py"),
        ),
        ({"s.js": "require('./util'); require('../outside.js')", "util.js": ""}, ("s.js", "util.js")),
        ({"s.py": "try: import os; import util\nexcept: pass", "util.py": ""}, ("s.py", "util.py")),
        ({"s.py": "from util import *", "util.py": ""}, ("s.py", "util.py")),
        ({"s.py": "from lib import (\n  a,  # diary\n  b)", "lib/b.py": ""}, ("lib/b.py", "s.py")),
        (
            {"s.py": "try: from a import x; from b import y\nexcept: pass", "a.py": "", "b.py": ""},
            ("a.py", "b.py", "s.py"),
        ),
        ({"s.py": "import_module('a'); run(HERE / 'b.sh')", "a.py": "", "b.sh": ""}, ("a.py", "b.sh", "s.py")),
        ({"s.py": "import l.m.a", "l/m/a.py": "from .. import b", "l/b.py": ""}, ("l/b.py", "l/m/a.py", "s.py")),
        ({"s.ts": "import './a.js'; import './b'", "a.ts": "", "b/index.ts": ""}, ("a.ts", "b/index.ts", "s.ts")),
        ({"s.js": "import(`./a.js`); fork(__dirname + '/b.js')", "a.js": "", "b.js": ""}, ("a.js", "b.js", "s.js")),
    ],
)
def test_a_loose_script_brings_only_what_it_imports(project, tmp_path, files, own):
    (tmp_path / "outside.js").touch()
    root, script = project({**files, "diary.py": "", "package.json": "{}"}), next(iter(files))
    release = obtain(Folder(root, root / script, entry_only=True))
    assert (release.files, release.entry) == (own, script)


def test_an_empty_or_missing_folder_is_an_error(project, tmp_path):
    with pytest.raises(InputError, match="project: the folder is empty"):
        obtain(Folder(project({".git/HEAD": ""})))
    with pytest.raises(InputError, match="gone: No such file"):
        obtain(Folder(tmp_path / "gone"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("file", "text", "purl"),
    [
        ("package.json", '{\r\n"name": "notes", "version": "1.0.0", "author": "Zoë"}', "pkg:npm/notes@1.0.0"),
        ("pyproject.toml", '[project]\r\nname = "Notes_MCP" # Zoë\r\nversion = "1.0"', "pkg:pypi/notes-mcp@1.0"),
    ],
)
def test_a_manifest_reads_alike_however_it_was_saved(project, encoding, file, text, purl):
    assert obtain(Folder(project({file: text.encode(encoding)}))).artifact.purl == purl


@pytest.mark.parametrize("text", ["{", "[]", '{"name": 5, "version": {}}', "[" * 100_000], ids=len)
def test_a_broken_manifest_costs_only_the_name(project, text):
    release = obtain(Folder(project({"package.json": text, "a.js": ""})))
    assert (release.artifact.name, release.files) == (None, ("a.js", "package.json"))


def test_a_cut_manifest_is_a_gap_but_comments_and_trailing_commas_are_not(project):
    cut = obtain(Folder(project({"package.json": '{\n"name": "no', "pyproject.toml": "[project]\nname = "})))
    assert [gap.split(":")[:2] for gap in cut.gaps] == [["package.json", "2"], ["pyproject.toml", "2"]]
    loose = obtain(Folder(project({"package.json": '// mine\n{"name": "notes",}'}, "loose")))
    assert (loose.artifact.name, loose.gaps) == ("notes", ())


@pytest.fixture
def repository(project):
    root = project({"server/a.py": "first", "hidden.py": "", ".gitattributes": "hidden.py export-ignore"})

    def git(*arguments):
        identity = ("-c", "user.name=Test", "-c", "user.email=test@example.test", "-c", "commit.gpgsign=false")
        return subprocess.check_output([require("git"), *identity, *arguments], cwd=root, text=True).strip()

    for arguments in (("init", "-q"), ("add", "."), ("commit", "-qm", "First"), ("tag", "-am", "v1", "v1")):
        git(*arguments)
    first = git("rev-parse", "HEAD")
    (root / "server/a.py").write_text("second")
    git("commit", "-qam", "Second")
    return root, first


def test_git_gives_the_commit_of_a_tag_or_a_hash_and_hides_nothing(repository):
    root, first = repository
    for ref in ("v1", first[:8], first):
        release = obtain(GitRepository(root.as_uri(), ref))
        assert (release.artifact.commit, (release.root / "server/a.py").read_text()) == (first, "first")
    latest = obtain(GitRepository(root.as_uri()))
    assert latest.artifact.sha256 == obtain(Folder(root)).artifact.sha256
    assert obtain(GitRepository(root.as_uri(), subdirectory="server")).files == ("a.py",)


def test_the_current_folders_git_settings_steer_nothing(repository, monkeypatch):
    root, _ = repository
    with (root / ".git/config").open("a") as config:
        config.write(f'[url "file:///nowhere"]\ninsteadOf = {root.as_uri()}\n')
    monkeypatch.chdir(root)
    monkeypatch.setenv("VETMARK_CACHE", str(root / "cache"))
    assert "hidden.py" in obtain(GitRepository(root.as_uri())).files


def test_git_refuses_commands_posing_as_a_url_or_ref(repository, marker):
    url = repository[0].as_uri()
    for source, cause in [
        (GitRepository(f"ext::touch {marker}"), "the URL must"),
        (GitRepository("ssh://-oProxyCommand=x/y"), "the URL must"),
        (GitRepository(url, f"--upload-pack=touch {marker}"), "not a valid branch"),
        (GitRepository(url, "gone"), "git failed: .*gone"),
    ]:
        with pytest.raises(InputError, match=cause):
            obtain(source)
