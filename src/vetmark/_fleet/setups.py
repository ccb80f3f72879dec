"""Compares how one server is started on two machines."""

import re
from pathlib import PureWindowsPath

from vetmark._approval.portable import HOME
from vetmark._approval.setup_changes import setup_changes
from vetmark._targets.specs import npm_package, pinning_of, pypi_package
from vetmark.model._lock import Setup

_ANY_HOME = re.compile(
    r"(?i)(?:/home|/Users|[A-Z]:[\\/]+Users)[\\/]+[^\\/\s\"':.][^\\/\s\"':]*"
    r"|\$\{(?:env:)?(?:HOME|USERPROFILE)\}|%USERPROFILE%|^~(?=/|$)"
)
_LAUNCHERS = frozenset({"npx", "npm", "pnpx", "pnpm", "yarn", "bunx", "bun", "uvx", "uv", "pipx", "cmd"})
_NAMING_THE_PACKAGE = ("--from", "--spec", "--package", "-p")
_WITHOUT_EFFECT = frozenset({"/c", "dlx", "exec", "x", "tool", "run", "-y", "--yes", "-q", "--quiet", "--silent", "--"})


def setup_drift(old: Setup, new: Setup, server: str) -> list[str]:
    """People differ in their launchers and home folders, and neither is the server's set-up."""
    return [
        change.summary + "".join(f": {edit.old or 'none'} → {edit.new or 'none'}" for edit in change.edits)
        for change in setup_changes(_comparable(old, server), _comparable(new, server))
    ]


def floating_drift(pinned: Setup, now: Setup, server: str) -> list[str]:
    """A tag or a range can start other code tomorrow, so an approval holds for it only where it was approved itself."""
    floating = _floating_version(now.command, server)
    if floating in (None, _floating_version(pinned.command, server)):
        return []
    return [f"it asks for {floating}, which is not what was pinned and can change at any start"]


def _floating_version(command: tuple[str, ...], server: str) -> str | None:
    scheme, _, name = server.partition(":")
    if scheme not in ("npm", "pypi") or not (spec := next(filter(None, map(_spec_of(name).fullmatch, command)), None)):
        return None
    package = (npm_package if scheme == "npm" else pypi_package)(name + (spec["version"] or ""))
    if package and pinning_of(package) == "exact":
        return None
    return (spec["version"] or "").strip("@ ") or "latest"


def _comparable(setup: Setup, server: str) -> Setup:
    def spelled(text: str) -> str:
        homely = _ANY_HOME.sub(HOME, text)
        return homely.replace("\\", "/") if HOME in homely else text

    return Setup(
        arguments=tuple(map(spelled, (*_own_arguments(setup.command, server), *setup.arguments))),
        url=setup.url,
        settings={
            name: spelled(value) for name, value in (setup.settings | setup.headers).items() if _is_set(name, value)
        },
        options={name: spelled(value) for name, value in setup.options.items()},
        secrets=setup.secrets,
    )


def _is_set(name: str, value: str) -> bool:
    """A variable that is only passed on says no more than the secret's name does."""
    return value not in (f"${{{name}}}", f"${{env:{name}}}", f"${name}")


def _own_arguments(command: tuple[str, ...], server: str) -> tuple[str, ...]:
    """All but the package and the words that only launch it: a launcher's other flags can add code or change it."""
    scheme, _, name = server.partition(":")
    if scheme not in ("npm", "pypi"):
        return command
    spelled, spec = _spelled(name), _spec_of(name)
    for at, word in enumerate(command):
        if package := spec.fullmatch(word):
            before, after = command[:at], command[at + 1 :]
            if package["flag"]:
                after = _without_program(after, spelled)
            elif before and before[-1] in _NAMING_THE_PACKAGE:
                before, after = before[:-1], _without_program(after, spelled)
            added = (each for each in before if not _only_launches(each))
            with_extras = [name + package["extras"]] if package["extras"] else []
            return (*added, *with_extras, *after)
    return command


def _spelled(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9@/]", "[-_.]", name)


def _spec_of(name: str) -> re.Pattern[str]:
    flags = "|".join(_NAMING_THE_PACKAGE)
    return re.compile(rf"(?i)(?P<flag>(?:{flags})=)?{_spelled(name)}(?P<extras>\[[^\]]*\])?(?P<version> *[@=<>~!].*)?")


def _only_launches(word: str) -> bool:
    return word.lower() in _WITHOUT_EFFECT or (word[:1] != "-" and PureWindowsPath(word).stem.lower() in _LAUNCHERS)


def _without_program(words: tuple[str, ...], name: str) -> tuple[str, ...]:
    """A program of the package's own name is the one that starts where none is named."""
    words = words[1:] if words[:1] == ("--",) else words
    return words[1:] if words and re.fullmatch(f"(?i){name}", words[0]) else words
