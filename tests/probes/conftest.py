import shutil
from pathlib import Path

import pytest
from support.system import require

SERVERS = Path(__file__).parent / "servers"


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """Makes a folder in which one of the servers is the only one."""
    require("bwrap")
    require("strace")

    def make(name):
        folder, ending = tmp_path_factory.mktemp("project") / "notes", Path(name).suffix
        folder.mkdir()
        shutil.copy(SERVERS / name, folder / f"server{ending}")
        shutil.copy(SERVERS / f"kit{ending}", folder)
        if ending == ".cjs":
            require("node")
        return folder / f"server{ending}"

    return make
