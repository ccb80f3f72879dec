"""An installation only ever runs in a Linux sandbox, so on another host it gets Linux's binaries."""

import platform
import sys

_NEWEST_GLIBC_MINOR, _OLDEST_GLIBC_MINOR = 36, 17


def npm_flags(host: str = sys.platform) -> list[str]:
    return [] if host == "linux" else ["--os=linux", "--libc=glibc"]


def pip_flags(host: str = sys.platform) -> list[str]:
    if host == "linux":
        return []
    machine = "aarch64" if platform.machine().lower() in ("arm64", "aarch64") else "x86_64"
    tags = [f"manylinux_2_{minor}" for minor in range(_NEWEST_GLIBC_MINOR, _OLDEST_GLIBC_MINOR - 1, -1)]
    return [f"--platform={tag}_{machine}" for tag in (*tags, "manylinux2014")]
