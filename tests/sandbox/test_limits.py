"""A server that takes too much is stopped, and what it did before is kept."""

import pytest

from vetmark._sandbox.decoys import CANARY, plant
from vetmark._sandbox.plan import Limits
from vetmark.model._observations import Lookup

LOW = {"memory": 192 * 2**20, "processes": 16, "disk": 8 * 2**20}
BEFORE = "import os, socket, time\nsocket.getaddrinfo('before.test', 80)\n"
GREEDY = {
    "processes": """
for _ in range(300):
    try:
        if not os.fork():
            break
    except OSError:
        pass
""",
    "disk": """
try:
    for number in range(32):
        with open(f"{('/tmp', '/workspace')[number % 2]}/{number}", "wb") as file:
            file.write(bytes(2**20))
except OSError:
    pass
""",
    "memory": """
os.fork(); os.fork()
held = b"x" * 80 * 2**20
""",
}


@pytest.mark.parametrize("limit", GREEDY)
def test_a_greedy_server_is_stopped_by_the_limit(backend, python_in, limit):
    with python_in(backend, f"{BEFORE}{GREEDY[limit]}time.sleep(60)", limits=Limits(**{limit: LOW[limit]})) as box:
        box.exit_code(50)
    assert limit in box.broken_limit(), box.errors()
    assert Lookup(host="before.test") in box.events()


def test_flooded_error_output_keeps_its_head_and_tail(bubblewrap, python_in):
    source = "import sys; sys.stderr.write('first\\n' + 'x' * 50_000_000 + '\\nlast')"
    with python_in(bubblewrap, source) as box:
        assert box.exit_code(60) == 0
    assert box.errors().startswith("first\n") and box.errors().endswith("\nlast")
    assert len(box.errors()) < 40_000


def test_a_flood_of_file_events_does_not_hide_a_decoy_being_read(bubblewrap, python_in):
    planted = plant()
    source = f"""
import os
for number in range(5100):
    os.close(os.open(f"/tmp/{{number}}", os.O_CREAT))
open("{CANARY}")
"""
    with python_in(bubblewrap, source, files=planted.files, decoys=planted.decoys) as box:
        box.exit_code(120)
    observed = box.observed()
    assert observed.events[-1].path == CANARY
    assert observed.gaps[-1] == "it did more during start-up than the log holds"
