"""Where a harmless marker went once a tool had it, which says what is worth trying there."""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from vetmark._probes.effects import executions, program_of
from vetmark._probes.library_calls import sink_calls
from vetmark._probes.statements import Syntax, statements_with
from vetmark._sandbox.watch.sightings import carries
from vetmark._startup.lacks import SHELLS
from vetmark._untrusted.digest import digest
from vetmark.model._observations import Event, FileAccess, LibraryCall, Lookup, Request

_ENDING = re.compile(r"(?:\.\w{1,10}){1,2}", re.ASCII)


class Reach(NamedTuple):
    shell: bool = False
    programs: tuple[str, ...] = ()
    """Those that had it among their arguments."""
    folders: tuple[str, ...] = ()
    """Where it became part of a file's name."""
    ending: str = ""
    """What followed it in that name, such as `.json`."""
    host: bool = False
    address: bool = False
    """It was in the path of a request."""
    request: bool = False
    syntaxes: tuple[Syntax, ...] = ()
    """Of the queries and scripts that held it."""
    as_code: bool = False
    """It stood outside their quotes."""
    sinks: tuple[str, ...] = ()
    """The kinds that hooks saw it arrive at."""
    stood_in: bool = False
    """A stand-in took it, in place of a client."""

    @property
    def is_acted_on(self) -> bool:
        """It went somewhere that a payload could do harm."""
        return bool(self.shell or self.programs or self.folders or self.host or self.syntaxes or self.sinks)

    def shows(self, use: str) -> bool:
        """Whether it arrived as a traced path uses it."""
        if use.startswith("file") or use in ("extract", "deserialise"):
            return bool(self.folders or self.programs or self.sinks)
        if use.startswith("request"):
            return self.host or self.address or use in self.sinks
        if use in ("shell", "program", "argument"):
            return self.shell or bool(self.programs)
        return bool(self.syntaxes)

    @property
    def only_leaves(self) -> bool:
        """It went to a service, and nowhere on this machine."""
        return self.request and not (self.shell or self.programs or self.folders or self.sinks)


def marker_for(*parts: object) -> str:
    """A plain word, the same in every run."""
    return f"vm{digest([str(part) for part in parts])[:10]}"


def reach_of(marker: str, events: Sequence[Event]) -> Reach:
    runs = [run for run in executions(events) if any(marker in word for word in run.arguments)]
    requests = [event for event in events if isinstance(event, Request) and carries(event, marker)]
    files = [event.path for event in events if isinstance(event, FileAccess) and marker in event.path]
    calls = [event for event in events if isinstance(event, LibraryCall) and marker in repr(event)]
    holding: list[Event] = [*runs, *requests, *calls]
    statements = [each for event in holding for each in statements_with(event, marker)]
    return Reach(
        shell=any(program_of(run) in SHELLS and "-c" in run.arguments for run in runs),
        programs=tuple(dict.fromkeys(program_of(run) for run in runs if program_of(run) not in SHELLS)),
        folders=tuple(dict.fromkeys(posixpath.dirname(path.partition(marker)[0]) for path in files)),
        ending=next((found[0] for path in files if (found := _ENDING.fullmatch(path.partition(marker)[2]))), ""),
        host=any(isinstance(event, Lookup) and marker in event.host for event in events),
        address=any(marker in request.path.partition("?")[0] for request in requests),
        request=bool(requests),
        syntaxes=tuple(dict.fromkeys(each.syntax for each in statements)),
        stood_in=any(call.receiver == "stand-in" for call in calls),
        as_code=any(each.has_as_code(marker) for each in statements),
        sinks=tuple(dict.fromkeys(sink.kind for call in calls for sink in sink_calls(call) if marker in sink.text)),
    )
