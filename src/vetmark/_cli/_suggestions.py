"""Errors that say what was probably meant, for what people type before they read the help."""

import difflib
import os
import re
from collections.abc import Iterable, Sequence

import click

_SAID_ELSEWHERE = {
    **dict.fromkeys(("scan", "analyze", "analyse", "run", "test", "lint", "report"), "vetmark audit"),
    **dict.fromkeys(("tools", "list", "ls", "show"), "vetmark inspect"),
    **dict.fromkeys(("init", "lock"), "vetmark pin"),
    **dict.fromkeys(("ignore", "suppress", "baseline"), "vetmark accept"),
    **dict.fromkeys(("proxy", "install"), "vetmark guard install"),
    "rules": "vetmark explain",
    "version": "vetmark --version",
}
_PREFIX_BY_LAUNCHER = {"npx": "npm:", "bunx": "npm:", "uvx": "pypi:", "node": "", "python": "", "python3": ""}
_OTHER_LAUNCHERS = ("bun", "deno", "docker", "npm", "pipx", "pnpm", "podman", "uv", "yarn")


def unknown_command(ctx: click.Context, word: str, names: Iterable[str]) -> click.UsageError:
    if word in _SAID_ELSEWHERE and not ctx.parent:
        meant = [_SAID_ELSEWHERE[word]]
    else:
        meant = [f"{ctx.command_path} {name}" for name in near(word, names)]
    if not meant and not ctx.parent and (re.search(r"[:/\\.]", word) or os.path.exists(word)):
        # The word is not repeated: a URL may hold a secret.
        return click.UsageError("a command comes first. To audit that, write `vetmark audit TARGET`.", ctx)
    hint = f" Did you mean {' or '.join(f'`{each}`' for each in meant)}?" if meant else ""
    return click.UsageError(f"No such command {word!r}.{hint}", ctx)


def near(word: str, names: Iterable[str]) -> list[str]:
    return difflib.get_close_matches(word.lower(), list(names), 2, 0.7)


def unknown_flag(error: click.NoSuchOption) -> click.UsageError:
    """A value that was written as a flag, such as `--json`, gets the flag that takes it."""
    value = error.option_name.lstrip("-")
    for each in error.ctx.command.params if error.ctx else ():
        if isinstance(each, click.Option) and isinstance(each.type, click.Choice) and value in each.type.choices:
            meant = f"{each.opts[-1]} {value}"
            return click.UsageError(f"No such option {error.option_name!r}. Did you mean {meant!r}?", error.ctx)
    return error


def launch_line(ctx: click.Context, words: Sequence[str]) -> click.UsageError | None:
    """The error for a server's command line, such as `npx -y NAME`, where a target belongs."""
    if len(words) < 2 or words[0] not in (*_PREFIX_BY_LAUNCHER, *_OTHER_LAUNCHERS) or os.path.exists(words[0]):
        return None
    name = next((word for word in words[1:] if word not in ("-y", "--yes")), "-")
    if words[0] in _PREFIX_BY_LAUNCHER and re.fullmatch(r"[\w@.][\w@./=+-]*", name):
        advice = f"Write `{ctx.command_path} {_PREFIX_BY_LAUNCHER[words[0]]}{name}`"
    elif words[0] in ("docker", "podman"):
        advice = f"Name {words[0]}:IMAGE, or a config that holds this command"
    else:
        advice = "Name npm:NAME, pypi:NAME, the server's folder or a config that holds this command"
    return click.UsageError(f"a target is not a command line. {advice}, with the server's arguments after `--`.", ctx)
