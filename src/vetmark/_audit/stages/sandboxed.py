"""Starts a local server in the sandbox."""

from vetmark._audit.dossier import Dossier
from vetmark._audit.sandbox_run import NotStarted, SandboxRun
from vetmark._code.library import with_models
from vetmark._sandbox.backends.interface import SandboxError
from vetmark._startup.server import Server


def run_in_sandbox(dossier: Dossier) -> None:
    with with_models(dossier.options.models):
        _run(dossier)


def _run(dossier: Dossier) -> None:
    try:
        run = SandboxRun(dossier)
        if dossier.options.install_scripts:
            run.watch_install_scripts()
        outcome = run.start()
    except (NotStarted, SandboxError) as error:
        _fail(dossier, str(error))
        return
    server, answers_calls = outcome.server, True
    if outcome.listing and outcome.listed:
        dossier.take_listing(outcome.listing)
    try:
        if outcome.listed and dossier.options.dynamic:
            server = run.kept_to_a_folder(server)
            answers_calls = _probe(dossier, run, server)
        if server.recipe.listener or (outcome.listed and _may_serve_http(dossier)):
            _check_authorization(dossier, run, server)
    except SandboxError as error:
        run.gaps.append(f"a later sandbox could not be built: {error}")
    run.conclude(server)

    if dossier.surface.origin != "live":
        _fail(dossier, run.judge_failure(outcome))
    elif outcome.limit:
        _fail(dossier, f"it listed its tools, but was stopped at {outcome.limit} before its start-up was over")
    elif not answers_calls:
        _fail(dossier, "; ".join(["it listed its tools, but answered no call", *run.gaps]))
    elif gaps := run.gaps + ([] if outcome.listed else ["it was listed only after a login, and not probed"]):
        dossier.cover("runtime", "partial", "; ".join(gaps))
    else:
        dossier.cover("runtime", "done", "" if dossier.options.dynamic else "start-up only; --dynamic calls its tools")


def _probe(dossier: Dossier, run: SandboxRun, server: Server) -> bool:
    """Calls the tools, and returns whether any call was answered."""
    from vetmark._audit.stages.probing import probe_tools

    probed = probe_tools(dossier, server, run.expectations(server), run.hints)
    run.gaps += probed.gaps
    return probed.was_answered


def _may_serve_http(dossier: Dossier) -> bool:
    """A config or a command says how the user runs it."""
    return dossier.serves_http and not dossier.subject.configuration and not dossier.options.command


def _check_authorization(dossier: Dossier, run: SandboxRun, server: Server) -> None:
    if not dossier.options.dynamic:
        dossier.cover("auth", "skipped", "add --dynamic to check its authorization")
    elif listening := server if server.recipe.listener else run.on_http(server):
        from vetmark._audit.stages.authorization import check_sandboxed_server

        added = [each for each in listening.recipe.described() if each not in server.recipe.described()]
        check_sandboxed_server(dossier, listening, opted_in_by=added[0] if added else "")
    else:
        dossier.cover("auth", "skipped", "it was not got to listen on HTTP; give the arguments or --env for that")


def _fail(dossier: Dossier, reason: str) -> None:
    """A list that came from source stays."""
    dossier.cover("runtime", "failed", reason)
    if not dossier.surface.tools:
        dossier.cover("tools", "failed", "the server did not list them, and no source names them")
