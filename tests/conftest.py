import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from support import sdks

# A run started in the background ignores Ctrl-C, and the programs that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def scratch_environment(tmp_path_factory, monkeypatch):
    """No test reads the user's cache or asks the public advisory service or the user's Docker."""
    monkeypatch.setenv("VETMARK_CACHE", str(sdks.shared_folder(tmp_path_factory) / "cache"))
    monkeypatch.setenv("VETMARK_ADVISORIES", str(tmp_path_factory.getbasetemp() / "no-advisories"))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path_factory.getbasetemp()}/no-engine")


@pytest.fixture(autouse=True, scope="session")
def scratch_podman_storage():
    """Podman refuses a long path for its run folder."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, pytest.MonkeyPatch.context() as patch:
        settings = Path(folder, "storage.conf")
        settings.write_text(f"[storage]\ndriver = 'vfs'\ngraphroot = '{folder}/graph'\nrunroot = '{folder}/run'\n")
        patch.setenv("CONTAINERS_STORAGE_CONF", str(settings))
        yield


@pytest.fixture(autouse=True, scope="session")
def short_quiet():
    """The tests' servers have done all that they do at start-up by the time that they list."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("vetmark._startup.attempt.QUIET_SECONDS", 0.1)
        yield


@pytest.fixture(scope="session")
def python_with_sdk1():
    """An interpreter that has the official Python SDK 1.x. The tests' own has 2.x."""
    return sdks.python_with_sdk1()


@pytest.fixture(scope="session")
def node_modules():
    """A `node_modules` folder with both generations of the official TypeScript SDK, zod and express."""
    return sdks.node_modules()
