"""python -m training CORPUS [--honest FILE]... [--documents FILE]... [--encoder]: fits the weights that ship."""

import gc

import numpy as np

from training.corpus import cases_from_arguments
from training.fit import Fitted, fit
from training.samples import Material
from vetmark._rules.text.classifier import DOCUMENT_WEIGHTS_FILE, SCREEN_FILE, WEIGHTS_FILE
from vetmark._rules.text.second_opinion import ENCODER_FILE
from vetmark._rules.text.weights import FOLDER


def write(fitted: Fitted) -> None:
    files = {
        SCREEN_FILE: fitted.descriptions.screen.weights,
        WEIGHTS_FILE: fitted.descriptions.weights,
        DOCUMENT_WEIGHTS_FILE: fitted.documents.weights,
    }
    for name, weights in files.items():
        if not weights:
            continue
        lines = (f"{feature}\t{weight}\n" for feature, weight in sorted(weights.items()))
        (FOLDER / name).write_text("".join(lines), encoding="utf-8", newline="\n")
        print(f"{len(weights)} weights written to {FOLDER / name}")
    if fitted.encoder:
        np.savez_compressed(FOLDER / ENCODER_FILE, **fitted.encoder)


if __name__ == "__main__":
    gc.disable()  # millions of small objects, and no cycles
    cases, tunes_the_encoder = cases_from_arguments(__doc__)
    write(fit(cases, Material(cases), tunes_the_encoder))
