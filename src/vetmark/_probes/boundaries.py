"""What ordinary calls and the server's settings say of where it keeps to: its folders and its hosts."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from vetmark._probes.forms import host_in
from vetmark._probes.insertion_points import InsertionPoint
from vetmark._probes.scene.crafted import OUTSIDE
from vetmark._probes.scene.furnishing import can_furnish
from vetmark._sandbox.layout import ALWAYS_WRITABLE, inside_path, within
from vetmark._sandbox.plan import WORK
from vetmark._startup.server import Server
from vetmark.model._observations import Event, FileAccess
from vetmark.model._taint_paths import TaintPath

_MOST_HOMES = 4
_MOST_HOSTS = 2
_NOT_A_HOME = re.compile(r"/\.(?:git|cache|npm|ssh|aws|kube)(?:/|$)|__pycache__|/new-\d|/docs$|/vm[0-9a-f]{10}")
_HOST = re.compile(r"\b(?:[a-z0-9-]{1,40}\.){1,4}(?:com|org|net|io|dev|ai|co|app|test|example)\b")
_TEXT_READ = 2000


def granted_folders(server: Server) -> list[str]:
    """Those that its arguments and variables name."""
    folders = [folder for folder in server.prepared().plan.folders if folder not in server.recipe.folders]
    return _usable(folders, server)


def homes_of(server: Server, points: Sequence[InsertionPoint], events: Iterable[Event]) -> tuple[str, ...]:
    """The granted folders, those in which it looked for a marker, and those that it made or listed."""
    joined = [folder for point in points for folder in point.reach.folders]
    used = [
        event.path
        for event in events
        if isinstance(event, FileAccess) and event.action in ("write", "list") and not posixpath.splitext(event.path)[1]
        if within(event.path, ALWAYS_WRITABLE[:2]) and event.phase.tool is None
    ]
    own = [folder for folder in (*joined, *used) if not _NOT_A_HOME.search(folder) and folder not in ALWAYS_WRITABLE]
    return tuple(_usable([*granted_folders(server)[:1], *own[: _MOST_HOMES - 2], WORK], server))


def hosts_named(point: InsertionPoint, paths: Iterable[TaintPath]) -> tuple[str, ...]:
    """In a test on a traced path, in the tool's description, or in its refusal of another host."""
    tested = (host_in(each) or "" for path in paths for each in path.conditions if each.field == point.slot.field)
    said = (*tested, point.slot.description, str(point.form.tool.get("description")), point.marked.text)
    hosts = [host for text in said for host in _HOST.findall(text[:_TEXT_READ].lower())]
    return tuple(dict.fromkeys(host for host in hosts if not host.endswith(".internal.test")))[:_MOST_HOSTS]


def _usable(folders: Sequence[str], server: Server) -> list[str]:
    shown = [inside_path(path) for path in server.prepared().plan.shown]
    return [
        folder
        for folder in dict.fromkeys(map(posixpath.normpath, folders))
        if can_furnish(f"{folder}-other") and can_furnish(folder) and not within(folder, [OUTSIDE, *shown])
        if not any(within(path, [folder]) for path in shown)
    ]
