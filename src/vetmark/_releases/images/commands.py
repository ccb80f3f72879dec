"""Follows an image's command through init programs, shells and launchers to what it finally runs."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from vetmark._releases.images.file_system import FileSystem
from vetmark._releases.manifests import NODE_ENDINGS, Manifests
from vetmark._untrusted.json_values import as_object, string
from vetmark._untrusted.syntax.shell import commands_in
from vetmark.errors import InputError
from vetmark.model._node import PRELOAD_FLAGS


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_MAX_STEPS = 2000
_MAX_DEPTH = 20
_MAX_WORDS = 200
_MAX_LINE = 2**16
_PYTHON = re.compile(r"(?:python|pypy)[\d.]*")
_NODE = _names("node nodejs bun deno tsx ts-node")
_SHELLS = _names("sh bash ash dash zsh")
# Each runs the rest of its line, after this many words of its own.
_WRAPPERS = dict.fromkeys(_names("tini tini-static dumb-init catatonit exec env nohup setsid xvfb-run"), 0) | {
    "gosu": 1,
    "su-exec": 1,
}
_RUNNERS = _names("uv poetry pipenv pdm hatch")
_PYTHON_HOSTS = _names("uvicorn gunicorn hypercorn fastmcp mcp")
_NODE_MANAGERS = _names("npm pnpm yarn")
_VALUED = _names(
    "--directory --project --with --extra --group --python --env-file --from --package --prefix -W -X --conditions"
).union(PRELOAD_FLAGS)
# These start nothing, and reach no network.
_INERT = _names(
    ": [ [[ ]] test true false set shift unset echo printf exit return wait sleep umask ulimit for local read"
    " mkdir chown chmod touch id dirname basename pwd cat grep"
)
_APPLICATION = re.compile(r"([^:]+\.py)(?::\w+)?|([A-Za-z_][\w.]*):[A-Za-z_].*")
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?[-=]([^{}$]*))?\}")


class Started(NamedTuple):
    kind: Literal["script", "module", "binary"]
    name: str
    """A real path in the image, or a module."""
    directory: str
    environment: Mapping[str, str]
    python: str | None = None
    """The interpreter as it was named, as a virtual environment's is only a link."""


@dataclass
class Follower:
    files: FileSystem
    directory: str
    environment: dict[str, str]
    started: list[Started] = field(default_factory=list)
    """In order, so that the server is the last."""
    unfollowed: list[str] = field(default_factory=list)
    """What else it runs, as noun phrases."""
    _steps: int = 0

    def follow(self, words: Sequence[str], depth: int = 0) -> None:
        self._steps += 1
        if self._steps > _MAX_STEPS or depth > _MAX_DEPTH:
            self.unfollowed.append("more commands than are followed")
            return
        words = self._after_assignments(words[:_MAX_WORDS])
        if not words:
            return
        name, rest, path = posixpath.basename(words[0]), words[1:], self._which(words[0])
        if name in _INERT and depth:
            return
        if name == "cd":
            self.directory = self._path(rest[0]) if rest else self.directory
        elif name in ("export", "readonly"):
            self._after_assignments(rest)
        elif name in (".", "source") and rest:
            self._source(self._path(rest[0]), depth)
        elif name == "command":
            self.follow(() if rest and rest[0] in ("-v", "-V") else rest, depth + 1)
        elif name in _WRAPPERS:
            self.follow(_options(rest)[1][_WRAPPERS[name] :], depth + 1)
        elif name in _SHELLS:
            self._shell(rest, depth)
        elif _PYTHON.fullmatch(name):
            self._python(path, rest)
        elif name in _NODE:
            self._node(rest, depth)
        elif name in _RUNNERS and "run" in rest:
            self._in_project(rest, depth)
        elif name in ("npx", "bunx", "uvx", "pipx"):
            self._package(name, rest, depth)
        elif name in _NODE_MANAGERS:
            self._npm_script(name, rest, depth)
        elif name.endswith(NODE_ENDINGS) and not path:
            self._node(words, depth)
        elif not path:
            self.unfollowed.append(f"`{words[0][:80]}`, which is not in the image")
        else:
            self._file(path, rest, depth)

    def _after_assignments(self, words: Sequence[str]) -> Sequence[str]:
        for at, word in enumerate(words):
            if assignment := _ASSIGNMENT.fullmatch(word):
                self.environment[assignment[1]] = assignment[2][:_MAX_LINE]
            else:
                return words[at:]
        return ()

    def _path(self, path: str) -> str:
        return self.files.real(posixpath.join(self.directory, path))

    def _which(self, program: str) -> str | None:
        folders = [""] if "/" in program else self.environment.get("PATH", "").split(":")[:50]
        paths = (posixpath.join(self.directory, folder, program) for folder in folders)
        return next(filter(self.files.is_file, paths), None)

    def _put_first(self, folder: str) -> None:
        self.environment["PATH"] = f"{folder}:{self.environment.get('PATH', '')}"

    def _start(self, kind: Literal["script", "module", "binary"], name: str, python: str | None = None) -> None:
        self.started.append(Started(kind, name, self.directory, dict(self.environment), python))

    def _file(self, path: str, arguments: Sequence[str], depth: int) -> None:
        head = self.files.head(path, 256)
        if head.startswith(b"#!"):
            self.follow([*head[2:].partition(b"\n")[0].decode(errors="replace").split(), path, *arguments], depth + 1)
        elif head.startswith(b"\x7fELF"):
            self._start("binary", self.files.real(path))
        else:
            self.unfollowed.append(f"{path}, which is neither a program nor a script")

    def _shell(self, arguments: Sequence[str], depth: int) -> None:
        flags, rest = _options(arguments, frozenset({"-o"}))
        if not rest:
            self.unfollowed.append("a shell that takes its commands from its input")
        elif any(re.fullmatch(r"-\w*c\w*", flag) for flag, _ in flags):
            self._script(rest[0], rest[2:], depth)
        elif self.files.is_file(path := self._path(rest[0])) and self.files.is_read_whole(path):
            self._script(self.files.text(path), rest[1:], depth, path)
        else:
            self.unfollowed.append(f"the script {rest[0][:80]}, which could not be read")

    def _source(self, path: str, depth: int) -> None:
        if path.endswith("/bin/activate"):
            self._put_first(posixpath.dirname(path))
        else:
            self._shell([path], depth)

    def _script(self, text: str, arguments: Sequence[str], depth: int, path: str = "") -> None:
        """Every command counts, whichever branch it stands in."""
        text = re.sub(r'\$\(dirname "?\$\{?0\}?"?\)', lambda _: posixpath.dirname(path), text)
        self._steps += len(text) // 100
        commands = None
        with suppress(InputError):
            commands = commands_in(text) if len(text) <= _MAX_LINE else None
        if commands is None:
            self.unfollowed.append(f"{path or 'a shell line'}, which could not be parsed")
            return
        for words in (each[:_MAX_WORDS] for each in commands[:_MAX_STEPS]):
            passed_on = ([*arguments] if word in ("$@", "${@}", "$*") else [self._filled(word)] for word in words)
            self.follow([word for several in passed_on for word in several], depth + 1)

    def _filled(self, word: str) -> str:
        def value(found: re.Match[str]) -> str:
            return self.environment.get(found[1] or found[2]) or (found[0] if found[3] is None else found[3])

        return _VARIABLE.sub(value, word[:4096], 8)

    def _python(self, python: str | None, arguments: Sequence[str]) -> None:
        flags, rest = _options(arguments)
        last = flags[-1][0] if flags else ""
        if not rest or re.fullmatch(r"-\w*c", last):
            self.unfollowed.append("Python code that is written into its command")
            return
        is_module = bool(re.fullmatch(r"-\w*m", last))
        if (rest[0] if is_module else posixpath.basename(rest[0])) in _PYTHON_HOSTS:
            hosted = next(filter(None, map(_APPLICATION.fullmatch, rest[1:])), None)
            rest, is_module = ([hosted[1] or hosted[2]], not hosted[1]) if hosted else (rest, is_module)
        if is_module:
            self._start("module", rest[0], python)
        elif script := next(filter(self.files.is_file, (self._path(rest[0] + e) for e in ("", "/__main__.py"))), None):
            self._start("script", script, python or "/usr/bin/python3")
        else:
            self.unfollowed.append(f"{rest[0][:80]}, which is not in the image")

    def _node(self, arguments: Sequence[str], depth: int) -> None:
        flags, rest = _options([*self.environment.get("NODE_OPTIONS", "").split(), *arguments])
        if rest and rest[0] == "run":
            rest = _options(rest[1:])[1]
        if not rest or any(flag in ("-e", "--eval", "-p", "--print") for flag, _ in flags):
            self.unfollowed.append("JavaScript that is written into its command")
            return
        for flag, value in flags:
            if flag in PRELOAD_FLAGS and value.startswith((".", "/")) and (preloaded := self._node_file(value)):
                self._start("script", preloaded)
        if script := self._node_file(rest[0]):
            self._start("script", script)
        else:
            self._npm_script("node", rest, depth)

    def _node_file(self, name: str) -> str | None:
        path = self._path(name)
        main = string(self._package_json(path).get("main"))
        stems = [path, *([posixpath.join(path, main)] if main else []), f"{path}/index"]
        paths = (stem + ending for stem in stems for ending in ("", *NODE_ENDINGS))
        return next(map(self.files.real, filter(self.files.is_file, paths)), None)

    def _package_json(self, folder: str) -> dict[str, object]:
        return dict(Manifests(self.files.on_host(folder), ["package.json"]).json("package.json"))

    def _npm_script(self, manager: str, arguments: Sequence[str], depth: int) -> None:
        flags, _ = _options(arguments)
        self.directory = self._path(dict(flags).get("--prefix", "."))
        words = [word for word in _options(arguments)[1] if word not in ("run", "run-script") and word[:1] != "-"]
        scripts, name = as_object(self._package_json(self.directory), "scripts"), next(iter(words), "")
        if name == "exec":
            self._package(manager, words[1:], depth)
        elif string(scripts.get(name)):
            self._put_first(f"{self.directory}/node_modules/.bin")
            for each in (f"pre{name}", name):
                self._script(string(scripts.get(each)) or "", (), depth)
        else:
            self.unfollowed.append(f"`{manager} {name[:80]}`, which leads to no file in the image")

    def _in_project(self, arguments: Sequence[str], depth: int) -> None:
        flags, rest = _options([word for at, word in enumerate(arguments) if at != arguments.index("run")])
        given = dict(flags)
        self.directory = self._path(given.get("--directory", "."))
        environment = self.environment.get("UV_PROJECT_ENVIRONMENT", ".venv")
        self._put_first(self._path(posixpath.join(given.get("--project", "."), environment, "bin")))
        is_module = "-m" in given or "--module" in given
        python = ["python", "-m"] if is_module else ["python"] if rest and rest[0].endswith(".py") else []
        self.follow([*python, *rest], depth + 1)

    def _package(self, launcher: str, arguments: Sequence[str], depth: int) -> None:
        rest = [word for word in _options(arguments)[1] if word != "run"] or [""]
        self._put_first(f"{self.directory}/node_modules/.bin")
        if launcher in ("npx", "bunx", *_NODE_MANAGERS) and "@" not in rest[0] and self._which(rest[0]):
            self.follow(rest, depth + 1)
        else:
            scheme = "pypi" if launcher in ("uvx", "pipx") else "npm"
            self.unfollowed.append(f"a package that it downloads at each start; audit {scheme}:{rest[0][:80]}")


def _options(words: Sequence[str], valued: frozenset[str] = _VALUED) -> tuple[list[tuple[str, str]], Sequence[str]]:
    """The leading options with their values, and the rest."""
    options, at = [], 0
    while at < len(words) and words[at].startswith("-"):
        flag, equals, value = words[at].partition("=")
        takes_next = flag in valued and not equals and at + 1 < len(words)
        options.append((flag, words[at + 1] if takes_next else value))
        at += 1 + takes_next
    return options, words[at:]
