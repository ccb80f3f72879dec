import sys
from pathlib import Path
from textwrap import dedent

import pytest
from support.mcp_servers import Starter


@pytest.fixture
def scripted():
    """A stdio server whose handlers a few lines of Python replace."""
    script = Path(__file__).parent / "servers" / "scripted.py"
    return lambda changes="": Starter(sys.executable, "-IS", script, dedent(changes))
