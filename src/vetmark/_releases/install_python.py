"""Installs a Python release in a virtual environment whose own Python is never started on the host."""

import os
import re
import sys
from pathlib import Path

from vetmark._releases.interpreters import Interpreter, python_for
from vetmark._releases.placing import copy_file, copy_release, likeliest_first, write_program
from vetmark._releases.programs import brief, run
from vetmark._releases.python_project import PythonProject
from vetmark._releases.python_resolver import PythonResolver, bare_metadata
from vetmark._releases.request import Request
from vetmark._untrusted import cache
from vetmark.errors import InputError
from vetmark.model._release import Installation, Release

_WHEEL_DATA = re.compile(r"[^/]+\.data/(purelib|platlib|scripts|data)/(.+)")
_USUAL_SCRIPT = re.compile(r"(src/|server/)?(mcp_server|server|main|app|__main__)\.py")
_MAIN_MODULE = re.compile(r"(?:src/)?(\w+)/__main__\.py")
_BUNDLED_LIBRARIES = re.compile(r"(.*?/)?(lib|site-packages)/[^/]+\.dist-info/METADATA")


def install_python(request: Request, root: Path) -> Installation:
    release = request.release
    project = PythonProject(release)
    python = python_for(project.requires_python())
    _run_python(python, "venv", "--without-pip", str(root))
    interpreter = root / "bin" / "python"
    site = root / "lib" / f"python{python.version.rpartition('.')[0]}" / "site-packages"

    resolution = PythonResolver(request, project, python).resolve(install_into=site)
    for script in (site / "bin").glob("*"):
        _place_script(script, interpreter)
    for dependency in resolution.unbuilt:
        _place_source(dependency, root / "unbuilt" / str(dependency.release.artifact.name), site)

    scripts = []
    if project.dist_info:
        package_root, scripts = site, _place_wheel(release, root, site, interpreter)
    else:
        package_root = root / "package"
        _place_source(project, package_root, site)
    programs = _programs(project, package_root, interpreter, scripts)

    # The sandbox's files are read-only, so without this every start would compile all that it imports.
    _run_python(python, "compileall", "-qq", "-j0", "-x", r"/tests?/", str(site), check=False)
    bundled = dict.fromkeys(path.rsplit("/", 2)[0] for path in filter(_BUNDLED_LIBRARIES.fullmatch, release.files))
    environment = {"PATH": os.pathsep.join([str(root / "bin"), os.defpath]), "VIRTUAL_ENV": str(root)}
    if bundled:
        environment["PYTHONPATH"] = os.pathsep.join(str(package_root / folder) for folder in bundled)
    return Installation(
        root=root,
        package_root=package_root,
        programs=programs,
        interpreter=interpreter,
        runtime_paths=python.paths,
        environment=environment,
        dependencies=resolution.dependencies,
        notes=(*python.notes, *resolution.notes),
    )


def _run_python(python: Interpreter, *arguments: str, check: bool = True) -> None:
    if sys.platform == "win32":
        raise InputError("a server cannot be installed for the sandbox on Windows; use WSL")
    done = run([python.executable, "-I", "-m", *arguments], cache.section("scratch"))
    if check and done.returncode:
        raise InputError(f"Python {python.version} could not make an environment: {brief(done.stderr or done.stdout)}")


def _place_wheel(release: Release, root: Path, site: Path, interpreter: Path) -> list[str]:
    """Returns the names of the ready-made programs that it ships."""
    scripts = []
    for path in release.files:
        data = _WHEEL_DATA.fullmatch(path)
        if not data or data[1].endswith("lib"):
            copy_file(release.root / path, site / (data[2] if data else path))
        elif data[1] == "scripts":
            scripts += _place_script(release.root / path, interpreter)
        else:
            # Where pip puts its dependencies' data; directly under the root, it could pass through a link.
            copy_file(release.root / path, root / "share" / data[2].removeprefix("share/"))
    return scripts


def _place_script(script: Path, interpreter: Path) -> list[str]:
    target = interpreter.with_name(script.name)
    if not script.is_file() or target.is_symlink():
        return []
    content = script.read_bytes()
    first_line, _, rest = content.partition(b"\n")
    if first_line.startswith(b"#!") and b"python" in first_line:
        content = b"#!/usr/bin/env python\n" + rest
    target.write_bytes(content)
    target.chmod(0o755)
    return [script.name]


def _place_source(project: PythonProject, folder: Path, site: Path) -> None:
    """As an editable install does, but with no build backend."""
    copy_release(project.release, folder)
    stem, metadata = bare_metadata(project)
    (site / f"{stem}.dist-info").mkdir(exist_ok=True)
    (site / f"{stem}.dist-info" / "METADATA").write_text(metadata, encoding="utf-8")
    (site / f"{stem}.pth").write_text("".join(f"{folder / each}\n" for each in project.import_roots()), "utf-8")


def _programs(
    project: PythonProject, package_root: Path, interpreter: Path, scripts: list[str]
) -> dict[str, tuple[str, ...]]:
    release, declared = project.release, project.programs()
    programs: dict[str, tuple[str, ...]] = {}
    if release.entry and release.entry.endswith(".py"):
        programs[release.entry] = (str(interpreter), str(package_root / release.entry))
    for name in likeliest_first([*declared, *scripts], release.artifact.name):
        path = interpreter.with_name(name)
        if path.is_symlink():
            continue
        if name in declared:
            module, function = declared[name]
            call = f'if __name__ == "__main__":\n    sys.exit({function}())\n'
            head = f"#!/usr/bin/env python\nimport sys\nfrom {module} import {function.partition('.')[0]}\n"
            write_program(path, head + call)
        programs[name] = (str(interpreter), str(path)) if name in declared else (str(path),)
    if programs:
        return programs
    for file in release.files:
        if module_with_main := _MAIN_MODULE.fullmatch(file):
            programs[module_with_main[1]] = (str(interpreter), "-m", module_with_main[1])
    sources = [file for file in release.files if file.endswith(".py")]
    for file in sorted(sources if len(sources) == 1 else filter(_USUAL_SCRIPT.fullmatch, sources), reverse=True):
        programs[file] = (str(interpreter), str(package_root / file))
    return programs
