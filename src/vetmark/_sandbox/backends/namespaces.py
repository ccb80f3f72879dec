"""The auditor's side of the launcher, which bubblewrap and gVisor share."""

import contextlib
import json
import os
import posixpath
import selectors
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgspec

from vetmark._sandbox import inside
from vetmark._sandbox.backends.interface import Running, SandboxError
from vetmark._sandbox.backends.unpacked import around, holds
from vetmark._sandbox.inside.stage import CATCH_ALL_PORT, PRIVATE, ROOT, SCRATCH, SHOWN
from vetmark._sandbox.layout import Layout, Mount, file_order, lay_out, within
from vetmark._sandbox.plan import Limits, Placed, Plan
from vetmark._sandbox.watch.sink import Sink
from vetmark._sandbox.watch.trace import TraceReader

USER_ID = 1000
HOST_NAME = "workstation"

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
_SYSTEM_SETTINGS = ("alternatives", "fonts", "ld.so.cache", "mime.types", "os-release", "protocols", "services")
# Settings, data and sources that lie among programs: a registry's token, a database, the user's own project.
_NO_PROGRAMS = ("etc", "var", "src", "home")
_GENERATED = {
    "/etc/passwd": f"root:x:0:0:root:/root:/bin/sh\nuser:x:{USER_ID}:{USER_ID}:User:/home/user:/bin/sh\n",
    "/etc/group": f"root:x:0:\nuser:x:{USER_ID}:\n",
    "/etc/hosts": f"127.0.0.1 localhost {HOST_NAME}\n::1 localhost\n",
    "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    "/etc/machine-id": "0123456789abcdef" * 2 + "\n",
}
_BOOTSTRAP = "import sys; sys.path.append(sys.argv.pop(1)); from inside.launcher import main; main()"
_ORIGINAL_DESTINATION = 80
_SET_UP_SECONDS = 120
_TWO_PORTS_ONLY = "traffic to ports other than 80 and 443"


class Binding(NamedTuple):
    source: str
    path: str
    writable: bool = False


@dataclass
class Order:
    """What the launcher is to build and run."""

    command: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=lambda: [ROOT, PRIVATE])
    copies: list[tuple[str, str]] = field(default_factory=list)
    files: list[dict[str, Any]] = field(default_factory=list)
    descriptors: list[tuple[int, str]] = field(default_factory=list)
    rlimits: dict[str, int] = field(default_factory=dict)

    def place(self, root: str, relative: str, file: Placed) -> str:
        self.files.append(file_order(root, relative, file))
        return f"{root}/{relative}"

    def keep_private(self, name: str, content: bytes) -> str:
        """Stores a file where the back end can read it and the server cannot."""
        return self.place(PRIVATE, name, Placed(name, content))


def system_program(name: str) -> str | None:
    return shutil.which(name, path=os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"]))


def port_blind_spots() -> tuple[str, ...]:
    return () if system_program("nft") else (f"{_TWO_PORTS_ONLY} (install nftables)",)


def stage(plan: Plan) -> tuple[Order, list[Binding]]:
    """The order that stages a plan's files, and what the back end must bind over `ROOT`, parents first."""
    order = Order()
    if plan.unpacked:
        return order, _stage_image(order, lay_out(plan), plan.unpacked.root)
    system = [path for path in (*_SYSTEM, *(f"/etc/{name}" for name in _SYSTEM_SETTINGS)) if os.path.exists(path)]
    links = [Placed(path, link_to=os.readlink(path)) for path in system if path in _SYSTEM and os.path.islink(path)]
    bindings = [Binding(os.path.realpath(path), path) for path in system if path not in (link.path for link in links)]
    shown = tuple(path for path in plan.shown if not within(str(path), system))
    layout = lay_out(msgspec.structs.replace(plan, shown=shown))
    bindings += _stage_mounts(order, layout)
    order.folders.append(empty := f"{PRIVATE}/empty")
    bindings += [Binding(empty, path) for path in _hidden_folders(plan)]
    for file in (*_generated(), *(file for file in layout.loose if not within(file.path, system)), *links):
        order.place(ROOT, file.path.lstrip("/"), file)
    return order, bindings


def _stage_image(order: Order, layout: Layout, root: Path) -> list[Binding]:
    """The image's files take the place of the host's. A writable folder starts with what the image has in it."""
    order.shown.append(str(root))
    files = {file.path: file for file in (*_generated(), *layout.loose)}
    covers = [file for file in files.values() if file.link_to is None and holds(root, file.path) == "file"]
    loose = [file for file in files.values() if file not in covers]
    mounts = tuple(
        Mount(each.path, "copy", root / each.path[1:]) if holds(root, each.path) == "folder" else each
        for each in layout.mounts
    )
    added = [*(file.path for file in loose), *(each.path for each in mounts if each.kind != "copy"), "/dev", "/proc"]
    bindings = []
    for path, link in around(root, added):
        if link:
            order.place(ROOT, path[1:], Placed(path, link_to=link))
        else:
            bindings.append(Binding(f"{SHOWN}/0{path}", path))
    for file in loose:
        order.place(ROOT, file.path.lstrip("/"), file)
    return bindings + _stage_mounts(order, layout._replace(mounts=mounts, covers=(*layout.covers, *covers)))


def _generated() -> list[Placed]:
    return [Placed(path, text.encode()) for path, text in _GENERATED.items()]


def _stage_mounts(order: Order, layout: Layout) -> list[Binding]:
    bindings = []
    for number, mount in enumerate(layout.mounts):
        staged, scratch = f"{SHOWN}/{len(order.shown)}", f"{SCRATCH}/{number}"
        if mount.source:
            order.shown.append(str(mount.source))
        if mount.kind == "copy":
            order.copies.append((staged, scratch))
        if mount.kind != "shown":
            order.folders.append(scratch)
        bindings.append(Binding(staged, mount.path) if mount.kind == "shown" else Binding(scratch, mount.path, True))
    for number, file in layout.seeds:
        order.place(f"{SCRATCH}/{number}", posixpath.relpath(file.path, layout.mounts[number].path), file)
    for number, file in enumerate(layout.covers):
        bindings.append(Binding(order.place(PRIVATE, f"cover-{number}", file), file.path))
    return bindings


def _hidden_folders(plan: Plan) -> list[str]:
    """Those under `/usr` and the interpreter's prefix, unless the server itself lies there."""
    own_prefix = plan.interpreter and plan.interpreter.parent.parent
    prefixes = {Path("/usr"), Path("/usr/local"), *(path for path in plan.shown if path == own_prefix)}
    folders = {prefix / name for prefix in prefixes for name in _NO_PROGRAMS}
    real = (folder for folder in folders if os.path.isdir(folder) and folder.resolve() == folder)
    return sorted(str(folder) for folder in real if not any(path.is_relative_to(folder) for path in plan.shown))


class Launched(Running):
    def __init__(self, order: Order, limits: Limits, sink: Sink, trace: TraceReader | None) -> None:
        self._sink, self._trace, self._limit = sink, trace, ""
        self._control_lock = threading.Lock()
        self._control, far_end = socket.socketpair()
        verdict_out, verdict_in = os.pipe()
        self._verdict = open(verdict_out, "rb")  # noqa: SIM115
        with far_end, open(verdict_in, "wb"), _in_nameless_file(order, limits) as order_file:
            passed = (far_end.fileno(), order_file.fileno(), verdict_in)
            command = [sys.executable, "-I", "-S", "-c", _BOOTSTRAP, str(Path(inside.__path__[0]).parent)]
            # The environment is left behind here, as a later clearing would leave it readable in /proc.
            self.process = subprocess.Popen(
                [*command, *map(str, passed)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                env={name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ},
                pass_fds=passed,
                start_new_session=True,
            )
        self._control.settimeout(_SET_UP_SECONDS)
        try:
            every_port, descriptors, _, _ = socket.recv_fds(self._control, 1, 8, socket.MSG_CMSG_CLOEXEC)
        except TimeoutError:
            every_port, descriptors = b"", []
        if not descriptors:
            self._control.close()
            self._verdict.close()
            self.process.kill()
            complaint = self.process.communicate()[1].decode(errors="replace").strip()
            raise SandboxError(complaint.rpartition("\n")[2] or "the sandbox's launcher did not start")

        self.traces = trace is not None
        if every_port != b"1" and not port_blind_spots():
            self.blind_spots = (f"{_TWO_PORTS_ONLY} (the kernel refused the nftables rule)",)
        self._watcher = threading.Thread(target=self._watch, args=descriptors, daemon=True)
        self._watcher.start()

    def _watch(self, trace_pipe: int, name_socket: int, *listeners: int) -> None:
        """Runs until the keeper's end of the trace pipe closes, which is when the sandbox has ended."""
        with contextlib.ExitStack() as stack, selectors.DefaultSelector() as selector:
            handlers: dict[int, Callable[[socket.socket], None]] = dict.fromkeys(listeners, self._accept)
            for descriptor, handler in {**handlers, name_socket: self._answer}.items():
                opened = stack.enter_context(socket.socket(fileno=descriptor))
                opened.setblocking(False)
                selector.register(opened, selectors.EVENT_READ, (handler, opened))
            stack.callback(os.close, trace_pipe)
            selector.register(trace_pipe, selectors.EVENT_READ)
            if self._trace:
                stack.enter_context(self._trace.reading(trace_pipe))
            tracing = True
            while ready := selector.select(None if tracing else 0):
                for key, _ in ready:
                    if key.data:
                        with contextlib.suppress(OSError):
                            key.data[0](key.data[1])
                    elif not (self._trace and self._trace.drain()):
                        selector.unregister(trace_pipe)
                        tracing = False

    def _accept(self, listener: socket.socket) -> None:
        connection, _ = listener.accept()
        address, port = connection.getsockname()
        if port == CATCH_ALL_PORT:
            with contextlib.suppress(OSError):
                (port,) = struct.unpack_from("!2xH", connection.getsockopt(socket.SOL_IP, _ORIGINAL_DESTINATION, 16))
        self._sink.accept(connection, address, port)

    def _answer(self, names: socket.socket) -> None:
        datagram, sender = names.recvfrom(65535)
        if answer := self._sink.answer(datagram):
            names.sendto(answer, sender)

    def connect(self, port: int, timeout: float) -> socket.socket:
        try:
            return self._connect(socket.AF_INET, ("127.0.0.1", port), timeout)
        except ConnectionRefusedError:
            if f":{port:04X} " not in self._table("tcp6"):
                raise
            return self._connect(socket.AF_INET6, ("::1", port), timeout)

    def _connect(self, family: int, address: tuple[str, int], timeout: float) -> socket.socket:
        with self._control_lock:
            self._control.send(bytes([family]))
            descriptors = socket.recv_fds(self._control, 1, 1, socket.MSG_CMSG_CLOEXEC)[1]
        if not descriptors:
            raise ConnectionAbortedError("the sandbox has ended")
        connection = socket.socket(fileno=descriptors[0])
        try:
            connection.settimeout(timeout)
            connection.connect(address)
        except OSError:
            connection.close()
            raise
        return connection

    def socket_tables(self) -> str:
        return self._table("tcp") + self._table("tcp6")

    def _table(self, name: str) -> str:
        try:
            return Path(f"/proc/{self.process.pid}/net/{name}").read_text() if self.process.poll() is None else ""
        except OSError:
            return ""

    def broken_limit(self) -> str:
        if not self._verdict.closed and self.process.poll() is not None:
            with self._verdict:
                self._limit = self._verdict.read().decode()
        return self._limit

    def disk_used(self) -> int:
        try:
            disk = os.statvfs(f"/proc/{self.process.pid}/root{SCRATCH}")
        except OSError:
            return 0
        return (disk.f_blocks - disk.f_bavail) * disk.f_frsize

    def stop(self) -> None:
        with contextlib.suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)
        with self._control_lock:
            self._control.close()
        self.process.wait()
        self._watcher.join()
        self.broken_limit()


def _in_nameless_file(order: Order, limits: Limits) -> BinaryIO:
    """Not `os.memfd_create`, which Pythons that are built for old systems lack, such as conda's."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    extras = {"limits": msgspec.structs.asdict(limits), "nft": system_program("nft")}
    file.write(json.dumps({**vars(order), **extras}).encode())
    file.seek(0)
    return file
