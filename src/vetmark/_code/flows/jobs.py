"""What runs beside the handlers and may take up what they leave: timers, workers, and hooks for the end."""

from collections.abc import Callable
from functools import partial

from vetmark._code.registration.records import Registry
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.machine import LARGE_FILE_BYTES, Machine
from vetmark._code.source_file import Site


def jobs_of(machine: Machine, registry: Registry) -> dict[Site, Callable[[], object]]:
    """The server's own, as those of a bundle are mostly its libraries'."""
    jobs: dict[Site, Callable[[], object]] = {
        each.site: partial(machine.call, each, Invocation(each.site)) for each in registry.jobs
    }
    for each in machine.standing_loops.values():
        site = Site(each.scope.file, each.node.start, each.node.end)
        jobs[site] = partial(machine.evaluate_in, each.scope, each.node)
    return {
        site: job
        for site, job in jobs.items()
        if machine.program.is_own(site.file.path) and len(site.file.data) < LARGE_FILE_BYTES
    }
