"""Reads the user's own library models."""

from collections.abc import Iterable
from pathlib import Path

from vetmark._untrusted.files import read_text
from vetmark._untrusted.wording import listed
from vetmark.errors import InputError
from vetmark.model._options import ModelFile

_EVERY_LANGUAGE = "common"


def read_models(folders: Iterable[Path]) -> tuple[ModelFile, ...]:
    """Each is checked now: a model that is passed over would leave a flaw unreported."""
    return tuple(model for folder in folders for model in _in_folder(folder))


def _in_folder(folder: Path) -> list[ModelFile]:
    from vetmark._code.frontends import FRONT_ENDS
    from vetmark._code.own_models import check_model

    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder of models")
    known = [_EVERY_LANGUAGE, *(each.language for each in FRONT_ENDS)]
    models = []
    for path in sorted(folder.rglob("*")):
        first, *rest = parts = path.relative_to(folder).parts
        if path.suffix.lower() != ".toml" or any(part.startswith(".") for part in parts):
            continue
        language = first.lower().replace("typescript", "javascript") if rest else _EVERY_LANGUAGE
        if language not in known:
            raise InputError(f"{path}: put it in {folder} itself, or in a folder there named one of {listed(known)}")
        models.append(ModelFile(str(path), language, read_text(path)))
        check_model(models[-1])
    if not models:
        raise InputError(f"{folder}: holds no model; each is a .toml file")
    return models
