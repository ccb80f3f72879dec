"""Calls a sandboxed server's tools, and judges what came of it."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from vetmark._audit.dossier import Dossier
from vetmark._audit.start_record import record_start
from vetmark._probes.prober import Prober
from vetmark._rules.runtime.demonstrated import with_demonstrations
from vetmark._rules.runtime.forwarding import with_forwarding
from vetmark._rules.runtime.remarks import judge_remarks
from vetmark._rules.runtime.rug_pull import judge_relistings
from vetmark._surface.capabilities import profile_tools
from vetmark._surface.startup.server import Server
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.wording import count, listed
from vetmark.model._claims import Claim
from vetmark.model._observations import Expectations
from vetmark.model._probing import FLAWS, Suspicion


class Probed(NamedTuple):
    gaps: list[str]
    """What could not be covered."""
    was_answered: bool


def probe_tools(dossier: Dossier, server: Server, expected: Expectations) -> Probed:
    surface, suspicions = dossier.surface, _suspicions(dossier.claims)
    # With no sinks, a profile holds only what a tool says of itself.
    prober = Prober(server, surface.tools, profile_tools(surface, {}), suspicions, dossier.progress)
    prober.run()

    start = record_start(server)
    shown = [
        msgspec.structs.replace(each, reproduction=msgspec.structs.replace(each.reproduction, start=start))
        for each in prober.demonstrations
    ]
    dossier.claims[:] = with_demonstrations(dossier.claims, shown, prober.probed)
    dossier.claims[:] = with_forwarding(dossier.claims, prober.forwarded, surface, server.observed(), expected)

    names = {tool["name"] for tool in surface.tools}
    said, unread = judge_remarks(prober.remarks, names)
    dossier.claims += [*said, *judge_relistings(surface, prober.relistings)]

    dossier.notes.append(f"Its tools were called {count(prober.calls, 'time')}.")
    if prober.recorders:
        dossier.notes.append(f"Recorders stood in for {listed(prober.recorders, 5)}.")
    later = [tool["name"] for each in prober.relistings for tool in each.surface.tools if tool["name"] not in names]
    gaps = {
        "suspect in its source, but listed only with some other setting": [
            each.tool for each in suspicions if each.tool not in {*names, *later}
        ],
        "listed only later, and not called": later,
        "said too much to read whole": unread,
    }
    named = (
        f"{why}: {listed([one_line(name, 60) for name in dict.fromkeys(tools)], 3)}"
        for why, tools in gaps.items()
        if tools
    )
    stops = (f"it was stopped at {each}" for each in prober.limits if not any(each in gap for gap in prober.gaps))
    return Probed(list(dict.fromkeys([*prober.gaps, *stops, *named])), prober.was_answered)


def _suspicions(claims: Sequence[Claim]) -> list[Suspicion]:
    return [
        Suspicion(tool, parameter, claim.rule.id, claim.cause, is_sure=not claim.missing)
        for claim in claims
        if claim.rule.id in FLAWS and claim.severity != "info"
        for tool in claim.tools
        for parameter in claim.parameters
    ]
