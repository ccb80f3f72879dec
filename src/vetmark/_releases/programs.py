"""Runs the user's own npm, pip and git, away from any folder whose settings could steer them."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from vetmark._untrusted.batch_files import is_batch_file, without_shell
from vetmark._untrusted.digest import digest
from vetmark.errors import InputError

TIME_LIMIT_SECONDS = 900

_LOGIN = re.compile(r"(?<=://)[^/\s@]+@")
_REGISTRY_VARIABLE = re.compile(
    r"npm_config_(.*registry|userconfig)|(pip|uv)_(.*index.*|find_links|config_file)", re.IGNORECASE
)


def find_program(name: str, needed_for: str) -> str:
    folders = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    found = shutil.which(name, path=folders)
    if found and is_batch_file(found):
        found = shutil.which(f"{name}.exe", path=folders) or found
    if not found or not os.path.isabs(found):
        raise InputError(f"{name} is not installed, and {needed_for} needs it")
    return found


def run(
    command: Sequence[str | Path], cwd: Path, environment: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    name = Path(command[0]).name
    try:
        return subprocess.run(
            without_shell(list(map(str, command))),
            cwd=cwd,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIME_LIMIT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"{name} did not finish within {TIME_LIMIT_SECONDS // 60} minutes") from None
    except OSError as error:
        raise InputError(f"{name} could not be started: {error.strerror}") from error


def without_logins(text: str) -> str:
    return _LOGIN.sub("", text)


def brief(text: str) -> str:
    """A program's complaint, as part of one line of ours."""
    return " ".join(without_logins(text).split())[:400]


def registry_mark(ecosystem: str) -> str:
    """Changes when the environment names another registry, where the same name may be another package."""
    prefixes = ("npm_",) if ecosystem == "npm" else ("pip_", "uv_")
    names = (name for name in os.environ if name.lower().startswith(prefixes) and _REGISTRY_VARIABLE.fullmatch(name))
    return digest({name: os.environ[name] for name in names})[:16]
