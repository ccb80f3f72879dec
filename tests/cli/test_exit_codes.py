import re
from pathlib import Path

from vetmark import _cli


def test_no_command_chooses_an_exit_code_by_itself():
    root = Path(_cli.__file__).parent
    exiting = [each for each in root.rglob("*.py") if re.search(r"\bexit\(|SystemExit", each.read_text())]
    assert sorted(exiting) == [root / "__init__.py", root / "_output.py"]
