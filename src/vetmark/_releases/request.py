"""What an installation is asked for."""

from datetime import UTC, datetime, timedelta

from vetmark.model._base import Record
from vetmark.model._release import Release

# The packages of one repository are published one after another.
_PUBLISHING_TAKES = timedelta(hours=1)


class Request(Record, frozen=True, kw_only=True):
    release: Release
    offline: bool = False
    as_of_release: bool = False
    also_install: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()

    def cutoff(self) -> str | None:
        """The time after which no dependency may have been published, where one is wanted and known."""
        if not self.as_of_release:
            return None
        try:
            published = datetime.fromisoformat(self.release.artifact.published or "")
            return (published.astimezone(UTC) + _PUBLISHING_TAKES).strftime("%Y-%m-%dT%H:%M:%SZ")
        except (ValueError, OverflowError):
            return None


def dated_note(cutoff: str) -> str:
    return f"Dependencies were resolved as of the release date, {cutoff[:10]}. A fresh install gets newer ones."


def capped_note(names: list[str]) -> str:
    return (
        f"Dependencies could not be resolved as of the release date, so {_some(names)} stayed at the major version "
        "that the release names. A fresh install gets newer ones."
    )


def left_out_note(names: list[str]) -> str:
    return f"Left out, as only a registry's packages can be installed without running code: {_some(names)}."


def _some(names: list[str]) -> str:
    return ", ".join(name[:80] for name in names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
