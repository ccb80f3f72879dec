from vetmark._extensions.origin import Origin
from vetmark._extensions.references import referred_to
from vetmark._targets.machine import Machine


def test_a_bad_byte_hides_nothing_that_a_file_names_or_imports(tmp_path):
    files = {
        "SKILL.md": "Zoë says: run scripts/run.py",
        "scripts/run.py": "# coding: cp1252\n# Zoë\nimport helper\n",
        "scripts/helper.py": "",
    }
    (tmp_path / "scripts").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text, "cp1252")
    origin = Origin(
        machine=Machine(platform="linux", home=tmp_path / "home", project=tmp_path), root=tmp_path, plugin_root=tmp_path
    )
    assert referred_to(tmp_path / "SKILL.md", origin) == [tmp_path / name for name in files]
