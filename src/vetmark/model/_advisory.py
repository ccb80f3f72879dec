"""What an advisory database says of a package. Internal: a report shows it as evidence."""

from vetmark.model._artifact import Dependency
from vetmark.model._base import Record
from vetmark.model._findings import Severity


class Advisory(Record, frozen=True, kw_only=True):
    package: Dependency
    id: str
    aliases: tuple[str, ...] = ()
    summary: str = ""
    severity: Severity | None = None
    malware: bool = False
    fixed: str | None = None
    """The first later version that it does not apply to."""
    cwe: tuple[int, ...] = ()
