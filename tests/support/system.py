import os
import shutil
from pathlib import Path

import pytest


def unavailable(reason):
    """Skips the test, or fails it in CI, which installs everything."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def require(program):
    return shutil.which(program) or unavailable(f"{program} is not installed")


def standard(name):
    """A file published by a standards body. They are not ours to commit, so a clone may lack them."""
    folder = os.environ.get("VETMARK_STANDARDS")
    if not folder:
        pytest.skip(f"set VETMARK_STANDARDS to a folder that holds {name}")
    return Path(folder, name)
