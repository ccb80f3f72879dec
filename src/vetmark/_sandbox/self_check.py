"""Proves that a back end isolates on this machine, before anything hostile runs in it."""

import os
import secrets
import socket
import tempfile
from pathlib import Path

from vetmark._sandbox.backends.interface import Backend, SandboxError
from vetmark._sandbox.box import Sandbox
from vetmark._sandbox.layout import inside_path
from vetmark._sandbox.plan import Limits, Plan
from vetmark._untrusted.escape import one_line

_LIMITS = Limits(seconds=60)
_REPORT = """\
[ -e "$1" ] && echo "a file of the host is visible"
case "$(cat /proc/[0-9]*/environ 2>/dev/null)" in *"$2"*) echo "the host's environment is visible";; esac
[ -O /usr ] && echo "the server would be root"
for folder in / "$3"; do mkdir "$folder/$2" 2>/dev/null && rmdir "$folder/$2" && echo "$folder is writable"; done
echo done
read -r _
"""


def check_isolation(backend: Backend, like: Plan) -> None:
    """Raises SandboxError. `like` is a plan that the back end will be given, from which a container takes its image."""
    marker = f"VETMARK_CHECK_{secrets.token_hex(8)}"
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as listener:
        hidden, shown = Path(folder, "hidden"), Path(folder, "shown").resolve()
        hidden.touch()
        shown.mkdir()
        shown.chmod(0o777)
        command = ("/bin/sh", "-c", _REPORT, "check", inside_path(hidden), marker, inside_path(shown))
        plan = Plan(command=command, shown=(shown,), runtime=like.runtime)
        os.environ[marker] = "1"
        try:
            box = Sandbox(backend, plan, _LIMITS)
        finally:
            del os.environ[marker]
        with box:
            faults = _read_report(box)
            if _reaches(box, listener.getsockname()[1]):
                faults.append("the host's loopback can be reached")
    if faults:
        raise SandboxError(f"it failed its self-check: {'; '.join(faults)}")


def _read_report(box: Sandbox) -> list[str]:
    faults = []
    while (line := box.stdout.readline().decode(errors="replace").strip()) != "done":
        if not line:
            box.exit_code(5)
            raise SandboxError(one_line(box.errors().strip().rpartition("\n")[2], 200) or "it did not start")
        faults.append(line)
    return faults


def _reaches(box: Sandbox, port: int) -> bool:
    try:
        box.connect(port).close()
    except OSError:
        return False
    return True
