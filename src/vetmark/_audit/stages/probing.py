"""Calls a sandboxed server's tools, and judges what came of it."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from vetmark._audit.job import Job
from vetmark._audit.live import LiveDraft
from vetmark._audit.start_record import record_start
from vetmark._code.program import Program
from vetmark._code.registration.openapi import shipped_documents
from vetmark._probes.prober import Prober
from vetmark._rules.registry import apply_rules
from vetmark._rules.runtime.demonstrated import LINK_FOLLOWING, with_demonstrations
from vetmark._rules.runtime.facts import Listings
from vetmark._rules.runtime.forwarding import with_forwarding
from vetmark._rules.runtime.remarks import judge_remarks
from vetmark._sandbox.databases.engines import ENGINES
from vetmark._startup.hints import Hints
from vetmark._startup.server import Server
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.wording import count, listed
from vetmark.model._base import JsonObject
from vetmark.model._claims import Claim
from vetmark.model._findings import rank
from vetmark.model._observations import Expectations
from vetmark.model._probing import FLAWS, Suspicion


class Probed(NamedTuple):
    gaps: list[str]
    """What could not be covered."""
    was_answered: bool


def probe_tools(
    job: Job, draft: LiveDraft, server: Server, expected: Expectations, hints: Hints, unconfined: Server | None
) -> Probed:
    prober = prober_for(job, draft, server, hints, unconfined)
    prober.run()
    surface, tally = draft.surface, prober.tally
    suspected = [each.path.tool for each in _suspicions(draft.claims)]
    draft.claims[:] = with_demonstrations(draft.claims, prober.demonstrations, tally.probed)
    draft.claims[:] = with_forwarding(draft.claims, prober.forwarded, surface, server.observed(), expected)

    names = {tool["name"] for tool in surface.tools}
    said, unread = judge_remarks(tally.remarks, names)
    draft.claims += [*said, *apply_rules("runtime", Listings(surface, tally.relistings))]

    succeeded = sum(each.succeeded for each in prober.baselines.values())
    draft.notes.append(
        f"Its tools were called {count(tally.calls, 'time')}. "
        f"An ordinary call succeeded for {succeeded} of {len(names)}."
    )
    if programs := prober.surroundings.scene.programs:
        draft.notes.append(f"Stand-ins took the place of {listed(programs, 5)}.")
    if databases := [ENGINES[kind].title for kind in sorted(server.databases_used)]:
        draft.notes.append(f"It was given this machine's {listed(databases, 3)}, in a sandbox with no data of yours.")
    later = [tool["name"] for each in tally.relistings for tool in each.surface.tools if tool["name"] not in names]
    gaps = {
        "suspect in its source, but listed only with some other setting": [
            tool for tool in suspected if tool not in {*names, *later, *tally.probed}
        ],
        "listed only later, and not called": later,
        "said too much to read whole": unread,
    }
    named = (
        f"{why}: {listed([one_line(name, 60) for name in dict.fromkeys(tools)], 3)}"
        for why, tools in gaps.items()
        if tools
    )
    stops = (f"it was stopped at {each}" for each in tally.limits if not any(each in gap for gap in prober.gaps))
    lacking = prober.surroundings.server.recipe.gaps()
    return Probed(list(dict.fromkeys([*prober.gaps, *stops, *named, *lacking])), prober.was_answered)


def prober_for(job: Job, draft: LiveDraft, server: Server, hints: Hints, unconfined: Server | None = None) -> Prober:
    release = job.release
    shipped = shipped_documents(Program(release.root, release.files)) if release else ()
    return Prober(
        server,
        draft.surface.tools,
        _suspicions(draft.claims),
        sinks={claim.cause: claim.location for claim in draft.claims if claim.location},
        unconfined=unconfined,
        # A config says which variables the server gets.
        hints=Hints(hints.context) if job.subject.configuration else hints,
        documents=[document for document, _ in shipped],
        record_start=_record_start,
        progress=job.progress,
    )


def _record_start(server: Server) -> JsonObject:
    """A replay needs only the databases that were used."""
    used = tuple(kind for kind in server.recipe.databases if kind in server.databases_used)
    return record_start(dataclasses.replace(server, recipe=server.recipe.but(databases=used)))


def _suspicions(claims: Sequence[Claim]) -> list[Suspicion]:
    """The gravest first."""
    flaws = [claim for claim in claims if claim.rule.id in FLAWS and claim.severity != "info"]
    flaws.sort(key=lambda claim: (-rank(claim.severity or claim.rule.severity), bool(claim.missing)))
    return [
        Suspicion(path, claim.rule.id, claim.cause, not claim.missing, is_of_links=claim.cwe == (LINK_FOLLOWING,))
        for claim in flaws
        for path in claim.paths
    ]
