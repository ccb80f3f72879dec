"""Puts any kind of source on disk as a release."""

from vetmark._releases.local import archive_release, folder_release
from vetmark.model._options import Progress
from vetmark.model._release import Release
from vetmark.model._subject import Archive, Folder, GitRepository, Package

CodeSource = Package | Folder | Archive | GitRepository


def obtain(source: CodeSource, *, offline: bool = False, progress: Progress = lambda _: None) -> Release:
    """Raises InputError, naming the source and the cause."""
    if isinstance(source, Folder):
        return folder_release(source)
    if isinstance(source, Archive):
        return archive_release(source.path)
    if isinstance(source, GitRepository):
        from vetmark._releases.git import git_release

        return git_release(source, offline=offline, progress=progress)
    from vetmark._releases.published import published_release

    return published_release(source, offline=offline, progress=progress)
