import json
import shutil

import pytest
from support.configs import write
from support.system import require

from vetmark._releases import npm
from vetmark._untrusted.batch_files import without_shell
from vetmark.errors import InputError

HOSTILE = ["notes@1|whoami", "notes@^1.2", "%PATH%", 'a" & calc & "', "a\r\nb", "(a)", "!x!", "a>b"]


def test_npm_gets_its_arguments_from_node_where_it_is_a_batch_file(tmp_path, monkeypatch):
    require("node")
    batch = write(tmp_path / "nodejs/npm.CMD", f"#!/bin/sh\ntouch {tmp_path}/shell-ran")
    batch.chmod(0o755)
    (tmp_path / "nodejs/node.exe").symlink_to(shutil.which("node"))
    write(tmp_path / "nodejs/node_modules/npm/bin/npm-cli.js", "console.log(JSON.stringify(process.argv))")
    monkeypatch.setattr(npm, "find_program", lambda *_: str(batch))
    assert npm.npm(tmp_path, *HOSTILE)[-len(HOSTILE) :] == HOSTILE
    assert not (tmp_path / "shell-ran").exists()


def test_a_packages_own_shim_is_read_for_its_script(tmp_path):
    line = r'endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "%_prog%"  "%dp0%\node_modules\notes\cli.js" %*'
    shim, node = write(tmp_path / "notes.cmd", line), write(tmp_path / "node.exe")
    script = write(tmp_path / "node_modules/notes/cli.js")
    assert without_shell([str(shim), *HOSTILE]) == [str(node), str(script), *HOSTILE]


@pytest.mark.parametrize("argument", HOSTILE, ids=json.dumps)
def test_any_other_batch_file_gets_only_text_that_a_shell_leaves_alone(tmp_path, argument):
    batch = str(write(tmp_path / "start.bat", "python server.py %*"))
    assert without_shell([batch, "--root", "C:\\notes"]) == [batch, "--root", "C:\\notes"]
    with pytest.raises(InputError, match="batch file"):
        without_shell([batch, argument])


def test_a_version_is_a_range_or_a_tag_and_no_command():
    valid = ["", "latest", "next-1", "*", "1.x", "^1.2 || ~2.0.0-rc.1", ">= 1.2 <3", "1.0.0 - 2.0.0", "v1.2.3+b"]
    assert list(filter(npm.is_range_or_tag, [*valid, "1|whoami", "1||whoami", "1>out", "1 calc"])) == valid
