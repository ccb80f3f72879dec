"""The flags that say what fails a run."""

import functools
from collections.abc import Callable
from typing import Any

import click

from vetmark.model._coverage import CHECKS
from vetmark.model._findings import SEVERITIES
from vetmark.model._policy import Policy

_FLAGS = (
    click.option(
        "--fail-on",
        type=click.Choice(SEVERITIES, case_sensitive=False),
        help="The least severity that fails the run.  [default: high]",
    ),
    click.option(
        "--fail-on-score-below",
        metavar="N",
        type=click.IntRange(0, 100),
        help="Fail on a lower trust score, or a withheld one.",
    ),
    click.option("--fail-on-flow", is_flag=True, default=None, help="Fail where tools chain into an attack."),
    click.option(
        "--require", type=click.Choice(CHECKS), multiple=True, help="Exit with 3 unless this check was done in full."
    ),
)


def policy_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags, and hands them to the command as `policy`."""

    @functools.wraps(command)
    def with_policy(**values: Any) -> None:
        given = {name: values.pop(name) for name in Policy.__struct_fields__ if name in values}
        command(policy=Policy(**{name: value for name, value in given.items() if value not in (None, ())}), **values)

    for flag in reversed(_FLAGS):
        with_policy = flag(with_policy)
    return with_policy
