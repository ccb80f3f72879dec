"""Starts a local server in the sandbox."""

from dataclasses import dataclass, field

from vetmark._audit.job import Job
from vetmark._audit.live import LiveDraft, LiveFacts
from vetmark._audit.sandbox_run import NotStarted, SandboxRun
from vetmark._code.library import with_models
from vetmark._probes.scene.furnishing import Scene
from vetmark._sandbox.backends.interface import SandboxError
from vetmark._sandbox.plan import WORK
from vetmark._startup.server import Server
from vetmark.model import Surface
from vetmark.model._claims import Claim


@dataclass(frozen=True, kw_only=True)
class FromSource:
    """What a run takes over from the audit so far."""

    surface: Surface = field(default_factory=Surface)
    claims: tuple[Claim, ...] = ()
    variables: tuple[str, ...] = ()
    root_setting: str | None = None
    serves_http: bool = False


def run_in_sandbox(job: Job, known: FromSource) -> LiveFacts:
    draft = LiveDraft(surface=known.surface, claims=list(known.claims))
    with with_models(job.options.models):
        _run(job, known, draft)
    return draft.facts(revises_claims=True)


def _run(job: Job, known: FromSource, draft: LiveDraft) -> None:
    try:
        run = SandboxRun(job, draft, known.variables)
        if job.options.install_scripts:
            run.watch_install_scripts()
        # Many a server will start only in a repository or a project.
        outcome = run.start(Scene((WORK,)) if job.options.dynamic else None)
    except (NotStarted, SandboxError) as error:
        _fail(draft, str(error))
        return
    server, answers_calls = outcome.server, True
    if outcome.listing and outcome.listed:
        draft.take_listing(outcome.listing)
    try:
        if outcome.listed and job.options.dynamic:
            server = run.kept_to_a_folder(server, known.root_setting)
            answers_calls = _probe(job, draft, run, server, None if server is outcome.server else outcome.server)
        if server.recipe.listener or (outcome.listed and known.serves_http and not _is_set_up(job)):
            _check_authorization(job, draft, run, server)
    except SandboxError as error:
        run.gaps.append(f"a later sandbox could not be built: {error}")
    run.conclude(server)

    if draft.surface.origin != "live":
        _fail(draft, run.judge_failure(outcome))
    elif outcome.limit:
        _fail(draft, f"it listed its tools, but was stopped at {outcome.limit} before its start-up was over")
    elif not answers_calls:
        _fail(draft, "; ".join(["it listed its tools, but answered no call", *run.gaps]))
    elif gaps := run.gaps + ([] if outcome.listed else ["it was listed only after a login, and not probed"]):
        draft.cover("runtime", "partial", "; ".join(gaps))
    else:
        draft.cover("runtime", "done", "" if job.options.dynamic else "start-up only; --dynamic calls its tools")


def _probe(job: Job, draft: LiveDraft, run: SandboxRun, server: Server, unconfined: Server | None) -> bool:
    """Calls the tools, and returns whether any call was answered."""
    from vetmark._audit.stages.probing import probe_tools

    probed = probe_tools(job, draft, server, run.expectations(server), run.hints, unconfined)
    run.gaps += probed.gaps
    return probed.was_answered


def _is_set_up(job: Job) -> bool:
    """A config or a command says how the user runs it."""
    return bool(job.subject.configuration or job.options.command)


def _check_authorization(job: Job, draft: LiveDraft, run: SandboxRun, server: Server) -> None:
    if not job.options.dynamic:
        draft.cover("auth", "skipped", "add --dynamic to check its authorization")
    elif listening := server if server.recipe.listener else run.on_http(server):
        from vetmark._audit.stages.authorization import check_sandboxed_server

        added = [each for each in listening.recipe.described() if each not in server.recipe.described()]
        check_sandboxed_server(job, draft, listening, opted_in_by=added[0] if added else "")
    else:
        draft.cover("auth", "skipped", "it was not got to listen on HTTP; give the arguments or --env for that")


def _fail(draft: LiveDraft, reason: str) -> None:
    """A list that came from source stays."""
    draft.cover("runtime", "failed", reason)
    if not draft.surface.tools:
        draft.cover("tools", "failed", "the server did not list them, and no source names them")
