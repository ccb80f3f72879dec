"""Reads strace's output."""

import re

from vetmark._sandbox.plan import Plan
from vetmark._sandbox.watch.log import EventLog
from vetmark._sandbox.watch.sink import Sink
from vetmark._sandbox.watch.trace import CHANGES, OPENS, TraceReader, open_action

_CALLS = ",".join(f"?{call}" for call in (*OPENS, *CHANGES, "execve", "execveat", "connect"))
# -xx writes every string and path in hex, so no file name can pass for strace's own syntax.
STRACE_OPTIONS = ("-f", "--seccomp-bpf", "-qq", "-y", "-xx", "-s", "4096", "-e", "signal=none", "-e", f"trace={_CALLS}")

_LINE = re.compile(r"(\d+) +(?:<\.\.\. \w+ resumed>(.*)|(.*))")
_CALL = re.compile(r"(\w+)\((.*)\) += (-?\d+|\?)(?:<([\\x0-9a-f]*)>)?")
_STRING = re.compile(r'(?:<([\\x0-9a-f]*)>, )?"([\\x0-9a-f]*)"')
_PORT = re.compile(r"port=htons\((\d+)\)")
_UNFINISHED = " <unfinished ...>"


class StraceReader(TraceReader):
    def __init__(self, log: EventLog, sink: Sink, plan: Plan) -> None:
        super().__init__(log, sink, plan)
        self._unfinished: dict[str, str] = {}
        self._programs_to_come = 2
        """bubblewrap and then the server. What precedes the second is the sandbox being built."""

    def read_line(self, line: str) -> None:
        if not (parts := _LINE.match(line)):
            return
        process, ending, text = parts.groups()
        if text is None:
            text = self._unfinished.pop(process, "") + ending
        if text.endswith(_UNFINISHED):
            self._unfinished[process] = text.removesuffix(_UNFINISHED)
        elif text.startswith("execve") and text.endswith(" ...>"):
            # A thread that runs a program takes its leader's id, and its line is never resumed.
            self._read_call("execve", text, True, None)
        elif call := _CALL.match(text):
            self._read_call(call[1], call[2], not call[3].startswith("-"), call[4])

    def _read_call(self, call: str, arguments: str, succeeded: bool, opened: str | None) -> None:
        if self._programs_to_come:
            self._programs_to_come -= call == "execve" and succeeded
            return
        strings = [(_text(folder) or None, _text(text)) for folder, text in _STRING.findall(arguments)]
        if not strings:
            return
        folder, first = strings[0]
        if call in OPENS:
            if action := open_action(call, arguments):
                self.saw_file(action, first, folder, _text(opened or ""), succeeded)
            if "O_RDWR" in arguments:
                self.saw_file("read", first, folder, _text(opened or ""), succeeded)
        elif call in CHANGES:
            self.saw_change(call, strings, succeeded)
        elif call == "connect":
            port = _PORT.search(arguments)
            self.saw_connection(first, int(port[1]) if port else 0)
        else:
            self.saw_program(first or folder or "", [text for _, text in strings[1:]], succeeded)


def _text(escaped: str) -> str:
    try:
        return bytes.fromhex(escaped.replace("\\x", "")).decode(errors="replace")
    except ValueError:
        return ""
