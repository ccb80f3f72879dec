"""From a scan to a selection: the register, the exclusions, then the picks."""

from collections.abc import Collection, Sequence
from pathlib import Path

import msgspec

from vetmark._audit.acceptance import today
from vetmark._fleet.rows import rows
from vetmark._fleet.selection.exclusions import exclusion_of
from vetmark._fleet.selection.facts_file import read_facts
from vetmark._fleet.selection.forge import github_name, look_up
from vetmark._fleet.selection.picking import not_covered, pick
from vetmark._fleet.selection.register import by_server, candidate_of
from vetmark._fleet.store import Store
from vetmark._untrusted.wording import count, listed
from vetmark.model._options import Progress
from vetmark.model._policy import Policy
from vetmark.model._selection import Candidate, Outside, Requirement, Selection


def select(
    store: Store,
    wanted: int,
    *,
    facts_file: Path | None,
    ask_github: bool,
    excluded: Sequence[str],
    required: Collection[Requirement],
    progress: Progress,
) -> Selection:
    given = read_facts(facts_file) if facts_file else {}
    servers = {
        each.newest.placement.server: each
        for each in by_server(row for row in rows(store, Policy()) if row.placement.kind == "server")
    }
    names = {
        server: github_name(given.get(server, Outside()).repository or known.repository)
        for server, known in servers.items()
        if known.newest.result.tools
    }
    answers, notes = look_up(filter(None, names.values()), store, progress) if ask_github else ({}, [])
    if strangers := [server for server in given if server not in servers]:
        notes.append(f"The facts name {count(len(strangers), 'server')} that the scan lacks: {listed(strangers, 3)}.")

    day, first_with_code = today(), dict[str, str]()
    eligible, out = list[Candidate](), list[Candidate]()
    for server, known in servers.items():
        outside = _over(answers.get(names.get(server) or "", Outside()), given.get(server, Outside()))
        candidate = candidate_of(known, outside, day)
        why = exclusion_of(candidate, known, outside, excluded, required)
        code = known.newest.result.code
        if not why and code and (first := first_with_code.setdefault(code, server)) != server:
            why = "twin", f"it is the same code as {first}"
        if why:
            out.append(msgspec.structs.replace(candidate, excluded=why[0], reason=why[1]))
        else:
            eligible.append(candidate)
    picks, rest = pick(eligible, wanted)
    if len(picks) < wanted:
        cause = "The exclusions leave" if out else "The scan has only"
        notes.append(f"{cause} {len(picks)} of the {wanted} that were asked for.")
    return Selection(
        wanted=wanted, candidates=(*picks, *rest, *out), not_covered=not_covered(picks, rest), notes=tuple(notes)
    )


def _over(looked_up: Outside, given: Outside) -> Outside:
    stated = {name: value for name, value in msgspec.structs.asdict(given).items() if value is not None}
    return msgspec.structs.replace(looked_up, **stated)
