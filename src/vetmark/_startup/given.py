"""What the user's config and flags say about starting a server, and the plan that this and a recipe make."""

import os
import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path

from vetmark._sandbox.box import SYSTEM_PATH
from vetmark._sandbox.decoys import plant, token_decoy
from vetmark._sandbox.layout import can_stand_in, inside_path, within
from vetmark._sandbox.plan import HOME, PROGRAMS, WORK, Placed, Plan
from vetmark._startup.recipe import Recipe
from vetmark._startup.stand_ins.files import stand_in_file
from vetmark._startup.stand_ins.programs import PROGRAM_NAME, stand_in_program
from vetmark._startup.values import STAND_IN_FILES, secret, value_for, with_secrets
from vetmark._untrusted.secret_names import is_secret_name
from vetmark.model._image import UnpackedImage
from vetmark.model._observations import Decoy
from vetmark.model._release import Installation
from vetmark.model._subject import Launch

_SHORTEST_TRACKED = 12
_MOST_FOLDERS = 64
_REFERENCE = re.compile(r"\$\{(?!secret:)(?:\w+:)?([\w.-]+)(?::-([^}]*))?\}")
_HOME = re.compile(r"^(?:~|\$HOME|\$\{(?:HOME|userHome|env:HOME)\}|%USERPROFILE%)(?=$|[/\\])")
_DRIVE = re.compile(r"^([A-Za-z]):[/\\]")
_FLAG_VALUE = re.compile(r"^(--?[\w-]+=)?(.*)$", re.DOTALL)
# A config's own values for these would only break the sandbox's.
_HOST_ONLY = re.compile(r"(?i)^(PATH|HOME|TMPDIR|\w*_PROXY|SSL_CERT_\w+|\w+_CA_(BUNDLE|CERTS)|VIRTUAL_ENV|PYTHONHOME)$")


@dataclass(frozen=True, kw_only=True)
class Given:
    name: str
    launch: Launch = field(default_factory=Launch)
    command: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    """For a server that listens on HTTP."""
    image: str | None = None
    unpacked: UnpackedImage | None = None
    in_own_folder: bool = False
    """It is started from its own folder, as a project or a bundle is."""
    local_root: Path | None = None
    """Where a local project lies on the host. The sandbox runs a copy."""

    def variable_names(self) -> set[str]:
        return {*self.launch.settings, *self.launch.secret_names, *self.env}


@dataclass(frozen=True)
class Prepared:
    plan: Plan
    decoys: tuple[Decoy, ...]
    command: tuple[str, ...]
    """With `${secret:NAME}` where a decoy goes."""
    settings: dict[str, str]
    """Likewise."""


def prepare(given: Given, recipe: Recipe, installation: Installation | None) -> Prepared:
    """A plan with fresh decoys."""
    paths = _StandIns(given, installation)
    planted = plant(dotenv_in_work_folder=not recipe.without_dotenv)
    asked: dict[str, Decoy] = {}

    def decoy_value(name: str) -> str:
        return asked.setdefault(name, token_decoy(name, recipe.prefixes.get(name))).value

    configured = {name: _unfilled(name, given.name) for name in given.launch.secret_names} | given.launch.settings
    settings = {name: paths.adapt(value) for name, value in configured.items() if not _HOST_ONLY.match(name)}
    settings |= {name: paths.adapt(value) for name, value in {**recipe.variables, **given.env}.items()}
    settings = {name: value for name, value in settings.items() if name and name.isprintable() and "=" not in name}
    arguments = (*recipe.subcommand, *(given.arguments or (() if given.command else given.launch.arguments)))
    program = tuple(map(paths.adapt_command, given.command)) or _program(given, recipe, installation)
    command = (*program, *map(paths.adapt, (*arguments, *recipe.arguments))) if program or given.image else ()

    environment = {**planted.environment, **(installation.environment if installation else {})}
    if installation:
        own = [folder for folder in environment.get("PATH", "").split(":") if folder not in SYSTEM_PATH.split(":")]
        environment["PATH"] = ":".join(filter(None, [PROGRAMS, *own, SYSTEM_PATH]))
    environment |= {name: with_secrets(value, decoy_value) for name, value in settings.items()}
    interpreter = installation.interpreter if installation else None
    in_own_folder = given.in_own_folder or given.command
    words = tuple(with_secrets(word, decoy_value) for word in command)
    entrypoint = (words[0] if given.command else given.launch.program) if given.image else None
    own_folder = [f"/{recipe.writable}"] if given.unpacked and recipe.writable else []
    plan = Plan(
        command=words[1:] if given.image and given.command else words,
        environment=environment,
        directory=inside_path(installation.package_root) if installation and in_own_folder else WORK,
        shown=(installation.root, *installation.runtime_paths) if installation else (),
        copied=(_existing_folder(installation.root, recipe.writable),) if installation and recipe.writable else (),
        folders=(*paths.folders[:_MOST_FOLDERS], *recipe.folders, *own_folder),
        files=(
            *planted.files,
            *(Placed(path, stand_in_file(path)) for path in (*paths.files, *recipe.files)),
            *(stand_in_program(name) for name in recipe.programs if PROGRAM_NAME.fullmatch(name)),
        ),
        runtime="node" if interpreter and interpreter.stem == "node" else "python",
        interpreter=interpreter,
        image=given.image,
        unpacked=given.unpacked,
        entrypoint=entrypoint,
    )
    users_own = (
        Decoy(name=name, value=value, marker=value, asked_for=True)
        for name, value in given.env.items()
        if is_secret_name(name) and len(value) >= _SHORTEST_TRACKED
    )
    return Prepared(plan, (*asked.values(), *users_own, *planted.decoys), command, settings)


def _existing_folder(root: Path, relative: str) -> Path:
    """The nearest real folder within the root. The server named the path, and a link could lead to the host's files."""
    folder = root
    for part in relative.split("/"):
        if part == ".." or os.path.islink(folder / part) or not os.path.isdir(folder / part):
            break
        folder /= part
    return folder


def _unfilled(name: str, context: str) -> str:
    """A config's variable whose value is withheld. It may be a URL with a password in it, or no secret at all."""
    value = value_for(name, context)
    return secret(name) if value in ("example", "{}") else value


def _program(given: Given, recipe: Recipe, installation: Installation | None) -> tuple[str, ...]:
    if installation is None:
        return ()
    if given.launch.module and installation.interpreter:
        return (str(installation.interpreter), "-m", given.launch.module)
    programs = installation.programs
    for name in (recipe.program, given.launch.program, *programs):
        if name in programs:
            return programs[name]
    return ()


class _StandIns:
    """Rewrites values that name the host's folders, and collects the empty ones that take their place."""

    def __init__(self, given: Given, installation: Installation | None) -> None:
        self._given, self._installation = given, installation
        self.folders: list[str] = []
        self.files: list[str] = []

    def adapt_command(self, word: str) -> str:
        return self._in_copy(word) or word

    def adapt(self, text: str) -> str:
        parts = _FLAG_VALUE.match(text.replace("\0", "").encode(errors="replace").decode())
        assert parts
        flag, value = parts[1] or "", _HOME.sub(HOME, parts[2])
        value = _REFERENCE.sub(lambda found: found[2] or value_for(found[1], self._given.name), value)
        if in_copy := self._in_copy(value):
            return flag + in_copy
        if _DRIVE.match(value) or value.startswith(HOME):
            value = _DRIVE.sub(lambda drive: f"/drive/{drive[1].lower()}/", value).replace("\\", "/")
        for path in re.split(r"[,:](?=/[^/])", value) if value.startswith(("/", "./")) else ():
            self._stand_in(posixpath.normpath(posixpath.join(WORK, path)))
        return flag + value

    def _in_copy(self, value: str) -> str | None:
        """Where a file of the local project is in the sandbox."""
        root, installation = self._given.local_root, self._installation
        if root and installation and Path(value).is_absolute() and Path(value).is_relative_to(root):
            return inside_path(installation.package_root / Path(value).relative_to(root))
        return None

    def _stand_in(self, path: str) -> None:
        image = self._given.unpacked
        if image and os.path.lexists(image.root / path.lstrip("/")):
            return
        if within(path, [STAND_IN_FILES]):
            self.files.append(path)
        elif can_stand_in(folder := posixpath.dirname(path) if posixpath.splitext(path)[1] else path):
            self.folders.append(folder)
