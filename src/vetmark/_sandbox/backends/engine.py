"""The Docker or Podman command line, and the images that it already has. Nothing is ever pulled."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from vetmark._sandbox.plan import Plan
from vetmark._untrusted.escape import one_line

IMAGE_VARIABLE = "VETMARK_SANDBOX_IMAGE"

_ANSWER_SECONDS = 60
_REFERENCE = re.compile(r"[A-Za-z0-9][\w./:@-]*")


class Engine(NamedTuple):
    name: str
    command: tuple[str, ...]

    def ask(self, *arguments: str) -> str:
        """What went wrong. Empty if nothing did."""
        try:
            done = subprocess.run(
                [*self.command, *arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=_ANSWER_SECONDS
            )
        except (OSError, subprocess.TimeoutExpired):
            return f"{self.name} does not answer"
        return one_line(done.stderr.decode(errors="replace"), 120) or "it failed" if done.returncode else ""

    def lacks(self, plan: Plan) -> str:
        for image in dict.fromkeys((relay_image(), server_image(plan))):
            if not _REFERENCE.fullmatch(image):
                return f"{one_line(image, 80)} is not the name of an image"
            if self.ask("image", "inspect", image):
                return f"the image {image} is not on this machine ({self.name} pull {image})"
        return ""


def find_engine(plan: Plan) -> tuple[Engine | None, str]:
    """The first engine that runs and has the plan's images, or else what is lacking."""
    engines = [engine_at(name, path) for name in ("podman", "docker") if (path := shutil.which(name))]
    problems: list[str] = []
    for engine in engines:
        if not (lacking := engine.lacks(plan)):
            return engine, ""
        if engine.ask("version"):
            problems.append(f"{engine.name} is installed, but its engine is not running")
        else:
            problems.insert(0, lacking)
    return None, problems[0] if problems else "neither is installed"


def engine_at(name: str, path: str) -> Engine:
    options: list[str] = []
    if name == "podman" and sys.platform == "linux":
        if not Path("/run/systemd/system").exists():
            options += ["--cgroup-manager", "cgroupfs", "--events-backend", "none"]
        # crun refuses a machine that mixes both versions of cgroups.
        if Path("/sys/fs/cgroup/unified").exists() and Path("/usr/sbin/runc").exists():
            options += ["--runtime", "runc"]
    return Engine(name, (path, *options))


def relay_image() -> str:
    return os.environ.get(IMAGE_VARIABLE) or f"python:{sys.version_info.major}.{sys.version_info.minor}-slim"


def server_image(plan: Plan) -> str:
    if image := plan.image or os.environ.get(IMAGE_VARIABLE):
        return image
    if plan.runtime == "node":
        return "node:lts-slim"
    # An environment's packages suit only the Python that it was made for.
    libraries = sorted(plan.interpreter.parent.parent.glob("lib/python3.*")) if plan.interpreter else []
    return f"python:{libraries[0].name.removeprefix('python')}-slim" if libraries else relay_image()
