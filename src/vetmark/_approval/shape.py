"""The shape of a set-up: how a server is started, without what differs between people and their clients."""

import re
from collections.abc import Callable, Iterable

import msgspec

from vetmark._approval.portable import HOME
from vetmark._approval.ranking import Ranked
from vetmark._approval.setup_changes import setup_changes
from vetmark._targets.specs import npm_package, pinning_of, pypi_package
from vetmark.model._lock import Setup

_OWN_HOME = re.compile(r"(?i)\$\{(?:env:)?(?:HOME|USERPROFILE)\}|%USERPROFILE%|(?<![^=])~(?=/|$)")
_SOME_HOME = re.compile(r"""(?i)(?<![\w.}-])(?:/home|/Users|[A-Z]:[\\/]+Users)[\\/]+([^\\/\s"':.][^\\/\s"':]*)""")
# Where installers put programs. One in any other folder, such as a project's, is not the program of its name.
_INSTALLED = re.compile(
    r"(?i)(?:(?:/usr|/usr/local|/opt/homebrew|/snap|\$\{userHome\}(?:/\.\w+)(?:/\w[\w.-]*)*)?/bin/"
    r"|C:/(?:Program Files/\w+|Windows/System32)/)?(?P<program>\w[\w.-]*?)(?:\.exe|\.cmd)?"
)
_LAUNCHERS = frozenset({"npx", "npm", "pnpx", "pnpm", "yarn", "bunx", "bun", "uvx", "uv", "pipx", "cmd"})
_NAMING_THE_PACKAGE = ("--from", "--spec", "--package", "-p")
_WITHOUT_EFFECT = frozenset({"/c", "dlx", "exec", "x", "tool", "run", "-y", "--yes", "-q", "--quiet", "--silent", "--"})


def setup_drift(old: Setup, new: Setup, server: str) -> list[str]:
    """People differ in their launchers and home folders, and neither is the server's set-up."""
    return in_words(setup_changes(comparable(old, server, as_home), comparable(new, server, as_home)))


def in_words(changes: Iterable[Ranked]) -> list[str]:
    return [
        change.summary + "".join(f": {edit.old or 'none'} → {edit.new or 'none'}" for edit in change.edits)
        for change in changes
    ]


def floating_drift(pinned: Setup, now: Setup, server: str) -> list[str]:
    """A tag or a range can start other code tomorrow, so an approval holds for it only where it was approved itself."""
    floating = floating_version(now.command, server)
    if floating in (None, floating_version(pinned.command, server)):
        return []
    return [f"it asks for {floating}, which is not what was pinned and can change at any start"]


def floating_version(command: tuple[str, ...], server: str) -> str | None:
    scheme, _, name = server.partition(":")
    if scheme not in ("npm", "pypi") or not (spec := next(filter(None, map(_spec_of(name).fullmatch, command)), None)):
        return None
    package = (npm_package if scheme == "npm" else pypi_package)(name + (spec["version"] or ""))
    if package and pinning_of(package) == "exact":
        return None
    return (spec["version"] or "").strip("@ ") or "latest"


def own_home(text: str) -> str:
    """Gives one name to each way of saying "the user's home folder"."""
    homely = _OWN_HOME.sub(HOME, text)
    return homely.replace("\\", "/") if HOME in homely else homely


def as_home(text: str, is_the_user: Callable[[str], bool] = lambda _: True) -> str:
    """As `own_home`, also for the home folder of each user who passes the test."""
    return own_home(_SOME_HOME.sub(lambda found: HOME if is_the_user(found[1]) else found[0], text))


def respelled(setup: Setup, spelled: Callable[[str], str]) -> Setup:
    return msgspec.structs.replace(
        setup,
        command=tuple(map(spelled, setup.command)),
        arguments=tuple(map(spelled, setup.arguments)),
        settings={name: spelled(value) for name, value in setup.settings.items()},
        options={name: spelled(value) for name, value in setup.options.items()},
    )


def comparable(setup: Setup, server: str, spelled: Callable[[str], str]) -> Setup:
    setup = respelled(setup, spelled)
    command = (*map(_program, setup.command[:1]), *setup.command[1:])
    settings = {name: _passed_on(name, value) for name, value in (setup.settings | setup.headers).items()}
    secrets = setup.secrets
    return Setup(
        arguments=(*_own_arguments(command, server), *setup.arguments),
        url=setup.url,
        settings={name: value for name, value in settings.items() if value != f"${{{name}}}" or name not in secrets},
        options=setup.options,
        secrets=secrets,
    )


def _program(word: str) -> str:
    installed = _INSTALLED.fullmatch(word.replace("\\", "/"))
    return installed["program"] if installed else word


def _passed_on(name: str, value: str) -> str:
    """Each client has its own way to pass a variable on or to ask the user for it, and none says more than its name."""
    is_open = value in (f"${{env:{name}}}", f"${name}") or re.fullmatch(r"\$\{input:[\w.-]+\}", value)
    return f"${{{name}}}" if is_open else value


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
    return word.lower() in _WITHOUT_EFFECT or _program(word).lower() in _LAUNCHERS


def _without_program(words: tuple[str, ...], name: str) -> tuple[str, ...]:
    """A program of the package's own name is the one that starts where none is named."""
    words = words[1:] if words[:1] == ("--",) else words
    return words[1:] if words and re.fullmatch(f"(?i){name}", words[0]) else words
