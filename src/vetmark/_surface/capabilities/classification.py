"""What a call was judged to do, and why."""

from typing import NamedTuple

from vetmark.model._capabilities import Operation, Parameter


class Siblings(NamedTuple):
    """What a server's tools say of each other."""

    hints_differ: bool
    """It marks some tools read-only, so that its other hints are no mere defaults."""
    mostly_change: bool
    methods_differ: bool
    """In source, some tools only look and send no POST request, so that one who does may mean it."""
    routine: frozenset[str]
    """The sinks of the tools that only retrieve, such as those of a cache."""


class Classification(NamedTuple):
    operation: Operation
    basis: str
    returns_data: bool = False
    plain: bool = False
    """The tool says so in as many words: enough to contradict an annotation."""
    word: str = ""
    parameter: Parameter | None = None
    starts_job: bool = False
    """A change that cannot be called back, though the caller does not choose what runs."""
