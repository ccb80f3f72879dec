"""Tells which line of the server started the shell that ran the witness. One value may pass several."""

import json
from collections.abc import Iterator, Sequence

from vetmark._probes.effects import executions, program_of
from vetmark._probes.scene.recorders import WITNESS
from vetmark._startup.lacks import SHELLS
from vetmark.model import Location
from vetmark.model._observations import Event, LibraryCall


def ran_witness_at(location: Location, events: Sequence[Event]) -> bool:
    """The shell is seen from outside. Only a hook can say where it was started."""
    scripts = set(_scripts_that_ran_it(events))
    for report in (each for each in events if isinstance(each, LibraryCall) and each.name == "start"):
        texts = [json.loads(each) for each in report.arguments]
        is_there = f'/{location.file}:{location.line}"' in dict(report.keywords).get("stack", "")
        if is_there and any(isinstance(text, str) and text in scripts for text in texts):
            return True
    return False


def _scripts_that_ran_it(events: Sequence[Event]) -> Iterator[str]:
    script = ""
    for run in executions(events):
        if program_of(run) in SHELLS and "-c" in run.arguments and WITNESS in run.arguments[-1]:
            script = run.arguments[-1]
        elif program_of(run) == WITNESS and script:
            yield script
