import pytest
from support.configs import scratch_machine


@pytest.fixture
def machine(tmp_path):
    return scratch_machine(tmp_path)
