"""Makes a release of a folder or an archive."""

import os
from pathlib import Path

import msgspec

from vetmark._releases import limits, store
from vetmark._releases.archives import unpack
from vetmark._releases.bundles import read_bundle
from vetmark._releases.folders import (
    documents_named,
    file_digest,
    is_of_a_trail,
    list_files,
    script_with_imports,
    tree_digest,
)
from vetmark._releases.manifests import Manifests, purl
from vetmark._releases.store import Tree
from vetmark.errors import InputError
from vetmark.model._artifact import Artifact
from vetmark.model._release import Release
from vetmark.model._subject import Folder


def folder_release(folder: Folder) -> Release:
    root = folder.path.absolute()
    entry = Path(os.path.relpath(root / folder.entry, root)).as_posix() if folder.entry else None
    listing = script_with_imports(root, entry) if entry and folder.entry_only else list_files(root, working_copy=True)
    files = listing.files
    if entry and entry not in files and entry.startswith(tuple(f"{each}/" for each in listing.installed)):
        files = tuple(sorted({*files, *script_with_imports(root, entry).files}))
    if not files:
        left_out = [*listing.gaps, *(f"{each} holds only dependencies" for each in listing.installed)]
        raise InputError(f"{root}: " + (f"no file to audit: {left_out[0]}" if left_out else "the folder is empty"))
    sha256 = tree_digest(root, (path for path in files if not is_of_a_trail(path)))
    release = described(Tree(root, files, sha256, listing.gaps), entry if entry in files else None)
    if folder.entry_only:
        release = msgspec.structs.replace(release, beside=documents_named(root, files))
    if not listing.installed:
        return release
    note = f"Installed dependencies were not read as the server's code: {', '.join(listing.installed[:5])}."
    return msgspec.structs.replace(release, notes=(note,))


def archive_release(archive: Path) -> Release:
    try:
        if archive.stat().st_size > limits.MAX_ARCHIVE_BYTES:
            raise InputError(f"{archive}: larger than the limit of {limits.MAX_ARCHIVE_BYTES // limits.MIB} MiB")
        if not archive.is_file():
            raise InputError(f"{archive}: not a regular file")
        sha256 = file_digest(archive)
    except OSError as error:
        raise InputError(f"{archive}: {error.strerror}") from error
    tree = store.tree(sha256, lambda into: unpack(archive, into, str(archive)))
    if "package/package.json" in tree.files and archive.suffix in (".tgz", ".gz", ".tar"):
        tree = store.tree(f"{sha256}-npm", lambda into: unpack(archive, into, str(archive), strip_top=True))
    elif archive.suffix != ".whl":
        tree = store.without_wrapper(tree)
    if not tree.files:
        raise InputError(f"{archive}: the archive holds no files" + "".join(f"; {gap}" for gap in tree.gaps[:1]))
    release = described(tree._replace(digest=sha256))
    if archive.suffix in (".mcpb", ".dxt") and not release.launch:
        raise InputError(f"{archive}: manifest.json: missing, not JSON, or with no server to start")
    return msgspec.structs.replace(release, archive=archive.absolute())


def described(tree: Tree, entry: str | None = None) -> Release:
    """These files as a release, under the name that they give themselves."""
    manifests = Manifests(tree.root, tree.files)
    bundle = read_bundle(manifests)
    entry = entry or (bundle.entry if bundle else None)
    ecosystem, name, version, repository = manifests.identity(entry=entry)
    artifact = Artifact(
        purl=purl(ecosystem, name, version) if ecosystem and name and version else None,
        sha256=tree.digest,
        name=name or (bundle.name if bundle else None),
        version=version or (bundle.version if bundle else None),
        repository=repository,
    )
    return Release(
        artifact=artifact,
        root=tree.root,
        files=tree.files,
        ecosystem=ecosystem,
        gaps=(*tree.gaps, *manifests.damage()),
        entry=entry,
        launch=bundle.launch if bundle else None,
    )
