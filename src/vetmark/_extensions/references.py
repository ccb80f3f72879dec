"""Finds the files that a hook or a document brings in."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vetmark._extensions.heads import head_of
from vetmark._extensions.hook_lines import INLINE_CODE, commands_of, with_own_folder, within
from vetmark._extensions.origin import Origin
from vetmark._extensions.places import is_skill_file, places, project_place
from vetmark._releases.folders import SOURCE_ENDINGS, script_with_imports
from vetmark._targets.variables import HOME_VARIABLES, REFERENCE, fill
from vetmark._untrusted.files import decode_lossily, read_bytes
from vetmark._untrusted.private_files import has_private_name
from vetmark._untrusted.syntax.shell import program_of
from vetmark.errors import InputError

MAX_REFERENCES = 1000

_ENDINGS = (*SOURCE_ENDINGS, ".bash", ".zsh", ".fish", ".ps1", ".cmd", ".bat", ".rb", ".pl", ".php", ".lua")
_TEXTS = (".md", ".mdc", ".txt")
_INTERPRETER = re.compile(
    r"(?:ba|z|da|fi)?sh|source|\.|exec|env|run|python[\d.]*|py|node|bun|deno|tsx|uv|pwsh|powershell|ruby|perl"
)
_INSTALLED = re.compile(r"^/(?:usr|s?bin|opt|nix|System|Applications)/|/(?:node_modules|\.?venv)/|/\.\w+/bin/[^.]*$")
_IMPORT = re.compile(r"(?<![^\s(])@([\w~./$][^\s`\"'<>()\[\],;]{0,300})")
_PATH = re.compile(r"(?:\$\{\w{1,60}\}|\$\w{1,60}+|~|(?<![\w./-]))[\w./-]{1,300}\.\w{1,5}\b")
_SHELL_SCRIPT = re.compile(r"""(?<![^\s"'`;|&()<>=])[^\s"'`;|&()<>=]{1,300}\.(?:sh|bash|zsh|ps1|py|[cm]?js|ts)\b""")
_CODE_SPAN = re.compile(r"`[^`\n]*`")


class Scripts(NamedTuple):
    found: list[Path]
    missing: list[str]
    """Those that it runs, and that are not there to be read."""


def scripts_of_command(command: str, origin: Origin, beside: Path, *, only_run: bool = False) -> Scripts:
    """`beside` is the folder of the config, from which some clients start a hook."""
    scripts = Scripts([], [])
    for folder, words in commands_of(command):
        for name, is_run in _named_files(words):
            has_ending, whole = name.lower().endswith(_ENDINGS), within(folder, name)
            is_wanted = is_run or (has_ending and not only_run)
            path = (file_named(whole, origin, beside) or file_named(name, origin, beside)) if is_wanted else None
            if path and (has_ending or _is_own_program(path, origin)):
                scripts.found.append(path)
            elif not path and is_run and (has_ending or "/" in name) and not _INSTALLED.search(name):
                scripts.missing.append(whole if folder.startswith(("~", "/")) else name)
    return scripts


def _named_files(words: list[str]) -> Iterator[tuple[str, bool]]:
    """Each word that could be a file, and whether it is run: as the program, or as an interpreter's script."""
    is_run, is_interpreted, before = True, False, ""
    for text in words:
        has_folder = bool(re.search(r"[/\\]", text))
        if is_run and _INTERPRETER.fullmatch(program_of(text)):
            is_interpreted = True
            yield from [(text, True)] if has_folder and "bin/" not in text else ()
        elif is_run and INLINE_CODE.fullmatch(before):
            is_run = False
        elif not text.startswith("-") and "://" not in text:
            yield text, is_run and (is_interpreted or has_folder) and "(" not in text
            is_run = False
        before = text


def with_what_they_load(scripts: list[Path], origin: Origin) -> list[Path]:
    """The modules that the scripts import, and the further scripts that they name."""
    found, pending = dict.fromkeys(scripts), list(scripts)
    while pending and len(found) < MAX_REFERENCES:
        script = pending.pop()
        try:
            imported = [script.parent / name for name in script_with_imports(script.parent, script.name).files]
            text = with_own_folder(decode_lossily(read_bytes(script)))
        except InputError:
            continue
        # A variable of the script's own most often holds its folder.
        names = [each for name in _SHELL_SCRIPT.findall(text) for each in (name, re.sub(r"^\$\{?\w+\}?/|^/", "", name))]
        for path in (*imported, *(file_named(name, origin, script.parent) for name in dict.fromkeys(names))):
            if path and path not in found and may_be_read(path, origin):
                found[path] = None
                pending.append(path)
    return list(found)


def referred_to(document: Path, origin: Origin) -> list[Path]:
    """The document, what `@path` puts into the model's context, and the texts and scripts of its own that it names."""
    found, pending = {document: None}, [document]
    named: list[Path] = []
    while pending and len(found) < MAX_REFERENCES:
        beside = (current := pending.pop()).parent
        try:
            text = decode_lossily(read_bytes(current))
        except InputError:
            continue
        for name in dict.fromkeys(_IMPORT.findall(_CODE_SPAN.sub("", text))):
            path = file_named(name.rstrip(".:!?"), origin, beside)
            # A plugin that imports one of the user's documents must not get it into a report or a lock.
            is_foreign = path and origin.plugin_root and not path.is_relative_to(origin.plugin_root)
            if path and path not in found and path.suffix.lower() in _TEXTS and not is_foreign:
                found[path] = None
                pending.append(path)
        names = (name for name in dict.fromkeys(_PATH.findall(text)) if name.endswith((*_ENDINGS, *_TEXTS)))
        paths = (file_named(name, origin, beside) for name in names if "/" in name)
        named += [path for path in paths if path and _is_its_own(path, origin, beside)]
    scripts = with_what_they_load([path for path in named if path.suffix not in _TEXTS], origin)
    return list(dict.fromkeys([*found, *named, *scripts]))


def _is_its_own(path: Path, origin: Origin, beside: Path) -> bool:
    """In the plugin, or in a client's folder. The project's other files are only what the text talks about."""
    if project_place(path) or is_skill_file(path.name):
        return False
    if root := origin.plugin_root:
        inner = os.path.relpath(path, root).replace(os.sep, "/")
        is_part = any(place.prefix_of(inner) == "" for place in places("plugin"))
        return path.is_relative_to(root) and not is_part and not (inner.startswith("skills/") and origin.root == root)
    return bool(re.match(r"\.\w", origin.relative(path))) or (beside != origin.root and path.is_relative_to(beside))


def file_named(name: str, origin: Origin, beside: Path) -> Path | None:
    home = {} if origin.unpacked else dict.fromkeys(HOME_VARIABLES, str(origin.machine.home))
    filled = fill(name, origin.variables() | home).replace("\\", "/")
    # On Windows, a look at //HOST/FILE would log in to that host.
    if REFERENCE.search(filled) or "\0" in filled or filled.startswith("//"):
        return None
    starts = (origin.project or origin.root, beside, origin.root)
    paths = (Path(os.path.normpath(start / filled)) for start in starts)
    return next((path for path in paths if os.path.isfile(path) and may_be_read(path, origin)), None)


def may_be_read(path: Path, origin: Origin) -> bool:
    """What a hostile text names must not bring the user's secrets into a report."""
    real = Path(os.path.realpath(path))
    if origin.unpacked and not real.is_relative_to(os.path.realpath(origin.unpacked)):
        return False
    if os.path.islink(path) and os.path.isfile(real) and not real.is_relative_to(os.path.realpath(origin.root)):
        is_alike = real.suffix.lower() in (*_TEXTS, *_ENDINGS) or (path.suffix and real.suffix == path.suffix)
        if not is_alike and real.name != path.name and not head_of(real).startswith(b"#!"):
            return False
    return not any(has_private_name(each.as_posix()) for each in (path, real))


def _is_own_program(path: Path, origin: Origin) -> bool:
    """Unlike an installed tool, or a document of the user's that a hostile hook names."""
    if _INSTALLED.search(path.as_posix()):
        return False
    return head_of(path).startswith(b"#!") or (origin.root != origin.machine.home and path.is_relative_to(origin.root))
