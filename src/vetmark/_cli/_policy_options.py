"""The flags that say what fails a run."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from vetmark._cli._help import Flag
from vetmark._cli._options import FILE, POLICY_FILE
from vetmark.model._coverage import CHECKS
from vetmark.model._findings import SEVERITIES
from vetmark.model._policy import Policy

_Decorator = Callable[[Callable[..., None]], Callable[..., None]]
_flag = functools.partial(click.option, cls=Flag, heading="What fails the run")


def _fail_on(default: str) -> _Decorator:
    choice = click.Choice(SEVERITIES, case_sensitive=False)
    return _flag("--fail-on", type=choice, help=f"The least severity that fails the run.  [default: {default}]")


fail_on_option = _fail_on("high")
_FLAGS = (
    _flag(
        "--fail-on-score-below",
        metavar="N",
        type=click.IntRange(0, 100),
        help="Fail on a lower trust score, or a withheld one.",
    ),
    _flag("--fail-on-flow", is_flag=True, default=None, help="Fail where tools chain into an attack."),
    _flag(
        "--require", type=click.Choice(CHECKS), multiple=True, help="Exit with 3 unless this check was done in full."
    ),
)
_NEARBY = "[default: ./vetmark.toml, unless it lies inside a target]"
_FILE_FLAG = _flag("--policy", "policy_file", type=FILE, help=f"Settings and accepted findings.  {_NEARBY}")
_MODELS_FLAG = click.option("--policy", "policy_file", type=FILE, help=f"For the models that it names.  {_NEARBY}")


def policy_options_failing_on(default: str) -> _Decorator:
    """Adds the flags, and hands them to the command as `policy`. `default` is for the help of --fail-on."""

    def with_flags(command: Callable[..., None]) -> Callable[..., None]:
        with_policy = policy_file_option(command)
        for flag in reversed((_fail_on(default), *_FLAGS)):
            with_policy = flag(with_policy)
        return with_policy

    return with_flags


policy_options = policy_options_failing_on("high")


def models_policy_option(command: Callable[..., None]) -> Callable[..., None]:
    """For a command that gives no verdict on findings."""
    return policy_file_option(command, _MODELS_FLAG)


def policy_file_option(command: Callable[..., None], flag: _Decorator = _FILE_FLAG) -> Callable[..., None]:
    """As `policy_options`, with `--policy` alone. Any flag that is named after a field of `Policy` joins it."""

    @flag
    @functools.wraps(command)
    def with_policy(policy_file: Path | None, **values: Any) -> None:
        flags = {name: values.pop(name) for name in Policy.__struct_fields__ if name in values}
        given = {name: value for name, value in flags.items() if value not in (None, ())}
        nearby = str(POLICY_FILE) if not policy_file and POLICY_FILE.exists() else None
        policy = Policy(**given, given=tuple(given), nearby=nearby)
        if policy_file:
            from vetmark._audit.policy import with_file

            policy = with_file(policy, policy_file)
        command(policy=policy, **values)

    return with_policy
