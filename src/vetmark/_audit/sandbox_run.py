"""One server's time in the sandbox: installing it, getting it to start, and judging what it did."""

import functools
from collections.abc import Sequence
from pathlib import Path

import msgspec

from vetmark._audit.circumstances import expectations, given_to
from vetmark._audit.job import Job
from vetmark._audit.known_malware import known_malware
from vetmark._audit.live import LiveDraft
from vetmark._audit.runtime_record import activity_log, decoy_verdicts, egress_log, unlogged_hosts
from vetmark._probes.boundaries import granted_folders
from vetmark._probes.scene.furnishing import Scene
from vetmark._releases.install import install
from vetmark._rules.registry import apply_rules
from vetmark._rules.runtime.facts import Behaviour, FailedListing
from vetmark._rules.runtime.same_flaw import joined
from vetmark._sandbox.choice import choose_backend
from vetmark._sandbox.plan import Plan
from vetmark._sandbox.watch.replies import read_replies
from vetmark._startup.attempt import Attempt
from vetmark._startup.builds import build_dependencies
from vetmark._startup.hints import Hints, gather_hints
from vetmark._startup.install_scripts import MOST_PACKAGES, find_install_scripts, run_install_scripts
from vetmark._startup.memory import RecipeMemory
from vetmark._startup.other_starts import attempts_on_http, kept_to_a_folder
from vetmark._startup.recipe import Recipe, Variant
from vetmark._startup.search import Search
from vetmark._startup.server import Server
from vetmark._startup.values import shown
from vetmark._startup.words import flag_that_helps, own_error
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.secret_names import is_secret_name
from vetmark._untrusted.wording import count, listed
from vetmark.errors import InputError, VetmarkError
from vetmark.model._observations import Expectations, LibraryCall, Observed, without_decoys
from vetmark.model._release import Installation
from vetmark.model._runtime import Runtime
from vetmark.model._subject import Package


class NotStarted(VetmarkError):
    """The server's code was never run. The message says why."""


class SandboxRun:
    """Raises NotStarted or SandboxError."""

    def __init__(self, job: Job, draft: LiveDraft, variables: Sequence[str] = ()) -> None:
        """`variables` are those that its source reads."""
        self._job, self._draft, options = job, draft, job.options
        self._given = given = given_to(job)
        self._other_observed: list[Observed] = []
        self.gaps: list[str] = []
        """What the run could not cover."""
        draft.secrets += [value for name, value in options.env.items() if is_secret_name(name)]
        replies = read_replies(Path(options.sink_replies)) if options.sink_replies else ()

        release = job.release
        like = Plan(
            command=given.command or given.arguments or given.launch.arguments,
            image=given.image,
            unpacked=given.unpacked,
            entrypoint=given.launch.program,
            runtime="node" if release and release.ecosystem == "npm" and not given.image else "python",
        )
        if given.unpacked and (refusal := known_malware(job, given.unpacked.dependencies)):
            raise NotStarted(refusal)
        backend, limits = choose_backend(options.sandbox, options.sandbox_profile, like)
        limits = msgspec.structs.replace(limits, seconds=max(limits.seconds, 4 * options.timeout))
        self.hints = gather_hints(release, given.name, variables) if release else Hints(given.name)
        self._blank = Server(backend, limits, given, Recipe(), None, options.timeout, replies)
        self._blank.installation = self._install(Variant()) if release and not given.image else None

    def _install(self, variant: Variant) -> Installation:
        job, source = self._job, self._job.subject.source
        assert job.release
        if refusal := known_malware(job):
            raise NotStarted(refusal)
        try:
            installation = install(
                job.release,
                offline=job.options.offline,
                progress=job.progress,
                as_of_release=variant.as_of_release,
                also_install=job.subject.launch.also_install,
                extras=(*(source.extras if isinstance(source, Package) else ()), *variant.extras),
            )
        except InputError as error:
            raise NotStarted(str(error)) from error
        if refusal := known_malware(job, installation.dependencies):
            raise NotStarted(refusal)
        return installation

    def watch_install_scripts(self) -> None:
        if not self._blank.installation:
            return
        found = find_install_scripts(self._blank.installation, self._given.name)
        for scripts in found[:MOST_PACKAGES]:
            self._job.progress(f"Running the install scripts of {one_line(scripts.package, 60)} in the sandbox")
            run = run_install_scripts(self._blank, scripts)
            self._other_observed.append(run.observed)
            if run.problem:
                self.gaps.append(f"the install script of {one_line(run.package, 60)} {run.problem}")
        if found[MOST_PACKAGES:]:
            self.gaps.append(f"the install scripts of {len(found) - MOST_PACKAGES} more packages were not run")
        names = one_line(", ".join(scripts.package for scripts in found[:MOST_PACKAGES]), 200)
        self._draft.notes.append(
            f"Install scripts were run under watch for {names}." if found else "It has no install scripts."
        )

    def start(self, scene: Scene | None = None) -> Attempt:
        """The attempt that listed its tools, or else the one that got furthest."""
        job, release = self._job, self._job.release
        if scene:
            self._blank.files, self._blank.folders = scene.placed(), scene.mounts()

        @functools.cache
        def reinstall(variant: Variant) -> Installation | None:
            if variant.built:
                return self._build(reinstall(variant._replace(built=False)))
            if not any(variant):
                return self._blank.installation
            if not release or (variant.as_of_release and not release.from_registry):
                return None
            try:
                return self._install(variant)
            except NotStarted as error:
                how = "With its extra" if variant.extras else "As of its release date"
                self._draft.notes.append(f"{how}, {error}")
                return None

        configured = job.subject.configuration is not None
        code = release.artifact.sha256 if release else ""
        circumstances = [
            self._given.image,
            release and release.entry,
            self._blank.replies,
            configured,
            *self._blank.folders,
        ]
        memory = RecipeMemory(code, self._given, circumstances)
        search = Search(self._blank, self.hints, reinstall, job.progress)
        outcome = search.run(memory.recall(), configured=configured)

        detours = [each for server in search.servers if server is not outcome.server for each in server.observed()]
        # What a server did on a start that failed counts too, and would be missed by going straight to the recipe.
        if not self._keep_if_suspect(detours, outcome.server) and outcome.listed:
            memory.remember(outcome.server.recipe)
        return outcome

    def _build(self, installation: Installation | None) -> Installation | None:
        if not installation:
            return None
        self._job.progress("Building its dependencies in the sandbox")
        built = build_dependencies(self._blank, installation, self._job.options.offline)
        self._keep_if_suspect(built.observed, self._blank)
        return built.installation

    def kept_to_a_folder(self, server: Server, setting: str | None) -> Server:
        """The server under the limit that it offers, if it lists the same tools so. Probes need one to cross."""
        given = self._given
        is_set_up = given.command or given.arguments or self._job.subject.configuration
        if not setting or is_set_up or setting in given.variable_names() or granted_folders(server):
            return server
        self._job.progress(f"Starting it again with {one_line(setting, 60)}")
        kept = kept_to_a_folder(server, setting)
        names = {tool["name"] for tool in kept.listing.surface.tools} if kept.listing else set()
        if names != {tool["name"] for tool in self._draft.surface.tools}:
            self._keep_if_suspect(kept.server.observed(), server)
            return server
        kept.server.boxes[:0] = server.boxes
        return kept.server

    def on_http(self, server: Server) -> Server | None:
        """A server that speaks on standard input, started on the port that its source can open."""
        self._job.progress("Starting it on HTTP")
        for outcome in attempts_on_http(server, self.hints):
            self._keep_if_suspect(outcome.server.observed(), server)
            if outcome.server.recipe.listener:
                return outcome.server
        return None

    def _keep_if_suspect(self, observed: list[Observed], server: Server) -> bool:
        """For a start that is not the one on record."""
        is_suspect = bool(apply_rules("runtime", Behaviour(observed, self.expectations(server))))
        self._other_observed += observed if is_suspect else []
        return is_suspect

    def judge_failure(self, outcome: Attempt) -> str:
        """Why it did not list, with the flag that would help."""
        observed = outcome.server.observed()
        self._draft.claims += apply_rules("runtime", FailedListing(observed, self._error(outcome), outcome.wants_login))
        if outcome.wants_login:
            return f"{outcome.problem}; give its token with --env and --header"
        if outcome.other_services and not outcome.made_requests:
            service = one_line("{}:{}".format(*outcome.other_services[0]), 60)
            return f"{self._error(outcome)}; it needs a live {service}, for which the sandbox has no stand-in"
        flag = flag_that_helps(outcome.output, made_requests=outcome.made_requests, hung=outcome.hung)
        return self._error(outcome) + ("" if outcome.limit else f"; {flag}")

    def _error(self, outcome: Attempt) -> str:
        problem = f"it was stopped at {outcome.limit}" if outcome.limit else outcome.problem
        explained = outcome.limit or outcome.wants_login or (outcome.listing and outcome.listing.refusal)
        said = "" if explained else own_error(outcome.output)
        decoys = [decoy for box in outcome.server.boxes for decoy in box.decoys]
        text = without_decoys(f'{problem}: "{said}"' if said else problem, decoys)
        return self._relative(text, outcome.server)

    def conclude(self, server: Server) -> None:
        """Judges all that was seen, and writes the report's record of it."""
        job, draft, expected = self._job, self._draft, self.expectations(server)
        observed = [*self._other_observed, *server.observed()]
        draft.claims[:] = joined([*draft.claims, *apply_rules("runtime", Behaviour(observed, expected))])
        # A decoy that the server echoes would make each report differ from the last.
        said = repr((draft.surface, draft.claims, draft.coverage))
        draft.secrets += [decoy.value for each in observed for decoy in each.decoys if decoy.value in said]

        self.gaps += [gap for gap in server.recipe.gaps() if gap not in self.gaps]
        reports = (event for each in observed for event in each.events if isinstance(event, LibraryCall))
        clients = dict.fromkeys(
            one_line(each.name.partition(".")[0], 60) for each in reports if each.receiver == "stand-in"
        )
        if clients:
            self.gaps.append(
                f"a stand-in took the place of {listed(clients, 3)}, so what that would have sent is unseen"
            )
        egress = egress_log(observed)
        unseen = dict.fromkeys(one_line(entry.host, 60) for entry in egress if entry.unseen)
        if unseen:
            self.gaps.append(f"contents unseen for {listed(unseen, 3)}")
        if unlogged := unlogged_hosts(observed, egress):
            self.gaps.append(f"the egress log is full, and leaves out {count(unlogged, 'host')}")
        limits = dict.fromkeys(filter(None, (box.broken_limit() for box in server.boxes)))
        self.gaps += [f"it was stopped at {each}" for each in limits if not any(each in gap for gap in self.gaps)]
        self.gaps += dict.fromkeys(gap for each in observed for gap in each.gaps)
        if installation := server.installation:
            draft.dependencies = installation.dependencies
            if server.recipe.as_of_release and (today := self._blank.installation):
                # Its launcher installs today's, so advisories on either set are the user's concern.
                draft.dependencies = tuple(dict.fromkeys((*today.dependencies, *installation.dependencies)))
                draft.release_day_dependencies = installation.dependencies
            draft.notes += installation.notes
        given = [f"--env {name}" for name in sorted(job.options.env)]
        given += ["--sink-replies"] if server.replies else []
        draft.runtime = Runtime(
            sandbox=server.backend.name,
            command=tuple(self._relative(shown(word), server) for word in server.prepared().command),
            supplied=server.recipe.described(),
            given=tuple(given),
            egress=egress,
            decoys=decoy_verdicts(observed, expected, blind=bool(unseen or limits or unlogged or clients)),
            activity=activity_log(observed, str(installation.root) if installation else ""),
        )

    @staticmethod
    def _relative(text: str, server: Server) -> str:
        """Without the cache's own path, which differs from one machine to the next."""
        if not (installation := server.installation):
            return text
        if installation.interpreter and text == str(installation.interpreter):
            return installation.interpreter.name
        return text.replace(f"{installation.package_root}/", "").replace(f"{installation.root}/", "")

    def expectations(self, server: Server) -> Expectations:
        return expectations(self._job, self._draft.surface, server, self.hints)
