import shutil
from pathlib import Path

from support.system import require

import vetmark


def test_a_plain_folder_on_the_official_sdk_has_its_flaws_reproduced_and_its_twins_left_alone(tmp_path):
    require("bwrap")
    require("strace")
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/first.txt").write_text("Hello.")
    shutil.copy(Path(__file__).parent / "servers/official.py", tmp_path / "server.py")

    server = vetmark.audit(tmp_path, dynamic=True, timeout=120).servers[0]

    assert {(each.rule, *each.tools) for each in server.findings if each.proof == "reproduced"} == {
        ("command-injection", "count"),
        ("path-traversal", "read_note"),
        ("ssrf", "preview"),
        ("path-traversal", "preview"),
        ("data-sent-to-host", "shout"),
    }
    assert not server.leads
