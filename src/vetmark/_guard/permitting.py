"""Widens what one entry's server may reach on this machine."""

from pathlib import Path

from msgspec.structs import replace

from vetmark._confine.hosts import is_address, is_name, split
from vetmark._confine.permits import Permits
from vetmark._confine.sealed import can_be_shown
from vetmark._confine.start import runs_here
from vetmark._guard.admission import open_config
from vetmark._guard.confining import Confinement
from vetmark._targets.machine import Machine
from vetmark.errors import InputError
from vetmark.model._options import Options


class Permitting:
    def __init__(self, config: Path, server: str) -> None:
        """Claude Code has an entry of one name for each of several projects, and all get the permit."""
        dossiers = open_config(config, Options(server=server), lambda _: None)
        self._confinements = [Confinement(each) for each in dossiers if runs_here(each)]
        if not self._confinements:
            raise InputError(f"{server} is remote or a container, so the guard does not confine it")

    def check(self, wanted: Permits) -> list[str]:
        """What the user should know first. Raises InputError for what cannot be permitted."""
        machine, first = Machine.current(), self._confinements[0]
        home, sealed = machine.home.resolve(), [Path(each).resolve() for each in first.read().sealed]
        for pattern in wanted.hosts:
            host, port = split(pattern)
            if not (is_name(host.removeprefix("*.")) or is_address(host)) or not 0 < (port or 1) < 2**16:
                raise InputError(f"{pattern} is not a host; write api.example.com, *.example.com or 127.0.0.1:5432")
        warnings = []
        for path in map(Path, (*wanted.read, *wanted.write)):
            if path in sealed or not can_be_shown(path, machine):
                raise InputError(f"{path} is the guard's own or a package cache, which no server may reach")
            if not path.exists() and not (str(path) in wanted.write and path.parent.is_dir()):
                raise InputError(f"{path}: no such file or folder")
            if home.is_relative_to(path):
                warnings.append(f"{path} holds all your documents. What begins with a dot in {home} stays hidden.")
            elif path.is_relative_to(home) and path.relative_to(home).parts[0].startswith("."):
                warnings.append(f"{path} may hold keys, or settings that run commands.")
        return warnings

    def add(self, wanted: Permits) -> None:
        for each in self._confinements:
            local = each.read()
            each.write(replace(local, permits=local.permits.plus(wanted)))

    def reset(self) -> bool:
        """Whether it was unconfined."""
        before = [each.read() for each in self._confinements]
        for each, local in zip(self._confinements, before, strict=True):
            each.write(replace(local, permits=Permits(), unconfined=False))
        return any(local.unconfined for local in before)
