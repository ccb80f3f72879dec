import pytest
from support.guard import Project


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in ("home", "project"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    yield (project := Project(tmp_path / "project"))
    for client in project.clients:
        client.close()
