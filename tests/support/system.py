import os
import shutil

import pytest


def unavailable(reason):
    """Skips the test, or fails it in CI, which installs everything."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def require(program):
    return shutil.which(program) or unavailable(f"{program} is not installed")
