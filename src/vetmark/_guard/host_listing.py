"""Lists a server as the guard will start it: on this machine, credentials and all."""

from collections import deque
from dataclasses import replace

from vetmark._audit.dossier import Dossier
from vetmark._audit.stage import Facts
from vetmark._guard.admission import entry_of
from vetmark._guard.client_settings import start_seconds
from vetmark._guard.first_launch import advice
from vetmark._guard.launch import Program
from vetmark._guard.processes import Confined, NotStarted, Starter
from vetmark._protocol.client import Client, ConnectFailed, Endpoint
from vetmark._surface.eras import list_every_era
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.secrets import redact
from vetmark.model import Coverage

_LAST_LINES = 4
_LINES_READ = 30


def list_on_host(dossier: Dossier, launch: Program | Endpoint, refused_hosts: list[str]) -> Dossier | str:
    """The dossier with its live list, or why there is none. Adds the hosts that confinement kept it from."""
    entry = entry_of(dossier)
    secrets, errors = [*dossier.secrets, *dossier.subject.secrets], deque[str](maxlen=_LINES_READ)

    def keep(line: str) -> None:
        if (line := one_line(line, 200)) and line not in errors:
            errors.append(line)

    def failure(cause: str) -> str:
        lines = list(errors.copy())
        last_words = f'. It wrote: "{" | ".join(lines[-_LAST_LINES:])}"' if lines else ""
        answer = {"isError": True, "content": [{"text": "\n".join([*lines, cause])}]}
        refusals = server.explain({}, answer) if isinstance(server, Starter) else []
        return ". ".join([redact(cause, secrets) + last_words, *refusals])

    how = "confined" if isinstance(launch, Confined) else "as its client would, unconfined"
    dossier.progress(f"Starting {entry.name} {how}")
    server = Starter(launch, secrets, keep) if isinstance(launch, Program) else launch
    try:
        with Client(server, timeout=start_seconds(entry)) as client:
            listing = list_every_era(client)
    except (ConnectFailed, NotStarted) as error:
        return failure(f"it did not start: {error}{advice(entry, error)}")
    finally:
        refused_hosts += server.run.refused_hosts() if isinstance(server, Starter) and server.run else ()
    if listing.refusal and "tools" in client.greeting.capabilities:
        return failure(f"it did not list its tools: {listing.reason}")
    listed = replace(
        dossier, surface=listing.surface, tools_cut_short=not listing.has_every_tool and not listing.refusal
    )
    return listed.plus(Facts(coverage=(Coverage("tools", "partial" if listing.gaps else "done", listing.reason),)))
