"""Reads the server's code."""

import re
from functools import cache
from typing import TYPE_CHECKING

from vetmark._audit.dossier import Dossier
from vetmark._audit.stages.conduct import examine_conduct
from vetmark._code.analysis import Analysis
from vetmark._code.flows.effects import EffectWatcher
from vetmark._code.gaps import cut_short, handled_tools, served_elsewhere, unmodelled_syntax, unread_code, why_no_server
from vetmark._code.library import with_models
from vetmark._code.program import FindPackage, Package, Program
from vetmark._code.room import with_room
from vetmark._code.source_maps import SourceMaps
from vetmark._rules.dataflow.assessment import assess
from vetmark._rules.dataflow.claims import sinks_reached
from vetmark._rules.dataflow.facts import Traced
from vetmark._rules.dataflow.powers import powers_given
from vetmark._rules.registry import apply_rules
from vetmark._surface.readme import readme_of
from vetmark._surface.source.lists import INSTRUCTIONS, surface_from_source
from vetmark._surface.source.signs import missing_tools
from vetmark._untrusted.wording import count, listed
from vetmark.model import Coverage
from vetmark.model._release import Release

if TYPE_CHECKING:
    from vetmark._releases.dependency_code import Dependencies

_VARIABLE = re.compile(r"""^(?:export )?(\w+) ?= ?("[^"]*"|'[^']*'|.*)""", re.M)


def analyse_source(dossier: Dossier) -> None:
    if release := dossier.release:
        dossier.progress(f"Reading the source of {dossier.subject.name}")
        with with_models(dossier.options.models):
            with_room(lambda: _analyse(dossier, release))
        if models := dossier.options.models:
            dossier.notes.append(f"Its source was read with {count(len(models), 'library model')} of your own.")


def _analyse(dossier: Dossier, release: Release) -> None:
    program = Program(release.root, (*release.files, *release.beside), _package_finder(dossier, release))
    analysis = Analysis(program, settings=_shipped_sentences(release, program))
    analysis.discover(release.entry)
    analysis.machine.observers.append(effects := EffectWatcher(analysis.machine, analysis.tracer, analysis.registry))
    analysis.trace()
    dossier.surface, unread_texts = surface_from_source(analysis)
    flows = analysis.tracer.flows
    dossier.root_setting = analysis.registry.root_setting
    dossier.claims += apply_rules(
        "dataflow", Traced(flows, dossier.surface, SourceMaps(analysis.program), analysis.settings)
    )
    dossier.sinks_reached = sinks_reached(flows)
    done = ((tool, effect) for tool, each in effects.by_tool().items() for effect in each)
    for tool, sink in (*done, *powers_given(assess(flows, dossier.surface, analysis.settings))):
        dossier.sinks_reached.setdefault(tool, set()).add(sink)
    dossier.tools_cut_short = analysis.has_cut_file
    dossier.handled_tools = handled_tools(analysis)
    loaded = (analysis.program.package_holding(path) for path in analysis.machine.modules)
    if opened := [each.name for each in loaded if each]:
        dossier.notes.append(f"The code of these dependencies was read too: {listed(dict.fromkeys(opened), 8)}.")

    unread = unread_code(analysis)
    if not dossier.surface.tools and (elsewhere := served_elsewhere(analysis)):
        dossier.cover("tools", "failed", f"{elsewhere}; --run lists its tools")
        dossier.cover("source", "failed", f"{elsewhere}; --run lists its tools")
        examine_conduct(dossier, analysis)
        return
    _cover_tools(dossier, missing_tools(analysis, dossier.surface, readme_of(release)), unread)
    if unread_texts:
        of = f"{len(unread_texts)} of {count(len(dossier.surface.tools), 'tool')}" if unread_texts[1:] else ""
        reason = f"the description or schema of {_named(of, unread_texts)} could not be worked out; --run reads it"
        tools = tuple(each for each in unread_texts if each != INSTRUCTIONS)
        dossier.coverage["text"] = Coverage("text", "partial", reason, tools=tools)
    _cover_source(dossier, release, analysis, unread)


def _shipped_sentences(release: Release, program: Program) -> dict[str, str]:
    """The author's, in variables of an image or in an archive's `.env`. That of a folder is private."""
    variables = dict(_VARIABLE.findall(program.read_text(".env"))) if release.archive else {}
    variables |= release.image.environment if release.image else {}
    return {name: text.strip("\"'") for name, text in variables.items() if text.count(" ") > 3}


def _named(how_many: str, names: list[str]) -> str:
    return f"{how_many} ({listed(names, 2)})" if how_many else listed(names, 2)


def _cover_tools(dossier: Dossier, signs: list[str], unread: list[str]) -> None:
    if not dossier.surface.tools:
        dossier.cover("tools", "failed", "; ".join([*signs, "no tools were found in the source; try --run"]))
    elif signs := [*signs, *(["some code could not be read"] if unread else [])]:
        reason = "; ".join([f"{len(dossier.surface.tools)} found", *signs, "--run lists them all"])
        dossier.coverage["tools"] = Coverage("tools", "partial", reason, incomplete=True)
    else:
        dossier.cover("tools", "done")


def _cover_source(dossier: Dossier, release: Release, analysis: Analysis, unread: list[str]) -> None:
    no_server = "" if analysis.tracer.traced else why_no_server(analysis)
    cut = cut_short(analysis)
    conduct = examine_conduct(dossier, analysis)
    slight = [*unmodelled_syntax(analysis), *analysis.dependencies.gaps(), *conduct]
    grave = [*release.gaps, *unread, *(gap for gap, runs in conduct.items() if runs)]
    if preloaded := dossier.configured and dossier.configured.invocation.preloaded:
        grave.append(f"its entry first runs {listed(preloaded, 2)}, which was not followed")
    grave += [f"the trace of {listed((name or 'an unnamed handler' for name in cut), 3)} was cut short"] if cut else []
    if no_server:
        dossier.cover("source", "failed", no_server)
    elif grave or slight:
        tools = tuple(filter(None, cut))
        reason = "; ".join(
            dict.fromkeys([*grave, *slight, *(["--dynamic probes what was not traced"] if tools else [])])
        )
        dossier.coverage["source"] = Coverage("source", "partial", reason, incomplete=bool(grave), tools=tools)
    else:
        dossier.cover("source", "done")


def _package_finder(dossier: Dossier, release: Release) -> FindPackage:
    @cache
    def dependencies() -> "Dependencies":
        from vetmark._audit.advisory_source import malware_among
        from vetmark._audit.packages import own_package
        from vetmark._releases.dependency_code import Dependencies

        @cache
        def is_malware() -> bool:
            own = own_package(dossier) if release.from_registry else None
            return bool(own and malware_among(dossier, [own]))

        return Dependencies(release, offline=dossier.options.offline, progress=dossier.progress, is_malware=is_malware)

    def find(language: str, name: str, only_siblings: bool) -> Package | None:
        if only_siblings and release.archive:
            return None
        code = dependencies().python_package if language == "python" else dependencies().npm_package
        return Package(*found) if (found := code(name, only_siblings)) else None

    return find
