"""gVisor: the server's system calls are answered by a kernel of its own, which also logs them."""

import json
from typing import Any

import msgspec

from vetmark._sandbox.backends.interface import Backend, Running
from vetmark._sandbox.backends.namespaces import (
    HOST_NAME,
    Binding,
    Launched,
    port_blind_spots,
    stage,
    system_program,
)
from vetmark._sandbox.backends.unpacked import as_process, why_not_runnable
from vetmark._sandbox.inside.stage import PRIVATE, ROOT, TRACE
from vetmark._sandbox.plan import Limits, Plan
from vetmark._sandbox.watch.gvisor_log import TRACED_CALLS, GVisorLogReader
from vetmark._sandbox.watch.log import EventLog
from vetmark._sandbox.watch.sink import Sink

_OPTIONS = (
    *("--rootless", "--ignore-cgroups", f"--root={PRIVATE}/state"),
    # The "host" is the launcher's network namespace, which holds nothing but the sink.
    "--network=host",
    *("--strace", f"--strace-syscalls={','.join(TRACED_CALLS)}", f"--debug-log={TRACE}", "--debug-log-format=json"),
)
# gVisor's kernel and file server have threads of their own, and it keeps a few on the host for each of the server's.
_OWN_TASKS = 256
_TASKS_EACH = 4


class GVisor(Backend):
    name = "gvisor"
    title = "gVisor"
    remedy = "it needs runsc (apt install runsc nftables) and unprivileged user namespaces"

    def blind_spots(self) -> tuple[str, ...]:
        return ("files opened through a link that the package ships", *port_blind_spots())

    def missing(self, plan: Plan) -> str:
        return why_not_runnable(plan) or ("" if system_program("runsc") else "runsc is not installed")

    def start(self, plan: Plan, limits: Limits, log: EventLog, sink: Sink) -> Running:
        order, bindings = stage(plan := as_process(plan))
        order.keep_private("config.json", json.dumps(_bundle(plan, limits, bindings)).encode())
        order.command = [system_program("runsc") or "runsc", *_OPTIONS, "run", f"--bundle={PRIVATE}", "server"]
        on_host = msgspec.structs.replace(limits, processes=_TASKS_EACH * limits.processes + _OWN_TASKS)
        order.rlimits = {"RLIMIT_NPROC": on_host.processes + _OWN_TASKS, "RLIMIT_CORE": 0}
        return Launched(order, on_host, sink, GVisorLogReader(log, sink, plan))


def _bundle(plan: Plan, limits: Limits, bindings: list[Binding]) -> dict[str, Any]:
    mounts = [
        {"destination": path, "source": source, "type": "bind", "options": ["rbind", "rw" if writable else "ro"]}
        for source, path, writable in bindings
    ]
    rlimits = {"RLIMIT_NOFILE": limits.open_files, "RLIMIT_FSIZE": limits.disk}
    return {
        "ociVersion": "1.0.0",
        "hostname": HOST_NAME,
        "root": {"path": ROOT, "readonly": True},
        "mounts": [{"destination": "/proc", "source": "proc", "type": "proc"}, *mounts],
        "process": {
            "args": plan.command,
            "env": [f"{name}={value}" for name, value in plan.environment.items()],
            "cwd": plan.directory,
            # The only user that the files can belong to. On the host it is an ordinary one.
            "user": {"uid": 0, "gid": 0},
            "capabilities": {},
            "noNewPrivileges": True,
            "rlimits": [{"type": name, "soft": value, "hard": value} for name, value in rlimits.items()],
        },
        "linux": {"namespaces": [{"type": kind} for kind in ("pid", "ipc", "uts", "mount")]},
    }
