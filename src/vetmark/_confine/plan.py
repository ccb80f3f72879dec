"""What one start of a confined server gets on this machine: its profile, applied to its entry."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from vetmark._confine.data_beside_code import show_data_folders
from vetmark._confine.egress.reach import Reach
from vetmark._confine.egress.stand_ins import StandIn, can_stand_in, made_up_like
from vetmark._confine.hosts import naming_words
from vetmark._confine.named import AUTHORITY_VARIABLES
from vetmark._confine.permits import Code, Local
from vetmark._confine.runtime import SYSTEM, runtime_paths, system_paths
from vetmark._confine.sealed import can_be_shown, seal, sealed_folders
from vetmark._confine.start import Start
from vetmark._confine.view import Access, View, is_within, links_to
from vetmark.model._profile import Profile

# What a program needs to find its runtime, and to speak the user's language.
_EVERYONES = re.compile(
    r"PATH|USER|LOGNAME|SHELL|TERM|TZ|LANG(?:UAGE)?|LC_\w+|LD_LIBRARY_PATH|SSL_CERT_DIR|JAVA_HOME|VOLTA_HOME"
    r"|(?:PYENV|ASDF|MISE)_(?:ROOT|DIR|DATA_DIR|\w*VERSION)|" + "|".join(AUTHORITY_VARIABLES)
)
# The guard's own connections take that way, and a server that reached the proxy itself could reach anything.
_PROXY = re.compile(r"(?i)(?:https?|all)_proxy")


@dataclass(frozen=True, kw_only=True)
class Plan:
    command: tuple[str, ...]
    environment: dict[str, str] = field(repr=False)
    folder: Path
    state: Path
    """The server's own folder among the guard's, which holds its private home."""
    view: View
    reach: Reach
    stand_ins: tuple[StandIn, ...] = ()
    withheld: frozenset[str] = frozenset()
    """The names of the client's variables that it does not get."""

    @property
    def trusted_path(self) -> str:
        """For what runs outside its confinement: the PATH, without any folder in which it could put a program."""
        folders = filter(os.path.isabs, (*os.get_exec_path(), *os.defpath.split(os.pathsep)))
        return os.pathsep.join(
            each for each in folders if not is_within(Path(each).resolve(), self.view.shown("write"))
        )

    @property
    def authorities(self) -> list[str]:
        return [self.environment[name] for name in AUTHORITY_VARIABLES if name in self.environment]


def make_plan(start: Start, profile: Profile, local: Local, state: Path, sealed: Iterable[Path]) -> Plan:
    permits, code = local.permits, local.code or Code()
    stand_ins = tuple(_stand_ins(start, profile, local))
    environment = environment_of(start, code, permits.variables)
    command = (*code.command, *start.arguments) if code.command else tuple(start.command)
    swaps = {each.real: each.made_up for each in stand_ins}
    view = view_of_code(start, local)
    show_data_folders(view, code)
    _show_entry_paths(view, start, profile.entry_paths, local)
    seal(view, sealed)
    return Plan(
        command=tuple(swapped(word, swaps) for word in command),
        environment={name: swapped(value, swaps) for name, value in environment.items()},
        folder=start.folder,
        state=state,
        view=view,
        reach=Reach(
            profile.hosts, (*start.hosts(), *permits.hosts), profile.any_public_host or permits.any_public_host
        ),
        stand_ins=stand_ins,
        withheld=frozenset(start.environment.keys() - environment.keys() - {"HOME", "PWD"}),
    )


def environment_of(start: Start, code: Code, permitted: Sequence[str] = ()) -> dict[str, str]:
    passed = {
        name: value for name, value in start.environment.items() if _EVERYONES.fullmatch(name) or name in permitted
    }
    environment = passed | code.environment | start.variables
    environment["PATH"] = os.pathsep.join([*code.programs, environment.get("PATH", os.defpath)])
    return {name: value for name, value in environment.items() if not _PROXY.fullmatch(name)}


def view_of_code(start: Start, local: Local) -> View:
    view, code = View(start.machine), local.code or Code()
    search_path = environment_of(start, code)["PATH"]
    programs = code.command[:1] or start.programs
    authorities = (Path(start.environment[name]) for name in AUTHORITY_VARIABLES if start.environment.get(name))
    for path in (*system_paths(), *runtime_paths(programs, search_path, start.folder, start.machine), *authorities):
        view.show(start.folder / path)
    for path in map(Path, code.paths):
        if _leads_where_it_did(path, local):
            view.show(path)
    if code.cache:
        view.show(Path(code.cache), "write")
    return view


def swapped(text: str, swaps: dict[str, str]) -> str:
    for real, made_up in swaps.items():
        text = text.replace(real, made_up)
    return text


def entry_paths(start: Start, local: Local, most: Access = "write") -> dict[Path, Access]:
    """An entry's working folder counts, unless it only says where the code is."""
    is_named = start.server.entry.cwd and not is_within(start.folder, map(Path, (local.code or Code()).paths))
    return start.paths(most) | ({start.folder: most} if is_named else {})


def noting_paths(start: Start, local: Local) -> Local:
    """Takes the links on the way to its paths, as they are now, for the user's."""
    paths = (*entry_paths(start, local), *map(Path, (local.code or Code()).paths))
    return replace(local, links={str(link): target for path in paths for link, target in links_to(path)})


def make_missing(start: Start, profile: Profile, local: Local) -> None:
    """What the server would make for itself, could it see the folder above."""
    sealed = sealed_folders(start.machine)
    for path, access in entry_paths(start, local, profile.entry_paths).items():
        nearest = next(filter(os.path.exists, path.parents), path)
        is_mistaken = len(nearest.parts) == 1 or is_within(path.resolve(), (*sealed, *map(Path, SYSTEM)))
        if access == "write" and not os.path.lexists(path) and not is_mistaken and _leads_where_it_did(path, local):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                if not path.suffix:
                    path.mkdir()
                elif not View(start.machine).has_room_beside(path.resolve()):
                    path.touch(0o600)


def _show_entry_paths(view: View, start: Start, access: Access, local: Local) -> None:
    wanted: dict[Path, Access] = dict.fromkeys(map(Path, local.permits.read), "read")
    wanted |= entry_paths(start, local, access)
    wanted |= dict.fromkeys(map(Path, local.permits.write), "write")
    for path in sorted(wanted, key=lambda each: not each.is_dir()):
        real = path.resolve()
        if not _leads_where_it_did(path, local) or not can_be_shown(real, start.machine):
            continue
        if (
            wanted[path] == "read"
            or is_within(real, map(Path, SYSTEM))
            or (real.is_file() and os.access(real, os.X_OK))
        ):
            view.show(path)
        elif real.is_file() or (not real.exists() and real.suffix and real.parent.is_dir()):
            view.show_with_room(path)
        else:
            view.show(path, "write")
    for folder in SYSTEM:
        view.limit(Path(folder), "read")


def _leads_where_it_did(path: Path, local: Local) -> bool:
    return all(
        local.links.get(str(link)) == target or not os.access(link.parent, os.W_OK) for link, target in links_to(path)
    )


def _stand_ins(start: Start, profile: Profile, local: Local) -> Iterator[StandIn]:
    made_up: dict[str, str] = {}
    for name, own_hosts in profile.stand_ins.items():
        real, hosts = start.value_of(name), (*own_hosts, *_named_for(name, start, bool(own_hosts)))
        if hosts and can_stand_in(real) and real not in map(start.value_of, local.permits.secrets):
            yield StandIn(name, made_up.setdefault(real, made_up_like(real)), real, hosts)


def _named_for(secret: str, start: Start, has_own_hosts: bool) -> list[str]:
    """`JIRA_URL` for `JIRA_TOKEN`, else a plain `API_URL`. For one with no other home, any but another service's."""
    from vetmark._rules.own_service import services_of

    words, settings = naming_words(secret), start.settings
    return (
        start.hosts(each for each in settings if words & naming_words(each.name))
        or start.hosts(each for each in settings if not naming_words(each.name))
        or start.hosts(each for each in settings if not has_own_hosts and not services_of(each.name))
    )
