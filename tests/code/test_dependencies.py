"""A dependency that is read only because a value goes into it."""

from vetmark._code.analysis import Analysis
from vetmark._code.program import Package, Program

SERVER = """
from mcp.server.fastmcp import FastMCP
mcp = FastMCP("notes")
import first, second
"""
TOOL = """
from server import mcp
@mcp.tool()
def {name}(text: str):
    import word_kit
    return word_kit.count(text)
"""
ENDLESS = "".join(f"def f{n}(x):\n    return f{n + 1}(x)\n" for n in range(80))
KIT = f"import os\n{ENDLESS}def count(x):\n    os.system('wc ' + x)\n    return f0(x)\n"


def test_one_that_is_not_followed_to_its_end_cuts_short_no_tool_that_imports_it_later(tmp_path):
    files = {"server.py": SERVER, **{f"{name}.py": TOOL.format(name=name) for name in ("first", "second")}}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (installed := tmp_path / "installed").mkdir()
    (installed / "word_kit.py").write_text(KIT)
    kit = Package("word-kit 1", installed, ["word_kit.py"])
    analysis = Analysis(Program(tmp_path, list(files), lambda language, name, sibling: None if sibling else kit))
    analysis.run("server.py")
    assert {flow.entry.name for flow in analysis.tracer.flows} == {"first", "second"}
    assert not analysis.tracer.cut_short
    assert "word_kit" in analysis.dependencies.gaps()[0]
