"""What every stage starts from."""

from dataclasses import dataclass

from vetmark._targets.entry import ConfiguredServer
from vetmark.model._options import Options, Progress
from vetmark.model._release import Release
from vetmark.model._subject import Subject


@dataclass(frozen=True)
class Job:
    """One server to audit."""

    subject: Subject
    options: Options
    progress: Progress
    configured: ConfiguredServer | None = None
    """Its entry in a config, with the secrets in the clear."""
    sole_server: bool = False
    """No other server is in this audit, so the user's credentials can be meant only for this one."""
    release: Release | None = None
    """Its code, once that is on disk."""
