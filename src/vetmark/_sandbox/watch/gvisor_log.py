"""Reads gVisor's log of system calls."""

import contextlib
import json
import posixpath
import re

from vetmark._sandbox.layout import within
from vetmark._sandbox.plan import Plan
from vetmark._sandbox.watch.log import EventLog
from vetmark._sandbox.watch.sink import Sink
from vetmark._sandbox.watch.trace import CHANGES, OPENS, TraceReader, open_action

# gVisor refuses to start if it is asked for a call that it does not know, and not every version has openat2.
TRACED_CALLS = (*(call for call in OPENS if call != "openat2"), *CHANGES, "execve", "execveat", "connect")

_RETURN = re.compile(r"\[ *(\d+)[: \d]*\] .{0,16}? X (\w+)\((.*)\) = \S+(?: \(\w+\))?( errno=)?", re.DOTALL)
_PATH = re.compile(
    r"(?:^|, )(?:(?:AT_FDCWD|0x[0-9a-f]{1,4}) (/.*?), )?0x[0-9a-f]+ (?!\[)(.*?)(?=, (?:0x|0o|O_|AT_)|$)", re.S
)
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
_ADDRESS = re.compile(r'Addr: "?([^",}]*)"?(?:, Port: (\d+))?')
_MOST_LINKS = 1000


class GVisorLogReader(TraceReader):
    def __init__(self, log: EventLog, sink: Sink, plan: Plan) -> None:
        super().__init__(log, sink, plan)
        self._links = {file.path: file.link_to for file in plan.files if file.link_to}
        self._directories: dict[str, str] = {}

    def read_line(self, line: str) -> None:
        if " X " in line:
            with contextlib.suppress(ValueError, KeyError, TypeError):
                if call := _RETURN.match(json.loads(line)["msg"]):
                    self._read_call(call[1], call[2], call[3], not call[4])

    def _read_call(self, process: str, call: str, arguments: str, succeeded: bool) -> None:
        if call == "connect":
            if address := _ADDRESS.search(arguments):
                self.saw_connection(address[1], int(address[2] or 0))
            return
        if not (paths := _PATH.findall(arguments)):
            return
        if arguments.startswith("AT_FDCWD "):
            self._directories[process] = paths[0][0]
        paths = [(folder or self._directories.get(process, self.directory), name) for folder, name in paths]
        (folder, first), last = paths[0], paths[-1]
        if call in OPENS:
            if action := open_action(call, arguments.rpartition(first)[2]):
                self.saw_file(action, first, folder, self._resolved(folder, first), succeeded)
        elif call in CHANGES:
            if call.startswith("symlink") and succeeded and len(self._links) < _MOST_LINKS:
                self._links[posixpath.normpath(posixpath.join(*last))] = first
            self.saw_change(call, paths, succeeded)
        else:
            vector = arguments.partition(" [")[2].partition('"], 0x')[0] + '"'
            self.saw_program(first, [_unquoted(each) for each in _QUOTED.findall(vector)], succeeded)

    def _resolved(self, folder: str, name: str) -> str:
        """Follows the links that were planted or seen being made. The log itself resolves none."""
        path = posixpath.normpath(posixpath.join(folder, name))
        for _ in range(8):
            if not (link := next((link for link in self._links if within(path, [link])), None)):
                break
            path = posixpath.normpath(posixpath.join(posixpath.dirname(link), self._links[link]) + path[len(link) :])
        return path


def _unquoted(go_string: str) -> str:
    try:
        return str(json.loads('"' + re.sub(r"\\(x|.)", lambda m: "\\u00" if m[1] == "x" else m[0], go_string) + '"'))
    except ValueError:
        return go_string
