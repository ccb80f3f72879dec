"""Small servers, each flawed and then fixed, across the libraries and guards that real ones use.

In `breadth/*.txt`, a case starts `=== name | rule | tool(parameters)`, and `«flawed¦fixed»` marks where the twins
differ. What stands above `---` goes before the tool. A case with no tool holds whole files, each after `--- path`.
"""

import re
from pathlib import Path

import pytest
from support.source import Audited, javascript_tool, python_tool

CHOICE = re.compile("«(.*?)¦(.*?)»", re.S)


def read_cases():
    for file in sorted((Path(__file__).parent / "breadth").glob("*.txt")):
        for case in re.split(r"^=== ", file.read_text("utf-8"), flags=re.M)[1:]:
            heading, _, text = case.partition("\n")
            name, rule, *tool = heading.split(" | ", 2)
            language = file.stem.partition("-")[0]
            yield pytest.param(language, rule, "".join(tool), text, id=f"{language}: {name}")


def audit(folder, language, tool, text):
    folder.mkdir()
    if not tool:
        parts = re.split(r"^--- (\S+)\n", text, flags=re.M)
        return Audited(folder, dict(zip(parts[1::2], parts[2::2], strict=True)))
    name, _, parameters = tool[:-1].partition("(")
    above, _, body = text.rpartition("---\n")
    if language == "python":
        return python_tool(folder, body, parameters if ":" in parameters else f"{parameters}: str", name, above)
    return javascript_tool(folder, body, parameters or "value: z.string(), other: z.string()", name, above)


@pytest.mark.parametrize(("language", "rule", "tool", "text"), list(read_cases()))
def test_the_flaw_is_found_and_its_fix_is_quiet(tmp_path, language, rule, tool, text):
    flawed = audit(tmp_path / "flawed", language, CHOICE.sub(r"\1", tool), CHOICE.sub(r"\1", text))
    assert rule in {finding.rule for finding in flawed.alarms}
    fixed = audit(tmp_path / "fixed", language, CHOICE.sub(r"\2", tool), CHOICE.sub(r"\2", text))
    assert fixed.tools.keys() == flawed.tools.keys()
    assert not fixed.alarms
