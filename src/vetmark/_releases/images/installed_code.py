"""The code of a server's dependencies as its image holds it, which need not be what a registry has."""

from pathlib import Path

from vetmark._releases.folders import list_files
from vetmark._releases.images import python_code
from vetmark._releases.images.file_system import FileSystem, folders_above
from vetmark.model._image import UnpackedImage


class InstalledCode:
    """Each method gives a folder and its files, or None."""

    def __init__(self, image: UnpackedImage, server: Path) -> None:
        self._files, self._python_path = FileSystem(image.root), image.python_path
        self._importers = [self._files.inside(server)]

    def npm_package(self, name: str) -> tuple[Path, tuple[str, ...]] | None:
        """As the server would find it, or else a package that it has loaded."""
        folders = (f"{up}/node_modules/{name}" for each in self._importers for up in folders_above(f"{each}/"))
        if not (folder := next(filter(self._files.is_folder, folders), None)):
            return None
        if (real := self._files.real(folder)) not in self._importers:
            self._importers.append(real)
        root = self._files.on_host(folder)
        return root, list_files(root, working_copy=True).files

    def python_package(self, module: str) -> tuple[Path, tuple[str, ...]] | None:
        top = module.partition(".")[0]
        for folder in self._python_path:
            if names := [name for name in (top, f"{top}.py") if name in self._files.names_in(folder)]:
                root = self._files.on_host(folder)
                return root, python_code.files_of(root, names).files
        return None
