"""Lists a server at `install`, confined as the guard will start it, and settles the profile that it needs."""

from typing import NamedTuple

from msgspec.structs import replace

from vetmark._audit.dossier import Dossier
from vetmark._audit.purpose import purpose_of
from vetmark._confine.derive import derive_profile, is_own_host
from vetmark._confine.hosts import split, without_covered
from vetmark._confine.permits import Local
from vetmark._confine.plan import entry_paths
from vetmark._confine.running import why_not_confinable
from vetmark._guard.confining import Confinement
from vetmark._guard.files import Files
from vetmark._guard.host_listing import list_on_host
from vetmark._guard.launch import Program
from vetmark.errors import InputError
from vetmark.model._profile import Profile


class Listed(NamedTuple):
    problem: str = ""
    profile: Profile | None = None
    local: Local | None = None
    """To be kept if the server is accepted. Until then, the guard starts the code that it had."""
    dossier: Dossier | None = None
    """With its live list."""


def list_confined(dossier: Dossier, program: Program, files: Files, pinned: Profile | None) -> Listed:
    """A server that has a profile is held to it: a wider one has to be reviewed first."""
    confinement, opt_out = Confinement(dossier), f"--unconfined {dossier.subject.name}"
    if why := why_not_confinable(confinement.read().backend):
        return Listed(f"nothing can confine it here: {why}. To run it with all your rights, add {opt_out}")
    try:
        local = confinement.fetched(program, files, confinement.read())
    except InputError as error:
        return Listed(str(error))
    refused: list[str] = []

    def attempt(profile: Profile) -> str:
        nonlocal dossier
        listed = list_on_host(dossier, confinement.program(program, profile, lambda: local), refused)
        if isinstance(listed, str):
            return listed
        dossier = listed
        return ""

    profile = pinned or _derived(dossier, ())
    problem = attempt(profile)
    if not pinned:
        has_paths = "write" in entry_paths(confinement.start_of(program), local).values()
        # To start, it may need a host of a library's, or to open its database for writing.
        learnt = _own_among(refused, dossier)
        wider = replace(profile, hosts=without_covered([*profile.hosts, *learnt]))
        wider = replace(wider, entry_paths="write") if problem and has_paths else wider
        if wider != profile:
            problem = attempt(wider)
        # Its live tools say more than its source did.
        profile = _derived(dossier, learnt)
        if (
            not problem
            and has_paths
            and (wider.entry_paths, profile.entry_paths) == ("write", "read")
            and attempt(profile)
        ):
            profile = replace(profile, entry_paths="write")
    if problem:
        remedy = "If it has changed, add --repin. " if pinned else ""
        return Listed(f"confined, {problem.rstrip('.')}. {remedy}If it must roam, add {opt_out}")
    return Listed("", profile, local, dossier)


def _derived(dossier: Dossier, more_hosts: tuple[str, ...]) -> Profile:
    profile = derive_profile(dossier)
    assert profile
    return replace(profile, hosts=without_covered([*profile.hosts, *more_hosts]))


def _own_among(refused: list[str], dossier: Dossier) -> tuple[str, ...]:
    if not refused or not dossier.release:
        return ()
    purpose = purpose_of(dossier, dossier.surface)
    return tuple(each for each in refused if is_own_host(split(each)[0], purpose))
