import json

import pytest
from support.registry import Registry


@pytest.fixture(autouse=True)
def own_cache(scratch_environment, tmp_path, monkeypatch):
    monkeypatch.setenv("VETMARK_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def registry(tmp_path, monkeypatch):
    with Registry(tmp_path) as running:
        for name, value in running.environment.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def marker(tmp_path):
    """A file that hostile code would create. The test fails if it comes to exist."""
    path = tmp_path / "ran"
    yield path
    assert not path.exists(), "the target's code ran on the host"


@pytest.fixture
def project(tmp_path):
    def write(files, name="project"):
        root = tmp_path / name
        root.mkdir(exist_ok=True)
        for path, content in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            text = json.dumps(content) if isinstance(content, dict) else content
            (root / path).write_bytes(text.encode() if isinstance(text, str) else text)
        return root

    return write
