"""Reads the list of modules that Go's linker writes into a program."""

import mmap
from pathlib import Path

from vetmark.model._artifact import Dependency

_START = bytes.fromhex("3077af0c9274080241e1c107e6d618e6") + b"path\t"
_END = bytes.fromhex("f932433186182072008242104116d8f2")
_MAX_BYTES = 2**20


def go_modules(program: Path) -> list[Dependency] | None:
    """None where it is no Go program. A module that was replaced counts as its replacement."""
    with program.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if (start := content.find(_START)) < 0 or (end := content.find(_END, start, start + _MAX_BYTES)) < 0:
            return None
        lines = content[start:end].decode(errors="replace").split("\n")
    modules: list[list[str]] = []
    for kind, *fields in (line.split("\t") for line in lines):
        if kind in ("mod", "dep", "=>") and len(fields) > 1:
            modules[len(modules) - (kind == "=>") :] = [fields]
    return [Dependency("golang", name, version[1:]) for name, version, *_ in modules if version.startswith("v")]
