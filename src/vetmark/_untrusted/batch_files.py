"""Starts what a Windows batch file would, without it: cmd.exe reads its arguments as commands, however quoted."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from vetmark._untrusted.files import read_head
from vetmark.errors import InputError

_OWN_SCRIPTS = {"npm": "node_modules/npm/bin/npm-cli.js", "npx": "node_modules/npm/bin/npx-cli.js"}
# The last line of what npm, pnpm, Yarn and Corepack write for a package's program.
_SHIM = re.compile(r'(?:node(?:\.exe)?|%_prog%)"?\s+"%~?dp0%?\\([^"%]+)"\s+%\*')
_INERT = re.compile(r"[\w .:/\\@+~=,-]*", re.ASCII)


def is_batch_file(program: str | Path) -> bool:
    """Windows drops dots and spaces from the end of a name."""
    return str(program).rstrip(". ").lower().endswith((".cmd", ".bat"))


def without_shell(command: Sequence[str], search_path: str | None = None) -> list[str]:
    """The command as it is, or Node.js with the script behind it. Raises InputError where only a shell could run it."""
    program, *arguments = command
    if not is_batch_file(program):
        return list(command)
    batch = Path(program)
    folders = os.pathsep.join(filter(os.path.isabs, (search_path or os.environ.get("PATH", "")).split(os.pathsep)))
    nodes = (
        str(batch.with_name("node.exe")),
        *(shutil.which(name, path=folders) or "" for name in ("node.exe", "node")),
    )
    node = next((Path(each) for each in nodes if os.path.isabs(each) and os.path.isfile(each)), None)
    if node and not is_batch_file(node) and (script := _script_behind(batch, node)):
        return [str(node), str(script), *arguments]
    if all(map(_INERT.fullmatch, arguments)):
        return list(command)
    raise InputError(f"{batch.name} is a batch file, and cmd.exe would read a part of its arguments as a command")


def _script_behind(batch: Path, node: Path) -> Path | None:
    own = _OWN_SCRIPTS.get(batch.stem.lower())
    scripts = [folder / own for folder in (batch.parent, node.parent)] if own else []
    if batch.is_file() and (shim := _SHIM.search(read_head(batch, 8192).decode(errors="replace"))):
        scripts.append(batch.parent / shim[1].replace("\\", "/"))
    return next(filter(Path.is_file, scripts), None)
