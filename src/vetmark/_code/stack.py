"""Runs an analysis, which recurses as the code nests and makes millions of small objects."""

import gc
import sys
from collections.abc import Callable
from typing import TypeVar

from vetmark._code.solver.knowledge import forget_combinations

_T = TypeVar("_T")


def _in_large_frame(work: Callable[[], _T]) -> _T:
    return work()


# CPython keeps frames in blocks of 16 KiB, which it maps and unmaps whenever a call crosses from one to the next.
# That took a third of a deep analysis. A frame just too large for 1 MiB gets 2 MiB, and later frames use the rest.
_in_large_frame.__code__ = _in_large_frame.__code__.replace(co_stacksize=2**17)


def on_deep_stack(work: Callable[[], _T]) -> _T:
    limit, collecting = sys.getrecursionlimit(), gc.get_threshold()
    sys.setrecursionlimit(max(limit, 6000))
    # Nothing then reaches the oldest generation, so collecting the others frees all that the last analysis left.
    gc.set_threshold(1_000_000, 1000)
    if gc.get_count()[1]:
        gc.collect(1)
    try:
        return _in_large_frame(work)
    finally:
        forget_combinations()
        sys.setrecursionlimit(limit)
        gc.set_threshold(*collecting)
