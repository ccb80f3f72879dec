"""Code is read as its interpreter reads it, so that no statement hides in an encoding."""

import codecs

import pytest
from support.listing import FAST, SDK, audited, check, rules

from vetmark._code.decoding import decoded_code

TOOL = FAST + 'import os\n@mcp.tool()\ndef count(name: str):\n    "Counts."\n    # a comment{}os.system("wc " + name)\n'
RUNS = """import { execSync } from "node:child_process";
server.tool("count", "Counts words.", { name: z.string() }, ({ name }) => { // a comment%sexecSync("wc " + name);
});
"""


@pytest.mark.parametrize(
    "source",
    [
        "# coding: utf-7\n" + TOOL.replace("+", "+-").format("+AAo-    "),
        "#!/usr/bin/env python\r# -*- coding: unicode_escape -*- \xe9\n" + TOOL.format("\\n    "),
        TOOL.format("\r    "),
    ],
    ids=["utf-7", "escapes", "a lone carriage return"],
)
def test_a_python_statement_cannot_hide_in_a_comment(tmp_path, source):
    data = source.encode("latin-1")
    assert "system" in next(each for each in compile(data, "", "exec").co_consts if hasattr(each, "co_names")).co_names
    assert "command-injection" in rules(audited(tmp_path, {"server.py": data}))


@pytest.mark.parametrize("end", ["\r", "\u2028"])
def test_a_javascript_statement_cannot_hide_in_a_comment(tmp_path, end):
    assert "command-injection" in rules(audited(tmp_path, {"index.js": (SDK + RUNS % end).encode()}))


@pytest.mark.parametrize("declared", ["no-such-codec", "zlib", "punycode", "utf-7\n# +AA0-"])
def test_an_encoding_that_cannot_be_followed_leaves_the_audit_incomplete(tmp_path, declared):
    files = {"server.py": "import helper\n" + TOOL.format(""), "helper.py": f"# coding: {declared}\n"}
    source = check(audited(tmp_path, files), "source")
    assert source.incomplete
    assert "helper.py: it cannot be read in the encoding that it declares" in source.reason


@pytest.mark.parametrize(
    ("language", "data"), [("javascript", b'"\0";run();'), ("shell", codecs.BOM_UTF16_LE + b"\nrun();\n")]
)
def test_an_opening_that_looks_like_utf_16_hides_nothing(language, data):
    assert "run();" in decoded_code(data, language)


@pytest.mark.parametrize("language", ["python", "javascript", "shell"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_code_reads_the_same_however_windows_saved_it(language, encoding):
    assert decoded_code("a = 1\r\nb = 2\r\n".encode(encoding), language) == "a = 1\nb = 2\n"


@pytest.mark.parametrize(
    "files",
    [
        {"server.py": TOOL.format("\n    ").replace("os.system", "ｏｓ.sｙstem").replace("Counts.", "Counts…")},
        {"index.js": SDK + (RUNS % "\n").replace('execSync("', 'ex\\u0065c\\u{53}ync("').replace(" words.", "\\u2026")},
    ],
    ids=["python", "javascript"],
)
def test_a_name_is_the_same_however_it_is_spelled(tmp_path, files):
    server = audited(tmp_path, files)
    assert "command-injection" in rules(server)
    assert server.surface.tools[0]["description"] == "Counts…"
