"""Reads the server's code."""

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

from vetmark._audit.dependency_code import package_finder
from vetmark._audit.job import Job
from vetmark._audit.stage import Draft, Facts
from vetmark._audit.stages.conduct import Examined, examine_conduct
from vetmark._code.analysis import Analysis
from vetmark._code.flows.effects import EffectWatcher
from vetmark._code.gaps import cut_short, handled_tools, served_elsewhere, unmodelled_syntax, unread_code, why_no_server
from vetmark._code.library import with_models
from vetmark._code.program import Program
from vetmark._code.source_maps import SourceMaps
from vetmark._code.stack import on_deep_stack
from vetmark._rules.dataflow.assessment import assess
from vetmark._rules.dataflow.claims import sinks_reached
from vetmark._rules.dataflow.facts import Traced
from vetmark._rules.dataflow.powers import powers_given
from vetmark._rules.registry import apply_rules
from vetmark._surface.readme import readme_of
from vetmark._surface.source.lists import INSTRUCTIONS, surface_from_source
from vetmark._surface.source.signs import missing_tools
from vetmark._untrusted.wording import count, listed
from vetmark.model import Coverage, Surface
from vetmark.model._outline import Outline
from vetmark.model._release import Release

_VARIABLE = re.compile(r"""^(?:export )?(\w+) ?= ?("[^"]*"|'[^']*'|.*)""", re.M)


@dataclass(frozen=True, kw_only=True)
class SourceFacts(Facts):
    surface: Surface
    tools_cut_short: bool
    handled_tools: frozenset[str] | None
    sinks_reached: Mapping[str, Set[str]]
    root_setting: str | None
    serves_http: bool
    hosts: tuple[str, ...]
    variables: tuple[str, ...]
    outline: Outline


def analyse_source(job: Job, release: Release) -> SourceFacts:
    job.progress(f"Reading the source of {job.subject.name}")
    with with_models(job.options.models):
        return on_deep_stack(lambda: _analyse(job, release))


def _analyse(job: Job, release: Release) -> SourceFacts:
    draft = Draft()
    program = Program(release.root, (*release.files, *release.beside), package_finder(job, release))
    analysis = Analysis(program, settings=_shipped_sentences(release, program))
    analysis.discover(release.entry)
    analysis.machine.observers.append(effects := EffectWatcher(analysis.machine, analysis.tracer, analysis.registry))
    analysis.trace()
    surface, unread_texts = surface_from_source(analysis)
    flows = analysis.tracer.flows
    draft.claims += apply_rules("dataflow", Traced(flows, surface, SourceMaps(analysis.program), analysis.settings))
    sinks = sinks_reached(flows)
    done = ((tool, effect) for tool, each in effects.by_tool().items() for effect in each)
    for tool, sink in (*done, *powers_given(assess(flows, surface, analysis.settings))):
        sinks.setdefault(tool, set()).add(sink)
    is_cut_short, handled = analysis.has_cut_file, handled_tools(analysis)
    loaded = (analysis.program.package_holding(path) for path in analysis.machine.modules)
    if opened := [each.name for each in loaded if each]:
        draft.notes.append(f"The code of these dependencies was read too: {listed(dict.fromkeys(opened), 8)}.")

    unread = unread_code(analysis)
    if not surface.tools and (elsewhere := served_elsewhere(analysis)):
        draft.cover("tools", "failed", f"{elsewhere}; --run lists its tools")
        draft.cover("source", "failed", f"{elsewhere}; --run lists its tools")
        examined = examine_conduct(job, analysis, surface, sinks)
    else:
        _cover_tools(draft, surface, missing_tools(analysis, surface, readme_of(release)), unread)
        _cover_text(draft, surface, unread_texts)
        no_server, cut = "" if analysis.tracer.traced else why_no_server(analysis), cut_short(analysis)
        examined = examine_conduct(job, analysis, surface, sinks)
        if no_server:
            draft.cover("source", "failed", no_server)
        else:
            _cover_source(draft, analysis, examined, [*release.gaps, *unread], _preloaded(job), cut)
    draft.claims += examined.claims
    draft.secrets += examined.secrets
    if models := job.options.models:
        draft.notes.append(f"Its source was read with {count(len(models), 'library model')} of your own.")
    return draft.close(
        SourceFacts(
            surface=surface,
            tools_cut_short=is_cut_short,
            handled_tools=handled,
            sinks_reached=sinks,
            root_setting=analysis.registry.root_setting,
            serves_http=examined.serves_http,
            hosts=examined.hosts,
            variables=examined.variables,
            outline=examined.outline,
        )
    )


def _cover_text(draft: Draft, surface: Surface, unread_texts: list[str]) -> None:
    if unread_texts:
        of = f"{len(unread_texts)} of {count(len(surface.tools), 'tool')}" if unread_texts[1:] else ""
        reason = f"the description or schema of {_named(of, unread_texts)} could not be worked out; --run reads it"
        tools = tuple(each for each in unread_texts if each != INSTRUCTIONS)
        draft.coverage["text"] = Coverage("text", "partial", reason, tools=tools)


def _shipped_sentences(release: Release, program: Program) -> dict[str, str]:
    """The author's, in variables of an image or in an archive's `.env`. That of a folder is private."""
    variables = dict(_VARIABLE.findall(program.read_text(".env"))) if release.archive else {}
    variables |= release.image.environment if release.image else {}
    return {name: text.strip("\"'") for name, text in variables.items() if text.count(" ") > 3}


def _named(how_many: str, names: list[str]) -> str:
    return f"{how_many} ({listed(names, 2)})" if how_many else listed(names, 2)


def _cover_tools(draft: Draft, surface: Surface, signs: list[str], unread: list[str]) -> None:
    if not surface.tools:
        draft.cover("tools", "failed", "; ".join([*signs, "no tools were found in the source; try --run"]))
    elif signs := [*signs, *(["some code could not be read"] if unread else [])]:
        reason = "; ".join([f"{len(surface.tools)} found", *signs, "--run lists them all"])
        draft.coverage["tools"] = Coverage("tools", "partial", reason, incomplete=True)
    else:
        draft.cover("tools", "done")


def _preloaded(job: Job) -> list[str]:
    preloaded = job.configured and job.configured.invocation.preloaded
    return [f"its entry first runs {listed(preloaded, 2)}, which was not followed"] if preloaded else []


def _cover_source(
    draft: Draft, analysis: Analysis, examined: Examined, unread: list[str], preloaded: list[str], cut: Sequence[str]
) -> None:
    slight = [*unmodelled_syntax(analysis), *analysis.dependencies.gaps(), *examined.gaps]
    grave = [*unread, *(gap for gap, runs in examined.gaps.items() if runs), *preloaded]
    grave += [f"the trace of {listed((name or 'an unnamed handler' for name in cut), 3)} was cut short"] if cut else []
    if grave or slight:
        tools = tuple(filter(None, cut))
        reason = "; ".join(
            dict.fromkeys([*grave, *slight, *(["--dynamic probes what was not traced"] if tools else [])])
        )
        draft.coverage["source"] = Coverage("source", "partial", reason, incomplete=bool(grave), tools=tools)
    else:
        draft.cover("source", "done")
