"""Opens what `check` looks at when it is given no target."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec

from vetmark._approval.pinning import name_of, target_of
from vetmark._approval.portable import Paths
from vetmark._audit.dossier import Dossier
from vetmark._audit.opening import open_dossiers
from vetmark._audit.stages.targets import open_targets
from vetmark._extensions.discovery import discover_extensions
from vetmark._targets.machine import Machine
from vetmark._untrusted.digest import canonical
from vetmark._untrusted.secrets import REDACTED
from vetmark.errors import InputError
from vetmark.model._changes import Comparison, ServerCheck
from vetmark.model._extension import Extension
from vetmark.model._lock import Pin, Setup
from vetmark.model._options import Options, Progress

# It has to look like a key, as a secret may have been told by its look alone.
_STAND_IN = "standin" + "a1b2c3d4e5" * 3
_SETTINGS = (".json", ".toml")


def open_everything(
    pins: Sequence[Pin], paths: Paths, options: Options, progress: Progress
) -> tuple[list[Dossier], list[str], list[ServerCheck]]:
    """The dossiers, the unreadable configs, and the pins that cannot be looked at."""
    if options.command or options.arguments or options.env or options.headers:
        raise InputError("--command, --env, --header and server arguments are for one server: name its target")
    discovered: list[Dossier] = []
    unreadable: list[str] = []
    # Finding no config is no error here, as the lock names targets too.
    with suppress(InputError):
        discovered, unreadable = open_dossiers([], msgspec.structs.replace(options, server=None), progress)
    dossiers = {(target_of(each, paths), name_of(each, paths)): each for each in discovered}
    found = {target for target, _ in dossiers}
    passed_over: list[ServerCheck] = []
    for batch in _batches([pin for pin in pins if options.server in (None, pin.name)]):
        first, names = batch[0], {pin.name for pin in batch}
        file = paths.to_file(first.target)
        if first.target in found and first.flags == Setup():
            continue
        if file and not file.exists():
            passed_over += (_missing(pin) for pin in batch)
        elif first.target.startswith(("http://", "https://")) and (not options.run or REDACTED in first.target):
            passed_over += (_not_contacted(pin) for pin in batch)
        else:
            for each in open_dossiers([str(file or first.target)], _as_pinned(options, first, paths), progress)[0]:
                name = name_of(each, paths)
                if name in names or (first.target, name) not in dossiers:
                    dossiers[first.target, name] = each
    chosen = [each for each in dossiers.values() if options.server in (None, each.subject.name)]
    return chosen, unreadable, passed_over


def open_every_extension(pins: Sequence[Pin], paths: Paths, options: Options, progress: Progress) -> list[Extension]:
    """Those that the clients load, and the other places that the lock names."""
    extensions = discover_extensions(Machine.current())
    found = {paths.of_file(each.target) for each in extensions}
    options = msgspec.structs.replace(options, only="extensions")
    for target in dict.fromkeys(pin.target for pin in pins):
        file = paths.to_file(target)
        if target not in found and (not file or file.exists()):
            try:
                more = open_targets([str(file or target)], options, progress).extensions
            except InputError:
                if not file or file.suffix not in _SETTINGS:
                    raise
                # Its hooks and permissions were taken out, which shows as a removal.
                more = []
            found |= {paths.of_file(each.target) for each in more}
            extensions += more
    return extensions


def _batches(pins: Sequence[Pin]) -> list[list[Pin]]:
    """Those without flags come first, so that a server that was never pinned gets none."""
    batches: dict[tuple[str, bytes], list[Pin]] = {}
    for pin in sorted(pins, key=lambda pin: pin.flags != Setup()):
        batches.setdefault((pin.target, canonical(msgspec.to_builtins(pin.flags))), []).append(pin)
    return list(batches.values())


def _as_pinned(options: Options, pin: Pin, paths: Paths) -> Options:
    flags = pin.flags
    settings = {name: paths.out_of_text(value) for name, value in flags.settings.items()}
    return msgspec.structs.replace(
        options,
        server=None,
        command=tuple(map(paths.out_of_text, flags.command)),
        arguments=tuple(map(paths.out_of_text, flags.arguments)),
        env={**settings, **dict.fromkeys(flags.secrets, _STAND_IN)},
        headers=flags.headers,
    )


def _missing(pin: Pin) -> ServerCheck:
    """A colleague need not use the client whose config was pinned. A project's file is there for all."""
    if pin.target.startswith("~/"):
        return ServerCheck(name=pin.name, target=pin.target, status="removed", warnings=("this machine lacks it",))
    return ServerCheck(name=pin.name, target=pin.target, status="unknown", gaps=(f"{pin.target} does not exist",))


def _not_contacted(pin: Pin) -> ServerCheck:
    return ServerCheck(
        name=pin.name,
        target=pin.target,
        status="unknown",
        gaps=(
            "the lock does not hold its whole URL; name that as a target"
            if REDACTED in pin.target
            else "a URL in the lock is contacted only with --run, or when it is named as a target",
        ),
        comparison=Comparison(not_compared=("tools and instructions",)),
    )
