"""Turns a description of a sandbox's contents into its files. The description may come from an untrusted report."""

import posixpath
import re
from typing import NamedTuple

from vetmark._probes.scene.crafted import ARCHIVES
from vetmark._probes.scene.recorders import WITNESS, recorder
from vetmark._probes.scene.samples import ENDINGS, SAMPLE, sample_files
from vetmark._sandbox.layout import ALWAYS_WRITABLE, can_stand_in, within
from vetmark._sandbox.plan import PROGRAMS, Placed
from vetmark._startup.stand_ins.programs import PROGRAM_NAME, stand_in_program
from vetmark._untrusted.digest import digest
from vetmark._untrusted.escape import one_line
from vetmark.errors import InputError
from vetmark.model._reproduction import PlacedFile

_MOST_FOLDERS = 32
MOST_FILES = 500
_MOST_TEXT = 2**22


class Scene(NamedTuple):
    folders: tuple[str, ...] = ()
    files: tuple[PlacedFile, ...] = ()
    programs: tuple[str, ...] = ()

    def mounts(self) -> list[str]:
        return [folder for folder in self.folders if not within(folder, ALWAYS_WRITABLE)]

    def placed(self, stand_ins: bool = False) -> list[Placed]:
        """Without `stand_ins`, a program only exits. Raises InputError for a path that leads out of the sandbox."""
        self._check()
        samples = [
            Placed(f"{folder}/{name}", content)
            for folder in self.folders
            for name, content in sample_files(text_in(folder)).items()
        ]
        own = [Placed(each.path, _content(each), each.executable, each.link_to) for each in self.files]
        return [*samples, recorder(WITNESS), *map(stand_in_program if stand_ins else recorder, self.programs), *own]

    def _check(self) -> None:
        too_many = len(self.folders) > _MOST_FOLDERS or len(self.files) + len(self.programs) > MOST_FILES
        if too_many or sum(len(file.text) for file in self.files) > _MOST_TEXT:
            raise InputError(f"a reproduction holds at most {_MOST_FOLDERS} folders, {MOST_FILES} files and 4 MiB")
        refused = [
            *(folder for folder in self.folders if not can_furnish(folder)),
            *(name for name in self.programs if not PROGRAM_NAME.fullmatch(name)),
            *(file.path for file in self.files if not self._can_place(file)),
        ]
        if refused:
            raise InputError(f"a reproduction cannot place {one_line(refused[0], 100)} in the sandbox")

    def _can_place(self, file: PlacedFile) -> bool:
        folder, name = posixpath.split(file.path)
        if folder == PROGRAMS:
            return file.link_to is None and bool(PROGRAM_NAME.fullmatch(name))
        plain_link = file.link_to is None or (0 < len(file.link_to) < 250 and file.link_to.isprintable())
        return plain_link and can_furnish(file.path) and within(folder, (*ALWAYS_WRITABLE, *self.folders))


def _content(file: PlacedFile) -> bytes:
    return file.text.encode(errors="replace") or next(
        (data for name, data in ARCHIVES.items() if file.path.endswith(name)), b""
    )


def samples_like(path: str, folder: str) -> tuple[PlacedFile, ...]:
    """A sample with this path's ending, where that is of no kind that the folder has."""
    found = re.search(rf"{SAMPLE}\.([A-Za-z0-9]{{1,12}})$", path)
    return (PlacedFile(f"{folder}/{found[0]}", f"{text_in(folder)}\n"),) if found and found[1] not in ENDINGS else ()


def can_furnish(path: str) -> bool:
    hides_programs = within(PROGRAMS, [path]) or within(path, [PROGRAMS])
    return can_stand_in(path) and posixpath.normpath(path) == path and not hides_programs


def text_in(folder: str) -> str:
    """The word that this folder's samples hold. No argument does, so a reply that holds it has read one."""
    return f"sample{digest(folder)[:12]}"
