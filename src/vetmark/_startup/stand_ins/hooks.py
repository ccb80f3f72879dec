"""Adds the hooks to a sandbox's plan. The library models say which calls they watch, and which get a stand-in."""

import json
import re
from collections import defaultdict
from collections.abc import Set
from pathlib import Path

import msgspec

from vetmark._code.library import library_of
from vetmark._code.model_format import Sink
from vetmark._sandbox.plan import PROGRAMS, Placed, Plan
from vetmark._sandbox.watch.hook_reports import PREFIX
from vetmark._startup.recipe import Recipe
from vetmark._startup.stand_ins.replies import FIELDS, OPEN_MARK, SUCCESS
from vetmark._startup.values import STAND_IN_DOMAIN
from vetmark.model._release import Installation

FOLDER = "/opt/hooks"
_MARKED = r"vm[0-9a-f]{10}|vetmarkwitness|outside/"
"""What only a probe's text holds."""
_WATCHED_KINDS = ("query", "pipeline", "code", "template")
"""Not requests: the sink sees those, and a client may yet refuse one after it has been called."""
_PACKAGE = re.compile(r"@[\w-]+/[\w-]*|[\w-]+")
_LAST_NAME = re.compile(r"\.([\w$]+)$")
_INSIDE = Path(__file__).with_name("inside")


def with_hooks(plan: Plan, recipe: Recipe, installation: Installation, databases: Set[str]) -> Plan:
    """`databases` are the kinds that have a real server."""
    is_node = plan.runtime == "node"
    library = library_of("javascript" if is_node else "python")
    served = {*databases, *(() if recipe.inert_addons or _has_unbuilt_addon(installation) else ("add-on",))}
    connectors = [name for name, each in library.connectors if each.service not in served]
    watched: dict[str, set[str]] = defaultdict(set)
    for name, entry in library.entries:
        package, last = _PACKAGE.match(name), _LAST_NAME.search(name)
        if isinstance(entry, Sink) and entry.kind in _WATCHED_KINDS and package and last:
            for each in _installed(package[0], installation) if is_node else [package[0]]:
                watched[each].add(last[1])
    packages = {each for name in connectors for each in _installed(name.partition(".")[0], installation)}
    settings = {
        "prefix": PREFIX,
        "marked": _MARKED,
        "watched": {package: sorted(names) for package, names in watched.items()},
        "connectors": connectors,
        "modules": sorted(each for each in packages if _has_es_modules(installation.root / "node_modules" / each)),
        "missing": recipe.missing_modules,
        "on_macos": recipe.on_macos,
        "local_ports": recipe.local_ports,
        "local_host": f"localhost.{STAND_IN_DOMAIN}",
        "fields": FIELDS,
        "success": SUCCESS,
        "open_mark": OPEN_MARK,
        "programs": PROGRAMS,
    }
    plan = _adding(plan, "preload.cjs") if is_node else _adding(plan, "sitecustomize.py")
    return msgspec.structs.replace(
        plan, files=(*plan.files, Placed(f"{FOLDER}/hooks.json", json.dumps(settings).encode()))
    )


def with_inert_addons(plan: Plan) -> Plan:
    return _adding(plan, "inert_addons.cjs")


def _adding(plan: Plan, name: str) -> Plan:
    """Has the interpreter run this file first."""
    if name.endswith(".cjs"):
        variable = {"NODE_OPTIONS": f"--require {FOLDER}/{name} {plan.environment.get('NODE_OPTIONS', '')}"}
    else:
        variable = {"PYTHONPATH": ":".join(filter(None, [FOLDER, plan.environment.get("PYTHONPATH")]))}
    file = Placed(f"{FOLDER}/{name}", (_INSIDE / name).read_bytes())
    return msgspec.structs.replace(plan, files=(*plan.files, file), environment=plan.environment | variable)


def _installed(package: str, installation: Installation) -> list[str]:
    """A model may name a whole scope, as `@duckdb/`."""
    modules = installation.root / "node_modules"
    found = modules.glob(f"{package}*") if package.endswith("/") else [modules / package]
    return [path.relative_to(modules).as_posix() for path in found if path.is_dir()]


def _has_unbuilt_addon(installation: Installation) -> bool:
    connectors = library_of("javascript").connectors
    names = {name.partition(".")[0] for name, each in connectors if each.service == "add-on"}
    folders = (installation.root / "node_modules" / name for name in names)
    return any(folder.is_dir() and not any(folder.rglob("*.node")) for folder in folders)


def _has_es_modules(folder: Path) -> bool:
    """Of its own, and not only as a wrapper around its CommonJS. Hooking those costs a thread at each start."""
    return (folder / "lib" / "esm").is_dir() or (folder / "lib" / "puppeteer").is_dir()
