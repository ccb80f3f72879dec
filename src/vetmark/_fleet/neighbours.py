"""Judges the servers of one config together, from what their own audits saw."""

from collections.abc import Sequence

from vetmark._audit.acceptance import evidence_digests
from vetmark._audit.dossier import Dossier
from vetmark._audit.evidence import weigh
from vetmark._audit.pipeline import with_text
from vetmark._audit.stages.flows import find_flows
from vetmark._fleet.tasks import Member
from vetmark._surface.capabilities import profile_tools
from vetmark.model import Finding
from vetmark.model._configuration import Configuration
from vetmark.model._fleet import Joint
from vetmark.model._options import Options
from vetmark.model._subject import SavedList, Subject


def judge_together(members: Sequence[Member]) -> Joint:
    group = with_text(list(map(_dossier, members)))
    flows, breakers = find_flows(group)
    findings, replaced, evidence = {}, {}, dict[str, str]()
    for member, dossier in zip(members, group, strict=True):
        together = _findings(dossier)
        if new := tuple(each for mark, each in together.items() if mark not in member.known):
            (alone,) = with_text([_dossier(member)])
            findings[member.id] = new
            replaced[member.id] = tuple(mark for mark in _findings(alone) if mark not in together)
            evidence |= evidence_digests(dossier)
    return Joint(findings=findings, replaced=replaced, evidence=evidence, flows=tuple(flows), breakers=tuple(breakers))


def _dossier(member: Member) -> Dossier:
    entry = Configuration(client="", file="", line=0, disabled=member.disabled)
    subject = Subject(name=member.name, target=member.name, source=SavedList(member.surface), configuration=entry)
    reached = {tool: set(sinks) for tool, sinks in member.sinks.items()}
    profiles = profile_tools(member.surface, reached)
    return Dossier(subject, Options(), lambda _: None, surface=member.surface, sinks_reached=reached, profiles=profiles)


def _findings(dossier: Dossier) -> dict[str, Finding]:
    return {each.fingerprint: each for each in weigh(dossier.claims, dossier.surface)[0]}
