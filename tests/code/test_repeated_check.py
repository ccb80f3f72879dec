import pytest
from support.source import python_tool

HELPERS = """
    class Folders:
        def __init__(self, allowed):
            self.allowed = [each.resolve() for each in allowed]

        def shown(self, path):
            if path.is_relative_to(self.allowed[0]):
                return path.name
            return str(path)

        def allows(self, path):
            return not self.allowed or any(path.is_relative_to(each) for each in self.allowed)

        def find(self, name):
            path = Path(name).resolve()
            if not self.allows(path):
                {reaction}
            return path

    FOLDERS = Folders([Path(each) for each in load()])
"""
BODY = """
    path = FOLDERS.find(value)
    label = FOLDERS.shown(path)
    return label + path.read_text()
"""


@pytest.mark.parametrize(("reaction", "is_flagged"), [("raise ValueError(name)", False), ("print(name)", True)])
def test_a_guard_still_counts_when_its_test_is_made_again_for_display(tmp_path, reaction, is_flagged):
    audited = python_tool(tmp_path, BODY, name="export_note", above=HELPERS.format(reaction=reaction))
    assert bool(audited.alarms) == is_flagged
