"""What every back end does."""

import socket
import subprocess
import sys
from abc import ABC, abstractmethod

from vetmark._sandbox.plan import Limits, Plan
from vetmark._sandbox.watch.log import EventLog
from vetmark._sandbox.watch.sink import Sink
from vetmark.errors import VetmarkError


class SandboxError(VetmarkError):
    """No sandbox could be built, so nothing was run."""


class Running(ABC):
    """A started sandbox."""

    process: subprocess.Popen[bytes]
    """Its standard streams, unbuffered, and its exit code are the server's."""
    blind_spots: tuple[str, ...] = ()
    """What cannot be observed in this sandbox, beyond its back end's own blind spots."""
    traces: bool = False
    """Whether files, programs and connections are seen."""

    @abstractmethod
    def connect(self, port: int, timeout: float) -> socket.socket:
        """A connection to a port on the sandbox's loopback. Raises OSError."""

    @abstractmethod
    def socket_tables(self) -> str:
        """The sandbox's /proc/net/tcp and tcp6."""

    @abstractmethod
    def broken_limit(self) -> str:
        """The field of `Limits` for which the sandbox was stopped, if it was."""

    def disk_used(self) -> int:
        """In bytes, or 0 where that cannot be told."""
        return 0

    @abstractmethod
    def stop(self) -> None:
        """Returns once nothing of the sandbox is left."""


class Backend(ABC):
    name: str
    title: str
    remedy: str
    """What to install."""
    runs_on_this_system = sys.platform == "linux"

    @abstractmethod
    def blind_spots(self) -> tuple[str, ...]:
        """What it cannot observe on this machine."""

    @abstractmethod
    def missing(self, plan: Plan) -> str:
        """What this machine lacks to run the plan, found without running anything hostile. Empty if nothing."""

    @abstractmethod
    def start(self, plan: Plan, limits: Limits, log: EventLog, sink: Sink) -> Running:
        """Raises SandboxError."""
