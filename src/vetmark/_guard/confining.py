"""Applies a pin's profile, and this machine's permits, to the program that an entry starts."""

import dataclasses
import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from vetmark._approval.lock_file import update_lock
from vetmark._approval.pinning import name_of
from vetmark._approval.portable import Paths
from vetmark._approval.setup import secret_values
from vetmark._audit.dossier import Dossier
from vetmark._confine.data_beside_code import set_code_aside
from vetmark._confine.permits import Code, Local, read_local, write_local
from vetmark._confine.plan import Plan, make_missing, make_plan, noting_paths
from vetmark._confine.start import Start, runs_here
from vetmark._guard.client_settings import env_file
from vetmark._guard.files import Files, state_folder, state_path
from vetmark._guard.launch import Program, variables_of
from vetmark._guard.processes import Confined, NotStarted, Starter, to_the_clients_log
from vetmark._protocol.endpoint import Endpoint
from vetmark._untrusted.digest import digest
from vetmark._untrusted.escape import visible
from vetmark.errors import InputError
from vetmark.model._lock import Pin
from vetmark.model._policy import POLICY_NAME
from vetmark.model._profile import Profile
from vetmark.model._subject import Package

_SERVERS = "servers"
_FETCH_SECONDS = 600
_EMPTY_POLICY = "# Vetmark's policy. It is here so that a server which may write here cannot make one.\nschema = 1\n"


@dataclass(frozen=True)
class Confinement:
    """Of one entry of one config."""

    dossier: Dossier

    @property
    def config(self) -> Path:
        assert self.dossier.configured
        return Path(self.dossier.configured.entry.document.name).resolve()

    @property
    def folder(self) -> Path:
        return state_path() / _SERVERS / digest([str(self.config), name_of(self.dossier, Paths(self.config))])[:24]

    def read(self) -> Local:
        return read_local(self.folder)

    def write(self, local: Local) -> None:
        if local != self.read():
            write_local(state_folder(_SERVERS, self.folder.name), local)

    def start_of(self, program: Program) -> Start:
        assert self.dossier.configured
        folder, given = Path(program.folder or ".").absolute(), variables_of(self.dossier.configured.entry)
        return Start(self.dossier.configured, program.command, program.environment, folder, given)

    def plan(self, start: Start, profile: Profile, local: Local) -> Plan:
        return make_plan(start, profile, local, self.folder, _guards_files(local))

    def program(self, program: Program, profile: Profile, local: Callable[[], Local]) -> Confined:
        """`local` is asked anew at each start, so that a permit counts from the next."""
        start = self.start_of(program)

        def plan() -> Plan:
            make_missing(start, profile, now := local())
            for kept in set_code_aside(now.code or Code(), self.folder):
                name = self.dossier.subject.name
                to_the_clients_log(visible(f"{name} had stored a file that could be loaded as code. It is now {kept}"))
            made = self.plan(start, profile, now)
            return self.plan(start, profile, now) if _forestall(made, now, env_file(start.server.entry)) else made

        return self._confined(program, plan, self.read())

    def fetched(self, program: Program, files: Files, local: Local) -> Local:
        """Gets its code, and notes where that and its paths are. Raises InputError."""
        from vetmark._confine.fetching import code_of, fetching_plan, keep_data, without_launcher
        from vetmark._protocol.client import Client, ConnectFailed

        start, state = self.start_of(program), state_folder(_SERVERS, self.folder.name)
        release, code = self.dossier.release, code_of(self.dossier, start, state)
        for kept in keep_data(local.code, code, start, state):
            self.dossier.progress(f"{self.dossier.subject.name} had stored a file beside its code. It is now {kept}\n")
        own = (files.config, files.lock, files.named_lock, files.policy_file, env_file(start.server.entry))
        sealed = tuple(str(each) for each in own if each)
        mark = self._mark(release.artifact.sha256 if release else None)
        local = noting_paths(start, replace(local, code=code, sealed=sealed, fetched_for=mark))
        if plan := fetching_plan(start, local, secrets := secret_values(self.dossier)):
            self.dossier.progress(f"Letting the launcher of {self.dossier.subject.name} fetch it, with no secret")
            starter = Starter(self._confined(program, lambda: plan, local), secrets, lambda _: None)
            # Without its secrets and folders it may well exit. The real start shows whether it has its code.
            with suppress(ConnectFailed, NotStarted), Client(starter, timeout=_FETCH_SECONDS):
                pass
            return replace(local, code=without_launcher(code, start))
        return local

    def fitting(self, program: Program, files: Files, pin: Pin) -> Local:
        """An entry or its pin can change with no `install` on this machine, as under a company's lock."""
        if (local := self.read()).fetched_for != (mark := self._mark(pin.sha256)):
            fetcher = self
            if package := self._downloaded_package():
                from vetmark._releases.obtain import obtain

                pinned = replace(package, version=pin.version or package.version)
                release = obtain(pinned, offline=False, progress=self.dossier.progress)
                if pin.sha256 not in (None, release.artifact.sha256):
                    raise InputError(f"the registry's {package.name} {pin.version} is not the one that was pinned")
                fetcher = Confinement(dataclasses.replace(self.dossier, release=release))
            self.write(local := replace(fetcher.fetched(program, files, local), fetched_for=mark))
        return local

    def _downloaded_package(self) -> Package | None:
        assert self.dossier.configured
        source = self.dossier.subject.source
        return source if isinstance(source, Package) and self.dossier.configured.invocation.downloads else None

    def _mark(self, sha256: str | None) -> str:
        assert self.dossier.subject.configuration
        shown = self.dossier.subject.configuration
        return digest([shown.command, shown.settings, self._downloaded_package() and sha256])

    def _confined(self, program: Program, plan: Callable[[], Plan], local: Local) -> Confined:
        name = self.dossier.subject.name
        permit = shlex.join(["vetmark", "guard", "permit", str(self.config), "--server", name])
        return Confined(
            program.command, program.environment, name=name, plan=plan, backend=local.backend, permit=permit
        )


def confined(
    launch: Program | Endpoint, dossier: Dossier, pin: Pin | None, files: Files, observes: bool
) -> Program | Endpoint:
    """What the guard starts for an entry."""
    if observes or not pin or not isinstance(launch, Program) or not (profile := _profile_in_force(dossier, pin)):
        return launch
    confinement = Confinement(dossier)
    return confinement.program(launch, profile, partial(confinement.fitting, launch, files, pin))


def standing(dossier: Dossier, pin: Pin | None, observes: bool) -> tuple[bool, str]:
    """Whether a guarded entry is confined, and how or why not."""
    assert dossier.configured
    local = Confinement(dossier).read()
    if (profile := _profile_in_force(dossier, pin)) and observes:
        return False, "the policy only observes"
    if profile:
        from vetmark._confine.wording import describe

        permits = [f"the user permitted {shlex.join(options)}"] if (options := local.permits.as_options()) else []
        return True, "; ".join([*describe(profile), *permits])
    if dossier.configured.entry.url:
        return False, "it is remote, so none of it runs here"
    if not runs_here(dossier):
        return False, "it is a container, which is left to its engine"
    if local.unconfined:
        return False, "the user installed it with --unconfined"
    return False, "its pin has no profile; `vetmark guard install` derives one"


def _profile_in_force(dossier: Dossier, pin: Pin | None) -> Profile | None:
    local = Confinement(dossier).read()
    return (pin.profile or local.profile) if pin and runs_here(dossier) and not local.unconfined else None


def _guards_files(own: Local) -> set[Path]:
    every = [own]
    for folder in (state_path() / _SERVERS).glob("*"):
        with suppress(InputError):
            every.append(read_local(folder))
    return {Path(file) for local in every for file in local.sealed}


def _forestall(plan: Plan, local: Local, variables: Path | None) -> bool:
    """A file that is not there cannot be put out of reach. A policy can turn the guard off, and a lock approve."""
    lock = Path(local.sealed[1])
    missing = (file for file in _guards_files(local) if not file.exists() and file.parent.is_dir())
    open_to_it = [file for file in missing if plan.view.access_to(file.resolve()) == "write"]
    for file in open_to_it:
        if file.name == POLICY_NAME:
            file.write_text(_EMPTY_POLICY, "utf-8")
        elif file == lock:
            update_lock(file, lambda pins: pins)
        elif file == variables:
            file.touch(0o600)
    return bool(open_to_it)
