"""Docker or Podman: for images, and for systems with no Linux namespaces of their own."""

import contextlib
import itertools
import json
import posixpath
import queue
import secrets
import socket
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import IO, Any, cast

import msgspec

from vetmark._sandbox import inside
from vetmark._sandbox.backends.engine import Engine, find_engine, relay_image, server_image
from vetmark._sandbox.backends.interface import Backend, Running, SandboxError
from vetmark._sandbox.inside import channels
from vetmark._sandbox.layout import Layout, can_stand_in, file_order, inside_path, lay_out
from vetmark._sandbox.plan import Limits, Placed, Plan
from vetmark._sandbox.watch.log import EventLog
from vetmark._sandbox.watch.sink import Sink
from vetmark._untrusted.escape import one_line

_NOBODY = "65534:65534"
_RELAY_FOLDER = "/opt/relay"
_RELAY_TASKS = 64
_BOOTSTRAP = f"import sys; sys.path.append('{_RELAY_FOLDER}'); from inside.relay import main; main()"
_HOSTS = Placed("/etc/hosts", b"127.0.0.1 localhost\n::1 localhost\n")
# Both engines would hand the user's proxy settings, passwords and all, to the container.
_NO_PROXIES = {case(f"{kind}_proxy"): "" for kind in ("http", "https", "ftp", "all", "no") for case in (str, str.upper)}
_ANSWER_SECONDS = 60


class Container(Backend):
    name = "container"
    title = "Docker or Podman"
    remedy = "it needs Docker or Podman, running, and pulls no image itself"
    runs_on_this_system = True

    def blind_spots(self) -> tuple[str, ...]:
        return ("files, child processes, or traffic to bare addresses and to ports other than 80 and 443",)

    def missing(self, plan: Plan) -> str:
        if plan.unpacked and not plan.unpacked.engine_id:
            return "it runs only an image that its engine holds; load it, and audit docker:REFERENCE"
        return find_engine(plan)[1]

    def start(self, plan: Plan, limits: Limits, log: EventLog, sink: Sink) -> Running:
        engine, lacking = find_engine(plan)
        if not engine:
            raise SandboxError(lacking)
        return _Containers(engine, server_image(plan), _with_own_interpreter(plan), limits, sink)


def _with_own_interpreter(plan: Plan) -> Plan:
    """The plan with the image's Python or Node in place of the host's."""
    if not plan.interpreter:
        return plan
    real = plan.interpreter.resolve()
    shown = tuple(path for path in plan.shown if can_stand_in(inside_path(path)) and not real.is_relative_to(path))
    own = "node" if plan.runtime == "node" else "python3"
    command = (own, *plan.command[1:]) if plan.command[0] in (str(plan.interpreter), "python") else plan.command
    packages = {"PYTHONUSERBASE": inside_path(plan.interpreter.parent.parent)} if plan.runtime == "python" else {}
    return msgspec.structs.replace(plan, shown=shown, command=command, environment=plan.environment | packages)


def _mount(kind: str, path: str, source: object = None, *options: str) -> list[str]:
    if any(character in f"{path}{source or ''}" for character in ',"\n'):
        raise SandboxError(f"a container cannot be given the path {one_line(path, 80)}")
    fields = [f"type={kind}", *([f"source={source}"] if source else []), f"destination={path}", *options]
    return ["--mount", ",".join(fields)]


class _Containers(Running):
    """The relay's container, and the server's, which joins its network, processes and writable folders."""

    def __init__(self, engine: Engine, image: str, plan: Plan, limits: Limits, sink: Sink) -> None:
        self._engine, self._sink, self._limits, self._limit = engine, sink, limits, ""
        self._relay_name, self._server_name = (f"vetmark-{secrets.token_hex(6)}-{end}" for end in ("relay", "server"))
        self._numbers = itertools.count(2, 2)
        self._answers: dict[int, queue.SimpleQueue[bytes]] = {}
        self._dialled: dict[int, socket.socket] = {}
        self._ready = threading.Event()
        with contextlib.ExitStack() as stack:
            self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="vetmark-")))
            layout = lay_out(msgspec.structs.replace(plan, files=(_HOSTS, *plan.files)))
            server_options = self._server_options(plan, layout)
            self._start_relay(layout, stack)
            self.process = self._run(self._server_name, [*server_options, image, *plan.command], bufsize=0)
            self._clean_up = stack.pop_all()

    def _run(self, name: str, arguments: list[str], bufsize: int = -1) -> subprocess.Popen[bytes]:
        limits, tasks = self._limits, self._limits.processes + _RELAY_TASKS
        options = ["--rm", "--interactive", "--pull", "never", "--name", name, "--log-driver", "none", "--read-only"]
        options += ["--cap-drop", "ALL", "--security-opt", "no-new-privileges", "--pids-limit", str(tasks)]
        options += ["--memory", str(2 * limits.memory), "--ulimit", f"nofile={limits.open_files}:{limits.open_files}"]
        options += ["--ulimit", f"nproc={8 * tasks}:{8 * tasks}", "--ulimit", "core=0:0"]
        if self._engine.name == "podman":
            options += ["--read-only-tmpfs=false", "--image-volume", "ignore", "--http-proxy=false", "--no-hosts"]
        pipe = subprocess.PIPE
        command = [*self._engine.command, "run", *options, *arguments]
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=bufsize, start_new_session=True)

    def _start_relay(self, layout: Layout, stack: contextlib.ExitStack) -> None:
        options = ["--network", "none", "--user", "0:0", "--cap-add", "NET_BIND_SERVICE", "--entrypoint", "python3"]
        options += _mount("bind", f"{_RELAY_FOLDER}/inside", inside.__path__[0], "readonly")
        order: dict[str, Any] = {"folders": [], "copies": [], "limits": msgspec.structs.asdict(self._limits)}
        memory = ("volume-opt=type=tmpfs", "volume-opt=device=tmpfs", f"volume-opt=o=size={self._limits.disk}")
        for number, mount in enumerate(layout.mounts):
            if mount.kind != "shown":
                options += _mount("volume", mount.path, None, *memory)
                order["folders"].append(mount.path)
            if mount.kind == "copy":
                options += _mount("bind", f"{_RELAY_FOLDER}/{number}", mount.source, "readonly")
                order["copies"].append((f"{_RELAY_FOLDER}/{number}", mount.path))
        roots = [(layout.mounts[number].path, file) for number, file in layout.seeds]
        order["files"] = [file_order(root, posixpath.relpath(file.path, root), file) for root, file in roots]

        self._relay = self._run(self._relay_name, [*options, relay_image(), "-I", "-S", "-B", "-c", _BOOTSTRAP])
        self._link = channels.Channels(cast(IO[bytes], self._relay.stdout), cast(IO[bytes], self._relay.stdin))
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        stack.callback(self._stop_relay)
        self._link.send(channels.ORDER, 0, json.dumps(order).encode())
        if not self._ready.wait(_ANSWER_SECONDS):
            raise SandboxError(f"{self._engine.name} did not start a container in {_ANSWER_SECONDS} s")
        if self._limit == "gone":
            complaint = cast(IO[bytes], self._relay.stderr).read().decode(errors="replace").strip()
            raise SandboxError(one_line(complaint.rpartition("\n")[2], 200))

    def _server_options(self, plan: Plan, layout: Layout) -> list[str]:
        relay = f"container:{self._relay_name}"
        options = ["--network", relay, "--pid", relay, "--volumes-from", self._relay_name]
        if not plan.image:
            options += ["--user", _NOBODY, "--workdir", plan.directory, "--entrypoint="]
        elif plan.entrypoint:
            options.append(f"--entrypoint={plan.entrypoint}")
        for mount in layout.mounts:
            options += _mount("bind", mount.path, mount.source, "readonly") if mount.kind == "shown" else []
        for number, file in enumerate(file for file in (*layout.covers, *layout.loose) if file.link_to is None):
            (source := self._folder / str(number)).write_bytes(file.content)
            source.chmod(0o755 if file.executable else 0o644)
            options += _mount("bind", file.path, source, "readonly")
        for name, value in {**(_NO_PROXIES if self._engine.name == "docker" else {}), **plan.environment}.items():
            options += ["--env", f"{name}={value}"]
        return options

    def _listen(self) -> None:
        for kind, channel, payload in self._link.messages():
            if kind == channels.READY:
                self._ready.set()
            elif kind == channels.LIMIT:
                self._limit = payload.decode()
            elif kind == channels.DATAGRAM and (answer := self._sink.answer(payload)):
                self._link.send(channels.DATAGRAM, channel, answer)
            elif kind == channels.ACCEPTED:
                near, far = socket.socketpair()
                self._link.attach(channel, near)
                self._sink.accept(far, *json.loads(payload))
            elif kind == channels.ANSWER and channel in self._answers:
                if payload and channel in self._dialled:
                    self._link.attach(channel, self._dialled.pop(channel))
                self._answers.pop(channel).put(payload)
        self._limit = self._limit or "gone"
        self._ready.set()
        for waiting in list(self._answers.values()):
            waiting.put(b"")

    def _ask(self, kind: int, channel: int, payload: bytes, timeout: float) -> bytes:
        answer = self._answers[channel] = queue.SimpleQueue()
        self._link.send(kind, channel, payload)
        try:
            return b"" if self._limit else answer.get(timeout=timeout)
        except queue.Empty:
            return b""

    def connect(self, port: int, timeout: float) -> socket.socket:
        channel = next(self._numbers)
        self._dialled[channel], far = socket.socketpair()
        if not self._ask(channels.DIAL, channel, str(port).encode(), timeout):
            self._dialled.pop(channel, far).close()
            far.close()
            raise ConnectionRefusedError(f"nothing listens on port {port}")
        far.settimeout(timeout)
        return far

    def socket_tables(self) -> str:
        return self._ask(channels.TABLES, next(self._numbers), b"", _ANSWER_SECONDS).decode()

    def broken_limit(self) -> str:
        return self._limit

    def stop(self) -> None:
        self._clean_up.close()
        self.process.kill()
        self.process.wait()

    def _stop_relay(self) -> None:
        with contextlib.suppress(OSError):
            cast(IO[bytes], self._relay.stdin).close()
        for name in (self._server_name, self._relay_name):
            self._engine.ask("rm", "--force", "--volumes", name)
        self._relay.kill()
        self._listener.join()
        with contextlib.suppress(OSError), self._relay:
            pass
