"""bubblewrap, watched by strace from outside."""

import os

from vetmark._sandbox.backends.interface import Backend, Running
from vetmark._sandbox.backends.namespaces import (
    HOST_NAME,
    USER_ID,
    Binding,
    Launched,
    port_blind_spots,
    stage,
    system_program,
)
from vetmark._sandbox.backends.seccomp import system_call_filter
from vetmark._sandbox.backends.unpacked import as_process, why_not_runnable
from vetmark._sandbox.inside.stage import ROOT, TRACE
from vetmark._sandbox.plan import Limits, Plan
from vetmark._sandbox.watch.log import EventLog
from vetmark._sandbox.watch.sink import Sink
from vetmark._sandbox.watch.strace import STRACE_OPTIONS, StraceReader

_OPTIONS_DESCRIPTOR, _FILTER_DESCRIPTOR = 100, 101
# The keeper stops a server at its limit, which it only sees reached if the kernel's own lies higher.
_HEADROOM = 16
# The network namespace is the launcher's, which holds nothing but the sink.
_ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--disable-userns", "--cap-drop", "ALL", "--die-with-parent", "--new-session"),
    *("--uid", str(USER_ID), "--gid", str(USER_ID), "--hostname", HOST_NAME),
)


class Bubblewrap(Backend):
    name = title = "bubblewrap"
    remedy = "it needs version 0.8 or later (apt install bubblewrap strace nftables) and unprivileged user namespaces"

    def blind_spots(self) -> tuple[str, ...]:
        untraced = () if system_program("strace") else ("files and child processes (install strace)",)
        return (*untraced, *port_blind_spots())

    def missing(self, plan: Plan) -> str:
        return why_not_runnable(plan) or ("" if system_program("bwrap") else "bwrap is not installed")

    def start(self, plan: Plan, limits: Limits, log: EventLog, sink: Sink) -> Running:
        order, bindings = stage(plan := as_process(plan))
        options = [*_ISOLATION, *_file_system(bindings), "--chdir", plan.directory]
        for name, value in plan.environment.items():
            options += ["--setenv", name, value]
        if seccomp := system_call_filter():
            order.descriptors.append((_FILTER_DESCRIPTOR, order.keep_private("filter", seccomp)))
            options += ["--seccomp", str(_FILTER_DESCRIPTOR)]
        # In a file, the options stay out of the host's process list.
        packed = b"".join(os.fsencode(option) + b"\0" for option in options)
        order.descriptors.append((_OPTIONS_DESCRIPTOR, order.keep_private("options", packed)))

        strace = system_program("strace")
        tracer = [strace, *STRACE_OPTIONS, "-o", TRACE] if strace else []
        bwrap = system_program("bwrap") or "bwrap"
        order.command = [*tracer, bwrap, "--args", str(_OPTIONS_DESCRIPTOR), "--", *plan.command]
        order.rlimits = {
            "RLIMIT_NPROC": limits.processes + _HEADROOM,
            "RLIMIT_NOFILE": limits.open_files,
            "RLIMIT_FSIZE": limits.disk,
            "RLIMIT_CORE": 0,
        }
        reader = StraceReader(log, sink, plan) if strace else None
        return Launched(order, limits, sink, reader)


def _file_system(bindings: list[Binding]) -> list[str]:
    options = ["--bind", ROOT, "/", "--proc", "/proc", "--dev", "/dev"]
    for binding in bindings:
        options += ["--bind" if binding.writable else "--ro-bind", binding.source, binding.path]
    return [*options, "--remount-ro", "/dev", "--remount-ro", "/"]
