"""The advisory database of a run."""

from collections.abc import Sequence

from vetmark._audit.job import Job
from vetmark._releases.osv.database import Database, location_of
from vetmark._releases.osv.records import Unavailable
from vetmark.model._advisory import Advisory
from vetmark.model._artifact import Dependency
from vetmark.model._options import Options

NOT_CHECKED = "not checked"
"""How the reason starts where the database gave no answer."""

_latest_run: tuple[Options, Database] | None = None


def database_of(job: Job) -> Database:
    """The jobs of one run share one Options, and so one Database, which remembers a failure for that run alone."""
    global _latest_run
    run, options = _latest_run, job.options
    if not run or run[0] is not options:
        run = options, Database(location_of(options.advisories), offline=options.offline, progress=job.progress)
        _latest_run = run
    return run[1]


def malware_among(job: Job, packages: Sequence[Dependency]) -> list[Advisory]:
    if not packages:
        return []
    database = database_of(job)
    try:
        return [each for each in database.look_up(packages).advisories if each.malware]
    except Unavailable:
        return database.remembered_malware(packages)
