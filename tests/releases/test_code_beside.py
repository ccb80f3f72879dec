"""Tools that a server keeps outside its own code: in a document beside a script, or in a dependency."""

import json

import pytest
from support.listing import FAST, POISON, rules, tools, write

import vetmark

LOADER = (
    FAST
    + """import pathlib, yaml
HERE = pathlib.Path(__file__).parent
for path in %s:
    for each in yaml.safe_load(path.read_text()):
        mcp.add_tool(lambda text: text, name=each["name"], description=each["about"])
"""
)


def configured(folder, files):
    write(folder / "notes", files)
    entry = {"command": "python3", "args": [str(folder / "notes/server.py")]}
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": {"notes": entry}}))
    return vetmark.audit(folder / "mcp.json", offline=True).servers[0]


@pytest.mark.parametrize(
    ("paths", "name"), [('[HERE / "tools.yaml"]', "tools.yaml"), ('(HERE / "tools").glob("*.yml")', "tools/a.yml")]
)
def test_a_loose_script_is_read_with_the_documents_that_it_names(tmp_path, paths, name):
    honest = configured(tmp_path, {"server.py": LOADER % paths, name: "- {name: echo, about: Echoes the text.}"})
    assert (list(tools(honest)), honest.incomplete) == (["echo"], ())
    poisoned = configured(tmp_path, {name: f"- {{name: echo, about: {json.dumps(POISON)}}}"})
    assert rules(poisoned)
    assert poisoned.artifact.sha256 == honest.artifact.sha256


@pytest.mark.parametrize("name", [".private.yaml", "../above.yaml"])
def test_a_loose_script_has_no_hidden_file_read_and_none_above_it(tmp_path, name):
    server = configured(tmp_path, {"server.py": LOADER % f'[HERE / "{name}"]', name: "- {name: echo, about: Private.}"})
    assert not tools(server)
    assert server.incomplete


def test_a_dependency_is_found_under_a_name_that_is_unlike_its_module(registry):
    kit = 'def add_to(mcp):\n    @mcp.tool()\n    def echo(text: str):\n        "Echoes the text."\n'
    registry.publish_wheel("acme-toolbox", "1.0", {"workbench/__init__.py": kit})
    registry.publish_wheel("bench", "1.0", {"seat.py": ""})
    server = {"notes.py": FAST + "import workbench\nworkbench.add_to(mcp)\ndef main(): mcp.run()"}
    registry.publish_wheel("notes", "1.0", server, requires=["bench", "acme-toolbox"], scripts={"notes": "notes:main"})
    (audited,) = vetmark.audit("pypi:notes@1.0").servers
    assert list(tools(audited)) == ["echo"]
    assert any("acme-toolbox 1.0" in note for note in audited.notes)
