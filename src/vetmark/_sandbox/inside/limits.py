"""Measures a whole sandbox against its limits. The kernel's own limits are for one process at a time."""

import contextlib
import os

POLL_SECONDS = 0.05


def broken_limit(limits: dict[str, int], disks: list[str]) -> str:
    """The name of a limit that the processes in /proc, or the files on `disks`, have reached."""
    tasks = memory = 0
    for process in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{process}/status", "rb") as status:
            for line in status:
                if line.startswith(b"Threads:"):
                    tasks += int(line.split()[1])
                elif line.startswith((b"RssAnon:", b"RssShmem:", b"VmSwap:")):
                    memory += int(line.split()[1]) * 1024
    if tasks >= limits["processes"]:
        return "processes"
    usage = [os.statvfs(disk) for disk in disks]
    used = sum((disk.f_blocks - disk.f_bavail) * disk.f_frsize for disk in usage)
    if used >= limits["disk"] or not all(disk.f_favail for disk in usage):
        return "disk"
    return "memory" if memory > limits["memory"] else ""
