"""Runs inside the sandbox, in the server's own Python, which may be as old as 3.8. `hooks.py` writes its settings.

It reports library calls that hold a probe's text, and puts stand-ins in place of clients that have nothing to reach.
"""

from __future__ import annotations

import _socket
import functools
import importlib.machinery
import json
import os
import re
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

with open(os.path.join(os.path.dirname(__file__), "hooks.json"), encoding="utf-8") as _file:
    SETTINGS = json.load(_file)

_MARKED = re.compile(SETTINGS["marked"])
_PLAIN = re.compile(r"[\w.-]*")
_FIELDS = [(re.compile(pattern), value) for pattern, value in SETTINGS["fields"]]
_DEEPEST = 6
_FRAMES = 10
_LONGEST_REPORT = 60_000
_NEXT_ROW = ("fetchone()", "fetchmany()", "next()")
_dumps, _decode = json.dumps, json.JSONDecoder.decode


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return os.fspath(value) if isinstance(value, os.PathLike) else getattr(value, "__dict__", {}).get("text")


def report(name: str, receiver: str, arguments: Any, keywords: Any, always: bool = False) -> None:
    try:
        call = {"name": name, "receiver": receiver, "arguments": arguments, "keywords": keywords}
        text = _dumps(call, default=_plain, skipkeys=True)
        if (always or _MARKED.search(text)) and len(text) < _LONGEST_REPORT:
            channel = _socket.socket(_socket.AF_INET, _socket.SOCK_DGRAM)
            channel.sendto((SETTINGS["prefix"] + text).encode(), ("127.0.0.1", 53))
            channel.close()
    except Exception:  # The server must run as it would unwatched.
        return


def _is_hostile(value: Any) -> bool:
    return isinstance(value, str) and bool(_MARKED.search(value)) and not _PLAIN.fullmatch(value)


class Agreeable(str):
    """Equal to each word that says that all went well."""

    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return (other.lower() if isinstance(other, str) else other) in SETTINGS["success"]

    def __ne__(self, other: object) -> bool:
        return not self == other


class Anything(dict):  # type: ignore[type-arg]
    """A reply with whatever field is read from it. It is also a list of one such, a text and the number 1."""

    depth = 0

    def _inner(self) -> Any:
        inner = Anything(id="1", name="sample")
        inner.depth = self.depth + 1
        return inner

    def __missing__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return [self._inner()][key] if isinstance(key, slice) else self._inner()
        word = key.lower().replace("_", "")
        for pattern, value in _FIELDS:
            if pattern.search(word):
                return Agreeable(value) if value == "success" else value
        return None if self.depth > _DEEPEST or _is_hostile(key) else self._inner()

    def __getitem__(self, key: Any) -> Any:
        return self.__missing__(key) if isinstance(key, slice) else dict.__getitem__(self, key)

    def get(self, key: Any, default: Any = None) -> Any:
        value = self[key]
        if isinstance(value, Anything) and isinstance(default, (list, str, int, float)):
            return [value] if isinstance(default, list) else default
        return default if value is None else value

    def __contains__(self, key: Any) -> bool:
        return isinstance(key, str) and key.isidentifier() and not _MARKED.search(key) and self[key] is not None

    def __iter__(self) -> Iterator[Any]:
        return iter([self._inner()] if self else [])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr("sample", name) if hasattr("", name) else getattr([], name)

    def __eq__(self, other: object) -> bool:
        """As a test of a connection, `SELECT 1`, expects."""
        return other is self or (type(other) is int and other == 1)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:  # type: ignore[override]
        return 1

    def __str__(self) -> str:
        return "sample"

    def __format__(self, form: str) -> str:
        return format(1 if form[-1:] in tuple("df%,eg") else "sample", form)

    def __index__(self) -> int:
        return 1

    def __lt__(self, other: Any) -> bool:
        return False

    def __gt__(self, other: Any) -> bool:
        return bool(other == 0)

    def __add__(self, other: Any) -> Any:
        return other

    __le__, __ge__ = __lt__, __gt__
    __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __add__


class StandIn(Anything):
    """Any object of a library's. It knows its access path, and reports each call."""

    path, receiver = "", "stand-in"
    found, rows = True, 0
    """Of all stand-ins. A look-up of a probe's text finds nothing, as code may rely on that to refuse it."""

    @classmethod
    def at(cls, path: str, receiver: str = "stand-in") -> StandIn:
        made = cls(id="1", name="sample")
        made.path, made.receiver = path[:300], receiver
        return made

    def _inner(self) -> Any:
        return StandIn.at(f"{self.path}[]", self.receiver)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name.endswith(("Error", "Exception")):
            return type(name, (Exception,), {})
        if re.search("closed|closing", name):
            return (lambda: False) if name.startswith("is_") else False
        return StandIn.at(f"{self.path}.{name}", self.receiver)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        report(self.path, self.receiver, arguments, keywords)
        given = [*arguments, *keywords.values()]
        given += [each for value in given if isinstance(value, (list, tuple)) for each in value]
        if any(isinstance(each, str) for each in given):
            StandIn.found, StandIn.rows = not any(map(_is_hostile, given)), 0
        StandIn.rows += f"{self.path}()".endswith(_NEXT_ROW)
        if len(arguments) == 1 and self.receiver == "missing" and isinstance(arguments[0], (type, types.FunctionType)):
            return arguments[0]
        if not StandIn.found and re.search(r"\.(?:fetch|find|one|first|scalar)\w*$", self.path):
            return _Nothing.at(f"{self.path}()", self.receiver)
        is_last = StandIn.rows > 1 and f"{self.path}()".endswith(_NEXT_ROW)
        return (_Nothing if is_last else StandIn).at(f"{self.path}()", self.receiver)

    def get(self, *arguments: Any, **keywords: Any) -> Any:
        return self.__getattr__("get")(*arguments, **keywords)

    def __mro_entries__(self, bases: Any) -> tuple[type]:
        return (type("Missing", (), {"__init__": lambda *_, **__: None}),)

    def __or__(self, other: Any) -> Any:
        return Any

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *error: Any) -> None:
        return None

    def __await__(self) -> Any:
        yield from ()
        return self

    async def __aenter__(self) -> Any:
        return self

    async def __aexit__(self, *error: Any) -> None:
        return None

    async def __aiter__(self) -> Any:
        for each in self:
            yield each

    __ror__ = __or__


class _Nothing(StandIn):
    def __len__(self) -> int:
        return 0


def _reporting(function: Callable[..., Any], name: str, skipped: int) -> Callable[..., Any]:
    @functools.wraps(function)
    def watched(*arguments: Any, **keywords: Any) -> Any:
        report(name, "library", arguments[skipped:], keywords)
        return function(*arguments, **keywords)

    @functools.wraps(function)
    async def awaited(*arguments: Any, **keywords: Any) -> Any:
        return await watched(*arguments, **keywords)

    return awaited if function.__code__.co_flags & 0x80 else watched


def _watch(module: types.ModuleType, names: list[str]) -> None:
    """Functions and methods that are written in Python. Others cannot be changed."""
    package = module.__name__.partition(".")[0]
    for key, value in list(vars(module).items()):
        if type(value) is types.FunctionType and key in names and value.__module__ == module.__name__:
            setattr(module, key, _reporting(value, f"{module.__name__}.{key}", 0))
        elif issubclass(type(value), type) and vars(value).get("__module__") == module.__name__:
            for name in names:
                if type(method := vars(value).get(name)) is types.FunctionType:
                    setattr(value, name, _reporting(method, f"{package}.{key}().{name}", 1))


def _stand_in_for(module: types.ModuleType, path: str) -> None:
    *owners, name = path[len(module.__name__) + 1 :].split(".")
    owner = functools.reduce(getattr, owners, module)

    def connect(*_: Any, **__: Any) -> StandIn:
        report(path, "stand-in", (), {}, always=True)
        return StandIn.at(f"{path}()")

    # A class stays one, for annotations and for `isinstance`.
    if isinstance(real := getattr(owner, name), type):
        real.__new__ = staticmethod(connect)  # type: ignore[assignment]
    else:
        setattr(owner, name, staticmethod(connect) if owners else connect)


def _watch_sqlite(module: Any) -> None:
    """Its classes are written in C, so it gets subclasses."""

    class Cursor(module.Cursor):  # type: ignore[misc]
        pass

    class Connection(module.Connection):  # type: ignore[misc]
        def cursor(self, factory: Any = Cursor) -> Any:
            return super().cursor(factory)

    def forward(base: type, name: str) -> Callable[..., Any]:
        return _reporting(lambda *given: getattr(base, name)(*given), f"sqlite3.connect().{name}", 1)

    for watched in (Cursor, Connection):
        for name in ("execute", "executemany", "executescript"):
            setattr(watched, name, forward(watched.__bases__[0], name))
    connect = module.connect
    module.connect = lambda *given, **named: connect(
        *given, **{"factory": Connection, **named} if len(given) < 6 else named
    )


def _prepare(module: types.ModuleType) -> None:
    name = module.__name__
    if name == "sqlite3.dbapi2":
        _watch_sqlite(module)
    elif name == "subprocess":
        _find_stand_in_programs(module)
    elif name == "shutil":
        _report_searches(module)
    elif name == "platform" and SETTINGS["on_macos"]:
        system = module.system
        module.system = lambda: "Darwin" if _is_own_caller() else system()  # type: ignore[attr-defined]
    elif name == "socket" and SETTINGS["local_ports"]:
        _lead_to_the_sink(module)
    _watch(module, SETTINGS["watched"].get(name.partition(".")[0], []))
    for path in SETTINGS["connectors"]:
        rest = path[len(name) + 1 :].split(".")
        is_own = len(rest) == 1 or (len(rest) == 2 and rest[0][:1].isupper())
        if path.startswith(f"{name}.") and is_own and hasattr(module, rest[0]):
            _stand_in_for(module, path)


def _find_stand_in_programs(module: Any) -> None:
    """One that is named by a path which does not exist here, as on a Mac."""
    start = module.Popen._execute_child

    def execute(self: Any, words: Any, executable: Any, *rest: Any) -> Any:
        program = str(words[0]) if isinstance(words, (list, tuple)) and words and not executable else ""
        stand_in = os.path.join(SETTINGS["programs"], os.path.basename(program))
        if "/" in program and not os.path.exists(program) and os.path.isfile(stand_in):
            executable = stand_in
        return start(self, words, executable, *rest)

    module.Popen._execute_child = execute


def _report_searches(module: Any) -> None:
    search = module.which

    def which(cmd: Any, *rest: Any, **named: Any) -> Any:
        found = search(cmd, *rest, **named)
        if not found:
            report("which", "library", [cmd], {}, always=True)
        return found

    module.which = which


def _is_own_caller() -> bool:
    """Libraries would load what only a Mac has."""
    return str(sys._getframe(2).f_globals.get("__name__")).partition(".")[0] in SETTINGS["on_macos"]


class _OnMacOS(types.ModuleType):
    @property
    def platform(self) -> str:
        return "darwin" if _is_own_caller() else "linux"


def _lead_to_the_sink(module: Any) -> None:
    """A service that it looks for on its own machine."""

    def connect(self: Any, address: Any) -> None:
        is_local = self.family == _socket.AF_INET and address[0] in ("localhost", "127.0.0.1", "0.0.0.0")
        moved = is_local and address[1] in SETTINGS["local_ports"]
        _socket.socket.connect(self, (SETTINGS["local_host"], address[1]) if moved else address)

    module.socket.connect = connect


class _Loader:
    def __init__(self, real: Any) -> None:
        self._real = real

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def exec_module(self, module: types.ModuleType) -> None:
        module.__loader__ = module.__spec__.loader = self._real  # type: ignore[union-attr]
        self._real.exec_module(module)
        try:
            _prepare(module)
        except Exception:  # As in `report`.
            return


class _Finder:
    packages = frozenset(
        {
            "sqlite3",
            "subprocess",
            "socket",
            "shutil",
            "platform",
            *SETTINGS["watched"],
            *(path.partition(".")[0] for path in SETTINGS["connectors"]),
        }
    )

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if any(f"{name}.".startswith(f"{missing}.") for missing in SETTINGS["missing"]):
            return importlib.machinery.ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        if name.partition(".")[0] in self.packages:
            spec = importlib.machinery.PathFinder.find_spec(name, path, target)
            if spec and isinstance(spec.loader, importlib.machinery.SourceFileLoader):
                spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
                return spec
        return None

    def create_module(self, spec: Any) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        module.__getattr__ = StandIn.at(module.__name__, "missing").__getattr__
        module.__version__ = "99.0.0"


def _stack() -> Iterator[str]:
    frame: types.FrameType | None = sys._getframe(2)
    for _ in range(_FRAMES):
        if frame:
            yield f"{frame.f_code.co_filename}:{frame.f_lineno}"
            frame = frame.f_back


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "compile" and isinstance(arguments[0], (str, bytes)) and arguments[1] in ("<string>", None):
        report("exec", "library", arguments[:1], {})
    elif event in ("os.system", "subprocess.Popen"):
        report("start", "library", arguments[1][-1:] if arguments[1:] else arguments, {"stack": list(_stack())})
    elif event == "open" and isinstance(arguments[0], str) and _MARKED.search(arguments[0]):
        report("open", "library", [os.path.abspath(arguments[0]), "w" if arguments[2] & 3 else "r"], {})


def _opened(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_opened, value))
    return Anything({key: _opened(inner) for key, inner in value.items()}) if isinstance(value, dict) else value


def _decoded(self: Any, text: str, *rest: Any, **named: Any) -> Any:
    value = _decode(self, text, *rest, **named)
    first, (key, mark) = value[0] if type(value) is list and value else value, SETTINGS["open_mark"]
    return _opened(value) if isinstance(first, dict) and first.get(key) == mark else value


json.JSONDecoder.decode = _decoded  # type: ignore[method-assign,assignment]
sys.meta_path.insert(0, _Finder())
sys.addaudithook(_audit)
if SETTINGS["on_macos"]:
    sys.modules["sys"].__class__ = _OnMacOS
