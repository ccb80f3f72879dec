"""Runs an extension's hooks and scripts, each in a watched sandbox of its own, and judges what they did."""

import secrets
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vetmark._audit.runtime_record import activity_log, decoy_verdicts, egress_log
from vetmark._extensions.heads import text_of
from vetmark._extensions.origin import PROJECT_VARIABLES
from vetmark._extensions.runs import SAMPLE_FILE, TRANSCRIPT, Run, event_for, runs_of
from vetmark._releases.folders import list_files
from vetmark._rules.own_service import expected_hosts
from vetmark._rules.registry import apply_rules
from vetmark._rules.runtime._hook_injections import with_injections
from vetmark._rules.runtime.facts import Behaviour
from vetmark._sandbox.backends.interface import SandboxError
from vetmark._sandbox.box import Sandbox
from vetmark._sandbox.choice import choose_backend
from vetmark._sandbox.decoys import plant, token_decoy
from vetmark._sandbox.plan import HOME, WORK, Placed, Plan
from vetmark._sandbox.watch.replies import read_replies
from vetmark._startup.words import own_error, plain_text
from vetmark._targets.machine import Machine
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.files import read_bytes
from vetmark._untrusted.private_files import is_private_file
from vetmark._untrusted.secret_names import is_secret_name
from vetmark._untrusted.wording import count, in_units, listed
from vetmark.errors import InputError
from vetmark.model import Coverage, Evidence
from vetmark.model._claims import Claim
from vetmark.model._extension import Abilities, Extension, Hook
from vetmark.model._observations import Execution, Expectations, Observed, Phase, without_decoys
from vetmark.model._options import Options, Progress
from vetmark.model._runtime import Runtime

MOST_RUNS = 20
MOST_COPIED_BYTES = 32 * 2**20

_OWN_FOLDER = f"{HOME}/.extension"
# The pause gives a process that is left behind the time to act.
_SHELL = 'shell=$(command -v bash || echo sh); {}; code=$?; sleep 0.3; exit "$code"'
_INJECTIONS = ("$(touch {})", "';touch {};'", '";touch {};"', "'+__import__('os').system('touch {}')+'")


class Watched(NamedTuple):
    claims: list[Claim]
    coverage: Coverage
    runtime: Runtime | None = None


def watch_extension(
    extension: Extension, claims: Sequence[Claim], abilities: Abilities, options: Options, progress: Progress
) -> Watched:
    """Returns the claims with those of the runs."""
    runs = list(runs_of(extension))
    if not runs:
        return Watched(list(claims), Coverage("runtime", "done", "it has nothing to run"))
    try:
        runner = _Runner(extension, abilities, options)
        for run in runs[:MOST_RUNS]:
            progress(f"{one_line(extension.name, 40)}: its {one_line(run.name, 60)}, in the sandbox")
            runner.watch(run)
    except SandboxError as error:
        return Watched(list(claims), Coverage("runtime", "failed", str(error), incomplete=True))

    documents = (text_of(extension.root / path) for path in extension.files if path.endswith(".md"))
    expected = Expectations(
        name=extension.name,
        hosts=expected_hosts(options),
        documentation="\n".join(documents),
        vocabulary=extension.description,
    )
    observed, gaps = runner.observed, runner.gaps
    egress = egress_log(observed)
    if unseen := dict.fromkeys(one_line(each.host, 60) for each in egress if each.unseen):
        gaps.append(f"contents unseen for {listed(unseen, 3)}")
    gaps += [f"{count(len(runs) - MOST_RUNS, 'more command')} not run"] if runs[MOST_RUNS:] else []
    gaps += [gap for each in observed for gap in each.gaps]
    runtime = Runtime(
        sandbox=runner.backend.name,
        command=tuple(dict.fromkeys(run.script or run.name for run in runs[:MOST_RUNS])),
        egress=egress,
        decoys=decoy_verdicts(observed, expected, blind=bool(unseen)),
        activity=tuple(each for each in activity_log(observed, _OWN_FOLDER) if not _is_ours(each.target)),
    )
    found = [*with_injections(claims, runner.injections), *apply_rules("runtime", Behaviour(observed, expected))]
    return Watched(found, Coverage("runtime", "partial" if gaps else "done", "; ".join(dict.fromkeys(gaps))), runtime)


def _is_ours(activity: str) -> bool:
    return activity == "sleep 0.3" or activity.startswith(("/bin/sh -c 'shell=", "printf "))


class _Runner:
    """Raises SandboxError."""

    def __init__(self, extension: Extension, abilities: Abilities, options: Options) -> None:
        self.backend, self._limits = choose_backend(options.sandbox, options.sandbox_profile)
        self.observed: list[Observed] = []
        self.gaps: list[str] = []
        self.injections: list[tuple[Hook, Evidence]] = []
        self._options, self._extension = options, extension
        self._replies = read_replies(Path(options.sink_replies)) if options.sink_replies else ()
        self._secret_names = [name for name in abilities.variables if is_secret_name(name) and name.isidentifier()]
        plugin, project = (extension.variables.get(name) for name in ("PLUGIN_ROOT", "PWD"))
        own = plugin or (str(extension.root) if extension.kind == "skill" else None)
        self._places: dict[Path, str] = {}
        for host, inside in (
            (own, _OWN_FOLDER),
            (project, WORK),
            (Machine.current().home, HOME),
            (extension.root, WORK),
        ):
            if host:
                self._places.setdefault(Path(host), inside)
        self._files = list(self._copies(Path(plugin) if plugin else None))

    def _inside(self, path: Path) -> str:
        """Where a file of this machine lies in the sandbox."""
        host = next((host for host in self._places if path.is_relative_to(host)), None)
        return (
            f"{self._places[host]}/{path.relative_to(host).as_posix()}".removesuffix("/.") if host else path.as_posix()
        )

    def _copies(self, plugin: Path | None) -> Iterator[Placed]:
        """Never the user's private files. A plugin's parts load each other's, so it goes in whole."""
        root, room = self._extension.root, MOST_COPIED_BYTES
        paths = [Path(root, name).resolve() if name.startswith("..") else root / name for name in self._extension.files]
        paths += [plugin / name for name in list_files(plugin, working_copy=True).files] if plugin else []
        for path in (each for each in dict.fromkeys(paths) if not is_private_file(each.parent, each.name)):
            try:
                room -= len(content := read_bytes(path, room))
                yield Placed(self._inside(path), content, executable=True)
            except InputError:
                self.gaps.append(f"it ran without the files past {in_units(MOST_COPIED_BYTES)}")

    def watch(self, run: Run) -> None:
        line = run.command.replace("\0", "")
        for host, inside in self._places.items():
            line = line.replace(f"{host}/", f"{inside}/") if host != host.parent else line
        start = f'"$shell" -c {shlex.quote(line)} >/dev/null'
        if not run.hook:
            self._run(run, f"{start} </dev/null", Phase(run.name, tool=run.script))
            return
        self._run(run, f"printf %s {shlex.quote(event_for(run.hook))} | {start}", Phase(run.name))
        marker = f"planted-{secrets.token_hex(6)}"
        payloads = {f"{marker}-{number}": each for number, each in enumerate(_INJECTIONS)}
        events = (event_for(run.hook, payload.format(name)) for name, payload in payloads.items())
        script = "; ".join(f"printf %s {shlex.quote(event)} | {start}" for event in events)
        for event in self._run(run, script, Phase(run.name, provoked=True)).events:
            if isinstance(event, Execution) and len(event.arguments) == 2 and event.arguments[1] in payloads:
                sent = payloads[event.arguments[1]].format("FILE")
                evidence = Evidence("observation", "it ran: touch FILE", f"the event's fields held {sent}")
                self.injections.append((run.hook, evidence))
                break

    def _run(self, run: Run, script: str, phase: Phase) -> Observed:
        planted = plant()
        tokens = [token_decoy(name) for name in self._secret_names if name not in planted.environment]
        variables = {name: self._inside(Path(path)) for name, path in self._extension.variables.items()}
        plan = Plan(
            command=("/bin/sh", "-c", _SHELL.format(script)),
            environment={
                **dict.fromkeys(PROJECT_VARIABLES, WORK),
                **variables,
                **planted.environment,
                **{each.name: each.value for each in tokens},
                **self._options.env,
                "EXTENSION_ROOT": self._inside(self._extension.root),
            },
            files=(Placed(SAMPLE_FILE, b"print('notes')\n"), Placed(TRANSCRIPT, b"{}\n"), *self._files, *planted.files),
        )
        decoys = (*tokens, *planted.decoys)
        with Sandbox(self.backend, plan, self._limits, decoys=decoys, replies=self._replies, phase=phase) as box:
            box.stdin.close()
            code = box.exit_code(self._options.timeout)
        if not phase.provoked:
            self.observed.append(box.observed())
            if problem := self._problem(run, box, code):
                self.gaps.append(without_decoys(f"its {one_line(run.name, 80)} {problem}", decoys))
        return box.observed()

    def _problem(self, run: Run, box: Sandbox, code: int | None) -> str:
        if code is None:
            return f"did not end in {self._options.timeout:g} s"
        if limit := box.broken_limit():
            return f"hit {limit}"
        # A hook exits with 2 to block the call.
        if code == 0 or (run.hook and code == 2 and "No such file" not in box.errors()):
            return ""
        said = own_error(plain_text(box.errors()), 100).replace(f"{_OWN_FOLDER}/", "")
        return f'failed: "{said}"' if said else f"exited with {code}"
